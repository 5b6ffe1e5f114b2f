package exec

import (
	"cmp"
	"errors"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
	"github.com/lodestone/lodestone/sparql/internal/plan"
)

var errStopped = errors.New("the reader stopped")

// Triples yields each triple of a CONSTRUCT or a DESCRIBE once, until yield
// returns false. The terms are valid only during the call.
func (r *Run) Triples(yield func(rdf.Quad) bool) error {
	defer r.begin()()
	var terms [3]rdf.Term
	var last [3]index.ID
	emit := func(ids [3]index.ID, why index.ID) error {
		for i, id := range ids {
			if id != last[i] {
				last[i], terms[i] = id, r.terms.append(terms[i][:0], id)
			}
		}
		r.current, r.found = why, true
		if r.err == nil && !yield(rdf.Quad{Subject: terms[0], Predicate: terms[1], Object: terms[2]}) {
			return errStopped
		}
		return r.err
	}
	produce := r.construct
	if r.query.Form == algebra.Describe {
		produce = r.describe
	}
	if err := produce(emit); !errors.Is(err, errStopped) {
		return err
	}
	return nil
}

func (r *Run) construct(emit func(ids [3]index.ID, why index.ID) error) error {
	template := make([]func(*batch, int) ([3]index.ID, bool), len(r.query.Template))
	for i, pattern := range r.query.Template {
		template[i] = r.compileTriple(pattern)
	}
	// A triple is a row of its lineage and its three ids.
	triples, seen := &batch{cols: make([][]index.ID, 4)}, r.newDeduper([]algebra.Var{1, 2, 3}, []algebra.Var{lineageColumn, 1, 2, 3})
	emitRows := func(b *batch, rows []int32) (err error) {
		for i := 0; i < len(rows) && err == nil; i++ {
			err = emit([3]index.ID{b.cols[1][rows[i]], b.cols[2][rows[i]], b.cols[3][rows[i]]}, b.cols[lineageColumn][rows[i]])
		}
		return cmp.Or(err, r.check())
	}
	unique := r.query.CopiesPattern()
	var rows batch
	var all []int32
	err := r.evaluate(func(b *batch) error {
		rows.view(b)
		for _, v := range r.query.Blanks.List() {
			rows.cols[v] = make([]index.ID, b.n)
			for row := range b.n {
				rows.cols[v][row] = r.terms.id(r.newBlank(nil))
			}
		}
		for row := range b.n {
			for _, instantiate := range template {
				if ids, ok := instantiate(&rows, row); ok {
					for i, id := range [...]index.ID{b.at(lineageColumn, row), ids[0], ids[1], ids[2]} {
						triples.cols[i] = append(triples.cols[i][:triples.n], id)
					}
					triples.n++
				}
			}
			if triples.n < batchRows && row < b.n-1 {
				continue
			}
			if unique {
				all = everyRow(all, triples.n)
			} else {
				all = seen.add(triples)
			}
			if err := emitRows(triples, all); err != nil {
				return err
			}
			triples.n = 0
		}
		return nil
	})
	if err != nil {
		return err
	}
	return seen.finish(emitRows)
}

// compileTriple returns a function that fills in a template's triple, and reports whether that gives RDF.
func (m *machine) compileTriple(pattern algebra.Pattern) func(*batch, int) ([3]index.ID, bool) {
	var parts [3]func(*batch, int) index.ID
	for i, slot := range pattern[:3] {
		if slot.Triple == nil {
			parts[i] = m.compileID(&algebra.Expr{Var: slot.Var, Term: slot.Term})
			continue
		}
		inner := m.compileTriple(*slot.Triple)
		parts[i] = func(b *batch, row int) index.ID {
			if ids, ok := inner(b, row); ok {
				return m.terms.id(rdf.Triple(m.terms.term(ids[0]), m.terms.term(ids[1]), m.terms.term(ids[2])))
			}
			return index.None
		}
	}
	return func(b *batch, row int) ([3]index.ID, bool) {
		s, p, o := parts[0](b, row), parts[1](b, row), parts[2](b, row)
		return [3]index.ID{s, p, o}, m.terms.isResource(s) && m.terms.kind(p) == rdf.KindIRI && o != index.None
	}
}

func (t *terms) isResource(id index.ID) bool {
	kind := t.kind(id)
	return kind == rdf.KindIRI || kind == rdf.KindBlank
}

func (r *Run) planDetails(planner *plan.Planner) (err error) {
	n := &algebra.Node{Op: algebra.Triple}
	for i := range r.triple {
		r.triple[i] = planner.Names.Add("")
		n.Pattern[i].Var = r.triple[i]
	}
	r.details, err = planner.Plan(n, plan.Input{Vars: r.triple[:1], Rows: 1}, plan.Output{Vars: r.triple[:]})
	return err
}

// describe gives the triples whose subject is one of the resources, or a blank node that those lead to.
func (r *Run) describe(emit func(ids [3]index.ID, why index.ID) error) error {
	seen := r.newPagedKeyTable(make([]algebra.Var, 1))
	var queue []index.ID
	enqueue := func(id index.ID) {
		if !r.terms.isResource(id) {
			return
		}
		if _, added := seen.addKey([]index.ID{id}); added {
			queue = append(queue, id)
			r.charge(idBytes)
		}
	}
	for _, slot := range r.query.Resources {
		enqueue(r.terms.id(slot.Term))
	}
	err := r.evaluate(func(b *batch) error {
		for _, slot := range r.query.Resources {
			for row := 0; row < b.n && slot.Var != 0; row++ {
				enqueue(b.at(slot.Var, row))
			}
		}
		return nil
	})
	details := r.build(r.details, sink(func(b *batch) error {
		for row := range b.n {
			object := b.at(r.triple[2], row)
			if r.terms.kind(object) == rdf.KindBlank {
				enqueue(object)
			}
			if err := emit([3]index.ID{b.at(r.triple[0], row), b.at(r.triple[1], row), object}, b.at(lineageColumn, row)); err != nil {
				return err
			}
		}
		return nil
	}))
	for subjects := r.newBatch(); len(queue) > 0 && err == nil; {
		subjects.n = min(len(queue), batchRows)
		subjects.cols[r.triple[0]], queue = queue[:subjects.n], queue[subjects.n:]
		err = feed(details, subjects)
	}
	return err
}
