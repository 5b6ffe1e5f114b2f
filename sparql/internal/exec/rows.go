package exec

import (
	"slices"

	"github.com/lodestone/lodestone/internal/index"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

type filter struct {
	joiner
	test test
}

func (f *filter) push(b *batch) error {
	for row := range b.n {
		if row%firstRows == 0 && f.check() != nil {
			return f.check()
		}
		if f.test(b, row) == yes {
			f.left = append(f.left, int32(row))
		}
	}
	if len(f.left) == b.n {
		f.left = f.left[:0]
		return f.send(b)
	}
	return f.emit(b, nil)
}

type extend struct {
	joiner
	compute  func(b *batch, row int) index.ID
	passing  expr // set if the value is only on its way to the reader
	extended batch
	column   []index.ID
}

func newExtend(o outlet) *extend {
	e := &extend{joiner: newJoiner(o), compute: o.compileID(o.step.Expr)}
	if o.step.Expr.Func != "" && o.step.Passing.Has(o.step.Var) {
		e.passing = o.compile(o.step.Expr)
	}
	return e
}

// pass extends rows in which the variable is unbound.
func (e *extend) pass() error {
	defer e.terms.dropPassing(len(e.terms.passing))
	var text []byte
	defer func() { e.charge(-len(text)) }()
	for row := 0; row < e.extended.n && e.check() == nil; row++ {
		start := len(text)
		text = e.passing(&e.extended, row).AppendTerm(text)
		e.column[row] = e.terms.pass(text[start:])
		e.charge(len(text) - start)
	}
	e.extended.cols[e.step.Var] = e.column
	return e.send(&e.extended)
}

func (e *extend) push(b *batch) error {
	v := e.step.Var
	e.extended.view(b)
	e.column, e.left = resized(e.column, b.n), e.left[:0]
	if e.passing != nil && len(b.cols[v]) == 0 {
		return e.pass()
	}
	for row := 0; row < b.n && e.check() == nil; row++ {
		id, bound := e.compute(&e.extended, row), b.at(v, row)
		if e.column[row] = max(id, bound); id == bound || id == index.None || bound == index.None {
			e.left = append(e.left, int32(row))
		}
	}
	e.extended.cols[v] = e.column
	if len(e.left) == b.n {
		return e.send(&e.extended)
	}
	return e.emit(&e.extended, nil)
}

type values struct{ outlet }

func (t *values) push(*batch) error { return t.sendAll(t.batchOf(t.step.Node.Vars, t.step.Node.Rows)) }

func (m *machine) batchOf(vars []algebra.Var, rows [][]rdf.Term) *batch {
	b := m.newBatch()
	b.n = len(rows)
	for i, v := range vars {
		b.cols[v] = make([]index.ID, len(rows))
		for k, row := range rows {
			b.cols[v][k] = m.terms.id(row[i])
		}
	}
	return b
}

// unpack matches the parts of triple terms.
type unpack struct{ joiner }

func (u *unpack) push(b *batch) error {
	n := u.step.Node
	vars, parts := n.Pattern.Vars().List(), u.newBatch()
	for _, v := range vars {
		parts.cols[v] = make([]index.ID, b.n)
	}
	for row, id := range b.cols[n.Var] {
		if u.terms.kind(id) != rdf.KindTriple {
			continue
		}
		s, p, o := u.terms.term(id).Triple()
		matches := true
		for i, part := range [...]rdf.Term{s, p, o} {
			if v := n.Pattern[i].Var; v == 0 {
				matches = matches && part.Equal(n.Pattern[i].Term)
			} else if matches {
				id, earlier := u.terms.id(part), parts.cols[v][row]
				matches, parts.cols[v][row] = earlier == index.None || earlier == id, id
			}
		}
		if matches && compatible(b, int32(row), parts, int32(row), vars) {
			u.left, u.right = append(u.left, int32(row)), append(u.right, int32(row))
		}
	}
	return u.emit(b, parts)
}

// graphs matches a slot to the named graphs.
type graphs struct {
	joiner
	all   []index.ID // nil until needed
	known map[index.ID]bool
}

func (g *graphs) push(b *batch) error {
	slot := g.step.Node.Pattern[algebra.G]
	constant, names := g.terms.id(slot.Term), g.newBatch()
	var unbound []int32
	for row := range int32(b.n) {
		id := constant
		if slot.Var != 0 {
			id = b.at(slot.Var, int(row))
		}
		if id == index.None {
			unbound = append(unbound, row)
		} else if g.exists(id) {
			g.left = append(g.left, row)
		}
	}
	if err := g.emit(b, nil); err != nil || len(unbound) == 0 {
		return err
	}
	names.cols[slot.Var] = g.list()
	for _, row := range unbound {
		for k := range int32(len(g.all)) {
			if err := g.pair(b, row, names, k); err != nil {
				return err
			}
		}
	}
	return g.emit(b, names)
}

func (g *graphs) exists(id index.ID) bool {
	if g.dataset != nil {
		_, found := slices.BinarySearch(g.list(), id)
		return found
	}
	found, known := g.known[id]
	if !known {
		var err error
		if g.store != nil {
			found, err = g.store.hasGraph(id)
		}
		for i := 0; i < len(g.shards) && !found && err == nil; i++ {
			found, err = g.shards[i].HasGraph(g.ctx, g.terms.term(id))
		}
		if g.fail(err); g.known == nil || len(g.known) >= batchRows {
			g.known = map[index.ID]bool{}
		}
		g.known[id] = found
	}
	return found
}

func (g *graphs) list() []index.ID {
	if g.all != nil {
		return g.all
	}
	var err error
	switch {
	case g.dataset != nil:
		g.all = g.terms.sortedIDs(g.dataset.Named)
	case g.store != nil:
		g.all, err = g.store.Graphs()
	default:
		var names, more []rdf.Term
		for i := 0; i < len(g.shards) && err == nil; i++ {
			more, err = g.shards[i].Graphs(g.ctx)
			names = append(names, more...)
		}
		g.all = g.terms.sortedIDs(names)
	}
	g.fail(err)
	g.charge(len(g.all) * idBytes)
	return g.all
}

type project struct {
	outlet
	out batch
}

func (p *project) push(b *batch) error {
	p.out.n, p.out.serial, p.out.cols = b.n, 0, resized(p.out.cols, p.width)
	clear(p.out.cols)
	for _, v := range p.step.Keys {
		p.out.cols[v] = b.cols[v]
	}
	if !p.step.Forget {
		p.out.cols[whyColumn] = b.cols[whyColumn]
	}
	return p.send(&p.out)
}

type slice struct {
	outlet
	seen int64
	out  batch
}

func (s *slice) push(b *batch) error {
	n, size := s.step.Node, int64(b.n)
	from, to := min(max(n.Offset-s.seen, 0), size), size
	if n.Limit != algebra.NoLimit {
		to = min(max(n.Offset+n.Limit-s.seen, from), size)
	}
	s.seen += size
	s.out.window(b, int(from), int(to))
	err := s.send(&s.out)
	if err == nil && n.Limit != algebra.NoLimit && s.seen >= n.Offset+n.Limit {
		return errEnough
	}
	return err
}

// distinct streams, unless lineage is wanted: a row's is then that of all its duplicates.
type distinct struct {
	joiner
	table *keyTable
	set   idSet
	refs  []index.ID
}

func newDistinct(o outlet) *distinct {
	return &distinct{joiner: newJoiner(o), table: o.newKeyTable(o.step.Keys), set: idSet{machine: o.machine}}
}

func (d *distinct) push(b *batch) error {
	for row := range b.n {
		var added bool
		switch {
		case d.lineage != nil:
			key, added := d.table.add(b, row)
			if added {
				d.refs = append(d.refs, index.None)
			}
			d.refs[key] = d.lineage.both(d.refs[key], b.at(whyColumn, row))
		case len(d.step.Keys) == 1:
			added = d.set.add(b.at(d.step.Keys[0], row))
		default:
			_, added = d.table.add(b, row)
		}
		if added {
			d.left = append(d.left, int32(row))
		}
	}
	return d.emit(b, nil)
}

func (d *distinct) flush() error {
	if d.lineage == nil {
		return d.next.flush()
	}
	rows := d.table.asBatch()
	rows.cols[whyColumn] = d.refs
	return d.finish(d.sendAll(rows))
}
