package exec

import (
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
	"github.com/lodestone/lodestone/sparql/internal/plan"
	"github.com/lodestone/lodestone/sparql/internal/protocol"
)

// A preparedFragment is a fragment at work beside a shard's data. It is planned once, and given batch after batch of bindings.
type preparedFragment struct {
	*machine
	*protocol.Fragment
	caller   caller
	in       receiver
	out      *sender
	first    operator
	tag      algebra.Var // says which binding a row extends
	tags     []index.ID
	expected int // the size of the batches that the plan is for
}

// evaluateFragment joins a fragment with some bindings, and with those that its caller has next.
// It returns the notes that the caller has not been given.
func (m *machine) evaluateFragment(f *protocol.Fragment, bindings *protocol.Rows, c caller) (_ protocol.Notes, err error) {
	m.calls.Base, m.names = f.Base, f.Names
	p := &preparedFragment{machine: m, Fragment: f, caller: c, in: receiver{machine: m}, out: m.newSender(f.Outputs, algebra.SetOf(f.Passing...))}
	for bindings != nil && err == nil {
		if err := p.join(bindings); err != nil || len(f.Inputs) == 0 {
			return m.notes, err
		}
		notes := protocol.Notes{TypeErrors: slices.Clone(m.notes.TypeErrors), UsedRanges: m.notes.UsedRanges}
		for i := range m.notes.TypeErrors {
			m.notes.TypeErrors[i].Rows = 0
		}
		bindings, err = c.next(notes)
	}
	return protocol.Notes{}, err
}

func (p *preparedFragment) join(bindings *protocol.Rows) error {
	const muchLarger = 16 // as the batches of a path become; another order of joins may then be better
	if p.first == nil || bindings.N > muchLarger*p.expected {
		if err := p.prepare(bindings.N); err != nil {
			return err
		}
	}
	b := p.in.read(bindings, p.Inputs, nil)
	if len(p.Inputs) > 0 {
		p.tags = rowNumbers(p.tags, b.n)
		b.cols[p.tag] = p.tags
	}
	if err := p.check(); err != nil {
		return err
	}
	return feed(p.first, b)
}

func (p *preparedFragment) prepare(rows int) error {
	options := plan.Options{Catalog: p.store, Dataset: p.dataset != nil, Why: p.Why, NoRanges: p.NoRanges, Calls: &p.calls}
	planner := plan.New(make(algebra.Names, len(p.Names)), options)
	p.tag, p.expected = planner.Names.Add(""), rows
	columns := slices.Clone(p.Outputs)
	if len(p.Inputs) > 0 {
		columns = append(columns, p.tag)
	}
	repeats := p.Set && !p.Why && !(algebra.Scopes{}).Of(p.Node).Possible.Within(algebra.SetOf(columns...).With(p.Inputs...))
	steps, err := planner.Plan(p.Node, plan.Input{Vars: p.Inputs, Rows: rows}, plan.Output{Vars: columns, IgnoreDuplicates: p.Set, Weight: p.Weight, Streamed: !repeats})
	if err != nil {
		return err
	}
	if repeats {
		steps = append(steps, &plan.Step{Kind: plan.Distinct, Keys: columns, Keep: columns})
	}
	p.width = len(planner.Names)
	p.first = p.build(steps, sink(p.reply))
	return nil
}

func (p *preparedFragment) reply(b *batch) error {
	rows := p.out.write(b)
	for _, tag := range b.cols[p.tag] {
		rows.Extends = append(slices.Grow(rows.Extends, b.n-len(rows.Extends)), int32(tag-1))
	}
	for row := 0; row < b.n && p.Why; row++ {
		rows.Sources = append(rows.Sources, p.lineage.quads(b.at(lineageColumn, row)))
	}
	if err := p.check(); err != nil {
		return err
	}
	return p.caller.take(rows)
}
