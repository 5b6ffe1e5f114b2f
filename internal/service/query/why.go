package query

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"github.com/zeebo/xxh3"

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
	bindings, entries := api.NewEncoder(w), api.NewEncoder(spooled)
	vars, rows := lineage.Table(result)
	tracer, budget := e.tracer(), e.options(ctx).Memory
	isAsk := result.Form() == sparql.Ask
	if !isAsk {
		fmt.Fprint(w, `{"head":{"vars":`)
		if err := bindings.Encode(vars); err != nil {
			return err
		}
		fmt.Fprint(w, `},"results":{"bindings":[`)
	}
	for terms, err := range rows {
		if err != nil {
			return err
		}
		entry, err := tracer.Trace(ctx, result.Sources())
		if err == nil && spooled.Size() > 0 {
			fmt.Fprint(w, ",")
			_, err = io.WriteString(spooled, ",")
		}
		if err == nil && !isAsk {
			err = bindings.Encode(api.NewRow(vars, terms))
		}
		if err == nil {
			err = entries.Encode(entry)
		}
		if err == nil && spooled.Size() > budget {
			err = fmt.Errorf("its lineage is too large to send at once, so page it with LIMIT or why-limit: %w", &sparql.MemoryError{Budget: budget})
		}
		if err != nil {
			return err
		}
	}
	if isAsk {
		fmt.Fprintf(w, `{"head":{},"boolean":%t,"lineage":[`, spooled.Size() > 0)
	} else {
		fmt.Fprint(w, `]},"lineage":[`)
	}
	if _, err := io.Copy(w, spooled.Reader()); err != nil {
		return err
	}
	fmt.Fprintln(w, "]}")
	return w.Flush()
}

// RowKey identifies a row by its terms, so that TraceRow can find it again.
func RowKey(terms []rdf.Term) string {
	var key uint64
	for _, t := range terms {
		key = xxh3.HashSeed(t, key)
	}
	return strconv.FormatUint(key, 36)
}

// A TracedRow is one row of an answer, and what it came from.
type TracedRow struct {
	Vars    []string
	Terms   []rdf.Term
	Lineage api.Lineage
}

// TraceRow returns the row that has a key, with the page of its sources that r.Why asks for. Of several
// such rows it prefers the one with the given number, since rows may come in another order than before.
func (s *Service) TraceRow(ctx context.Context, r Request, number int, key string) (traced TracedRow, err error) {
	e, err := s.Prepare(r)
	if err != nil {
		return traced, err
	}
	err = e.run(ctx, func(ctx context.Context, result *sparql.Result) error {
		vars, rows := lineage.Table(result)
		var sources []rdf.Quad
		seen, found := 0, false
		for row, err := range rows {
			if err != nil {
				return err
			}
			seen++
			if (!found || seen == number) && RowKey(row) == key {
				found, traced, sources = true, TracedRow{Vars: vars, Terms: cloneRow(row)}, nil
				for _, q := range result.Sources() {
					sources = append(sources, q.Clone())
				}
			}
			if found && seen >= number {
				break
			}
		}
		if !found {
			return api.Errorf(http.StatusNotFound, "the query no longer gives that row: one that uses NOW, RAND or SERVICE, or a relative time, can differ from run to run")
		}
		traced.Lineage, err = e.tracer().Trace(ctx, sources)
		return err
	})
	return traced, err
}
