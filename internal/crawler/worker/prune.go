package worker

import (
	"errors"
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

func everHadData(history []rdfstore.Sighting) bool {
	return slices.ContainsFunc(history, func(s rdfstore.Sighting) bool { return s.Quads > 0 })
}

// maxBatch is how many documents are retracted in one commit.
const maxBatch = 1000

const unlistedReason = "its source no longer lists it"

// prune retracts the documents that were listed to an earlier job or round with
// the same seeds and reach, and are not listed now. The pages of an endpoint
// are our own making, so those are pruned unasked. If the listing may be
// incomplete it retracts nothing, and returns a remark that says so.
func (s *session) prune(j *job) (remark string, err error) {
	if j.Prune && j.Round > 1 {
		if err := s.listTargets(j); err != nil {
			return "", err
		}
	} else if !j.Prune && !j.ReadsEndpoints {
		return "", nil
	}
	checked := false
	for after := rowid.URL(0); ; {
		unlisted, err := s.Catalog.Frontier.Unlisted(s.ctx, j.Job, after, maxBatch)
		if err != nil || len(unlisted) == 0 {
			return "", err
		}
		after = unlisted[len(unlisted)-1].ID
		seen := map[string]bool{}
		unlisted = slices.DeleteFunc(unlisted, func(v frontierdb.Visit) bool {
			repeated := seen[v.URL]
			seen[v.URL] = true
			return repeated || !j.Prune && v.Flags&frontierdb.IsEndpoint == 0
		})
		if len(unlisted) == 0 {
			continue
		}
		if !checked {
			if gap, err := s.listingGap(j); gap != "" || err != nil {
				return "nothing was pruned, because " + gap, err
			}
			checked = true
		}
		if err := s.delist(j, unlisted); err != nil {
			return "", err
		}
	}
}

// listTargets marks as listed what listed URLs redirect to. In a later round, a
// redirect may rest, or be fetched before the listing that names it.
func (s *session) listTargets(j *job) error {
	for v, err := range s.Catalog.Frontier.Log(s.ctx, j.ID, frontierdb.Filter{Outcomes: []outcome.Outcome{outcome.Redirect}}) {
		if err != nil {
			return err
		}
		if v.Listed < j.Round {
			continue
		}
		end, err := s.end(v)
		if err != nil {
			return err
		}
		s.writer.UpdateSoon(func(tx *catalog.Tx) error { return tx.Frontier.MarkListed(end.ID, j.Round) })
	}
	return s.writer.Update(func(*catalog.Tx) error { return nil })
}

// listingGap names a listing that this round did not read whole, or a page on the way to one.
func (s *session) listingGap(j *job) (string, error) {
	listers, err := s.Catalog.Frontier.ListingURLs(s.ctx, j.Series)
	if err != nil {
		return "", err
	}
	seen := map[rowid.URL]bool{0: true}
	for _, id := range listers {
		for !seen[id] {
			seen[id] = true
			then, err := s.Catalog.Frontier.VisitByID(s.ctx, id)
			if err != nil {
				return "", err
			}
			id = then.ViaID
			now, err := s.Catalog.Frontier.Visit(s.ctx, j.ID, then.URL)
			if errors.Is(err, catalog.ErrNotFound) || now.Flags&frontierdb.Chained != 0 && now.Listed < j.Round {
				continue // nothing leads to it any more
			}
			if err == nil {
				now, err = s.end(now)
			}
			if err != nil {
				return "", err
			}
			if sound, err := s.isSound(now); err != nil || !sound {
				return now.URL + " was not read whole: " + now.Reason, err
			}
		}
	}
	return s.redirectGap(j)
}

// isSound reports whether a visit to a listing, or to a page on the way to one, missed nothing.
func (s *session) isSound(v frontierdb.Visit) (bool, error) {
	switch {
	case v.Flags&frontierdb.Unlisted != 0:
		return true, nil
	case v.Outcome == outcome.NotRDF:
		// A maintenance page may stand where a listing stood.
		d, err := s.Catalog.Captures.Document(s.ctx, v.URL)
		return d.CurrentDigest == nil && v.Flags&frontierdb.IsListing == 0, err
	}
	return (v.Outcome.HasData() || v.Outcome == outcome.Sitemap) && v.Rejected == 0, nil
}

// redirectGap names a listed URL that used to redirect and could not be asked
// this time, so that the document behind it only seems to be unlisted.
func (s *session) redirectGap(j *job) (string, error) {
	url, err := s.Catalog.Frontier.UnansweredRedirect(s.ctx, j.Job)
	if url == "" {
		return "", err
	}
	return url + ", which used to redirect, could not be fetched", err
}

func (s *session) delist(j *job, unlisted []frontierdb.Visit) error {
	now := archive.EventTime(time.Now())
	items := make([]*ingest.Item, len(unlisted))
	for i, v := range unlisted {
		it := ingest.NewItem(capturedb.Capture{Kind: capturedb.Pruned, Document: v.URL, Job: j.ID, URL: v.ID, Time: now})
		it.Retract(outcome.Gone, unlistedReason)
		it.WithResult = func(tx *catalog.Tx) error {
			tx.Frontier.AddToSum(frontierdb.QueueOf(j.ID, v.URL), frontierdb.SumChanged, 1)
			return tx.Frontier.RecordUnlisted(j.ID, v, it.Capture.ID, unlistedReason, now)
		}
		items[i] = it
	}
	return s.commitRetractions(j, items)
}

// commitRetractions removes documents from the job's destinations, and then from the present.
func (s *session) commitRetractions(j *job, items []*ingest.Item) error {
	if err := s.withdraw(j, items); err != nil {
		return err
	}
	writes := make([]*archive.Write, len(items))
	for i, it := range items {
		writes[i] = &it.Write
	}
	return s.Commit(s.ctx, writes, s.fence)
}
