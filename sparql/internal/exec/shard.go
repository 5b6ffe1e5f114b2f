package exec

import (
	"context"
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
	"github.com/lodestone/lodestone/sparql/internal/plan"
)

// A Fragment is a part of a query that a shard can answer from its own subjects.
type Fragment struct {
	Node      *algebra.Node
	Variables int // how many the query has
	Base      string
	Dataset   *algebra.Dataset
	// Inputs are the columns of the bindings. With none, there is one empty binding.
	Inputs  []algebra.Var
	Outputs []algebra.Var
	// Set says that duplicate rows are of no use; Why, that their sources are wanted.
	Set, Why bool
	// Numbered asks for each term once, and for Rows.Cells. A shard of the first release ignores it.
	Numbered bool
	// Names are those of the variables, and NoRanges is as in plan.Options. Both are for hints.
	Names    algebra.Names
	NoRanges bool
}

// Rows are solutions of a fragment.
type Rows struct {
	// Bindings says which binding each row extends.
	Bindings []int32
	// Text holds the rows' terms end to end, and Ends where each of them ends.
	Text []byte
	Ends []int
	// Cells, if there are any, give each of the rows' terms as its number among all
	// the terms in Text since the last Rows that had Restart set.
	Cells   []int32
	Restart bool
	// Sources has the quads that each row came from, if they were wanted.
	Sources [][]rdf.Quad
}

func (r *Rows) term(i int) rdf.Term {
	if i == 0 {
		return r.Text[:r.Ends[0]]
	}
	return r.Text[r.Ends[i-1]:r.Ends[i]]
}

func graphNames(source index.Source) ([]rdf.Term, error) {
	ids, err := source.Graphs()
	names := make([]rdf.Term, len(ids))
	for i := 0; i < len(ids) && err == nil; i++ {
		names[i], err = source.AppendTerm(nil, ids[i])
	}
	return names, err
}

func hasGraphNamed(source index.Source, graph rdf.Term) (bool, error) {
	id, err := source.Lookup(graph)
	if id == index.None || err != nil {
		return false, err
	}
	return (&store{Source: source}).hasGraph(id)
}

// evaluate joins bindings with the fragment, beside the data.
func (f *Fragment) evaluate(ctx context.Context, source index.Source, budget *Budget, bindings [][]rdf.Term, notes *Notes, emit func(*Rows) error) error {
	m := newMachine(ctx, source, f.Dataset, f.Why, budget)
	defer m.close()
	defer func() { *notes = m.notes }()
	m.calls.Base, m.names = f.Base, f.Names
	planner := plan.New(make(algebra.Names, f.Variables), plan.Options{Catalog: m.store, Dataset: f.Dataset != nil, Why: f.Why, NoRanges: f.NoRanges, Calls: &m.calls})
	tag := planner.Names.Add("")
	columns := append(slices.Clone(f.Outputs), tag)
	repeats := f.Set && !f.Why && !(algebra.Scopes{}).Of(f.Node).Possible.Within(algebra.SetOf(columns...).With(f.Inputs...))
	steps, err := planner.Plan(f.Node, plan.Input{Vars: f.Inputs, Rows: len(bindings)}, plan.Output{Vars: columns, IgnoreDuplicates: f.Set, Streamed: !repeats})
	if err != nil {
		return err
	}
	if repeats {
		steps = append(steps, &plan.Step{Kind: plan.Distinct, Keys: columns, Keep: columns})
	}
	m.width = len(planner.Names)
	in := m.batchOf(f.Inputs, bindings)
	if len(f.Inputs) > 0 {
		in.cols[tag] = rowNumbers(nil, in.n)
	}
	// The numbering starts again when it has so many terms, so that neither side holds more.
	maxNumbered := int(min(budget.Limit>>10, 1<<18))
	rowBytes, numbers := 64*len(f.Outputs), m.newKeyTable(make([]algebra.Var, 1))
	return feed(m.build(steps, sink(func(b *batch) error {
		rows := &Rows{Bindings: make([]int32, b.n), Text: make([]byte, 0, b.n*rowBytes), Ends: make([]int, 0, b.n*len(f.Outputs))}
		if f.Numbered {
			rows.Cells, rows.Restart = make([]int32, 0, cap(rows.Ends)), numbers.n > maxNumbered
		}
		if rows.Restart {
			numbers.release()
			numbers = m.newKeyTable(numbers.vars)
		}
		for row := range b.n {
			rows.Bindings[row] = max(0, int32(b.at(tag, row))-1)
			for _, v := range f.Outputs {
				if f.Numbered {
					number, added := numbers.addKey([]index.ID{b.at(v, row)})
					rows.Cells = append(rows.Cells, number)
					if !added {
						continue
					}
				}
				rows.Text = m.terms.append(rows.Text, b.at(v, row))
				rows.Ends = append(rows.Ends, len(rows.Text))
			}
			if f.Why {
				rows.Sources = append(rows.Sources, m.lineage.quads(b.at(lineageColumn, row)))
			}
		}
		if err := m.check(); err != nil {
			return err
		}
		rowBytes = min(len(rows.Text)/b.n*9/8+1, 1024)
		return emit(rows)
	})), in)
}

// shardSizes is the catalog of a coordinator.
type shardSizes struct{ *machine }

func (c shardSizes) Size(pattern algebra.Pattern, ranges []plan.IDRange) (total plan.Size, err error) {
	for _, shard := range c.shards {
		reply, err := c.askShard(c.ctx, shard, question{Method: askSize, Dataset: c.dataset, Pattern: pattern, Spans: ranges}, nil)
		if err != nil {
			return total, err
		}
		total.Rows += reply.Size.Rows
		for i, count := range reply.Size.Distinct {
			if i == algebra.S {
				total.Distinct[i] += count
			} else {
				total.Distinct[i] = max(total.Distinct[i], count)
			}
		}
	}
	return total, nil
}
