package query

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/lodestone/lodestone/internal/service/lineage"
	"github.com/lodestone/lodestone/internal/service/query/kept"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
	"github.com/lodestone/lodestone/sparql"
	"github.com/lodestone/lodestone/sparql/results"
)

// MaxKeptBytes bounds the rows that are kept of one answer.
const MaxKeptBytes = 64 << 20

// keptLimits bound the kept results together, and apart from those, the answers that clients are paging.
var keptLimits = kept.Limits{Bytes: 4 * MaxKeptBytes, Values: 64, Idle: time.Hour}

const (
	// maxSortedBytes is the size up to which a result that has no order of its own is sorted.
	maxSortedBytes = 4 << 20
	// tracingMemory is the budget of a query that keeps its rows' sources as it runs.
	tracingMemory = 64 << 20
)

// A Result is one run of a query. It is kept, so that all its pages, its downloads and its rows' sources agree.
// A triple is a row of three terms, and a true ASK is one empty row.
type Result struct {
	// ID is the same for results that have the same rows in the same order.
	ID   string
	Form sparql.Form
	Vars []string
	// Cut is set if the answer has more rows than were kept.
	Cut   bool
	Epoch rdfstore.Epoch
	Took  time.Duration
	Plan  string
	// Hints say why it is empty.
	Hints []string

	rows *kept.Rows
	// traced is set if each row is followed by its sources, four terms to a quad.
	traced     bool
	repeatable bool
	request    Request        // with the epoch that was read
	made       rdfstore.Epoch // the store's, when it was evaluated
}

// Size implements kept.Value.
func (r *Result) Size() int64 { return r.rows.Size() }

// Release implements kept.Value.
func (r *Result) Release() { r.rows.Release() }

// Len returns the number of rows that were kept.
func (r *Result) Len() int64 { return r.rows.Len() }

// Rows yields the rows from one number, counted from 0, until just before another or the end.
func (r *Result) Rows(from, to int64) iter.Seq2[[]rdf.Term, error] {
	return func(yield func([]rdf.Term, error) bool) {
		for row, err := range r.rows.Range(from, to) {
			if !yield(row[:min(len(row), len(r.Vars))], err) {
				return
			}
		}
	}
}

// WithResult passes to read the result of a request that has an ID, if that is still kept. Otherwise, and if the
// ID is empty, it passes a result for the same request, and says whether the query had to be evaluated for it.
func (s *Service) WithResult(ctx context.Context, r Request, id string, read func(result *Result, evaluated bool) error) error {
	r.Hints, r.Why = true, nil
	pinned := r
	pinned.At.Epoch = cmp.Or(r.At.Epoch, s.config.Archive.Store.Now().Epoch())
	result, done, found := s.results.Find(resultKey(pinned), func(other *Result) bool {
		return other.ID == id || id == "" && s.cache != nil && other.repeatable && other.request == pinned
	})
	if found {
		defer done()
		if s.nothingForgottenSince(result.made) {
			return read(result, false)
		}
		s.results.Drop(func(other *Result) bool { return other == result })
	}
	start := time.Now()
	fresh, err := s.evaluateToKeep(ctx, r)
	if s.config.Observe != nil {
		s.config.Observe(time.Since(start), err)
	}
	if err != nil {
		return err
	}
	fresh.Took = time.Since(start)
	s.results.Drop(func(other *Result) bool { return other.ID == fresh.ID && other.request == fresh.request })
	fresh, doneWithFresh := s.results.FindOrAdd(resultKey(fresh.request), func(*Result) bool { return false }, fresh)
	defer doneWithFresh()
	return read(fresh, true)
}

// resultKey leaves out the revision of a source, so that a result is still found by its ID after the source has changed.
func resultKey(r Request) string {
	r.At.SourceRevision = 0
	return r.Key()
}

// nothingForgottenSince reports whether rows that were read at an epoch may still be shown.
func (s *Service) nothingForgottenSince(epoch rdfstore.Epoch) bool {
	return s.config.Archive.Store.Unchanged(epoch, rdfstore.ReadSet{Pinned: true})
}

