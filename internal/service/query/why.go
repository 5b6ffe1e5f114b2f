package query

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/lodestone/lodestone/internal/base/spool"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/lineage"
	"github.com/lodestone/lodestone/internal/service/watch"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql"
)

// tracer returns what finds the sources of the query's rows. It follows a derived graph to what that came from.
func (e *Evaluation) tracer() *lineage.Rows {
	a := e.service.config.Archive
	tracer := lineage.New(a, e.Snapshot).Rows(cmp.Or(e.request.Graphs, e.Query.Graphs()), *e.request.Why)
	tracer.DerivedFrom = watch.Watches{Archive: a}.Explainer().DerivedFrom
	return tracer
}

// writeWhy writes an api.Answer. The rows stream; their lineage, which follows
// them, waits in a spool that may grow as large as the memory budget.
func (e *Evaluation) writeWhy(ctx context.Context, out io.Writer, result *sparql.Result) error {
	spooled := spool.New(e.service.config.Archive.TempDir)
	defer spooled.Release()
	w := bufio.NewWriter(out) // keeps its first error for Flush
	bindings, entries := api.NewEncoder(w), lineageList{tracer: e.tracer(), out: spooled, budget: e.options(ctx).Memory}
	vars, rows := lineage.Table(result)
	isAsk := result.Form() == sparql.Ask
	if !isAsk {
		fmt.Fprint(w, `{"head":{"vars":`)
		if err := bindings.Encode(vars); err != nil {
			return err
		}
		fmt.Fprint(w, `},"results":{"bindings":[`)
	}
	count := 0
	for terms, err := range rows {
		if err == nil && count > 0 {
			fmt.Fprint(w, ",")
		}
		if err == nil && !isAsk {
			err = bindings.Encode(api.NewRow(vars, terms))
		}
		if err == nil {
			err = entries.add(ctx, result.Sources())
		}
		if err != nil {
			return err
		}
		count++
	}
	if err := entries.flush(ctx); err != nil {
		return err
	}
	if isAsk {
		fmt.Fprintf(w, `{"head":{},"boolean":%t,"lineage":[`, count > 0)
	} else {
		fmt.Fprint(w, `]},"lineage":[`)
	}
	if _, err := io.Copy(w, spooled.Reader()); err != nil {
		return err
	}
	fmt.Fprintln(w, "]}")
	return w.Flush()
}

// A lineageList writes the lineage of rows as the members of a JSON array. It traces a few hundred statements at a time.
type lineageList struct {
	tracer *lineage.Rows
	out    *spool.Buffer
	budget int64

	waiting    []lineage.Row
	statements int // of those rows
}

func (l *lineageList) add(ctx context.Context, sources []rdf.Quad) error {
	const batch = 256
	row, err := l.tracer.Find(ctx, sources)
	l.waiting, l.statements = append(l.waiting, row), l.statements+len(row.Statements)
	if err != nil || max(len(l.waiting), l.statements) < batch {
		return err
	}
	return l.flush(ctx)
}

func (l *lineageList) flush(ctx context.Context) error {
	entries, err := l.tracer.Explain(ctx, l.waiting)
	l.waiting, l.statements = l.waiting[:0], 0
	encoder := api.NewEncoder(l.out)
	for _, entry := range entries {
		if err == nil && l.out.Size() > 0 {
			_, err = io.WriteString(l.out, ",")
		}
		if err == nil {
			err = encoder.Encode(entry)
		}
		if err == nil && l.out.Size() > l.budget {
			err = fmt.Errorf("its lineage is too large to send at once, so page it with LIMIT or why-limit: %w", &sparql.MemoryError{Budget: l.budget})
		}
	}
	return err
}

// TraceRow returns a row of a result, counted from 0, and a page of its sources.
func (s *Service) TraceRow(ctx context.Context, r *Result, number int64, page lineage.Page) (row []rdf.Term, found api.Lineage, err error) {
	var cells []rdf.Term
	for cells, err = range r.rows.Range(max(0, number), number+1) {
		break
	}
	if err != nil || number < 0 || number >= r.Len() {
		return nil, found, cmp.Or(err, api.Errorf(http.StatusNotFound, "the answer has no row %d", number+1))
	}
	row = cells[:len(r.Vars)]
	request := r.request
	request.Why, request.Hints = &page, false
	e, err := s.Prepare(request)
	if err != nil {
		return nil, found, err
	}
	err = s.Limit(ctx, request.Limits, func(ctx context.Context) (err error) {
		var sources []rdf.Quad
		for q := range slices.Chunk(cells[len(row):], 4) {
			sources = append(sources, rdf.Quad{Subject: q[0], Predicate: q[1], Object: q[2], Graph: q[3]})
		}
		if !r.traced {
			if sources, err = e.findSources(ctx, r, number, row); err != nil {
				return err
			}
		}
		found, err = e.tracer().Trace(ctx, sources)
		return err
	})
	return row, found, err
}

// findSources runs the query again, with lineage, until it gives a result's row. That run may have another order, so if
// the row is not within its LIMIT, it runs without. Of equal rows, the second gets the sources of the second, and so on.
func (e *Evaluation) findSources(ctx context.Context, r *Result, number int64, row []rdf.Term) (sources []rdf.Quad, err error) {
	isRow := func(other []rdf.Term) bool { return slices.EqualFunc(other, row, rdf.Term.Equal) }
	earlier := 0
	for other, err := range r.Rows(0, number) {
		if err != nil {
			return nil, err
		}
		if isRow(other) {
			earlier++
		}
	}
	queries := []*sparql.Query{e.Query}
	if _, sliced := e.Query.Page(); sliced {
		queries = append(queries, e.Query.WithLimit(sparql.NoLimit))
	}
	for _, query := range queries {
		met := 0
		err := e.start(ctx, query, e.options(ctx), func(_ context.Context, result *sparql.Result) error {
			_, rows := lineage.Table(result)
			for other, err := range rows {
				if err != nil {
					return err
				}
				if isRow(other) {
					met, sources = met+1, nil
					for _, q := range result.Sources() {
						sources = append(sources, q.Clone())
					}
				}
				if met > earlier {
					break
				}
			}
			return nil
		})
		if err != nil || met > 0 {
			return sources, err
		}
	}
	return nil, api.Errorf(http.StatusNotFound, "the row cannot be traced: %s", e.whyRowsDiffer())
}

// whyRowsDiffer says why a second run of the query lacked a row of the first.
func (e *Evaluation) whyRowsDiffer() string {
	switch {
	case !e.Repeatable || e.Query.DependsOnPlan():
		return "this query's rows differ from run to run, and their sources were too many to keep. Narrow it, and run it again"
	case e.request.At.Source != "":
		return "the source's documents have changed since the query ran. Run it again"
	}
	return "a second run of the query did not give it"
}
