// Package lineage says where the archive's statements came from, and why they
// were kept. It joins what the store knows of versions with what the catalog
// knows of captures, links and decisions, and records nothing of its own.
package lineage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/rdfstore"
)

// A Tracer follows lineage in one snapshot, and reads each node of it once.
// It belongs to one request.
type Tracer struct {
	archive  *archive.Archive
	snapshot *rdfstore.Snapshot

	origins  memo[resultID, *origin]
	captures memo[int64, capturedb.Capture]
	results  memo[resultID, capturedb.ParseResult]
	hops     memo[rowid.URL, frontierdb.Hop]
}

// New returns a Tracer of a snapshot of the archive's store.
func New(archive *archive.Archive, snapshot *rdfstore.Snapshot) *Tracer {
	return &Tracer{archive: archive, snapshot: snapshot}
}

type resultID struct {
	document string
	capture  int64
	run      int
}

// A memo remembers what has been read. It starts afresh when it is full, so
// that an answer drawn from millions of documents needs no more memory.
type memo[K comparable, V any] map[K]V

func (m *memo[K, V]) get(key K, read func() (V, error)) (V, error) {
	value, known := (*m)[key]
	if known {
		return value, nil
	}
	value, err := read()
	if err == nil {
		m.put(key, value)
	}
	return value, err
}

func (m *memo[K, V]) put(key K, value V) {
	const capacity = 1 << 16
	if *m == nil || len(*m) == capacity {
		*m = make(memo[K, V])
	}
	(*m)[key] = value
}

// optional drops the error for something that the catalog lacks. A parse result is
// recorded just after its version, and a version that a program committed
// straight to the store has no capture.
func optional[T any](value T, err error) (T, error) {
	if errors.Is(err, catalog.ErrNotFound) {
		return value, nil
	}
	return value, err
}

func (t *Tracer) result(ctx context.Context, id resultID) (capturedb.ParseResult, error) {
	return t.results.get(id, func() (capturedb.ParseResult, error) {
		return optional(t.archive.Catalog.Captures.ParseResult(ctx, id.capture, id.run))
	})
}

// recipeOf returns the version of the recipe that a parse result followed.
func recipeOf(r capturedb.ParseResult) string {
	if r.Recipe == 0 {
		return "default"
	}
	return fmt.Sprint(r.Recipe)
}

// describe joins a version with its capture and its parse result.
func (t *Tracer) describe(ctx context.Context, v rdfstore.StoredVersion) (api.Sighting, capturedb.Capture, error) {
	s := api.Sighting{
		Document: v.Document, Time: v.Time, Committed: v.Committed, Epoch: v.Epoch, Content: v.Digest.String(), Capture: v.Capture, Run: v.Run,
	}
	c, err := t.captures.get(v.Capture, func() (capturedb.Capture, error) {
		return optional(t.archive.Catalog.Captures.Capture(ctx, v.Capture))
	})
	if err != nil || c.ID == 0 {
		return s, c, err
	}
	s.Ingested, s.Digest, s.Kind, s.Job, s.Status = c.Ingested, c.Digest.String(), c.Kind, c.Job, c.Status
	s.WARC, s.Original, s.Memento = api.Place{File: c.File, Offset: c.Offset}, c.Original, MementoPath(c.ID)
	r, err := t.result(ctx, resultID{v.Document, v.Capture, v.Run})
	s.Processed, s.Outcome, s.Reason, s.Recipe = r.Processed, r.Outcome, r.Reason, recipeOf(r)
	return s, c, err
}

// An origin is all that lies upstream of a version.
type origin struct {
	source  api.Source // without a quad
	reasons []api.Reason
}

func (t *Tracer) origin(ctx context.Context, v rdfstore.StoredVersion) (*origin, error) {
	id := resultID{v.Document, v.Capture, v.Run}
	return t.origins.get(id, func() (*origin, error) {
		sighting, capture, err := t.describe(ctx, v)
		if err != nil {
			return nil, err
		}
		o := &origin{source: api.Source{Sighting: sighting}}
		if o.source.Links, err = t.links(ctx, capture.URL); err != nil {
			return nil, err
		}
		for _, link := range o.source.Links {
			o.source.Path = append(o.source.Path, link.URL)
		}
		if o.source.Path == nil {
			o.source.Path = []string{v.Document}
		}
		o.reasons, err = t.reasons(ctx, capture, id)
		o.reasons = appendExpiries(o.reasons, capture)
		return o, err
	})
}

// links returns the chain of links and redirects from a seed to a job's record of a URL.
func (t *Tracer) links(ctx context.Context, id rowid.URL) ([]api.Link, error) {
	var links []api.Link
	for seen := map[rowid.URL]bool{0: true}; !seen[id]; {
		seen[id] = true
		v, err := t.hops.get(id, func() (frontierdb.Hop, error) { return t.archive.Catalog.Frontier.Hop(ctx, id) })
		if err != nil {
			return nil, fmt.Errorf("following links back to the seed: %w", err)
		}
		links, id = append(links, api.Link{URL: v.URL, Link: v.Relation.String(), Predicate: v.Predicate, Depth: v.Depth}), v.Via
	}
	slices.Reverse(links)
	return links, nil
}

