package lineage

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/store/snapshot"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
)

// fruitlessChecks returns, oldest first, the visits that gave no version, of the URLs that were on a name's way at the time.
func (t *Tracer) fruitlessChecks(ctx context.Context, name Name) (checks []api.Sighting, err error) {
	urls := map[string]bool{}
	for _, s := range name.stretches {
		urls[s.url] = true
	}
	for url := range urls {
		some, err := t.fruitlessChecksOf(ctx, url)
		if err != nil {
			return nil, err
		}
		checks = append(checks, some...)
	}
	checks = slices.DeleteFunc(checks, func(c api.Sighting) bool {
		return !t.shows(c.Time) || !slices.ContainsFunc(name.stretches, func(s stretch) bool { return s.url == c.Document && s.has(c.Time) })
	})
	slices.SortFunc(checks, func(a, b api.Sighting) int { return a.Time.Compare(b.Time) })
	return checks, nil
}

func (t *Tracer) fruitlessChecksOf(ctx context.Context, url string) (checks []api.Sighting, err error) {
	captures, err := t.archive.Catalog.Captures.CapturesOf(ctx, url)
	visits, visitsErr := t.archive.Catalog.Frontier.VisitsOf(ctx, url)
	if err := cmp.Or(err, visitsErr); err != nil {
		return nil, err
	}
	for _, c := range captures {
		if c.Kind != capturedb.Fetched {
			continue
		}
		check, _, err := t.describe(ctx, rdfstore.StoredVersion{Document: url, Time: c.Time, Capture: c.ID})
		result, resultErr := t.result(ctx, resultID{url, c.ID, 0})
		if err := cmp.Or(err, resultErr); err != nil {
			return nil, err
		}
		if result.Committed.IsZero() && result.Outcome != "" && result.Outcome != outcome.Redirect && !result.Outcome.HasData() {
			check.Content = ""
			checks = append(checks, check)
		}
	}
	for _, v := range visits {
		if gotNoReply(v) {
			checks = append(checks, sightingOf(v))
		}
	}
	return checks, nil
}

// LastCheck returns the latest visit to any URL that is now on a name's way, whatever came of it. Its Time is zero if there was none.
func (t *Tracer) LastCheck(ctx context.Context, name Name) (last api.Sighting, err error) {
	for _, s := range name.stretches {
		if !s.until.IsZero() {
			continue
		}
		captures, err := t.archive.Catalog.Captures.CapturesOf(ctx, s.url)
		visits, visitsErr := t.archive.Catalog.Frontier.VisitsOf(ctx, s.url)
		if err := cmp.Or(err, visitsErr); err != nil {
			return last, err
		}
		if n := len(captures); n > 0 && captures[n-1].Time.After(last.Time) {
			if last, _, err = t.describe(ctx, rdfstore.StoredVersion{Document: s.url, Time: captures[n-1].Time, Capture: captures[n-1].ID}); err != nil {
				return last, err
			}
		}
		for _, v := range visits {
			if gotNoReply(v) && v.Time.After(last.Time) {
				last = sightingOf(v)
			}
		}
	}
	return last, nil
}

// gotNoReply reports whether a visit failed in a way that left no capture.
func gotNoReply(v frontierdb.Visit) bool {
	return v.Capture == 0 && v.Status == 0 && (v.Outcome == outcome.Failed || v.Outcome == outcome.Robots)
}

func sightingOf(v frontierdb.Visit) api.Sighting {
	return api.Sighting{Document: v.URL, Time: v.Time, Job: v.Job, Outcome: v.Outcome, Reason: v.Reason}
}

// Release returns the owl:versionInfo of a version's ontology, or "".
func (t *Tracer) Release(ctx context.Context, v rdfstore.StoredVersion) (string, error) {
	releases, err := t.releases(ctx, v.Document)
	return releaseAt(releases, v.Time), err
}

const owl = "http://www.w3.org/2002/07/owl#"

// A release is a value of owl:versionInfo, and when a document gave it.
type release struct {
	text      string
	intervals []rdfstore.Interval
}

// releases returns the owl:versionInfo that a document has given its ontologies or, if it has none, its only subject that has any.
func (t *Tracer) releases(ctx context.Context, document string) ([]release, error) {
	only := snapshot.Only(t.snapshot, []string{document})
	bySubject := map[string][]release{}
	err := only.Facts(ctx, rdf.Quad{Predicate: rdf.IRI(owl + "versionInfo")}, func(f rdfstore.Fact) error {
		bySubject[string(f.Quad.Subject)] = append(bySubject[string(f.Quad.Subject)], release{string(f.Quad.Object.Value()), slices.Clone(f.Intervals)})
		return nil
	})
	if err != nil || len(bySubject) == 0 {
		return nil, err
	}
	var found []release
	err = only.Facts(ctx, rdf.Quad{Predicate: rdf.IRI(rdf.NS + "type"), Object: rdf.IRI(owl + "Ontology")}, func(f rdfstore.Fact) error {
		found = append(found, bySubject[string(f.Quad.Subject)]...)
		return nil
	})
	if len(found) == 0 && len(bySubject) == 1 {
		found = slices.Collect(maps.Values(bySubject))[0]
	}
	slices.SortFunc(found, func(a, b release) int { return strings.Compare(a.text, b.text) })
	return found, err
}

// releaseAt returns the first of some releases that held at a time, or "".
func releaseAt(releases []release, at time.Time) string {
	for _, r := range releases {
		if slices.ContainsFunc(r.intervals, func(i rdfstore.Interval) bool { return stretch{from: i.From, until: i.Until}.has(at) }) {
			return r.text
		}
	}
	return ""
}
