package sparql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"

	"github.com/lodestone/lodestone/internal/base/fulltext"
	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
	"github.com/lodestone/lodestone/sparql/internal/exec"
	"github.com/lodestone/lodestone/sparql/internal/textquery"
	"github.com/lodestone/lodestone/sparql/internal/value"
)

// A Dataset is quads that do not change, such as a snapshot of a store.
// To make one of other data, use NewDataset.
type Dataset interface {
	// Shards returns the parts that the quads are divided into by subject.
	Shards() []index.Shard
}

// DefaultMemory is the memory budget of a query whose Options give none.
const DefaultMemory = 1 << 30

// tempPerMemory is how many times its memory a query may have in temporary files, unless its Options say.
const tempPerMemory = 16

// Options steer one run of a query.
type Options struct {
	// Graphs, unless nil, replaces the query's FROM and FROM NAMED. With
	// neither, every graph is a named one, and the default graph is the union
	// of them all, without duplicates.
	Graphs *Graphs
	// Memory is about how many bytes the query may hold. Zero means DefaultMemory.
	Memory int64
	// TempSpace is how many bytes of what does not fit in memory may be in
	// temporary files. Zero means 16 times Memory, up to 256 GiB, and less than zero, none.
	TempSpace int64
	// TempDir is the folder for those files. Empty means the system's.
	TempDir string
	// Services lists the endpoints that SERVICE may call, each by its exact IRI.
	Services []string
	// Client makes those calls; nil means http.DefaultClient. A redirect is
	// followed only to another of the Services.
	Client *http.Client
	// Why records what each row came from, for Result.Sources.
	Why bool
}

// Graphs names, by IRI, the graphs that are merged into the default graph and
// those that GRAPH can reach. Either list may be empty.
type Graphs struct{ Default, Named []string }

// ErrBadQuery matches the errors of a run that are the query's own fault, such as a function that is not known.
var ErrBadQuery = value.ErrBadQuery

// A MemoryError says that a query was stopped for going past its memory budget.
type MemoryError struct{ Budget int64 }

func (e *MemoryError) Error() string {
	return fmt.Sprintf("the query needs more than its memory budget of %.4g MiB: narrow it, or raise the budget", float64(e.Budget)/(1<<20))
}

// A shortage is a MemoryError that a larger budget would not have prevented.
type shortage struct {
	*MemoryError
	tempSpace int64 // that was used up, or 0 if the process's memory was
}

func (s *shortage) Unwrap() error { return s.MemoryError }

func (s *shortage) Error() string {
	if s.tempSpace > 0 {
		return fmt.Sprintf("the query needs more than its memory and %.4g MiB of temporary space: narrow it, or raise the budget", float64(s.tempSpace)/(1<<20))
	}
	return "the server's memory for queries is in use, by this one and others: narrow it, or try again later"
}

// Run plans the query. It is evaluated as the result is read, so ctx and the
// dataset must last until then. When ctx ends, reading fails with its cause.
func (q *Query) Run(ctx context.Context, dataset Dataset, options Options) (*Result, error) {
	graphs := q.parsed.Dataset
	if options.Graphs != nil {
		graphs = &algebra.Dataset{Default: iris(options.Graphs.Default), Named: iris(options.Graphs.Named)}
		graphs = graphs.ResolveUnion()
	}
	memory := cmp.Or(options.Memory, DefaultMemory)
	d, isMatcher := dataset.(matcherDataset)
	if isMatcher {
		dataset = matcherDataset{d.matcher, ctx, memory}
	}
	space, over := cmp.Or(options.TempSpace, min(memory, 1<<34)*tempPerMemory), &MemoryError{memory}
	budget := &exec.Budget{
		Limit: memory, TempLimit: max(0, space), TempDir: options.TempDir, Exceeded: over,
		TempExceeded: &shortage{over, space}, Crowded: &shortage{over, 0},
	}
	if tuned, ok := dataset.(interface{ Tuning() index.Tuning }); ok {
		budget.Tuning = tuned.Tuning()
	}
	parsed, err := textquery.Fill(ctx, q.parsed, q.searches, dataset.Shards(), graphs, memory)
	if errors.Is(err, fulltext.ErrTooLarge) {
		return nil, over
	} else if err != nil {
		return nil, err
	}
	run, err := exec.Prepare(ctx, parsed, dataset.Shards(), exec.Options{
		Dataset:  graphs,
		Budget:   budget,
		OneCore:  isMatcher,
		Services: endpoints{options.Services, cmp.Or(options.Client, http.DefaultClient)},
		Why:      options.Why,
	})
	if err != nil {
		return nil, err
	}
	return &Result{q, run}, nil
}

func iris(names []string) []rdf.Term {
	terms := make([]rdf.Term, len(names))
	for i, name := range names {
		terms[i] = rdf.IRI(name)
	}
	return terms
}

// A Result is the answer to one run of a query. It is read once, by one
// goroutine, with the method that suits its form. It needs no closing.
type Result struct {
	query *Query
	run   *exec.Run
}

// Form returns the form of the query.
func (r *Result) Form() Form { return r.query.Form() }

// Variables returns the names of a SELECT's columns, without question marks.
func (r *Result) Variables() []string {
	names := make([]string, len(r.query.parsed.Columns))
	for i, v := range r.query.parsed.Columns {
		names[i] = r.query.parsed.Names[v]
	}
	return names
}

// Rows yields the solutions of a SELECT, with an empty term for an unbound
// variable. A row must not be changed, and is valid only until the next one:
// Clone what must be kept. An error comes last, and means that rows are missing.
func (r *Result) Rows() iter.Seq2[[]rdf.Term, error] {
	return func(yield func([]rdf.Term, error) bool) {
		if r.Form() != Select {
			yield(nil, r.lacks("rows"))
		} else if err := r.run.Rows(func(row []rdf.Term) bool { return yield(row, nil) }); err != nil {
			yield(nil, err)
		}
	}
}

// Boolean returns the answer to an ASK.
func (r *Result) Boolean() (bool, error) {
	if r.Form() != Ask {
		return false, r.lacks("boolean")
	}
	return r.run.Boolean()
}

// Triples yields the triples of a CONSTRUCT or a DESCRIBE, each once, on the same terms as Rows.
func (r *Result) Triples() iter.Seq2[rdf.Quad, error] {
	return func(yield func(rdf.Quad, error) bool) {
		if form := r.Form(); form != Construct && form != Describe {
			yield(rdf.Quad{}, r.lacks("triples"))
		} else if err := r.run.Triples(func(q rdf.Quad) bool { return yield(q, nil) }); err != nil {
			yield(rdf.Quad{}, err)
		}
	}
}

func (r *Result) lacks(what string) error {
	return fmt.Errorf("the result of %s has no %s", r.Form(), what)
}

// Sources returns, if Options.Why was set, the triples that the latest row,
// triple or true answer came from. Each has a graph if GRAPH, or a default
// graph made of just one, fixed it.
func (r *Result) Sources() []rdf.Quad { return r.run.Sources() }

// Hints says, in sentences, why an answer that has been read may be empty or a count may be 0: the data has
// a term only in another spelling, or a FILTER dropped rows for a type error. It may take a second, and
// returns nothing for an answer that has rows.
func (r *Result) Hints() []string { return r.run.Hints() }

// Explain returns the plan as text, with the rows that each step was expected
// to give and has given. Read the result first.
func (r *Result) Explain() string { return r.run.Explain() }
