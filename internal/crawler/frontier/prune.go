package frontier

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/rdfstore"
)

func everHadData(history []rdfstore.StoredVersion) bool {
	return slices.ContainsFunc(history, func(s rdfstore.StoredVersion) bool { return s.Quads > 0 })
}

// maxBatch is how many documents are retracted in one commit.
const maxBatch = 1000

const unlistedReason = "its source no longer lists it"

// prune retracts the documents that were listed to an earlier job or round with
// the same seeds and reach, and are not listed now. The pages of an endpoint
// are URLs that we made up, so those are always pruned. If the listing may be
// incomplete it retracts nothing, and returns a remark that says so.
func (f *Frontier) prune(j *Job) (remark string, err error) {
	if j.plan.Prune && j.Row.Round > 1 {
		if err := f.listTargets(j); err != nil {
			return "", err
		}
	} else if !j.plan.Prune && !j.plan.ReadsEndpoints {
		return "", nil
	}
	checked := false
	for after := rowid.URL(0); ; {
		unlisted, err := f.catalog.Frontier.Unlisted(f.Ctx, j.Row, after, maxBatch)
		if err != nil || len(unlisted) == 0 {
			return "", err
		}
		after = unlisted[len(unlisted)-1].ID
		seen := map[string]bool{}
		unlisted = slices.DeleteFunc(unlisted, func(v frontierdb.Visit) bool {
			repeated := seen[v.URL]
			seen[v.URL] = true
			return repeated || !j.plan.Prune && v.Flags&frontierdb.IsEndpoint == 0
		})
		if len(unlisted) == 0 {
			continue
		}
		if !checked {
			if gap, err := f.listingGap(j); gap != "" || err != nil {
				return "nothing was pruned, because " + gap, err
			}
			checked = true
		}
		if err := f.retractUnlisted(j, unlisted); err != nil {
			return "", err
		}
	}
}

// listTargets marks as listed what listed URLs redirect to. In a later round, a
// redirect may be skipped, or be fetched before the listing that names it.
func (f *Frontier) listTargets(j *Job) error {
	for v, err := range f.catalog.Frontier.Log(f.Ctx, j.Row.ID, frontierdb.Filter{Outcomes: []outcome.Outcome{outcome.Redirect}}) {
		if err != nil {
			return err
		}
		if v.Listed < j.Row.Round {
			continue
		}
		end, err := f.lastHop(v)
		if err != nil {
			return err
		}
		f.Writer.UpdateSoon(func(tx *catalog.Tx) error { return tx.Frontier.MarkListed(end.ID, j.Row.Round) })
	}
	return f.Writer.Update(func(*catalog.Tx) error { return nil })
}

// listingGap names a listing that this round did not read whole, or a page on the way to one.
func (f *Frontier) listingGap(j *Job) (string, error) {
	listers, err := f.catalog.Frontier.ListingURLs(f.Ctx, j.Row.Series)
	if err != nil {
		return "", err
	}
	seen := map[rowid.URL]bool{0: true}
	for _, id := range listers {
		for !seen[id] {
			seen[id] = true
			then, err := f.catalog.Frontier.VisitByID(f.Ctx, id)
			if err != nil {
				return "", err
			}
			id = then.ViaID
			now, err := f.catalog.Frontier.Visit(f.Ctx, j.Row.ID, then.URL)
			if errors.Is(err, catalog.ErrNotFound) || now.Flags&frontierdb.Chained != 0 && now.Listed < j.Row.Round {
				continue // nothing leads to it any more
			}
			if err == nil {
				now, err = f.lastHop(now)
			}
			if err != nil {
				return "", err
			}
			if sound, err := f.wasReadWhole(now); err != nil || !sound {
				return now.URL + " was not read whole: " + now.Reason, err
			}
		}
	}
	return f.redirectGap(j)
}

// wasReadWhole reports whether a visit to a listing, or to a page on the way to one, missed nothing.
func (f *Frontier) wasReadWhole(v frontierdb.Visit) (bool, error) {
	switch {
	case v.Flags&frontierdb.Unlisted != 0:
		return true, nil
	case v.Outcome == outcome.NotRDF:
		// A maintenance page may stand where a listing stood.
		d, err := f.catalog.Captures.Document(f.Ctx, v.URL)
		return d.CurrentDigest == nil && v.Flags&frontierdb.IsListing == 0, err
	}
	return (v.Outcome.HasData() || v.Outcome == outcome.Sitemap) && v.Rejected == 0, nil
}

// redirectGap names a listed URL that used to redirect and could not be asked
// this time, so that the document behind it only seems to be unlisted.
func (f *Frontier) redirectGap(j *Job) (string, error) {
	url, err := f.catalog.Frontier.UnansweredRedirect(f.Ctx, j.Row)
	if url == "" {
		return "", err
	}
	return url + ", which used to redirect, could not be fetched", err
}

func (f *Frontier) retractUnlisted(j *Job, unlisted []frontierdb.Visit) error {
	now := archive.EventTime(time.Now())
	items := make([]*ingest.Item, len(unlisted))
	for i, v := range unlisted {
		it := ingest.NewItem(capturedb.Capture{Kind: capturedb.Pruned, Document: v.URL, Job: j.Row.ID, URL: v.ID, Time: now})
		it.Retract(outcome.Gone, unlistedReason)
		it.WithResult = func(tx *catalog.Tx) error {
			tx.Frontier.AddToSum(frontierdb.QueueOf(j.Row.ID, v.URL), frontierdb.SumChanged, 1)
			return tx.Frontier.RecordUnlisted(j.Row.ID, v, it.Capture.ID, unlistedReason, now)
		}
		items[i] = it
	}
	return f.commitRetractions(j, items)
}

// commitRetractions removes documents from the job's destinations, and then from the present.
func (f *Frontier) commitRetractions(j *Job, items []*ingest.Item) error {
	if len(items) == 0 {
		return nil
	}
	if err := f.withdraw(j, items); err != nil {
		return err
	}
	writes := make([]*archive.Write, len(items))
	for i, it := range items {
		writes[i] = &it.Write
	}
	return f.cfg.Archive.Commit(f.Ctx, writes, f.fence)
}

// withdraw removes documents that a round's end retracts from the job's destinations.
// A failure is kept in their lineage and the job's reason, for they have no visit that could be retried.
func (f *Frontier) withdraw(j *Job, items []*ingest.Item) error {
	var failure error
	for _, it := range items {
		if failure == nil {
			failure = it.Deliver(f.Ctx, j.plan.Destinations, true)
		}
		if failure != nil {
			j.withdrawErr = fmt.Errorf("retracted documents may remain at %w", failure)
			it.Decide(capturedb.Decision{Operator: "send", Input: "the retraction", Output: "failed", Reason: failure.Error()})
		}
	}
	return f.Ctx.Err()
}
