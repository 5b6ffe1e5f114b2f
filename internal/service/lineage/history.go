package lineage

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/rdfstore"
)

// spellings returns the names that an IRI may be stored under, the most exact first.
func spellings(iri string) []string {
	bare, _, _ := strings.Cut(iri, "#")
	names := []string{iri, bare}
	if normal, err := weburl.Normalize(iri); err == nil {
		names = append(names, normal)
	}
	return slices.Compact(names)
}

// Document returns the name of the document that an IRI leads to: its own, that
// without its fragment, or where it redirects. A URL that has ever had statements
// of its own is not followed further. If there is no such document, the error
// wraps catalog.ErrNotFound and says why.
func (t *Tracer) Document(ctx context.Context, iri string) (string, error) {
	empty := "" // the last name on the way that has only retractions
	for next, seen := iri, map[string]bool{"": true}; !seen[next]; {
		seen[next] = true
		names := spellings(next)
		for _, name := range names {
			history, err := t.snapshot.History(ctx, name)
			if err != nil || slices.ContainsFunc(history, func(v rdfstore.StoredVersion) bool { return v.Quads > 0 }) {
				return name, err
			}
			if len(history) > 0 {
				empty = name
			}
		}
		var err error
		if next, err = t.lastRedirect(ctx, names[len(names)-1]); err != nil {
			return "", err
		}
	}
	if empty != "" {
		return empty, nil
	}
	account, err := t.archive.Catalog.Explain(ctx, iri)
	if err != nil {
		return "", err
	}
	if account.Present {
		account.Summary = "its first version is later than the time that was asked for"
	}
	return "", notFound("the archive has no document <%s>: %s", iri, account.Summary)
}

// lastRedirect returns where a URL last redirected to, if it ever did.
func (t *Tracer) lastRedirect(ctx context.Context, url string) (string, error) {
	captures, err := t.archive.Catalog.Captures.CapturesOf(ctx, url)
	for _, c := range slices.Backward(captures) {
		if isRedirect(c.Status) && c.File != "" {
			record, err := t.archive.Original(ctx, c)
			if err != nil {
				return "", err
			}
			return Location(c.Document, record), record.Close()
		}
	}
	return "", err
}

type notFoundError struct{ error }

func (notFoundError) Unwrap() error { return catalog.ErrNotFound }

func notFound(format string, args ...any) error { return notFoundError{fmt.Errorf(format, args...)} }

// History visits the versions at which a document changed, or all, oldest first.
func (t *Tracer) History(ctx context.Context, document string, all bool, visit func(api.Version) error) error {
	revisions, err := t.snapshot.Revisions(ctx, document)
	if err != nil {
		return err
	}
	for _, r := range revisions {
		if !all && r.Added+r.Removed == 0 {
			continue
		}
		sighting, _, err := t.describe(ctx, r.Sighting)
		if err != nil {
			return err
		}
		if err := visit(api.Version{Sighting: sighting, Quads: r.Quads, Added: r.Added, Removed: r.Removed}); err != nil {
			return err
		}
	}
	return nil
}

// Explain says why a URL is in the archive now, or why it is not.
func (t *Tracer) Explain(ctx context.Context, iri string) (api.Account, error) {
	var err error
	a := api.Account{Links: []api.Link{}, Reasons: []api.Reason{}}
	var captures []capturedb.Capture
	for _, name := range spellings(iri) {
		if a.Explanation, err = t.archive.Catalog.Explain(ctx, name); err != nil {
			return a, err
		}
		if captures, err = t.archive.Catalog.Captures.CapturesOf(ctx, a.Document); err != nil || len(captures) > 0 {
			break
		}
	}
	if a.Visits == nil {
		a.Visits = []frontierdb.Visit{}
	} else if err == nil {
		a.Links, err = t.links(ctx, a.Visits[0].ID)
	}
	if err != nil || len(captures) == 0 {
		return a, err
	}
	last := captures[len(captures)-1]
	id := resultID{last.Document, last.ID, 0}
	history, err := t.snapshot.History(ctx, last.Document)
	if err != nil {
		return a, err
	}
	if n := len(history); n > 0 && history[n-1].Capture == last.ID {
		id.run = history[n-1].Run
	}
	reasons, err := t.reasons(ctx, last, id)
	a.Reasons = append(a.Reasons, reasons...)
	return a, err
}
