package exec

import (
	"slices"
	"sync"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
	"github.com/lodestone/lodestone/sparql/internal/plan"
)

const (
	rebatchRows = plan.JoinRows
	// maxRebatchColumns is the width from which a rebatcher would cost too much memory.
	maxRebatchColumns = 16
)

// A rebatcher gathers the rows between two matches into large batches. The first match
// sends few rows at a time if it is selective, and the second may have to pass over
// its whole range for each batch. Before a step that asks the shards, it saves requests.
type rebatcher struct {
	*machine
	next operator
	vars []algebra.Var
	held *batch
	// If later steps may want only a few rows, it holds no more rows than it has sent.
	wantsFew bool
	sent     int
}

// needsRebatcher reports whether a rebatcher belongs before a step of a pipeline.
func (m *machine) needsRebatcher(steps plan.Pipeline, i int) bool {
	switch {
	case i == 0 || len(steps[i-1].Keep) > maxRebatchColumns || m.lineage != nil:
		return false
	case m.shards != nil:
		return steps[i-1].Kind != plan.Table && asksShards(steps[i]) && m.budget.Limit >= roomyBudget
	}
	return steps[i-1].Kind != plan.Table && isUnsortedLookup(steps[i])
}

// isUnsortedLookup reports whether a step begins by looking up rows that it must first sort.
func isUnsortedLookup(s *plan.Step) bool {
	if s.Kind == plan.Optional || s.Kind == plan.Exists {
		return len(s.Subs[0]) > 0 && isUnsortedLookup(s.Subs[0][0])
	}
	if s.Kind == plan.HashJoin {
		return len(s.Subs) > 1 && isUnsortedLookup(s.Subs[1][0])
	}
	return s.Kind == plan.Match && !s.Sorted
}

// asksShards reports whether a step makes a request for each batch.
func asksShards(s *plan.Step) bool {
	return s.Kind == plan.Fragment || (s.Kind != plan.HashJoin || len(s.Subs) > 1) && slices.ContainsFunc(slices.Concat(s.Subs...), asksShards)
}

type rebatchColumn [rebatchRows + batchRows]index.ID

var spareColumns = sync.Pool{New: func() any { return new(rebatchColumn) }}

func (p *rebatcher) push(b *batch) error {
	enough := rebatchRows
	if p.wantsFew {
		enough = min(p.sent, enough)
	}
	if len(p.terms.streamed) > 0 { // such ids do not outlast the push that brings them
		if err := p.release(); err != nil {
			return err
		}
		return p.next.push(b)
	}
	if p.held == nil {
		if b.n >= enough {
			p.sent += b.n
			return p.next.push(b)
		}
		p.held = p.newBatch()
		for _, v := range p.vars {
			p.held.cols[v] = spareColumns.Get().(*rebatchColumn)[:0]
		}
	}
	p.held.extend(b, p.vars)
	p.charge(b.n * len(p.vars) * idBytes)
	if p.held.n < enough {
		return p.check()
	}
	return p.release()
}

func (p *rebatcher) release() error {
	held := p.held
	p.held = nil
	if held == nil {
		return nil
	}
	p.sent += held.n
	err := p.next.push(held)
	p.charge(-held.n * len(p.vars) * idBytes)
	for _, v := range p.vars {
		spareColumns.Put((*rebatchColumn)(held.cols[v][:len(rebatchColumn{})]))
	}
	return err
}

func (p *rebatcher) flush() error {
	o := outlet{next: p.next}
	return o.finish(p.release())
}
