package lineage

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/internal/store/snapshot"
	"github.com/lodestone/lodestone/rdfstore"
)

// maxRedirects is how long a chain of redirects a name is followed through.
const maxRedirects = 20

// A Name is what an IRI has led to over time: its own versions, and those of the documents that it redirected to, while it did.
type Name struct {
	// IRI is the spelling that the archive knows.
	IRI string
	// Versions are oldest first. Where the name came to a version that already stood, that has the time at which it did.
	Versions []rdfstore.StoredVersion
	// stretches say when each URL was on its way.
	stretches []stretch
}

// A stretch is a URL from one time until just before another, or for good if that is zero.
type stretch struct {
	url         string
	from, until time.Time
}

func (s stretch) has(t time.Time) bool {
	return !t.Before(s.from) && (s.until.IsZero() || t.Before(s.until))
}

// At returns the version that the name led to at a time, or its last if that is zero. Before its first, it has no Document.
func (n Name) At(t time.Time) (v rdfstore.StoredVersion) {
	for _, next := range n.Versions {
		if t.IsZero() || !next.Time.After(t) {
			v = next
		}
	}
	return v
}

// Document returns the name under which to show the history: that of its one document, or else the IRI.
func (n Name) Document() string {
	last := n.At(time.Time{}).Document
	if slices.ContainsFunc(n.Versions, func(v rdfstore.StoredVersion) bool { return v.Document != last }) {
		return n.IRI
	}
	return last
}

// spellings returns the names that an IRI may be stored under, the most exact first.
func spellings(iri string) []string {
	bare, _, _ := strings.Cut(iri, "#")
	names := []string{iri, bare}
	if normal, err := weburl.Normalize(iri); err == nil {
		names = append(names, normal)
	}
	return slices.Compact(names)
}

// Name follows an IRI, with or without its fragment, up to the snapshot's time.
// If it has led to no version, the error wraps catalog.ErrNotFound and says why.
func (t *Tracer) Name(ctx context.Context, iri string) (Name, error) {
	var empty Name // a spelling that has only retractions
	for _, spelling := range spellings(iri) {
		name, err := t.follow(ctx, spelling, map[string]Name{}, 0)
		if err != nil || slices.ContainsFunc(name.Versions, hasData) {
			return name, err
		}
		if len(name.Versions) > 0 {
			empty = name
		}
	}
	if empty.IRI != "" {
		return empty, nil
	}
	account, err := t.archive.Catalog.Explain(ctx, iri)
	if err != nil {
		return empty, err
	}
	if account.Present && snapshot.Restriction(t.snapshot) != "" {
		return empty, notFound("<%s> is not among the source's documents at that time", iri)
	}
	if account.Present {
		account.Summary = "its first version is later than the time that was asked for"
	}
	return empty, notFound("the archive has no document <%s>: %s", iri, account.Summary)
}

// Document returns the document that an IRI leads to at the snapshot's time. Its error is that of Name.
func (t *Tracer) Document(ctx context.Context, iri string) (string, error) {
	name, err := t.Name(ctx, iri)
	return name.At(time.Time{}).Document, err
}

func hasData(v rdfstore.StoredVersion) bool { return v.Quads > 0 }

// follow works out a URL's Name. known has those that are done or, with no versions, under way, so that a loop leads nowhere.
func (t *Tracer) follow(ctx context.Context, url string, known map[string]Name, depth int) (Name, error) {
	if name, met := known[url]; met || depth > maxRedirects {
		return name, nil
	}
	known[url] = Name{}
	own, legs, err := t.legs(ctx, url)
	if err != nil {
		return Name{}, err
	}
	name := Name{IRI: url, stretches: []stretch{{url: url}}}
	var leader []rdfstore.StoredVersion // the versions of what the name leads to
	for _, leg := range legs {
		next := own
		if leg.url != url {
			target, err := t.follow(ctx, leg.url, known, depth+1)
			if err != nil {
				return name, err
			}
			next = target.Versions
			name.addStretches(target.stretches, leg)
		}
		leader = name.addLeg(leg, leader, next)
	}
	known[url] = name
	return name, nil
}

// addStretches adds the parts of a target's stretches that lie within a leg.
func (n *Name) addStretches(stretches []stretch, leg stretch) {
	for _, s := range stretches {
		if s.from.Before(leg.from) {
			s.from = leg.from
		}
		if s.until.IsZero() || !leg.until.IsZero() && leg.until.Before(s.until) {
			s.until = leg.until
		}
		n.stretches = append(n.stretches, s)
	}
}