// evaluateToKeep runs a query. If another run might not give the same rows, so that
// they could not be traced later, it keeps their sources too, provided that those fit.
func (s *Service) evaluateToKeep(ctx context.Context, r Request) (result *Result, err error) {
	e, err := s.Prepare(r)
	if err != nil {
		return nil, err
	}
	err = s.Limit(ctx, r.Limits, func(ctx context.Context) error {
		if options := e.options(ctx); !e.Repeatable || e.Query.DependsOnPlan() {
			options.Why, options.Memory = true, min(options.Memory, tracingMemory)
			result, err = e.keep(ctx, options)
			if err == nil && !result.Cut || err != nil && !errors.As(err, new(*sparql.MemoryError)) {
				return err
			} else if err == nil {
				result.Release()
			}
		}
		result, err = e.keep(ctx, e.options(ctx))
		return err
	})
	return result, err
}

func (e *Evaluation) keep(ctx context.Context, options sparql.Options) (*Result, error) {
	a := e.service.config.Archive
	r := &Result{
		Form: e.Query.Form(), Epoch: e.Snapshot.Epoch(), rows: kept.NewRows(a.TempDir, MaxKeptBytes),
		traced: options.Why, repeatable: e.Repeatable, request: e.request, made: a.Store.Now().Epoch(),
	}
	r.request.At.Epoch = r.Epoch
	err := e.start(ctx, e.Query, options, func(_ context.Context, result *sparql.Result) error {
		vars, rows := lineage.Table(result)
		var cells []rdf.Term
		for row, err := range rows {
			if err != nil {
				return err
			}
			cells = append(cells[:0], row...)
			for _, q := range result.Sources() {
				cells = append(cells, q.Subject, q.Predicate, q.Object, q.Graph)
			}
			if !r.rows.Add(cells) {
				break
			}
		}
		r.Vars, r.Cut, r.Plan = vars, r.rows.Full(), result.Explain()
		return nil
	})
	if err == nil && !r.Cut && r.Size() <= maxSortedBytes && !e.Query.Ordered() {
		err = r.sort(a.TempDir)
	}
	if err == nil {
		r.Hints = e.Hints
		err = r.identify()
	}
	if err != nil {
		r.Release()
		return nil, err
	}
	return r, nil
}

// sort puts the rows in the order of their text, so that any run, on any viewer, gives the same pages.
func (r *Result) sort(dir string) error {
	var all [][]rdf.Term
	for row, err := range r.rows.Range(0, math.MaxInt64) {
		if err != nil {
			return err
		}
		all = append(all, slices.Clone(row))
	}
	slices.SortFunc(all, func(a, b []rdf.Term) int { return slices.CompareFunc(a, b, compareTerms) })
	r.rows.Release()
	r.rows = kept.NewRows(dir, MaxKeptBytes)
	for _, row := range all {
		r.Cut = !r.rows.Add(row)
	}
	return nil
}

func compareTerms(a, b rdf.Term) int {
	if len(a) == 0 || len(b) == 0 {
		return len(a) - len(b)
	}
	if order := bytes.Compare(a.Value(), b.Value()); order != 0 {
		return order
	}
	return bytes.Compare(a, b)
}

func (r *Result) identify() error {
	var sum uint64
	for row, err := range r.Rows(0, math.MaxInt64) {
		if err != nil {
			return err
		}
		sum = hashRow(row, sum+1)
	}
	r.ID = strconv.FormatUint(sum, 36)
	return nil
}

func hashRow(row []rdf.Term, seed uint64) uint64 {
	for _, t := range row {
		seed = xxh3.HashSeed(t, seed)
	}
	return seed
}

// WriteResult writes a whole result. One that was cut is evaluated again, at its own time and epoch.
func (s *Service) WriteResult(ctx context.Context, w io.Writer, r *Result, format results.Format) error {
	if r.Cut {
		e, err := s.Prepare(r.request)
		if err != nil {
			return err
		}
		return e.Write(ctx, w, format)
	}
	if err := s.Reads.Enter(ctx); err != nil {
		return err
	}
	defer s.Reads.Leave()
	return results.WriteRows(s.Reads.Yielding(ctx, w), r.Form, r.Vars, r.Rows(0, r.Len()), format)
}
