package lineage

import (
	"cmp"
	"context"
	"fmt"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/rdfstore"
)

type notFoundError struct{ error }

func (notFoundError) Unwrap() error { return catalog.ErrNotFound }

func notFound(format string, args ...any) error { return notFoundError{fmt.Errorf(format, args...)} }

// History visits, oldest first, the versions at which a name changed or came to another
// document. With all it visits every version, and every check on the way that gave none.
func (t *Tracer) History(ctx context.Context, name Name, all bool, visit func(api.Version) error) error {
	revisions, err := t.Revisions(ctx, name)
	if err != nil {
		return err
	}
	var checks []api.Sighting
	if all {
		if checks, err = t.fruitlessChecks(ctx, name); err != nil {
			return err
		}
	}
	var releases memo[string, []release]
	var last api.Version
	for len(revisions)+len(checks) > 0 && err == nil {
		if len(checks) > 0 && (len(revisions) == 0 || checks[0].Time.Before(revisions[0].Time)) {
			err, checks = visit(api.Version{Sighting: checks[0], Quads: last.Quads, NoVersion: true}), checks[1:]
			continue
		}
		r := revisions[0]
		revisions = revisions[1:]
		if !all && r.Added+r.Removed == 0 && (r.Quads == 0 || r.Document == last.Document) {
			continue
		}
		if last, err = t.version(ctx, r, &releases); err == nil {
			err = visit(last)
		}
	}
	return err
}

func (t *Tracer) version(ctx context.Context, r rdfstore.Revision, known *memo[string, []release]) (api.Version, error) {
	sighting, _, err := t.describe(ctx, r.Sighting)
	releases, releasesErr := known.get(r.Document, func() ([]release, error) { return t.releases(ctx, r.Document) })
	return api.Version{Sighting: sighting, Quads: r.Quads, Added: r.Added, Removed: r.Removed, VersionInfo: releaseAt(releases, r.Time)}, cmp.Or(err, releasesErr)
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
