package process

import (
	"cmp"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
)

// trustLastmod is how long a sitemap's word that a page has not changed is taken.
const trustLastmod = 30 * 24 * time.Hour

// IsUnmodified reports whether a page is immutable, or a sitemap says that it has not changed
// since it was last read, and the recipe is sure to make the same of it again.
func (j *Job) IsUnmodified(t frontierdb.Task, recipe int64) bool {
	sameLastmod := t.Relation == frontierdb.BySitemapEntry && t.Hint != 0 && t.Hint == t.Before.Lastmod &&
		t.Before.Checked.After(time.UnixMicro(t.Hint)) && time.Since(t.Before.Checked) < trustLastmod
	if !sameLastmod && !t.Before.Immutable || t.Before.Capture == 0 || j.plan.Refetch {
		return false
	}
	compiled, err := j.proc.recipe(recipe)
	opts := j.plan.Parse
	opts.Recipe = compiled
	return err == nil && opts.Repeats(t.Before, nil)
}

// SkipUnmodified ends a document that is known not to have changed, and follows the links that it had.
func (it *Item) SkipUnmodified() error {
	before := it.task.Before
	parsed, err := it.proc.archive.Catalog.Captures.ParseResult(it.proc.ctx, before.Capture, 0)
	err = cmp.Or(it.begin(), err)
	if err != nil {
		return it.refetch(err)
	}
	if before.HasFreeLinks || it.finder.CanGoDeeper() {
		if err := it.follow(before.Capture); err != nil {
			return it.refetch(err)
		}
	}
	return it.write(func(tx *catalog.Tx) error {
		tx.Frontier.AddToSum(it.task.Queue, frontierdb.SumDocuments, 1)
		tx.Frontier.AddToSum(it.task.Queue, frontierdb.SumQuads, parsed.Quads)
		tx.Frontier.AddToSum(it.task.Queue, frontierdb.SumRejected, parsed.Rejected)
		if err := it.addLinks(tx); err != nil {
			return err
		}
		v := frontierdb.VisitResult{
			Outcome: outcome.Unchanged, Capture: before.Capture, Time: before.Checked, UnchangedVisits: it.task.UnchangedVisits,
			Reason: it.whyUnmodified() + before.Checked.Format(time.RFC3339),
		}
		if it.finder.Lists {
			v.Flags = frontierdb.IsListing
		}
		return tx.Frontier.FinishVisit(it.task, v)
	})
}

// Relink follows the links of a URL's capture again, from its new depth.
func (it *Item) Relink() error {
	if err := it.follow(it.task.Capture); err != nil {
		return it.refetch(err)
	}
	return it.write(func(tx *catalog.Tx) error {
		if err := it.addLinks(tx); err != nil {
			return err
		}
		return tx.Frontier.FinishRelink(it.task)
	})
}

// follow finds the links of a capture that has been read before.
func (it *Item) follow(capture int64) (err error) {
	if err := it.begin(); err != nil {
		return err
	}
	defer func() { it.filterLinks(it.finder.Links) }()
	it.doc.Capture, err = it.proc.archive.Catalog.Captures.Capture(it.proc.ctx, capture)
	if err != nil || it.doc.Capture.File == "" {
		return err
	}
	r, err := it.archived(it.doc.Capture)
	if err == nil {
		it.loadSitemaps()
		err = it.scan(r)
	}
	return err
}

// refetch queues a URL to be fetched whole, because its earlier capture cannot be read.
func (it *Item) refetch(cause error) error {
	if it.proc.ctx.Err() != nil || isOutage(cause) {
		return cause
	}
	return it.write(func(tx *catalog.Tx) error {
		if err := it.addLinks(tx); err != nil {
			return err
		}
		return tx.Frontier.Refetch(it.task)
	})
}

// skipRounds returns how many rounds a URL sits out after so many visits without a change.
func (j *Job) skipRounds(unchangedVisits int, flags frontierdb.Flags) int {
	const longest = 7
	if j.plan.FixedInterval || flags&frontierdb.KeptByRedirects != 0 {
		return 0
	}
	return min(unchangedVisits/3, longest)
}

func (it *Item) whyUnmodified() string {
	switch {
	case it.task.Flags&frontierdb.Record != 0:
		return "the same record as at the visit of "
	case it.task.Before.Immutable:
		return "not fetched: the page was immutable at the visit of "
	}
	return "not fetched: the sitemap's lastmod is before the visit of "
}
