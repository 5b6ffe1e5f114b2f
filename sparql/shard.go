package sparql

import (
	"context"
	"errors"
	"io"

	"github.com/lodestone/lodestone/internal/base/fulltext"
	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/sparql/internal/exec"
)

// AnswerShard answers a request that a query or a search in another process sent to a shard
// in this one. A store's replicas call it.
func AnswerShard(ctx context.Context, shard index.Shard, request []byte, reply io.Writer) error {
	source, local := shard.Local()
	if !local {
		return errors.New("only a shard in this process can answer a request")
	}
	if fulltext.IsRequest(request) {
		return fulltext.Answer(ctx, source, request, reply)
	}
	return exec.Answer(ctx, source, request, reply)
}
