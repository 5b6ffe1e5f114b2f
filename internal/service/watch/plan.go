package watch

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/internal/archive/catalog/watchdb"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
	"github.com/lodestone/lodestone/sparql"
)

// A watch is a Spec made ready to run. It never changes.
type watch struct {
	Spec
	row           watchdb.Watch
	query         *sparql.Query // nil for trends and health
	readSet       rdfstore.ReadSet
	reads, writes []rdf.Quad // patterns, in which an empty term matches any

	// inputs are the watches, the removed too, whose graphs it may read.
	inputs []*watch
	// hidesOwnGraph is set if it must be kept from seeing its own graph.
	hidesOwnGraph bool
	// derived holds the graphs that present watches keep.
	derived map[string]bool
}

func compile(row watchdb.Watch) (w *watch, err error) {
	w = &watch{row: row}
	if err = json.Unmarshal([]byte(row.Spec), &w.Spec); err == nil && !w.Trends && !w.Health {
		w.query, err = sparql.Parse(w.Query, queryBase)
	}
	if err != nil {
		return nil, fmt.Errorf("reading watch %q: %w", row.Name, err)
	}
	if w.query != nil {
		w.readSet.Predicates, w.readSet.AllPredicates = w.query.Predicates()
		w.reads, w.writes = w.query.Patterns()
		for i := range w.writes {
			w.writes[i].Graph = rdf.IRI(w.Into)
		}
	}
	return w, nil
}

func (w *watch) removed() bool  { return !w.row.Removed.IsZero() }
func (w *watch) windowed() bool { return w.Window != 0 }

// derivesAtOnce reports whether a watch derives a graph that changes at the same instant as what it reads.
func (w *watch) derivesAtOnce() bool { return w.Into != "" && !w.windowed() }

// overlap reports whether some quad matches both patterns.
func overlap(a, b rdf.Quad) bool {
	agree := func(s, t rdf.Term) bool { return len(s) == 0 || len(t) == 0 || s.Equal(t) }
	return agree(a.Predicate, b.Predicate) && agree(a.Object, b.Object) && agree(a.Subject, b.Subject) && agree(a.Graph, b.Graph)
}

func (w *watch) mayRead(q rdf.Quad) bool {
	return slices.ContainsFunc(w.reads, func(pattern rdf.Quad) bool { return overlap(pattern, q) })
}

func (w *watch) namesOwnGraph() bool {
	return slices.ContainsFunc(w.reads, func(pattern rdf.Quad) bool { return pattern.Graph.Is(w.Into) })
}

// A plan is the watches, and who reads what another writes.
type plan struct {
	// order has the present watches, each after those whose graphs it reads at the same instant.
	order []*watch
	byID  map[watchdb.WatchID]*watch
}

// newPlan fails if the watches form a cycle that no window breaks.
func newPlan(rows []watchdb.Watch) (*plan, error) {
	p, derived := &plan{byID: map[watchdb.WatchID]*watch{}}, map[string]bool{}
	var all, writers []*watch
	for _, row := range rows {
		w, err := compile(row)
		if err != nil {
			return nil, err
		}
		all, p.byID[row.ID], w.derived = append(all, w), w, derived
		if w.Into != "" {
			writers, derived[w.Into] = append(writers, w), derived[w.Into] || !w.removed()
		}
	}
	for _, w := range all {
		for _, writer := range writers {
			switch {
			case !slices.ContainsFunc(writer.writes, w.mayRead):
			case writer.Into == w.Into && !w.namesOwnGraph():
				w.hidesOwnGraph = true
			default:
				w.inputs = append(w.inputs, writer)
			}
		}
	}
	placed := map[*watch]bool{}
	for _, w := range all {
		if err := p.place(w, placed, nil); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *plan) place(w *watch, placed map[*watch]bool, readers []*watch) error {
	if i := slices.Index(readers, w); i >= 0 {
		var steps []string
		for j, reader := range readers[i:] {
			writer := readers[i+(j+1)%len(readers[i:])]
			steps = append(steps, fmt.Sprintf("%s reads <%s>, which %s writes", reader.Name, writer.Into, writer.Name))
		}
		return fmt.Errorf("%w: it closes a cycle: %s. Narrow what one reads with FROM or GRAPH, or give one a window, so that the others read its previous state",
			ErrConflict, strings.Join(steps, "; "))
	}
	if placed[w] || w.removed() {
		return nil
	}
	for _, input := range w.inputs {
		if input.derivesAtOnce() {
			if err := p.place(input, placed, append(readers, w)); err != nil {
				return err
			}
		}
	}
	placed[w], p.order = true, append(p.order, w)
	return nil
}

// upstream returns the other present watches whose graphs reach a watch, by whatever way.
func (w *watch) upstream() []*watch {
	found := []*watch{w}
	for i := 0; i < len(found); i++ {
		for _, input := range found[i].inputs {
			if !input.removed() && !slices.Contains(found, input) {
				found = append(found, input)
			}
		}
	}
	return found[1:]
}
