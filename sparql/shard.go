package sparql

import (
	"context"
	"io"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/sparql/internal/exec"
)

// AnswerShard answers a request that a query in another process sent to a shard
// in this one. A store's replicas call it.
func AnswerShard(ctx context.Context, shard index.Source, request []byte, reply io.Writer) error {
	return exec.Answer(ctx, shard, request, reply)
}
