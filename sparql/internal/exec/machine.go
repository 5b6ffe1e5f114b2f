// Package exec runs plans. Operators push batches of rows, as columns of term
// ids, down a pipeline; a term's text is fetched only when something needs it.
package exec

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
	"github.com/lodestone/lodestone/sparql/internal/plan"
	"github.com/lodestone/lodestone/sparql/internal/protocol"
	"github.com/lodestone/lodestone/sparql/internal/value"
)

// An operator is a step of a plan at work.
type operator interface {
	// push takes rows. It neither changes nor keeps them.
	push(b *batch) error
	// flush says that the rows have ended. Only a rebatcher, or an operator that
	// starts a subquery, holds rows back until then.
	flush() error
}

// errEnough, from push, says that no more rows are wanted. A flush still follows.
var errEnough = errors.New("no more rows are wanted")

// feed gives a pipeline all its input.
func feed(op operator, b *batch) error {
	if err := op.push(b); err != nil && !errors.Is(err, errEnough) {
		return err
	}
	return op.flush()
}

// A sink ends a pipeline.
type sink func(*batch) error

func (s sink) push(b *batch) error { return s(b) }
func (sink) flush() error          { return nil }

// A machine is the state of one evaluation, on one goroutine.
type machine struct {
	ctx    context.Context
	budget *Budget
	// held is what the operators have of the budget, and lasting what terms and lineage have, which outlive them.
	held, lasting int
	width         int // the number of variables
	terms         *terms
	readaheads    []*readahead // by variable
	calls         value.Context

	store     *store        // nil on a coordinator
	shards    []index.Shard // nil elsewhere
	fragments map[*plan.Step]*scattered
	dataset   *algebra.Dataset
	services  Services
	names     algebra.Names
	lineage   *lineage // nil unless asked for

	// inBulk is set while a pipeline is built whose batches must not depend on which rows it has seen before.
	inBulk bool
	// dividedStep is the scan, if any, of which this machine reads only a part.
	dividedStep *plan.Step
	part        index.Range
	// cleanups run when the evaluation ends, however it does.
	cleanups    []func()
	files       map[*tempFile]bool // that are open
	pagedTables map[*keyTable]bool // that are in files
	notes       protocol.Notes
	noRanges    bool

	// proven has, for the tag of each EXISTS that is under way, which of its keys have matched.
	proven map[algebra.Var][]bool

	seed    []index.ID // by variable, under an Each
	serials int64      // how many rows have been numbered for BNODE
	// err is the first failure met where there is no way to return it, as within
	// an expression. No row leaves an operator once it is set.
	err error
}

func newMachine(ctx context.Context, source index.Source, dataset *algebra.Dataset, why bool, budget *Budget) *machine {
	m := &machine{ctx: ctx, budget: budget, dataset: dataset, proven: map[algebra.Var][]bool{}}
	m.terms = &terms{machine: m, source: source, computed: new(computedTerms)}
	m.terms.bulk, _ = source.(index.BulkSource)
	if source != nil {
		m.store = newStore(m, source)
	}
	if why {
		m.lineage = &lineage{machine: m}
	}
	return m
}

func (m *machine) fail(err error) {
	if m.err == nil {
		m.err = err
	}
}

// check returns the reason to stop, if there is one.
func (m *machine) check() error {
	switch {
	case m.err != nil:
		return m.err
	case m.calls.Err != nil:
		return m.calls.Err
	case m.ctx.Err() != nil:
		return context.Cause(m.ctx)
	}
	return nil
}

// An outlet is the part that all operators share: their step, and the operator that they send rows to.
type outlet struct {
	*machine
	step *plan.Step
	next operator
}

func (o *outlet) send(b *batch) error {
	if err := o.check(); err != nil || b.n == 0 {
		return err
	}
	atomic.AddInt64(&o.step.Actual, int64(b.n))
	return o.next.push(b)
}

func (o *outlet) flush() error { return o.next.flush() }

// finish ends the work of an operator that has sent what it held back.
func (o *outlet) finish(err error) error {
	if err != nil && !errors.Is(err, errEnough) {
		return err
	}
	return o.next.flush()
}

// kept returns the columns that the operator must pass on.
func (o *outlet) kept() []algebra.Var {
	if o.lineage != nil {
		return append([]algebra.Var{lineageColumn}, o.step.Keep...)
	}
	return o.step.Keep
}

// given returns the columns that the operator must be given.
func (o *outlet) given() []algebra.Var {
	if o.lineage != nil {
		return append([]algebra.Var{lineageColumn}, o.step.Reads...)
	}
	return o.step.Reads
}

// build returns the first operator of a pipeline that ends in last, which may want only a few rows.
func (m *machine) build(steps plan.Pipeline, last operator) operator {
	return m.buildFrom(steps, 0, last, !m.inBulk)
}

// buildFrom leaves out the steps before the first.
func (m *machine) buildFrom(steps plan.Pipeline, first int, last operator, wantsFew bool) operator {
	for i := len(steps) - 1; i >= first; i-- {
		step := steps[i]
		last = newOperator(outlet{m, step, last})
		wantsFew = step.Kind == plan.Slice || wantsFew && step.Kind != plan.Group && step.Kind != plan.Order
		if m.needsRebatcher(steps, i) {
			last = &rebatcher{machine: m, next: last, vars: steps[i-1].Keep, wantsFew: wantsFew}
		}
	}
	return last
}

func newOperator(o outlet) operator {
	switch o.step.Kind {
	case plan.Match:
		return newMatch(o)
	case plan.Count:
		return &count{o}
	case plan.Graphs:
		return &graphs{joiner: newJoiner(o)}
	case plan.Table:
		return &values{o}
	case plan.Unpack:
		return &unpack{joiner: newJoiner(o)}
	case plan.Closure:
		return newClosure(o)
	case plan.Reach:
		return newReach(o)
	case plan.Fragment:
		return &scatter{joiner: newJoiner(o)}
	case plan.Service:
		return &service{joiner: newJoiner(o)}
	case plan.Filter:
		return &filter{joiner: newJoiner(o), test: o.compileTest(o.step.Expr), quickly: o.compileInline(o.step.Expr)}
	case plan.Extend:
		return newExtend(o)
	case plan.Union:
		return newUnion(o)
	case plan.Optional:
		return newOptional(o)
	case plan.Exists:
		return newExists(o)
	case plan.HashJoin:
		return newHashJoin(o)
	case plan.Each:
		return &each{joiner: newJoiner(o)}
	case plan.Group:
		return newGroup(o)
	case plan.Order:
		return newOrder(o)
	case plan.Project:
		return &project{outlet: o}
	case plan.Distinct:
		return newDistinct(o)
	case plan.Slice:
		return &slice{outlet: o}
	}
	panic(fmt.Sprintf("no operator for steps of kind %d", o.step.Kind))
}

// start returns the row that a pipeline starts with: it has the seed's values for vars.
func (m *machine) start(vars []algebra.Var) *batch {
	b := m.newBatch()
	b.n = 1
	for _, v := range vars {
		b.cols[v] = []index.ID{m.seed[v]}
	}
	return b
}
