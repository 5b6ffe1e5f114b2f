package remote

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"io"

	"github.com/lodestone/lodestone/internal/store/rpc"
	"github.com/lodestone/lodestone/internal/store/segment"
	"github.com/lodestone/lodestone/internal/store/shard"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql"
)

// errNewer is recognised by its text, which every release has.
var errNewer = errors.New("the request is from a newer Lodestone")

// An Answer is where replies go.
type Answer struct {
	w       io.Writer
	replies *gob.Encoder
}

// Send adds a reply.
func (a Answer) Send(r Reply) error { return a.replies.Encode(r) }

// Handler adapts a function that answers requests to package rpc.
func Handler(answer func(context.Context, *Request, Answer) error) rpc.Handler {
	return func(ctx context.Context, encoded []byte, w io.Writer) error {
		var request Request
		if err := gob.NewDecoder(bytes.NewReader(encoded)).Decode(&request); err != nil {
			return err
		}
		return answer(ctx, &request, Answer{w, gob.NewEncoder(w)})
	}
}

// Read answers a query, or a method of shard.Reader, from a source at the request's moment.
func (a Answer) Read(ctx context.Context, r *Request, s *shard.Source) (err error) {
	var reply Reply
	switch r.Method {
	case query, gobQuery: // which is refused for its version
		return sparql.AnswerShard(ctx, s, r.Data, a.w)
	case versions:
		all, err := s.Versions(ctx, r.Documents)
		for i := 0; err == nil && i < len(all); i++ {
			err = a.Send(Reply{Versions: all[i]})
		}
		return err
	case current:
		reply.Versions, err = s.Current(ctx, r.Documents)
	case related:
		all, err := s.Related(ctx, r.Versions)
		for name, versions := range all {
			err = cmp.Or(err, a.Send(Reply{Name: name, Versions: versions}))
		}
		return err
	case since:
		return s.Since(ctx, r.Position, func(name string, v segment.Version) error {
			return a.Send(Reply{Name: name, Versions: []segment.Version{v}})
		})
	case histories:
		return s.Histories(ctx, func(name string, all []segment.Version) error { return a.Send(Reply{Name: name, Versions: all}) })
	case export:
		return s.Export(ctx, r.Pattern.Graph, r.Flag, func(q rdf.Quad) error { return a.Send(Reply{Quad: q}) })
	case facts:
		return s.Facts(ctx, r.Pattern, func(f shard.Fact) error { return a.Send(Reply{Quad: f.Quad, Name: f.Document, Runs: f.Runs}) })
	case diff:
		return s.Diff(ctx, r.From, r.Documents[0], func(q rdf.Quad, added bool) error { return a.Send(Reply{Quad: q, Flag: added}) })
	case usage:
		reply.Usage = new(shard.Usage)
		*reply.Usage, err = s.Usage(ctx, r.Flag)
	case documentsInGraph:
		reply.Documents, err = s.DocumentsInGraph(ctx, r.Pattern.Graph)
	case tallies:
		reply.Tallies, err = s.Tallies(ctx, r.Documents, r.Steps)
	case additions:
		reply.Counts, err = s.Additions(ctx, r.Documents[0], r.Steps)
	default:
		err = errNewer
	}
	if err != nil {
		return err
	}
	return a.Send(reply)
}
