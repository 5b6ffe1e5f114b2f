package sparql

import (
	"context"
	"io"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/sparql/internal/exec"
)

// AnswerShard is the far end of a query over shards in other processes: it
// answers one request from the shard that is here. A store's replicas call it.
func AnswerShard(ctx context.Context, shard index.Source, request []byte, reply io.Writer) error {
	return exec.Answer(ctx, shard, request, reply)
}
