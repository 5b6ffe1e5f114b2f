package query

import (
	"context"
	"io"
	"iter"
	"math"

	"github.com/lodestone/lodestone/internal/service/query/kept"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
	"github.com/lodestone/lodestone/sparql"
	"github.com/lodestone/lodestone/sparql/results"
)

// A query's plan, and with it the order of its rows, may change even at one epoch, since the planner
// sees what has been stored since. So when a client pages a SELECT at a given epoch, the rows that have
// been found are kept, and pages are cut from those. To find more, the query runs again, and the rows
// that are kept already are passed over. That gives each row once, whatever order the runs have.

const (
	// readAhead is how many times as many rows are kept after each further run, so that there are few runs.
	readAhead = 8
	// maxPagedRows bounds the memory in which a run remembers the rows to pass over.
	maxPagedRows = 1 << 20
)

// A pagedAnswer is the first rows of a query without its OFFSET and LIMIT.
type pagedAnswer struct {
	*kept.Rows
	made rdfstore.Epoch // the store's, when the first page was asked for

	turn  chan struct{} // held by the request that reads or changes what follows, or adds rows
	vars  []string      // nil until it has run
	whole bool
	hints []string
}

// page returns the part of its rows that the query asks for, if it is one of those that are paged steadily.
func (e *Evaluation) page() (sparql.Page, bool) {
	if !e.request.At.Pinned() || !e.Repeatable || e.Query.Form() != sparql.Select {
		return sparql.Page{}, false
	}
	page, ok := e.Query.Page()
	return page, ok && page.Limit != 0
}

func (e *Evaluation) writePage(ctx context.Context, options sparql.Options, w io.Writer, page sparql.Page, format results.Format) error {
	answer, done := e.pagedAnswer(page)
	defer done()
	end := int64(math.MaxInt64)
	if page.Limit != sparql.NoLimit {
		end = page.Offset + page.Limit
	}
	select {
	case answer.turn <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	err := e.extend(ctx, options, answer, end)
	vars, count, whole, hints := answer.vars, answer.Len(), answer.whole, answer.hints
	<-answer.turn
	if err != nil {
		return err
	}
	if e.request.Hints {
		e.Hints = hints
	}
	return results.WriteRows(w, sparql.Select, vars, func(yield func([]rdf.Term, error) bool) {
		for row, err := range answer.Range(page.Offset, min(end, count)) {
			if !yield(row, err) {
				return
			}
		}
		if whole || end <= count {
			return
		}
		number := count // there is no room for the rows from here on
		for row, err := range e.rowsAfter(ctx, options, answer, end, func(*sparql.Result) {}) {
			if (err != nil || number >= page.Offset) && !yield(row, err) {
				return
			}
			number++
		}
	}, format)
}

func (e *Evaluation) pagedAnswer(page sparql.Page) (answer *pagedAnswer, done func()) {
	s, all := e.service, e.request
	all.Text, all.Hints = page.Of, false
	for {
		a := s.config.Archive
		fresh := &pagedAnswer{Rows: kept.NewRows(a.TempDir, MaxKeptBytes), made: a.Store.Now().Epoch(), turn: make(chan struct{}, 1)}
		answer, done = s.paged.FindOrAdd(all.Key(), func(*pagedAnswer) bool { return true }, fresh)
		if answer == fresh || s.nothingForgottenSince(answer.made) {
			return answer, done
		}
		s.paged.Drop(func(other *pagedAnswer) bool { return other == answer })
		done()
	}
}

// extend adds rows to an answer until it has so many, has them all, or is full.
func (e *Evaluation) extend(ctx context.Context, options sparql.Options, answer *pagedAnswer, rows int64) error {
	count := answer.Len()
	if answer.whole || answer.Full() || count >= min(rows, maxPagedRows) {
		return nil
	}
	wanted := min(max(rows, readAhead*count), maxPagedRows)
	if e.Query.DependsOnPlan() { // the kept rows might not be recognised in another run
		wanted = maxPagedRows
	}
	var result *sparql.Result
	for row, err := range e.rowsAfter(ctx, options, answer, wanted, func(r *sparql.Result) { result, answer.vars = r, r.Variables() }) {
		if err != nil || !answer.Add(row) {
			return err
		}
	}
	answer.whole = answer.Len() < wanted
	if answer.Len() == 0 && e.request.Hints {
		answer.hints = result.Hints()
	}
	return nil
}

// rowsAfter runs the query, and yields the rows that an answer lacks until there are so many in all. begin is told of the run.
func (e *Evaluation) rowsAfter(ctx context.Context, options sparql.Options, answer *pagedAnswer, total int64, begin func(*sparql.Result)) iter.Seq2[[]rdf.Term, error] {
	return func(yield func([]rdf.Term, error) bool) {
		count := answer.Len()
		known := make(map[uint64]int32, count)
		for row, err := range answer.Range(0, count) {
			if err != nil {
				yield(nil, err)
				return
			}
			known[hashRow(row, 0)]++
		}
		limit := total
		if total == math.MaxInt64 {
			limit = sparql.NoLimit
		}
		result, err := e.Query.WithLimit(limit).Run(ctx, e.Snapshot, options)
		if err != nil {
			yield(nil, err)
			return
		}
		begin(result)
		for row, err := range result.Rows() {
			if key := hashRow(row, 0); err == nil && known[key] > 0 {
				known[key]--
				continue
			}
			count++
			if !yield(row, err) || count == total {
				return
			}
		}
	}
}
