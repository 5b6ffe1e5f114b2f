package exec

import (
	"cmp"
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

// group numbers each row's group, and gives the batch to each aggregate in turn. When it may hold
// no more groups, the rows of others go to the disk, and are grouped at the end, a partition at a time.
type group struct {
	outlet
	table      *keyTable
	aggregates []*aggregate
	refs       []index.ID // by group
	bytes      int
	level      int
	overflow   *partitions
	// partials hold what other cores have aggregated for groups whose first rows came here.
	partials []*group

	groups       []int32 // by row of the batch
	taken, other []int32
	picked       *batch
}

func newGroup(o outlet) *group {
	g := &group{outlet: o, table: o.newKeyTable(o.step.Node.Vars), picked: o.newBatch()}
	if len(g.table.vars) == 0 {
		g.table.addKey(nil) // there is one group even if there is no row
	}
	for _, spec := range o.step.Node.Aggregates {
		g.aggregates = append(g.aggregates, o.newAggregate(spec, len(g.table.vars) == 0))
	}
	return g
}

func (g *group) push(b *batch) error {
	if g.overflow == nil && len(g.table.vars) > 0 && g.table.n > 0 && g.mustSpill(g.bytes, g.table.growth(b.n)) {
		g.overflow = g.newPartitions(g.table.vars, g.given(), g.level)
	}
	before := g.held
	g.take(b, g.overflow == nil, true)
	g.bytes += g.held - before
	if len(g.other) > 0 {
		g.overflow.divide(b, g.other)
	}
	return g.check()
}

// take aggregates the rows of known groups, and lists the rest in other. If
// mayAdd is set, new groups become known; their first rows are taken only if takeFirst is.
func (g *group) take(b *batch, mayAdd, takeFirst bool) {
	g.groups, g.other = resized(g.groups, b.n), g.other[:0]
	if len(g.table.vars) > 0 {
		var single []index.ID
		if len(g.table.vars) == 1 {
			single = b.cols[g.table.vars[0]]
		}
		number := int32(absent)
		for row := range g.groups {
			added := false
			switch {
			case len(single) > 0 && row > 0 && single[row] == single[row-1]:
			case mayAdd:
				number, added = g.table.add(b, row)
			default:
				number = g.table.find(b, row)
			}
			g.groups[row] = number
			if number == absent || added && !takeFirst {
				g.groups[row], g.other = absent, append(g.other, int32(row))
			}
		}
	}
	if len(g.other) > 0 {
		g.taken = slices.DeleteFunc(everyRow(g.taken, b.n), func(row int32) bool { return g.groups[row] == absent })
		g.groups = slices.DeleteFunc(g.groups, func(number int32) bool { return number == absent })
		g.picked.pick(b, g.given(), g.taken)
		b = g.picked
	}
	if g.lineage != nil {
		g.refs = append(g.refs, make([]index.ID, g.table.n-len(g.refs))...)
		for row, number := range g.groups {
			g.refs[number] = g.lineage.both(g.refs[number], b.at(lineageColumn, row))
		}
	}
	for _, a := range g.aggregates {
		a.grow(g.table.n)
		a.add(b, g.groups, b.weights(g.step.Weight))
	}
}

func (g *group) flush() error { return g.finish(g.sendGroups()) }

// sendGroups sends the groups in memory, and then those of each partition.
func (g *group) sendGroups() error {
	if g.overflow != nil {
		defer g.overflow.close()
		g.overflow.sealAll()
	}
	before := g.held
	for i, a := range g.aggregates {
		a.grow(g.table.n)
		g.fail(a.finish())
		for _, partial := range g.partials {
			for number := range int32(partial.table.n) {
				if own := *g.table.locate(partial.table.tuple(number)) - 1; own != absent {
					a.merge(own, partial.aggregates[i], number)
				}
			}
		}
	}
	g.bytes += g.held - before
	err := g.sendTable()
	g.charge(-g.bytes)
	g.table, g.aggregates, g.bytes = g.newKeyTable(nil), nil, 0
	for i := 0; g.overflow != nil && i < fanOut && err == nil; i++ {
		part := newGroup(g.outlet)
		part.level, part.partials = g.level+1, g.partials
		if err = g.overflow.read(&g.overflow.runs[i], part.push); err == nil {
			err = part.sendGroups()
		}
	}
	return err
}

func (g *group) sendTable() (err error) {
	rows, passing := g.newBatch(), streamer{terms: g.terms}
	defer func() { g.charge(-cap(passing.text)) }()
	put := func(v algebra.Var, id index.ID) { rows.cols[v] = append(rows.cols[v][:rows.n], id) }
	for number := 0; number < g.table.n && err == nil; {
		passing.begin()
		for rows.n = 0; number < g.table.n && rows.n < batchRows && !passing.full(); number, rows.n = number+1, rows.n+1 {
			for _, v := range g.step.Seed {
				put(v, g.seed[v])
			}
			for i, id := range g.table.tuple(int32(number)) {
				put(g.table.vars[i], id)
			}
			for _, a := range g.aggregates {
				if g.step.Streamed.Has(a.Var) {
					put(a.Var, passing.add(a.result(number)))
				} else {
					put(a.Var, g.terms.idOf(a.result(number)))
				}
			}
			if number < len(g.refs) {
				put(lineageColumn, g.refs[number])
			}
		}
		err = g.send(rows)
		passing.end()
	}
	return cmp.Or(err, g.check())
}
