package lineage

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
	"github.com/lodestone/lodestone/sparql"
)

// A Page picks some of a row's sources.
type Page struct{ Offset, Limit int }

// Rows traces the rows of one query.
type Rows struct {
	*Tracer
	Overrides
	page Page
	// defaults holds the graphs that make up the default graph, or is nil for all.
	defaults map[string]bool
	triples  memo[string, []Statement]
	key      []byte
}

// Rows prepares to trace a query whose dataset is graphs, or nil for the union of all.
func (t *Tracer) Rows(graphs *sparql.Graphs, page Page) *Rows {
	r := &Rows{Tracer: t, page: page}
	if graphs != nil {
		r.defaults = make(map[string]bool)
		for _, name := range graphs.Default {
			r.defaults[string(rdf.IRI(name))] = true
		}
	}
	return r
}

// A Row is a page of the statements that a row came from. Their captures have yet to be looked up.
type Row struct {
	Statements    []Statement
	triples, next int
}

// Trace returns a page of the lineage of the row that came from some triples,
// as sparql.Result.Sources gave them. It sorts them.
func (r *Rows) Trace(ctx context.Context, triples []rdf.Quad) (api.Lineage, error) {
	row, err := r.Find(ctx, triples)
	if err != nil {
		return api.Lineage{}, err
	}
	traced, err := r.Explain(ctx, []Row{row})
	return traced[0], err
}

// Find is the first half of Trace, which reads only the store.
func (r *Rows) Find(ctx context.Context, triples []rdf.Quad) (Row, error) {
	slices.SortFunc(triples, compareQuads)
	row, listed := Row{triples: len(triples)}, make(map[sourceKey]bool)
	for _, triple := range triples {
		r.key = triple.AppendNQuads(r.key[:0])
		statements, err := r.triples.get(string(r.key), func() ([]Statement, error) { return r.origins(ctx, triple) })
		if err != nil {
			return row, err
		}
		for _, s := range statements {
			// A row may use a triple both in a graph and in the union.
			key := s.key()
			if listed[key] {
				continue
			}
			listed[key] = true
			if len(listed) <= r.page.Offset {
				continue
			}
			if len(row.Statements) == r.page.Limit {
				row.next = r.page.Offset + r.page.Limit
				return row, nil
			}
			row.Statements = append(row.Statements, s)
		}
	}
	return row, nil
}

// Explain is the second half of Trace. It takes many rows, so that they share their trips to the catalog.
func (r *Rows) Explain(ctx context.Context, rows []Row) ([]api.Lineage, error) {
	traced := make([]api.Lineage, len(rows))
	if err := r.readAhead(ctx, rows); err != nil {
		return traced, err
	}
	for i, row := range rows {
		l := api.Lineage{Sources: make([]api.Source, len(row.Statements)), Reasons: []api.Reason{}, Triples: row.triples, Next: row.next}
		explained := make(map[*origin]bool)
		for k, s := range row.Statements {
			o, err := r.origin(ctx, s.Version)
			if err != nil {
				return traced, err
			}
			l.Sources[k] = o.source
			l.Sources[k].Quad = s.Quad.String()
			if !explained[o] {
				explained[o], l.Reasons = true, append(l.Reasons, o.reasons...)
			}
		}
		traced[i] = l
	}
	return traced, nil
}

func compareQuads(a, b rdf.Quad) int {
	return cmp.Or(bytes.Compare(a.Subject, b.Subject), bytes.Compare(a.Predicate, b.Predicate),
		bytes.Compare(a.Object, b.Object), bytes.Compare(a.Graph, b.Graph))
}

var errStop = errors.New("enough")

// statements finds who states a triple within the dataset, as far as the page can need them.
func (r *Rows) statements(ctx context.Context, triple rdf.Quad) (found []Statement, err error) {
	if triple.Graph.Is(GraphName) {
		return []Statement{{Quad: triple.Clone(), Version: rdfstore.StoredVersion{Document: GraphName}}}, nil
	}
	err = r.snapshot.Facts(ctx, triple, func(f rdfstore.Fact) error {
		if !f.Holds() || len(triple.Graph) == 0 && r.defaults != nil && !r.defaults[string(f.Quad.Graph)] {
			return nil
		}
		found = append(found, Statement{f.Quad.Clone(), f.Latest})
		if len(found) > r.page.Offset+r.page.Limit {
			return errStop
		}
		return nil
	})
	if errors.Is(err, errStop) {
		return found, nil
	}
	if err == nil && len(found) == 0 && r.defaults[string(rdf.IRI(GraphName))] {
		triple.Graph = rdf.IRI(GraphName)
		return r.statements(ctx, triple)
	}
	return found, err
}
