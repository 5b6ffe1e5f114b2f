package viewer

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/lodestone/lodestone/internal/base/spool"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/lineage"
	"github.com/lodestone/lodestone/sparql"
	"github.com/lodestone/lodestone/sparql/results"
)

// defaultSources is how many sources of a row make a page.
const defaultSources = 1000

func pageOf(params url.Values) (page lineage.Page, err error) {
	number := func(name string, least, usual int) int {
		if params.Get(name) == "" {
			return usual
		}
		n, bad := strconv.ParseInt(params.Get(name), 10, 31)
		if bad != nil || int(n) < least {
			err = refuse(http.StatusBadRequest, "%s is a whole number from %d to a billion, not %q", name, least, params.Get(name))
		}
		return int(n)
	}
	page = lineage.Page{Offset: number("why-offset", 0, 0), Limit: number("why-limit", 1, defaultSources)}
	return page, err
}

// whyFormat refuses a request for lineage in anything but JSON, which alone has room for it.
func (e *evaluation) whyFormat() (results.Format, error) {
	if format, known := results.ByName(e.format); known && format != results.JSON {
		return "", refuse(http.StatusBadRequest, "why=true answers in JSON, not in %s", format)
	} else if known {
		return format, nil
	}
	return negotiate(e.r, []results.Format{results.JSON}, results.ByMediaType)
}

// writeWhy writes an api.Answer. The rows stream; their lineage, which follows
// them, waits in a spool that may grow as large as the memory budget.
func (e *evaluation) writeWhy(ctx context.Context, out io.Writer, result *sparql.Result, tracer *lineage.Rows, budget int64) error {
	held := spool.New(e.Archive.TempDir)
	defer held.Release()
	w := bufio.NewWriter(out) // keeps its first error for Flush
	bindings, entries := api.NewEncoder(w), api.NewEncoder(held)
	vars, rows := lineage.Table(result)
	tracer.Behind = e.watches().Explainer().Behind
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
		if err == nil && held.Size() > 0 {
			fmt.Fprint(w, ",")
			_, err = io.WriteString(held, ",")
		}
		if err == nil && !isAsk {
			err = bindings.Encode(api.NewRow(vars, terms))
		}
		if err == nil {
			err = entries.Encode(entry)
		}
		if err == nil && held.Size() > budget {
			err = fmt.Errorf("its lineage is too large to send at once, so page it with LIMIT or why-limit: %w", &sparql.MemoryError{Budget: budget})
		}
		if err != nil {
			return err
		}
	}
	if isAsk {
		fmt.Fprintf(w, `{"head":{},"boolean":%t,"lineage":[`, held.Size() > 0)
	} else {
		fmt.Fprint(w, `]},"lineage":[`)
	}
	if _, err := io.Copy(w, held.Reader()); err != nil {
		return err
	}
	fmt.Fprintln(w, "]}")
	return w.Flush()
}
