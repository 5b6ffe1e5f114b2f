package watch

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/watchdb"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/lineage"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
	"github.com/lodestone/lodestone/sparql"
)

// An Explainer finds what events and derived statements came from, by asking
// their queries again at the moments that they read. It belongs to one request.
type Explainer struct {
	Watches
	plan    *plan
	graphs  map[string]bool         // that were ever derived
	derived map[int64]*tracedAnswer // by capture
}

// Explainer returns an Explainer, which reads nothing until it is used.
func (ws Watches) Explainer() *Explainer {
	return &Explainer{Watches: ws, graphs: map[string]bool{}, derived: map[int64]*tracedAnswer{}}
}

func (x *Explainer) load(ctx context.Context) error {
	if x.plan != nil {
		return nil
	}
	rows, err := x.Archive.Catalog.Watches.Watches(ctx)
	if err != nil {
		return err
	}
	for _, row := range rows {
		x.graphs[row.Graph] = true
	}
	x.plan, err = newPlan(rows)
	return err
}

func (x *Explainer) reader(ctx context.Context, id watchdb.WatchID) (reader, error) {
	if w := x.plan.byID[id]; w != nil {
		return reader{w, x.Archive, ctx, sparql.DefaultMemory}, nil
	}
	return reader{}, fmt.Errorf("watch %d: %w", id, catalog.ErrNotFound)
}

// Explain gives each change of an event a page of its lineage. That of a removed
// row is what it rested on until then.
func (x *Explainer) Explain(ctx context.Context, s Status, e *Event, page lineage.Page) error {
	if err := x.load(ctx); err != nil || len(e.Changes) == 0 || s.readsLineage() {
		return err
	}
	r, err := x.reader(ctx, s.id)
	if err != nil {
		return err
	}
	proofs := map[Op]*tracedAnswer{}
	for i, c := range e.Changes {
		if proofs[c.Op] == nil {
			if proofs[c.Op], err = r.proveEvent(e, c.Op); err != nil {
				return err
			}
		}
		var terms []rdf.Term
		for _, name := range e.Variables {
			terms = append(terms, c.Row[name].Term)
		}
		tracer := lineage.New(x.Archive, x.Archive.Store.Now()).Rows(nil, page)
		tracer.Statements, tracer.DerivedFrom = proofs[c.Op].statementsOf, x.DerivedFrom
		var l api.Lineage
		if l, err = tracer.Trace(ctx, proofs[c.Op].sources[r.keyOf(pack(terms...))]); err != nil {
			return err
		}
		e.Changes[i].Lineage = &l
	}
	return nil
}

func (r reader) proveEvent(e *Event, op Op) (*tracedAnswer, error) {
	m := moment{e.AsOf, e.Epoch.Position}
	switch {
	case op == Added:
	case e.Window != nil:
		m.position = e.Window.Corrects.Position
	case !m.asOf.IsZero():
		m.asOf = justBefore(m.asOf)
	default:
		m.position--
	}
	return r.traceAnswer(m, e.Time)
}

// DerivedFrom returns the statements that one of a derived graph came from. For any other it returns none.
func (x *Explainer) DerivedFrom(ctx context.Context, s lineage.Statement) (behind []lineage.Statement, err error) {
	if err := x.load(ctx); err != nil || !x.graphs[s.Version.Document] {
		return nil, err
	}
	p, err := x.traceCapture(ctx, s.Version.Capture)
	if errors.Is(err, catalog.ErrNotFound) {
		return nil, nil // it was pushed after its watch had been removed
	} else if err != nil {
		return nil, err
	}
	for _, triple := range p.sources[p.keyOf(tripleKey(s.Quad))] {
		statements, err := p.statementsOf(ctx, triple)
		if err != nil {
			return nil, err
		}
		behind = append(behind, statements...)
	}
	return behind, nil
}

func (x *Explainer) traceCapture(ctx context.Context, capture int64) (*tracedAnswer, error) {
	const keptProofs = 16
	if p := x.derived[capture]; p != nil {
		return p, nil
	}
	d, err := x.Archive.Catalog.Watches.Derivation(ctx, capture)
	if err != nil {
		return nil, err
	}
	r, err := x.reader(ctx, d.Watch)
	if err != nil {
		return nil, err
	}
	if len(x.derived) == keptProofs {
		clear(x.derived)
	}
	x.derived[capture], err = r.traceAnswer(moment{position: d.Position}, d.Time)
	return x.derived[capture], err
}

// A tracedAnswer is an answer with the triples that each row came from.
type tracedAnswer struct {
	reader
	sources map[row][]rdf.Quad
	// What the view was made of: a snapshot without some documents, and further statements by triple.
	snapshot *rdfstore.Snapshot
	without  map[string]bool
	with     map[row][]lineage.Statement
}

// traceAnswer answers the query at a moment: if it has windows, for the one that ends at end.
func (r reader) traceAnswer(m moment, end time.Time) (*tracedAnswer, error) {
	v, err := r.viewOf(m, end)
	if err != nil {
		return nil, err
	}
	p := &tracedAnswer{reader: r, sources: map[row][]rdf.Quad{}, without: v.without, with: map[row][]lineage.Statement{}}
	var bytes int64
	_, err = r.run(v, true, func(found row, sources []rdf.Quad) error {
		const quadOverhead = 128
		key := r.keyOf(found)
		for _, q := range sources {
			p.sources[key] = append(p.sources[key], q.Clone())
			bytes += int64(quadOverhead + len(q.Subject) + len(q.Predicate) + len(q.Object))
		}
		if bytes > r.memory {
			return fmt.Errorf("the lineage of watch %s: %w", r.Name, &sparql.MemoryError{Budget: r.memory})
		}
		return nil
	})
	for i := 0; err == nil && i < len(v.with); i++ {
		err = r.changedQuads(v.with[i], func(q rdf.Quad) error {
			p.with[tripleKey(q)] = append(p.with[tripleKey(q)], lineage.Statement{Quad: q.Clone(), Version: v.with[i].version})
			return nil
		})
	}
	if err == nil {
		p.snapshot, err = r.at(v.moment)
	}
	return p, err
}

func (r reader) viewOf(m moment, end time.Time) (view, error) {
	if r.windowed() {
		w, err := r.Catalog.Watches.Window(r.ctx, r.row.ID, end)
		if err != nil {
			return view{}, err
		}
		return r.windowAt(w, m.position)
	}
	l, err := r.derivationsBetween(m.position, m.position)
	if err != nil {
		return view{}, err
	}
	return r.viewAt(m, l)
}

// keyOf returns what a row is looked up by. The store gives the blank nodes of a
// derived graph labels of its own, so there any stands for any other.
func (r reader) keyOf(found row) row {
	if r.Into == "" {
		return found
	}
	terms := found.terms()
	for i, t := range terms {
		if t.Kind() == rdf.KindBlank {
			terms[i] = nil
		}
	}
	return pack(terms...)
}

// statementsOf returns who, in the view, states a triple where the query may read it.
func (p *tracedAnswer) statementsOf(ctx context.Context, triple rdf.Quad) (found []lineage.Statement, err error) {
	for _, s := range p.with[tripleKey(triple)] {
		if overlap(triple, s.Quad) {
			found = append(found, s)
		}
	}
	err = p.snapshot.Facts(ctx, triple, func(f rdfstore.Fact) error {
		if f.Holds() && !p.without[f.Document] && p.mayRead(f.Quad) {
			found = append(found, lineage.Statement{Quad: f.Quad.Clone(), Version: f.Latest})
		}
		return nil
	})
	return found, err
}
