package index

import (
	"context"
	"io"
)

// A Shard is one part of a dataset, in this process or in another. A shard's ids mean
// nothing elsewhere, so the evaluator sends work to the data, and gets terms back as text.
type Shard interface {
	// Do has a request answered beside the shard's data. Goroutines may call it at once.
	Do(ctx context.Context, request Request) error
	// Local returns the shard's indexes if they are in this process, for a caller that would scan them itself.
	Local() (Source, bool)
}

// A Request is a part of a query for one shard, and keeps its own answer. A shard in this
// process calls Run. Any other sends what Encode returns to sparql.AnswerShard, and gives ReadReply the reply.
type Request interface {
	Run(ctx context.Context, source Source) error
	Encode() ([]byte, error)
	ReadReply(reply io.Reader) error
}

// InProcess returns the Shard that answers from a source.
func InProcess(source Source) Shard { return inProcess{source} }

type inProcess struct{ source Source }

func (s inProcess) Do(ctx context.Context, request Request) error { return request.Run(ctx, s.source) }
func (s inProcess) Local() (Source, bool)                         { return s.source, true }

// An OpenReply is a reply, as ReadReply may be given it, that goes on when more is asked of the process that wrote it.
type OpenReply interface {
	// FollowUp sends more, once what has been written so far has been read.
	FollowUp(request []byte) error
}

// An OpenRequest is the other end of an OpenReply: the writer that sparql.AnswerShard may be given.
type OpenRequest interface {
	// AwaitFollowUp delivers what has been written, and returns what is asked next.
	AwaitFollowUp() ([]byte, error)
}
