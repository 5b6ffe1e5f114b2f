package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/recipe"
	"github.com/lodestone/lodestone/internal/base/memgraph"
	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql"
)

const (
	// A recipe that asks for a document's text, or queries it, fails on a larger one.
	maxTextBytes  = 32 << 20
	maxGraphBytes = 128 << 20
	// outcomeWait is how long a recipe waits for an earlier capture to be read.
	outcomeWait = 30 * time.Second
)

var (
	errTextTooLarge  = fmt.Errorf("a recipe can read the text of a document of up to %d MiB", maxTextBytes>>20)
	errGraphTooLarge = fmt.Errorf("a recipe can query a document whose statements take up to %d MiB of memory", maxGraphBytes>>20)
)

// CompileRecipe compiles a version of the catalog's. Version 0 gives nil.
func CompileRecipe(ctx context.Context, a *archive.Archive, version int64) (*recipe.Recipe, error) {
	if version == 0 {
		return nil, nil
	}
	kept, err := a.Catalog.Captures.Recipe(ctx, version)
	if err != nil {
		return nil, err
	}
	return recipe.Compile(ctx, kept.Source, version)
}

// recipeApplies reports whether a recipe is to see what has been read. It sees a
// page with no statements only if it could give it some.
func recipeApplies(r *recipe.Recipe, s filters.Summary) bool {
	return r.FiltersDocuments() && (s.Quads > 0 || r.AddsStatements() && (s.Outcome == filters.RDF || s.Outcome == filters.NotRDF))
}

// applyRecipe adds the recipe's triples to the draft and the summary, or says why nothing is to be kept.
func (r *reader) applyRecipe(summary *filters.Summary) (rejection string, fault error) {
	doc := recipeDocument(r.ctx, r.archive, r.it.Capture, r.src.Reopen, r.opts)
	doc.Syntax = string(summary.Syntax)
	if r.graph != nil {
		doc.Graph = r.graph.dataset
	}
	if r.opts.AroundRecipe != nil {
		defer r.opts.AroundRecipe()()
	}
	if r.opts.Recipe.ReadsOutcomes() {
		// The wait comes first, so that the script holds no process that the earlier capture needs.
		if err := awaitEarlier(r.ctx, r.archive, r.it.Capture); err != nil {
			return "", &RecipeError{err}
		}
	}
	result, err := r.opts.Recipe.Apply(r.ctx, doc, r.opts.Models)
	r.it.Result.Decisions = append(r.it.Result.Decisions, result.Decisions...)
	if err != nil {
		return "", &RecipeError{err}
	}
	r.it.routed, r.it.destinations = result.Routed, result.Destinations
	if r.opts.Recipe.Reshapes() {
		summary.Quads = 0
	}
	summary.Quads += int64(len(result.Triples))
	for _, q := range result.Triples {
		r.add(q)
	}
	return result.Rejection, nil
}

// A RecipeError is the fault of a capture on which the recipe failed.
type RecipeError struct{ error }

func (e *RecipeError) Error() string { return "parked: " + e.error.Error() }
func (e *RecipeError) Unwrap() error { return e.error }

// awaitEarlier waits until the preceding capture has its outcome. That has waited for its own.
func awaitEarlier(ctx context.Context, a *archive.Archive, c capturedb.Capture) error {
	before, err := a.Catalog.Captures.ReplyBefore(ctx, c)
	if errors.Is(err, catalog.ErrNotFound) {
		return nil
	}
	return cmp.Or(err, awaitOutcome(ctx, a, before.ID))
}

func awaitOutcome(ctx context.Context, a *archive.Archive, capture int64) error {
	for start := time.Now(); time.Since(start) < outcomeWait; time.Sleep(20 * time.Millisecond) {
		if pending, err := a.Catalog.Frontier.IsPending(ctx, capture); err != nil || !pending {
			return err
		}
	}
	return fmt.Errorf("the recipe needs the outcome of capture %d, which has not been read yet", capture)
}

// An Opener gives the bytes of a capture from their start. The caller closes what it returns.
type Opener func() (filters.Input, io.Closer, error)

// OpenerOf returns the Opener of a capture that is kept in WARC.
func OpenerOf(ctx context.Context, a *archive.Archive, c capturedb.Capture) Opener {
	return func() (filters.Input, io.Closer, error) {
		record, err := a.Original(ctx, c)
		if err != nil {
			return filters.Input{}, nil, err
		}
		return Reply(c.Document, record.Header, record.Body), record, nil
	}
}

