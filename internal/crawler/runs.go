package crawler

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/archive/httpcall"
	"github.com/lodestone/lodestone/internal/crawler/frontier"
)

// CheckRun checks a named source's request as Submit would, and returns it in normal form.
func CheckRun(ctx context.Context, spec Spec, access Access) (Spec, error) {
	spec, err := spec.normalize()
	if err != nil {
		return spec, err
	}
	return spec, cmp.Or(CheckAccess(access), checkGrants(spec, access), checkRecipe(ctx, spec.Recipe))
}

// CheckAccess fails if a proxy or a contact cannot be used.
func CheckAccess(access Access) error { return checkAccess(access.Proxy, access.Contact) }

// AddRun records a job of a named source, whose request has passed CheckRun. A job
// that is not seeded fetches nothing, and goes straight to its end.
func AddRun(tx *catalog.Tx, source rowid.Source, spec Spec, access Access, seeded bool) (job frontierdb.Job, err error) {
	series := frontierdb.SourceSeries(source)
	job = frontierdb.Job{Key: series, Series: series, State: frontierdb.JobQueued, Round: 1, Created: time.Now()}
	if spec.Recipe != "" {
		if job.Recipe, err = tx.Captures.AddRecipe(spec.Recipe, job.Created); err != nil {
			return job, err
		}
	}
	stored := spec
	stored.Seeds, stored.Recipe, stored.Every = spec.Seeds[:min(len(spec.Seeds), shownSeeds)], "", 0
	specJSON, _ := json.Marshal(stored) // neither has anything that JSON cannot hold
	accessJSON, _ := json.Marshal(access)
	job.Spec, job.Access = string(specJSON), string(accessJSON)
	if err := tx.Frontier.SaveJob(&job); err != nil || !seeded {
		return job, err
	}
	list, err := listSeeds(&spec, func(func(string, error) bool) {})
	if err != nil {
		return job, err
	}
	defer list.lines.Release()
	return job, addSeeds(job.ID, spec, list, func(f func(*catalog.Tx) error) error { return f(tx) })
}

// RunSources is like Worker.Run, but serves only the runs of the sources that picks accepts.
func RunSources(ctx context.Context, w *Worker, picks func(rowid.Source) bool) error {
	return w.run(ctx, frontier.Config{Sources: picks})
}

// Hidden stands for a secret wherever a Spec is shown.
const Hidden = "(hidden)"

// HideSecrets takes the values of headers, and the credentials of destinations, out of a Spec and out of the maps that it shares.
func HideSecrets(s *Spec) {
	for _, fields := range s.Headers {
		for name := range fields {
			fields[name] = Hidden
		}
	}
	for name, target := range s.Destinations {
		s.Destinations[name] = httpcall.Redacted(target)
	}
}
