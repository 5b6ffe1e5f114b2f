package exec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"sync/atomic"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
	"github.com/lodestone/lodestone/sparql/internal/plan"
	"github.com/lodestone/lodestone/sparql/internal/value"
)

// evaluating counts the queries that this process is evaluating.
var evaluating atomic.Int32

const (
	// parallelRows is how many rows a step must be expected to give before the steps after it are shared among cores.
	parallelRows = 2 * batchRows
	// partialGroups is how many groups each core aggregates for itself.
	partialGroups = 1 << 14
)

// buildShared is buildFrom for a whole query. It puts an exchange at the first step that gives many rows.
func (r *Run) buildShared(end operator) operator {
	steps, ask, forced := r.steps, r.query.Form == algebra.Ask, r.budget.Tuning.Cores > 1
	first := 1 + slices.IndexFunc(steps, func(s *plan.Step) bool { return s.Estimated >= parallelRows || forced })
	last := first
	for last < len(steps) && isStateless(steps[last]) {
		last++
	}
	wantsFew := ask
	for _, step := range slices.Backward(steps[last:]) {
		wantsFew = step.Kind == plan.Slice && step.Node.Limit != algebra.NoLimit && step.Node.Limit < rebatchRows || wantsFew && step.Kind != plan.Group && step.Kind != plan.Order
	}
	var specs []algebra.Aggregate
	grouped := last < len(steps) && steps[last].Kind == plan.Group
	if grouped {
		specs = steps[last].Node.Aggregates
		grouped = !slices.ContainsFunc(specs, func(a algebra.Aggregate) bool { return !mergeable(a) || a.Arg != nil && a.Arg.Volatile() })
	}
	if first == 0 || wantsFew || r.store == nil || r.lineage != nil || r.options.OneCore || r.budget.Limit < roomyBudget {
		return r.buildFrom(steps, 0, end, ask)
	}
	x := &exchange{machine: r.machine, steps: steps[:last], first: first}
	x.shareRows = int(min(max(steps[first-1].Estimated/4, batchRows), rebatchRows))
	if forced {
		x.shareRows = 1
	}
	if first == 1 {
		x.parts = r.divideScan(steps[0], x.shareRows)
	}
	if r.query.Form == algebra.Select && !slices.ContainsFunc(steps[last:], func(s *plan.Step) bool { return s.Kind != plan.Slice || s.Node.Offset > 0 }) {
		x.written = r.query.Columns
	}
	for _, a := range specs {
		if a.Func == "GROUP_CONCAT" && !a.Distinct && steps[last-1].Streamed.Has(a.Arg.Var) {
			x.written = append(x.written, a.Arg.Var)
		}
	}
	worthwhile := len(x.parts) > 1 || slices.ContainsFunc(steps[first:last], func(s *plan.Step) bool { return s.Kind != plan.Project }) ||
		grouped && slices.ContainsFunc(specs, func(a algebra.Aggregate) bool { return a.Func != "COUNT" || a.Arg != nil && a.Arg.Var == 0 })
	if !worthwhile {
		return r.buildFrom(steps, 0, end, ask)
	}
	if len(x.parts) > 1 {
		x.first, x.dividedStep = 0, steps[0]
	}
	x.next = r.buildFrom(steps, last, end, ask)
	if grouped {
		x.group = x.next.(*group)
	}
	x.own = x.buildSteps(r.machine, sink(x.next.push))
	r.cleanups = append(r.cleanups, x.stop)
	return r.buildFrom(steps[:x.first], 0, x, false)
}

// isStateless reports whether a step's copies, each given some of the rows, do between them what it does, and no more work.
func isStateless(s *plan.Step) bool {
	switch s.Kind {
	case plan.Filter, plan.Extend:
		return !s.Expr.Volatile()
	case plan.Match, plan.Unpack, plan.Project, plan.Union, plan.Optional, plan.Exists, plan.Closure, plan.Reach:
		return !slices.ContainsFunc(slices.Concat(s.Subs...), func(s *plan.Step) bool { return !isStateless(s) })
	}
	return false
}

// An exchange passes rows through some steps, a share at a time. While no other query needs the cores,
// workers take the shares. Their results go on in the order of the shares, so that does not change the answer.
type exchange struct {
	*machine
	steps     plan.Pipeline // of which it has those from first on
	first     int
	shareRows int
	parts     []index.Range // are the shares, if it has the first step too
	written   []algebra.Var // the columns that go on only to be turned into text, which workers can do
	own       operator      // the steps, for the query's own goroutine
	next      operator
	group     *group // next, if workers may aggregate for it

	taken   int       // how many rows the current share has
	filling *worker   // who will get it; nil if it goes through own
	busy    []*worker // in the order of their shares
	idle    []*worker
	cancels []context.CancelFunc
	enough  bool
}

// A worker has a copy of the steps, and runs one share at a time on a goroutine.
type worker struct {
	*machine
	steps   operator
	partial *group
	share   []*parcel
	results chan *parcel // closed at the end of the share, once failure is set
	failure error
	// panicked is raised again on the query's own goroutine, where a server can recover from it.
	panicked string
}

func (x *exchange) buildSteps(m *machine, end operator) operator {
	m.inBulk = true
	defer func() { m.inBulk = false }()
	return m.buildFrom(x.steps, x.first, end, false)
}

// waitingResults is how many batches a worker may be ahead of the query's own goroutine.
const waitingResults = 16