// recipeDocument presents a capture to a recipe. Nothing is read until the recipe asks.
func recipeDocument(ctx context.Context, a *archive.Archive, c capturedb.Capture, open Opener, opts ParseOptions) *recipe.Document {
	doc := &recipe.Document{
		Facts: recipe.Facts{URL: c.Document, MediaType: weburl.MediaType(c.MediaType), Status: c.Status, Size: c.Size, Digest: c.Digest.String(), Time: c.Time},
		Text:  sync.OnceValues(func() (string, error) { return captureText(ctx, a, open, opts) }),
		Graph: sync.OnceValues(func() (sparql.Dataset, error) {
			g, _, err := captureGraph(ctx, a, c.Document, open, opts)
			if err != nil && !errors.As(err, new(*rdf.SyntaxError)) {
				return nil, err
			}
			return g.dataset()
		}),
		Previous: sync.OnceValues(func() (*recipe.Document, error) { return previousDocument(ctx, a, c, opts) }),
	}
	if c.Status == http.StatusNotModified && c.Original != 0 {
		if original, err := a.Catalog.Captures.Capture(ctx, c.Original); err == nil {
			doc.MediaType = weburl.MediaType(original.MediaType)
		}
	}
	return doc
}

func previousDocument(ctx context.Context, a *archive.Archive, c capturedb.Capture, opts ParseOptions) (*recipe.Document, error) {
	before, err := a.Catalog.Captures.ReplyBefore(ctx, c)
	if errors.Is(err, catalog.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	doc := recipeDocument(ctx, a, before, OpenerOf(ctx, a, before), opts)
	if !opts.Recipe.ReadsOutcomes() {
		return doc, nil
	}
	if err := awaitOutcome(ctx, a, before.ID); err != nil {
		return nil, err
	}
	reading, err := a.Catalog.Captures.LatestParseResult(ctx, before.ID)
	if err != nil {
		return nil, err
	}
	doc.Outcome = string(reading.Outcome)
	if reading.Outcome.HasData() {
		doc.Outcome = "kept" // whether it was stored or unchanged depends on the order of commits
	}
	return doc, nil
}

// captureText returns a capture unpacked and in UTF-8, with a line break between the files of an archive.
func captureText(ctx context.Context, a *archive.Archive, open Opener, opts ParseOptions) (string, error) {
	in, body, err := open()
	if err != nil {
		return "", err
	}
	defer body.Close()
	var text strings.Builder
	buffer := copyBuffers.Get().(*[32 << 10]byte)
	defer copyBuffers.Put(buffer)
	err = filters.Unpack(ctx, in, filterOptions(a, "", opts), func(f filters.File) error {
		if f.Kind == filters.KindBinary || f.Kind == filters.KindWARC {
			return nil
		}
		if text.Len() > 0 {
			text.WriteByte('\n')
		}
		_, err := io.CopyBuffer(&text, io.LimitReader(f.Body, int64(maxTextBytes+1-text.Len())), buffer[:])
		if text.Len() > maxTextBytes {
			return errTextTooLarge
		}
		return err
	})
	return text.String(), err
}

var copyBuffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// captureGraph reads a capture's statements into memory. After an error it has those that came before.
func captureGraph(ctx context.Context, a *archive.Archive, document string, open Opener, opts ParseOptions) (*boundedGraph, filters.Summary, error) {
	g := &boundedGraph{memgraph.New(document)}
	in, body, err := open()
	if err != nil {
		return g, filters.Summary{}, err
	}
	defer body.Close()
	if opts.Contexts != nil {
		opts.Contexts = Contexts(a, nil)
	}
	summary, err := filters.Read(ctx, in, filterOptions(a, document, opts), filters.Sink{Quad: func(q rdf.Quad) error {
		if !opts.KeepGraphs {
			q.Graph = nil
		}
		g.add(q)
		return nil
	}})
	return g, summary, err
}

// A boundedGraph lets go of its statements when they become too many.
type boundedGraph struct{ *memgraph.Graph }

func (g *boundedGraph) add(q rdf.Quad) {
	if g == nil || g.Graph == nil {
		return
	}
	g.Add(q)
	if g.Bytes() > maxGraphBytes {
		g.Graph = nil
	}
}

func (g *boundedGraph) dataset() (sparql.Dataset, error) {
	if g.Graph == nil {
		return nil, errGraphTooLarge
	}
	return g.Graph, nil
}

// Try applies a recipe to a capture, and stores nothing. The result is nil if the recipe would not see it.
func Try(ctx context.Context, a *archive.Archive, c capturedb.Capture, open Opener, opts ParseOptions) (filters.Summary, *recipe.Result, error) {
	g, summary, err := captureGraph(ctx, a, c.Document, open, opts)
	if err != nil || !recipeApplies(opts.Recipe, summary) {
		return summary, nil, err
	}
	doc := recipeDocument(ctx, a, c, open, opts)
	doc.Syntax, doc.Graph = string(summary.Syntax), g.dataset
	result, err := opts.Recipe.Apply(ctx, doc, opts.Models)
	return summary, &result, err
}
