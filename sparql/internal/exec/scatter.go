package exec

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

// scatter joins rows with a fragment. Each distinct key of a batch goes to the
// shard that owns its subject or, if the subject is not known, to all; the
// shards work at once.
type scatter struct {
	joiner
	fragment *Fragment
}

// A share is the keys of a batch that go to one shard.
type share struct {
	keys     []int32
	bindings [][]rdf.Term
	ids      []index.ID // of the terms that the shard has numbered
}

type reply struct {
	share *share
	rows  *Rows
}

func (s *scatter) push(b *batch) error {
	if s.fragment == nil {
		step := s.step
		wanted := algebra.SetOf(step.Keep...).With(step.Checks...).Without(algebra.SetOf(step.Keys...))
		s.fragment = &Fragment{
			Node: step.Node.Input(), Variables: s.width, Base: s.calls.Base, Dataset: s.dataset, Inputs: step.Keys,
			Outputs: wanted.Intersect(algebra.Scopes{}.Of(step.Node).Possible).List(), Set: step.IgnoreDuplicates, Why: s.lineage != nil,
			Names: s.names, NoRanges: s.noRanges,
		}
		s.fragment.Numbered = !step.Streamed.Meets(algebra.SetOf(s.fragment.Outputs...))
	}
	x := s.indexRows(b, s.step.Keys)
	defer x.release()

	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	shards, ctx := errgroup.WithContext(ctx)
	replies := make(chan reply, len(s.shards))
	notes := make([]Notes, len(s.shards))
	for i, r := range s.route(x) {
		if len(r.keys) == 0 {
			continue
		}
		shards.Go(func() error {
			last, err := s.askShard(ctx, s.shards[i], question{Method: askEvaluate, Fragment: s.fragment, Bindings: r.bindings}, func(rows *Rows) error {
				select {
				case replies <- reply{&r, rows}:
					return nil
				case <-ctx.Done():
					return context.Cause(ctx)
				}
			})
			notes[i] = last.Notes
			return err
		})
	}
	var failure, err error
	go func() {
		failure = shards.Wait()
		close(replies)
	}()
	for reply := range replies {
		if err == nil {
			if err = s.gather(b, x, reply); err != nil {
				cancel()
			}
		}
	}
	for _, other := range notes {
		s.notes.add(other)
	}
	if err != nil {
		return err
	}
	return failure
}

func (s *scatter) route(x rowIndex) []share {
	shares := make([]share, len(s.shards))
	slot := s.step.Node.Pattern[algebra.S]
	column := slices.Index(s.step.Keys, slot.Var)
	width := len(s.step.Keys)
	terms := make([]rdf.Term, x.n*width)
	for key := range int32(x.n) {
		binding, subject := terms[int(key)*width:][:width], slot.Term
		for i, id := range x.tuple(key) {
			binding[i] = s.terms.term(id)
		}
		if column >= 0 {
			subject = binding[column]
		}
		first, last := 0, len(shares)-1
		if len(subject) > 0 {
			first = index.ShardOf(subject, len(shares))
			last = first
		}
		for i := first; i <= last; i++ {
			shares[i].keys, shares[i].bindings = append(shares[i].keys, key), append(shares[i].bindings, binding)
		}
	}
	return shares
}

func (s *scatter) gather(b *batch, x rowIndex, reply reply) error {
	rows, outputs, r := reply.rows, s.fragment.Outputs, s.newBatch()
	r.n = len(rows.Bindings)
	defer s.terms.dropStreamed(len(s.terms.streamed))
	if rows.Restart {
		reply.share.ids = reply.share.ids[:0]
	}
	for i := 0; i < len(rows.Ends) && len(rows.Cells) > 0; i++ {
		reply.share.ids = append(reply.share.ids, s.terms.id(rows.term(i)))
	}
	for column, v := range outputs {
		idOf := s.terms.id
		if s.step.Streamed.Has(v) {
			idOf = s.terms.stream
		}
		r.cols[v] = make([]index.ID, r.n)
		for row := range r.n {
			if cell := row*len(outputs) + column; len(rows.Cells) > 0 {
				r.cols[v][row] = reply.share.ids[rows.Cells[cell]]
			} else {
				r.cols[v][row] = idOf(rows.term(cell))
			}
		}
	}
	for _, quads := range rows.Sources {
		r.cols[lineageColumn] = append(r.cols[lineageColumn], s.lineage.of(quads))
	}
	for k, binding := range rows.Bindings {
		if err := s.joinKey(b, x, reply.share.keys[binding], r, int32(k)); err != nil {
			return err
		}
	}
	return s.emit(b, r)
}
