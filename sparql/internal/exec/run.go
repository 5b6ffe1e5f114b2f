package exec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/base/memory"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
	"github.com/lodestone/lodestone/sparql/internal/plan"
	"github.com/lodestone/lodestone/sparql/internal/value"
)

// Options steer one evaluation.
type Options struct {
	// Dataset is nil for all graphs.
	Dataset  *algebra.Dataset
	Budget   *Budget
	Services Services
	Why      bool
	// OneCore is for a source that goroutines cannot share.
	OneCore bool

	noRanges bool
}

// A Run is a planned query, which can be evaluated once.
type Run struct {
	*machine
	query   *algebra.Query
	over    []index.Shard
	options Options
	steps   plan.Pipeline
	details plan.Pipeline // what DESCRIBE says about a resource
	triple  [3]algebra.Var
	started bool
	found   bool     // the answer is not empty
	current index.ID // the lineage of what was last yielded
	// sources are the quads of the lineage sourced.
	sourced index.ID
	sources []rdf.Quad
}

// Prepare plans a query. A single shard in this process is scanned directly.
// Otherwise the run is a coordinator, which sends fragments to the shards.
func Prepare(ctx context.Context, query *algebra.Query, shards []index.Shard, options Options) (*Run, error) {
	if err := checkFunctions(query.Root); err != nil {
		return nil, err
	}
	if len(shards) == 0 {
		return nil, errors.New("the dataset has no shards")
	}
	r := &Run{query: query, over: shards, options: options}
	planning := plan.Options{Dataset: options.Dataset != nil, Why: options.Why, NoRanges: options.noRanges}
	if source, local := shards[0].Local(); local && len(shards) == 1 {
		r.machine = newMachine(ctx, source, options.Dataset, options.Why, options.Budget)
		planning.Catalog = r.store
	} else {
		r.machine = newMachine(ctx, nil, options.Dataset, options.Why, options.Budget)
		r.shards, planning.Sharded, planning.Catalog = shards, true, shardSizes{r.machine}
	}
	r.services, r.calls = options.Services, value.Context{Base: query.Base, Now: time.Now()}
	r.noRanges, planning.Calls = options.noRanges, &r.calls

	planner := plan.New(query.Names, planning)
	var err error
	if r.steps, err = planner.Plan(query.Root, plan.Input{}, wanted(query)); err == nil && query.Form == algebra.Describe {
		err = r.planDetails(planner)
	}
	r.names, r.width = planner.Names, len(planner.Names)
	if err = cmp.Or(err, r.check()); err != nil {
		r.close()
		return nil, err
	}
	if r.lasting > drawStep { // a run that is never read must not keep it
		runtime.AddCleanup(r, (*memory.Account).Close, &r.budget.account)
	}
	return r, nil
}

func checkFunctions(root *algebra.Node) (err error) {
	root.Walk(func(n *algebra.Node) {
		for _, e := range n.Exprs() {
			e.Walk(func(e *algebra.Expr) {
				switch f, known := value.Lookup(e.Func); {
				case !rdf.IsAbsolute(e.Func):
				case !known:
					err = value.Fault(fmt.Sprintf("the function <%s> is not known", e.Func))
				case len(e.Args) < f.MinArgs || len(e.Args) > f.MaxArgs:
					err = value.Fault(fmt.Sprintf("the function <%s> does not take %d argument(s)", e.Func, len(e.Args)))
				}
			})
		}
	})
	return err
}

func wanted(query *algebra.Query) plan.Output {
	var vars algebra.VarSet
	for _, pattern := range query.Template {
		vars = vars.Union(pattern.Vars())
	}
	for _, slot := range query.Resources {
		vars = vars.With(slot.Var)
	}
	if query.Form == algebra.Select {
		return plan.Output{Vars: query.Columns, Streamed: true}
	}
	return plan.Output{Vars: vars.Without(query.Blanks).List(), IgnoreDuplicates: query.Blanks.Empty() && !query.CopiesPattern()}
}

// begin counts the run as at work until the function that it returns is called, which frees all that it holds.
func (r *Run) begin() (end func()) {
	evaluating.Add(1)
	return func() {
		r.findSources() // while there is still lineage
		r.close()
		evaluating.Add(-1)
	}
}

func (r *Run) evaluate(take sink) error {
	if r.started {
		return errors.New("a result can be read only once")
	}
	r.started = true
	end := sink(func(b *batch) error {
		r.found = r.found || r.query.Form != algebra.Describe && !r.countsNothing(b)
		return take(b)
	})
	if err := feed(r.buildShared(end), r.start(nil)); err != nil {
		return err
	}
	return r.check()
}

// Rows yields each solution of a SELECT until yield returns false. The terms
// are valid only during the call.
func (r *Run) Rows(yield func([]rdf.Term) bool) error {
	defer r.begin()()
	columns := r.query.Columns
	terms, ids := make([]rdf.Term, len(columns)), make([]index.ID, len(columns))
	inline, stopped := make([][]byte, len(columns)), false
	err := r.evaluate(func(b *batch) error {
		for row := range b.n {
			for i, v := range columns {
				if id := b.at(v, row); id != ids[i] && id.IsInline() {
					inline[i] = index.AppendInline(inline[i][:0], id)
					ids[i], terms[i] = id, inline[i]
				} else if id != ids[i] {
					ids[i], terms[i] = id, r.termAt(b, v, row)
				}
			}
			r.current = b.at(lineageColumn, row)
			if r.err != nil {
				return r.err
			}
			stopped = stopped || !yield(terms)
			if stopped {
				return errEnough
			}
		}
		return nil
	})
	if stopped {
		return nil
	}
	return err
}

// Boolean answers an ASK.
func (r *Run) Boolean() (found bool, err error) {
	defer r.begin()()
	err = r.evaluate(func(b *batch) error {
		found, r.current = true, b.at(lineageColumn, 0)
		return errEnough
	})
	return found && err == nil, err
}

// Sources returns the quads that the last row, triple or answer came from.
func (r *Run) Sources() []rdf.Quad {
	r.findSources()
	return slices.Clone(r.sources)
}

func (r *Run) findSources() {
	if r.lineage != nil && r.sourced != r.current {
		r.sourced, r.sources = r.current, r.lineage.quads(r.current)
	}
}

// Explain returns the plan, with the rows that each step has given so far.
func (r *Run) Explain() string {
	return append(r.steps[:len(r.steps):len(r.steps)], r.details...).Explain(r.names)
}