// reasons returns the decisions of a parse result, and then those of the one that it repeats.
func (t *Tracer) reasons(ctx context.Context, c capturedb.Capture, id resultID) ([]api.Reason, error) {
	r, err := t.result(ctx, id)
	if err != nil {
		return nil, err
	}
	reasons, err := t.appendReasons(ctx, nil, id.document, r)
	if err != nil || c.Original == 0 || !isRepeat(r) {
		return reasons, err
	}
	if r, err = t.repeated(ctx, c, r); err != nil {
		return nil, err
	}
	return t.appendReasons(ctx, reasons, id.document, r)
}

// isRepeat reports whether a parse result took over an earlier one's content, and parsed nothing.
func isRepeat(r capturedb.ParseResult) bool { return r.Syntax == "" && r.Content != nil }

// Parsed returns the capture and run under which a parse result's problems are
// listed: its own, or those of the parse result that it repeats.
func (t *Tracer) Parsed(ctx context.Context, c capturedb.Capture, run int) (int64, int, error) {
	r, err := t.result(ctx, resultID{c.Document, c.ID, run})
	if err != nil || c.Original == 0 || !isRepeat(r) {
		return c.ID, run, err
	}
	r, err = t.repeated(ctx, c, r)
	return r.Capture, r.Run, err
}

// repeated finds the parse result that parsed the bytes which an unchanged refetch
// did not. That is the original capture's, unless they were read again since
// in another way.
func (t *Tracer) repeated(ctx context.Context, c capturedb.Capture, repeat capturedb.ParseResult) (capturedb.ParseResult, error) {
	parsed := func(r capturedb.ParseResult) bool {
		return r.Syntax != "" && slices.Equal(r.Content, repeat.Content) && recipeOf(r) == recipeOf(repeat)
	}
	if r, err := t.result(ctx, resultID{c.Document, c.Original, 0}); err != nil || parsed(r) {
		return r, err
	}
	history, err := t.snapshot.History(ctx, c.Document)
	for _, v := range slices.Backward(history) {
		if v.Time.After(c.Time) || !slices.Equal(v.Digest[:], repeat.Content) {
			continue
		}
		if r, err := t.result(ctx, resultID{c.Document, v.Capture, v.Run}); err != nil || parsed(r) {
			return r, err
		}
	}
	return capturedb.ParseResult{}, err
}

// listedProblems is how many repairs and rejections of a parse result are given as reasons.
const listedProblems = 20

func (t *Tracer) appendReasons(ctx context.Context, dst []api.Reason, document string, r capturedb.ParseResult) ([]api.Reason, error) {
	add := func(d capturedb.Decision) {
		dst = append(dst, api.Reason{Decision: d, Recipe: recipeOf(r), Document: document, Capture: r.Capture})
	}
	for _, d := range r.Decisions {
		add(d)
	}
	if r.Repaired+r.Rejected == 0 || isRepeat(r) {
		return dst, nil
	}
	problems, err := t.archive.Catalog.Captures.Problems(ctx, r.Capture, r.Run, 0, listedProblems)
	for _, p := range problems {
		d := capturedb.Decision{Operator: "repair", Input: cmp.Or(p.Member, "the document"), Output: p.Repair, Reason: p.Reason}
		if p.Line > 0 {
			d.Input += ", " + p.Position.String()
		}
		if p.Rejected() {
			d.Operator, d.Output = "reject", "left out"
		}
		add(d)
	}
	if rest := r.Repaired + r.Rejected - int64(len(problems)); rest > 0 {
		add(capturedb.Decision{
			Operator: "repair", Input: "the document", Output: fmt.Sprintf("%d more repairs and rejections", rest),
			Reason: fmt.Sprintf("they are listed at /api/captures/%d/problems?run=%d", r.Capture, r.Run),
		})
	}
	return dst, err
}

// appendExpiries says what has expired of a capture, and of the visits after it.
func appendExpiries(dst []api.Reason, c capturedb.Capture) []api.Reason {
	add := func(input, reason string) {
		d := capturedb.Decision{Operator: "expire", Input: input, Output: "expired", Reason: reason}
		dst = append(dst, api.Reason{Decision: d, Recipe: "default", Document: c.Document, Capture: c.ID})
	}
	if c.ExpiredVisits > 0 {
		add(units.Count(c.ExpiredVisits, "later visit"), "each found the same as this one")
	}
	if c.BodyExpired {
		add("the capture's bytes", "a later version had replaced it")
	}
	return dst
}
