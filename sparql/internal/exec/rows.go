package exec

import (
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

type filter struct {
	joiner
	test    test
	quickly inlineExpr
	// note is where in the notes its type errors are counted, plus one.
	note int
}

func (f *filter) push(b *batch) error {
	known := f.quickly(b)
	for row := range b.n {
		if known != nil && known[row].Tag() == index.TagBoolean {
			if known[row].Boolean() {
				f.left = append(f.left, int32(row))
			}
			continue
		}
		if row%firstRows == 0 && f.check() != nil {
			return f.check()
		}
		switch f.test(b, row) {
		case yes:
			f.left = append(f.left, int32(row))
		case unknown:
			if f.note == 0 {
				f.note = 1 + f.noteTypeError(f.step.Expr, b, row)
			}
			f.notes.TypeErrors[f.note-1].Rows += weightAt(b.weights(f.step.Weight), row)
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
	quickly  inlineExpr
	streamed expr // set if no later step compares or keeps the value
	passing  streamer
	extended batch
	column   []index.ID
}

func newExtend(o outlet) *extend {
	e := &extend{joiner: newJoiner(o), compute: o.compileID(o.step.Expr), quickly: o.compileInline(o.step.Expr), passing: streamer{terms: o.terms}}
	if o.step.Expr.Func != "" && o.step.Streamed.Has(o.step.Var) {
		e.streamed = o.compile(o.step.Expr)
	}
	return e
}

// stream extends rows in which the variable is unbound.
func (e *extend) stream() (err error) {
	var part batch
	for row := 0; row < e.extended.n && err == nil; {
		from := row
		e.passing.begin()
		for ; row < e.extended.n && !e.passing.full() && (row%firstRows != 0 || e.check() == nil); row++ {
			e.column[row] = e.passing.add(e.streamed(&e.extended, row))
		}
		part.window(&e.extended, from, row)
		part.cols[e.step.Var] = e.column[from:row]
		if e.extended.serial != 0 {
			part.serial = e.extended.serial + int64(from)
		}
		err = e.send(&part)
		e.passing.end()
	}
	return err
}

func (e *extend) push(b *batch) error {
	v := e.step.Var
	e.extended.view(b)
	e.column, e.left = resized(e.column, b.n), e.left[:0]
	if known := e.quickly(b); known != nil && len(b.cols[v]) == 0 && !slices.Contains(known, index.None) {
		e.extended.cols[v] = known
		return e.send(&e.extended)
	}
	if e.streamed != nil && len(b.cols[v]) == 0 {
		return e.stream()
	}
	if from := e.step.Expr.Var; from != 0 && len(b.cols[v]) == 0 && (e.step.Streamed.Has(v) || len(e.terms.streamed) == 0) {
		e.extended.cols[v] = b.cols[from]
		return e.send(&e.extended)
	}
	for row := range b.n {
		if row%firstRows == 0 && e.check() != nil {
			return e.check()
		}
		id, bound := e.compute(&e.extended, row), b.at(v, row)
		e.column[row] = max(id, bound)
		if id == bound || id == index.None || bound == index.None {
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