func (x *exchange) newWorker() *worker {
	ctx, cancel := context.WithCancel(x.ctx)
	x.cancels = append(x.cancels, cancel)
	w := &worker{machine: newMachine(ctx, nil, x.dataset, false, x.budget)}
	w.width, w.names, w.calls = x.width, x.names, value.Context{Base: x.calls.Base, Now: x.calls.Now}
	w.terms.source, w.terms.computed, w.terms.borrowed = x.terms.source, x.terms.computed, true
	w.terms.bulk, w.store = x.terms.bulk, new(*x.store)
	w.store.terms = w.terms
	columns := x.steps[len(x.steps)-1].Keep
	w.dividedStep = x.dividedStep
	w.charge((x.shareRows*len(x.given()) + waitingResults*batchRows*len(columns)) * idBytes)
	if x.group != nil {
		w.partial = newGroup(outlet{machine: w.machine, step: x.group.step})
		x.group.partials = append(x.group.partials, w.partial)
	}
	w.steps = x.buildSteps(w.machine, sink(func(b *batch) error {
		if g := w.partial; g != nil {
			// A group's first row goes on, so that the groups keep their order.
			g.take(b, g.table.n < partialGroups, false)
			if len(g.other) == 0 {
				return w.check()
			}
			g.picked.pick(b, columns, g.other)
			b = g.picked
		}
		for from := 0; from < b.n && w.check() == nil; {
			p := w.pack(b, from, columns, x.written)
			from += p.rows.n
			select {
			case w.results <- p:
			case <-ctx.Done():
			}
		}
		return w.check()
	}))
	return w
}

func (w *worker) run() {
	defer close(w.results)
	defer func() {
		if cause := recover(); cause != nil {
			w.panicked = fmt.Sprintf("%v\n%s", cause, debug.Stack())
		}
	}()
	for i := 0; i < len(w.share) && w.failure == nil; i++ {
		w.failure = w.deliver(w.share[i], w.steps)
	}
	if w.failure == nil {
		w.failure = cmp.Or(w.steps.flush(), w.check())
	}
	w.share = nil
}

func (x *exchange) push(b *batch) error {
	take := x.take
	if x.first == 0 {
		take = x.scanParts
	}
	err := take(b)
	x.enough = errors.Is(err, errEnough)
	return err
}

// given returns the columns of the rows that the exchange is given.
func (x *exchange) given() []algebra.Var {
	if x.first == 0 {
		return nil
	}
	return x.steps[x.first-1].Keep
}

// scanParts makes a share of each part of the first scan.
func (x *exchange) scanParts(start *batch) (err error) {
	for i := 0; i < len(x.parts) && err == nil; i++ {
		if err = x.beginShare(); err != nil {
			break
		}
		if w := x.filling; w != nil {
			w.part, w.share = x.parts[i], []*parcel{x.pack(start, 0, nil, nil)}
		} else {
			x.part = x.parts[i]
			err = x.own.push(start)
		}
		if err == nil {
			err = x.endShare()
		}
	}
	return err
}

func (x *exchange) take(b *batch) error {
	if x.taken == 0 {
		if err := x.beginShare(); err != nil {
			return err
		}
	}
	x.taken += b.n
	if x.filling != nil {
		for from := 0; from < b.n; {
			p := x.pack(b, from, x.given(), nil)
			x.filling.share, x.taken, from = append(x.filling.share, p), x.taken+len(p.Text)/64, from+p.rows.n
		}
	} else if err := x.own.push(b); err != nil {
		return err
	}
	if x.taken < x.shareRows {
		return nil
	}
	return x.endShare()
}

// beginShare decides who gets the next share, and waits until they can take it.
func (x *exchange) beginShare() error {
	cores := cmp.Or(x.budget.Tuning.Cores, runtime.GOMAXPROCS(0)-int(evaluating.Load())+1)
	if cores < 2 || len(x.cancels) == 0 && x.budget.filledBeyond(3, 0) {
		return x.collect(0)
	}
	// There is one worker more than there are cores, so that none rests while a share is collected.
	if err := x.collect(min(cores, int(x.budget.Limit>>24))); err != nil {
		return err
	}
	if len(x.idle) == 0 {
		x.idle = append(x.idle, x.newWorker())
	}
	x.filling, x.idle = x.idle[0], x.idle[1:]
	return nil
}

func (x *exchange) endShare() error {
	w := x.filling
	x.taken, x.filling = 0, nil
	if w == nil {
		return x.own.flush()
	}
	w.results, x.busy = make(chan *parcel, waitingResults), append(x.busy, w)
	go w.run()
	return nil
}

// collect passes on the results of the earliest shares, until no more than some workers are busy.
func (x *exchange) collect(most int) error {
	for len(x.busy) > most {
		w := x.busy[0]
		for p := range w.results {
			if err := x.deliver(p, x.next); err != nil {
				return err
			}
		}
		x.busy, x.idle = x.busy[1:], append(x.idle, w)
		if w.panicked != "" {
			panic(w.panicked)
		}
		if w.failure != nil {
			return w.failure
		}
	}
	return nil
}

func (x *exchange) flush() (err error) {
	if !x.enough {
		if err = x.endShare(); err == nil {
			err = x.collect(0)
		}
	}
	x.stop()
	o := outlet{next: x.next}
	return o.finish(err)
}

// stop ends the workers, and waits for them. Their memory is then the query's own to give back.
func (x *exchange) stop() {
	for _, cancel := range x.cancels {
		cancel()
	}
	if x.filling != nil {
		x.idle = append(x.idle, x.filling)
	}
	for _, w := range x.busy {
		for p := range w.results {
			spareParcels.Put(p)
		}
	}
	for _, w := range slices.Concat(x.busy, x.idle) {
		x.notes.Add(w.notes)
		for table := range w.pagedTables {
			table.unmap()
		}
		x.held, x.lasting = x.held+w.held, x.lasting+w.lasting
	}
	x.cancels, x.filling, x.busy, x.idle = nil, nil, nil, nil
}
