package exec

import (
	"context"
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
	"github.com/lodestone/lodestone/sparql/internal/plan"
	"github.com/lodestone/lodestone/sparql/internal/protocol"
)

// scatter joins rows with a fragment. Each distinct key of a batch goes to the
// shard that owns its subject or, if the subject is not known, to all; the
// shards work at once.
type scatter struct {
	joiner
	*scattered
}

// scattered is a step's fragment, and its streams. It outlives an operator that is built anew for each row.
type scattered struct {
	fragment *protocol.Fragment
	streams  []*stream // by shard; nil until it is first asked
	replies  chan reply
}

// A stream is one request, in which a shard answers batch after batch of a fragment's bindings. It implements caller.
type stream struct {
	shard    int
	ctx      context.Context
	cancel   context.CancelFunc
	bindings chan *protocol.Rows
	replies  chan<- reply
	ended    chan struct{}

	// The rest belongs to the query's own goroutine.
	out  *sender
	in   receiver
	keys []int32 // of the bindings that the shard is at work on
	// mayBeStale is set from the time that it is given further bindings until it has replied to them.
	mayBeStale bool
}

// A reply is some solutions or, if it has none, the end of those for a batch.
type reply struct {
	from  *stream
	rows  *protocol.Rows
	notes protocol.Notes
	// last is set if the stream has ended, with or without an error.
	last bool
	err  error
}

func (s *stream) send(r reply) error {
	r.from = s
	select {
	case s.replies <- r:
		return nil
	case <-s.ctx.Done():
		return context.Cause(s.ctx)
	}
}

func (s *stream) take(rows *protocol.Rows) error { return s.send(reply{rows: rows}) }

func (s *stream) next(notes protocol.Notes) (*protocol.Rows, error) {
	if err := s.send(reply{notes: notes}); err != nil {
		return nil, err
	}
	select {
	case more := <-s.bindings:
		return more, nil
	case <-s.ctx.Done():
		return nil, context.Cause(s.ctx)
	}
}

func (s *scatter) prepare() {
	step := s.step
	s.scattered = s.fragments[step]
	if s.scattered != nil {
		return
	}
	wanted := algebra.SetOf(step.Keep...).With(step.Checks...).Without(algebra.SetOf(step.Keys...))
	outputs := wanted.Intersect(algebra.Scopes{}.Of(step.Node).Possible)
	s.scattered = &scattered{streams: make([]*stream, len(s.shards)), replies: make(chan reply, len(s.shards)), fragment: &protocol.Fragment{
		Names: s.names, Node: step.Node.Input(), Base: s.calls.Base, Inputs: step.Keys, Outputs: outputs.With(step.Weight).List(),
		Passing: outputs.Intersect(step.Streamed).List(), Weight: step.Weight, Set: step.IgnoreDuplicates, Why: s.lineage != nil, NoRanges: s.noRanges,
	}}
	if s.fragments == nil {
		s.fragments = map[*plan.Step]*scattered{}
	}
	s.fragments[step], s.cleanups = s.scattered, append(s.cleanups, s.closeStreams)
}

func (s *scatter) push(b *batch) error {
	if s.scattered == nil {
		s.prepare()
	}
	x := s.indexRows(b, s.step.Keys)
	defer x.release()
	keys, waiting := x.asBatch(), 0
	for shard, share := range s.route(keys) {
		if len(share) > 0 {
			s.ask(shard, keys, share)
			waiting++
		}
	}
	err := s.check()
	for waiting > 0 && err == nil {
		select {
		case r := <-s.replies:
			if r.last {
				s.closeStream(r.from.shard)
			}
			switch {
			case r.last && r.from.mayBeStale: // its replica may have gone, or have tired of waiting
				s.ask(r.from.shard, keys, r.from.keys)
			case r.rows != nil:
				r.from.mayBeStale = false
				err = s.gather(b, x, r)
			default:
				s.notes.Add(r.notes)
				waiting, err = waiting-1, r.err
			}
		case <-s.ctx.Done():
			err = context.Cause(s.ctx)
		}
	}
	if err != nil {
		s.closeStreams()
	}
	return err
}

// route returns, for each shard, the keys that it may have a match for.
func (s *scatter) route(keys *batch) [][]int32 {
	shares := make([][]int32, len(s.shards))
	switch slot := s.step.Node.Pattern[algebra.S]; {
	case slices.Contains(s.step.Keys, slot.Var):
		for key, id := range keys.cols[slot.Var] {
			shard := index.ShardOf(s.terms.term(id), len(shares))
			shares[shard] = append(shares[shard], int32(key))
		}
	case len(slot.Term) > 0:
		shares[index.ShardOf(slot.Term, len(shares))] = everyRow(nil, keys.n)
	default:
		all := everyRow(nil, keys.n)
		for shard := range shares {
			shares[shard] = all
		}
	}
	return shares
}

// ask sends a shard some of the keys, on the stream that it has or on a new one.
func (s *scatter) ask(shard int, keys *batch, share []int32) {
	picked := s.newBatch()
	picked.pick(keys, s.step.Keys, share)
	if open := s.streams[shard]; open != nil {
		open.keys, open.mayBeStale = share, true
		open.bindings <- open.out.write(picked)
		return
	}
	to := &stream{shard: shard, bindings: make(chan *protocol.Rows, 1), replies: s.replies, ended: make(chan struct{})}
	to.ctx, to.cancel = context.WithCancel(s.ctx)
	to.out, to.in, to.keys = s.newSender(s.step.Keys, nil), receiver{machine: s.machine}, share
	s.streams[shard] = to
	question := protocol.Question{Method: protocol.Evaluate, Dataset: s.dataset, Fragment: s.fragment, Bindings: to.out.write(picked)}
	go func() {
		defer close(to.ended)
		answer, err := s.askShard(to.ctx, s.shards[shard], question, to)
		_ = to.send(reply{notes: answer.Notes, last: true, err: err}) // which fails only if nobody waits for it
	}()
}

func (s *scatter) closeStream(shard int) {
	if open := s.streams[shard]; open != nil {
		open.cancel()
		<-open.ended
		open.out.numbers.release()
		open.in.release()
		s.streams[shard] = nil
	}
}

func (s *scatter) closeStreams() {
	for _, open := range s.streams {
		if open != nil {
			open.cancel()
		}
	}
	for shard := range s.streams {
		s.closeStream(shard)
	}
	for len(s.replies) > 0 {
		<-s.replies
	}
}

func (s *scatter) gather(b *batch, x rowIndex, reply reply) error {
	defer s.terms.dropStreamed(len(s.terms.streamed))
	rows, keys := reply.rows, reply.from.keys
	r := reply.from.in.read(rows, s.fragment.Outputs, s.step.Streamed)
	for _, quads := range rows.Sources {
		r.cols[lineageColumn] = append(r.cols[lineageColumn], s.lineage.of(quads))
	}
	if b.n == 1 && !slices.ContainsFunc(slices.Concat(s.columns, s.step.Checks), func(v algebra.Var) bool { return len(b.cols[v]) > 0 }) {
		return s.send(r)
	}
	for k := range int32(r.n) {
		key := keys[0]
		if len(rows.Extends) > 0 {
			key = keys[rows.Extends[k]]
		}
		if err := s.joinKey(b, x, key, r, k); err != nil {
			return err
		}
	}
	return s.emit(b, r)
}