// addLeg adds the versions of a leg, and returns those of the name's leader at its end.
// A redirect takes over from the old leader only once its target has data, as it does in the present.
func (n *Name) addLeg(leg stretch, old, next []rdfstore.StoredVersion) (leader []rdfstore.StoredVersion) {
	takeover := leg.from
	if standing := (Name{Versions: next}).At(leg.from); leg.url != n.IRI && len(n.Versions) > 0 && hasData(standing) {
		standing.Time = leg.from
		n.Versions, takeover = append(n.Versions, standing), leg.from.Add(time.Microsecond)
	} else if leg.url != n.IRI && len(n.Versions) > 0 {
		first := slices.IndexFunc(next, func(v rdfstore.StoredVersion) bool { return hasData(v) && leg.has(v.Time) })
		if first < 0 {
			n.addVersions(old, leg)
			return old
		}
		takeover = next[first].Time
		n.addVersions(old, stretch{from: leg.from, until: takeover})
	}
	n.addVersions(next, stretch{from: takeover, until: leg.until})
	return next
}

func (n *Name) addVersions(versions []rdfstore.StoredVersion, within stretch) {
	for _, v := range versions {
		if within.has(v.Time) {
			n.Versions = append(n.Versions, v)
		}
	}
}

// legs returns a URL's own versions, and the stretches of time in which it answered for itself or redirected to one other.
// The first has no beginning: what a URL was first found to do, it is taken to have done before.
func (t *Tracer) legs(ctx context.Context, url string) (own []rdfstore.StoredVersion, legs []stretch, err error) {
	if own, err = t.snapshot.History(ctx, url); err != nil {
		return nil, nil, err
	}
	captures, err := t.archive.Catalog.Captures.CapturesOf(ctx, url)
	if err != nil {
		return nil, nil, err
	}
	kinds := map[int64]*capturedb.Capture{}
	for i, c := range captures {
		kinds[c.ID] = &captures[i]
		if !isRedirect(c.Status) || !t.shows(c.Time) {
			continue
		}
		target, err := t.targetOf(ctx, c)
		if err != nil {
			return nil, nil, err
		}
		if target != "" && target != url {
			legs = append(legs, stretch{url: target, from: c.Time})
		}
	}
	// A retraction that we made, of a document that had moved or was no longer listed, is no answer of the URL's.
	for _, v := range own {
		if c := kinds[v.Capture]; c == nil || hasData(v) || c.Kind != capturedb.Pruned && !isRedirect(c.Status) {
			legs = append(legs, stretch{url: url, from: v.Time})
		}
	}
	slices.SortStableFunc(legs, func(a, b stretch) int { return a.from.Compare(b.from) })
	legs = slices.CompactFunc(legs, func(a, b stretch) bool { return a.url == b.url })
	for i := 1; i < len(legs); i++ {
		legs[i-1].until = legs[i].from
	}
	if len(legs) == 0 {
		return own, []stretch{{url: url}}, nil
	}
	legs[0].from = time.Time{}
	// The retraction of a moved document has the time of the redirect, which the name passes straight through.
	own = slices.DeleteFunc(own, func(v rdfstore.StoredVersion) bool {
		return kinds[v.Capture] != nil && isRedirect(kinds[v.Capture].Status)
	})
	return own, legs, nil
}

// shows reports whether an event time is not after the snapshot's.
func (t *Tracer) shows(event time.Time) bool {
	asOf := snapshot.AsOf(t.snapshot)
	return asOf.IsZero() || !event.After(asOf)
}

// targetOf returns where a capture redirects to. The catalog says so for most, which spares opening a WARC record for each visit.
func (t *Tracer) targetOf(ctx context.Context, c capturedb.Capture) (string, error) {
	result, err := t.result(ctx, resultID{c.Document, c.ID, 0})
	if err != nil {
		return "", err
	}
	if target, found := strings.CutPrefix(result.Reason, fmt.Sprintf("HTTP %d to ", c.Status)); found {
		return target, nil
	}
	if c.File == "" {
		return "", nil
	}
	record, err := t.archive.Original(ctx, c)
	if err != nil {
		return optional("", err)
	}
	return Location(c.Document, record), record.Close()
}
