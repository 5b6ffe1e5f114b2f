package exec

import (
	"bytes"
	"cmp"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
	"github.com/lodestone/lodestone/sparql/internal/value"
)

// group numbers each row's group, and gives the batch to each aggregate in turn.
type group struct {
	outlet
	table      *keyTable
	aggregates []*aggregate
	groups     []int32    // by row of the batch
	refs       []index.ID // by group
}

func newGroup(o outlet) *group {
	g := &group{outlet: o, table: o.newKeyTable(o.step.Node.Vars)}
	if len(g.table.vars) == 0 {
		g.table.addKey(nil) // there is one group even if there is no row
	}
	for _, spec := range o.step.Node.Aggregates {
		g.aggregates = append(g.aggregates, o.newAggregate(spec, len(g.table.vars) == 0))
	}
	return g
}

func (g *group) push(b *batch) error {
	g.groups = resized(g.groups, b.n)
	if len(g.table.vars) > 0 {
		for row := range g.groups {
			g.groups[row], _ = g.table.add(b, row)
		}
	}
	if g.lineage != nil {
		g.refs = append(g.refs, make([]index.ID, g.table.n-len(g.refs))...)
		for row, number := range g.groups {
			g.refs[number] = g.lineage.both(g.refs[number], b.at(lineageColumn, row))
		}
	}
	for _, a := range g.aggregates {
		a.grow(g.table.n)
		a.add(b, g.groups)
	}
	return g.check()
}

func (g *group) flush() error {
	rows := g.table.asBatch()
	rows.cols[lineageColumn] = g.refs
	for _, a := range g.aggregates {
		a.grow(rows.n)
		rows.cols[a.Var] = make([]index.ID, rows.n)
		for number := 0; number < rows.n && g.err == nil; number++ {
			rows.cols[a.Var][number] = g.terms.idOf(a.result(number))
		}
	}
	for _, v := range g.step.Seed {
		for len(rows.cols[v]) < rows.n {
			rows.cols[v] = append(rows.cols[v], g.seed[v])
		}
	}
	return g.finish(g.sendAll(rows))
}

// An aggregate holds one set function's state for every group.
type aggregate struct {
	algebra.Aggregate
	*machine
	idOf    func(*batch, int) index.ID // if ids are enough, or DISTINCT needs them
	valueOf expr
	seen    *keyTable // for DISTINCT: a group's number, and a value or a solution
	set     *idSet    // the same, if there is one group

	counts []int64
	values []value.Value
	texts  [][]byte
}

func (m *machine) newAggregate(spec algebra.Aggregate, single bool) *aggregate {
	a := &aggregate{Aggregate: spec, machine: m}
	a.Distinct = a.Distinct && a.Func != "MIN" && a.Func != "MAX" && a.Func != "SAMPLE"
	switch {
	case a.Arg == nil:
	case a.Distinct || a.Arg.Var != 0:
		a.idOf = m.compileID(a.Arg)
	default:
		a.valueOf = m.compile(a.Arg)
	}
	switch {
	case a.Distinct && a.Arg == nil:
		a.seen = m.newKeyTable(make([]algebra.Var, 1+len(a.Star)))
	case a.Distinct && single:
		a.set = &idSet{machine: m}
	case a.Distinct:
		a.seen = m.newKeyTable(make([]algebra.Var, 2))
	}
	return a
}

func (a *aggregate) grow(groups int) {
	more := groups - len(a.counts)
	a.counts = append(a.counts, make([]int64, more)...)
	a.charge(more * 2 * idBytes)
	switch a.Func {
	case "COUNT":
	case "GROUP_CONCAT":
		a.texts = append(a.texts, make([][]byte, more)...)
		a.charge(more * 3 * idBytes)
	default:
		a.values = append(a.values, make([]value.Value, more)...)
		a.charge(more * value.Value{}.Size())
	}
}

func (a *aggregate) add(b *batch, groups []int32) {
	counting := a.Func == "COUNT"
	if a.set != nil && counting && a.Arg.Var != 0 {
		previous := index.None
		for _, id := range b.cols[a.Arg.Var] {
			if id != previous && id != index.None && a.set.add(id) {
				a.counts[0]++
			}
			previous = id
		}
		return
	}
	for row, number := range groups {
		id := index.None
		if a.idOf != nil {
			id = a.idOf(b, row)
		}
		switch {
		case a.Distinct && !a.isNew(b, row, number, id):
		case a.valueOf != nil:
			a.fold(number, a.valueOf(b, row))
		case !counting:
			a.fold(number, a.terms.value(id))
		case a.Arg == nil || id != index.None:
			a.counts[number]++
		}
	}
}

func (a *aggregate) isNew(b *batch, row int, number int32, id index.ID) bool {
	if a.set != nil {
		return a.set.add(id)
	}
	key := a.seen.key[:1]
	key[0] = index.ID(number)
	if a.Arg != nil {
		key = append(key, id)
	}
	for _, v := range a.Star {
		key = append(key, b.at(v, row))
	}
	_, added := a.seen.addKey(key)
	return added
}

// fold adds a value to a group. An error spoils a sum or a mean; the other functions pass over it.
func (a *aggregate) fold(number int32, v value.Value) {
	first := a.counts[number] == 0
	switch {
	case a.Func == "SUM" || a.Func == "AVG":
		if first {
			a.values[number] = value.NewInteger(0)
		}
		a.values[number] = value.Add(a.values[number], v)
	case v.Kind() == value.Error:
		return
	case a.Func == "COUNT":
	case a.Func == "GROUP_CONCAT":
		v = value.Str(v)
		if v.Kind() == value.Error {
			return
		}
		text := a.texts[number]
		if !first {
			text = append(text, a.Separator...)
		}
		text = append(text, v.Lexical()...)
		a.charge(cap(text) - cap(a.texts[number]))
		a.texts[number] = text
	case first || a.Func == "MIN" && strictOrder(v, a.values[number]) < 0 || a.Func == "MAX" && strictOrder(v, a.values[number]) > 0:
		if grown := v.Size() - a.values[number].Size(); grown != 0 {
			a.charge(grown)
		}
		a.values[number] = v.Clone()
	}
	a.counts[number]++
}

// strictOrder also orders the spellings of one value, so that which is least
// does not depend on which came first.
func strictOrder(a, b value.Value) int {
	if c := value.Order(a, b); c != 0 || value.SameTerm(a, b) {
		return c
	}
	return cmp.Compare(bytes.Compare(a.AppendTerm(nil), b.AppendTerm(nil)), 0)
}

func (a *aggregate) result(number int) value.Value {
	count := value.NewInteger(a.counts[number])
	switch {
	case a.Func == "COUNT" || a.counts[number] == 0 && (a.Func == "SUM" || a.Func == "AVG"):
		return count
	case a.Func == "GROUP_CONCAT":
		return value.NewString(a.texts[number])
	case a.Func == "AVG":
		return value.Divide(a.values[number], count)
	}
	return a.values[number]
}
