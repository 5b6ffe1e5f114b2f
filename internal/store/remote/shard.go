package remote

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/store/commitlog"
	"github.com/lodestone/lodestone/internal/store/rpc"
	"github.com/lodestone/lodestone/internal/store/segment"
	"github.com/lodestone/lodestone/internal/store/shard"
	"github.com/lodestone/lodestone/internal/store/wire"
	"github.com/lodestone/lodestone/rdf"
)

// How long a shard may be without a live replica before a reader, or a writer, is told.
const (
	readerWait = 2 * time.Second
	writerWait = 10 * time.Minute
)

type writerKey struct{}

// ForWriter returns a context for a writer's calls, which wait minutes for a shard to come back rather than fail.
func ForWriter(ctx context.Context) context.Context {
	return context.WithValue(ctx, writerKey{}, true)
}

// A Shard is a shard in other processes, at one moment. It implements shard.Reader.
type Shard struct {
	Conn    *nats.Conn
	Address commitlog.Address
	At      shard.Moment
	// Replica, if set, is the only one that is asked.
	Replica string
}

func (s Shard) call(ctx context.Context, request Request, read func(io.Reader) error) error {
	request.At = s.At
	short := request
	short.At, short.From = abridged(request.At), abridged(request.From)
	err := s.send(ctx, short, read)
	if err != nil && strings.Contains(err.Error(), errUnknownSet.Error()) {
		return s.send(ctx, request, read)
	}
	return err
}

func (s Shard) send(ctx context.Context, request Request, read func(io.Reader) error) error {
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(request); err != nil {
		return err
	}
	subject, retryFor := Subject(s.Address), readerWait
	if request.Method == Copy {
		subject = CopySubject(s.Address)
	} else if s.Replica != "" {
		subject = ReplicaSubject(s.Replica)
	}
	if ctx.Value(writerKey{}) != nil {
		retryFor = writerWait
	}
	reply, err := rpc.Call(ctx, s.Conn, subject, encoded.Bytes(), retryFor)
	if err == nil {
		defer reply.Close()
		err = read(reply)
	}
	if errors.Is(err, rpc.ErrUnavailable) {
		return &UnavailableError{s.Address.Shard, err}
	} else if err != nil && err.Error() == errNewer.Error() {
		return fmt.Errorf("a store of shard %d runs an older Lodestone, which cannot answer this: restart it on the new program", s.Address.Shard)
	}
	return err
}

// Each visits the replies to a request.
func (s Shard) Each(ctx context.Context, request Request, visit func(*Reply) error) error {
	return s.call(ctx, request, func(r io.Reader) error {
		for replies := gob.NewDecoder(r); ; {
			var reply Reply
			if err := replies.Decode(&reply); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			if err := visit(&reply); err != nil {
				return err
			}
		}
	})
}

// Ask returns the one reply to a request.
func (s Shard) Ask(ctx context.Context, request Request) (only Reply, err error) {
	err = s.Each(ctx, request, func(reply *Reply) error {
		only = *reply
		return nil
	})
	return only, err
}

// Do implements index.Shard.
func (s Shard) Do(ctx context.Context, request index.Request) error {
	encoded, err := request.Encode()
	if err != nil {
		return err
	}
	return s.call(ctx, Request{Method: query, Data: encoded}, request.ReadReply)
}

// Local implements index.Shard.
func (s Shard) Local() (index.Source, bool) { return nil, false }

// Files passes the files of one replica's checkpoint to send, in pieces.
func (s Shard) Files(ctx context.Context, send func(shard.Piece) error) error {
	return s.Each(ctx, Request{Method: Copy}, func(r *Reply) error { return send(shard.Piece{Name: r.Name, Stamp: r.Stamp, Data: r.Data}) })
}

// Versions implements shard.Reader.
func (s Shard) Versions(ctx context.Context, documents []string) (all [][]segment.Version, err error) {
	err = s.Each(ctx, Request{Method: versions, Documents: documents}, func(r *Reply) error {
		all = append(all, r.Versions)
		return nil
	})
	return all, err
}

// Current implements shard.Reader.
func (s Shard) Current(ctx context.Context, documents []string) (all []segment.Version, err error) {
	err = s.Each(ctx, Request{Method: current, Documents: documents}, func(r *Reply) error {
		all = r.Versions
		return nil
	})
	return all, err
}

// Related implements shard.Reader.
func (s Shard) Related(ctx context.Context, asked []wire.Version) (map[string][]segment.Version, error) {
	all := make(map[string][]segment.Version)
	return all, s.Each(ctx, Request{Method: related, Versions: asked}, func(r *Reply) error {
		all[r.Name] = r.Versions
		return nil
	})
}

// Since implements shard.Reader.
func (s Shard) Since(ctx context.Context, position uint64, visit func(string, segment.Version) error) error {
	return s.Each(ctx, Request{Method: since, Position: position}, func(r *Reply) error { return visit(r.Name, r.Versions[0]) })
}

// Histories implements shard.Reader.
func (s Shard) Histories(ctx context.Context, visit func(string, []segment.Version) error) error {
	return s.Each(ctx, Request{Method: histories}, func(r *Reply) error { return visit(r.Name, r.Versions) })
}

// Usage implements shard.Reader.
func (s Shard) Usage(ctx context.Context, countDocuments bool) (shard.Usage, error) {
	r, err := s.Ask(ctx, Request{Method: usage, Flag: countDocuments})
	if r.Usage == nil {
		return shard.Usage{}, err
	}
	return *r.Usage, err
}

// DocumentsInGraph implements shard.Reader.
func (s Shard) DocumentsInGraph(ctx context.Context, graph rdf.Term) ([]string, error) {
	r, err := s.Ask(ctx, Request{Method: documentsInGraph, Pattern: rdf.Quad{Graph: graph}})
	return r.Documents, err
}

// Export implements shard.Reader.
func (s Shard) Export(ctx context.Context, graph rdf.Term, quads bool, emit rdf.Handler) error {
	return s.Each(ctx, Request{Method: export, Pattern: rdf.Quad{Graph: graph}, Flag: quads}, func(r *Reply) error { return emit(r.Quad) })
}

// Facts implements shard.Reader.
func (s Shard) Facts(ctx context.Context, pattern rdf.Quad, visit func(shard.Fact) error) error {
	return s.Each(ctx, Request{Method: facts, Pattern: pattern}, func(r *Reply) error {
		return visit(shard.Fact{Quad: r.Quad, Document: r.Name, Runs: r.Runs})
	})
}

// Diff implements shard.Reader.
func (s Shard) Diff(ctx context.Context, from shard.Moment, document string, emit func(rdf.Quad, bool) error) error {
	return s.Each(ctx, Request{Method: diff, From: from, Documents: []string{document}}, func(r *Reply) error { return emit(r.Quad, r.Flag) })
}

// Additions implements shard.Reader.
func (s Shard) Additions(ctx context.Context, document string, steps []shard.Step) ([]int64, error) {
	r, err := s.Ask(ctx, Request{Method: additions, Documents: []string{document}, Steps: steps})
	return r.Counts, err
}

// Tallies implements shard.Reader.
func (s Shard) Tallies(ctx context.Context, documents []string, steps []shard.Step) ([]shard.Tally, error) {
	reply, err := s.Ask(ctx, Request{Method: tallies, Documents: documents, Steps: steps})
	return reply.Tallies, err
}
