package worker

import (
	"slices"
	"strings"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/ingest"
)

// commit stores a batch of items, and records their outcomes and links.
func (s *session) commit(items []*item) error {
	ingested := make([]*ingest.Item, len(items))
	for i, it := range items {
		ingested[i] = &it.Item
	}
	err := s.Commit(s.writeCtx, ingested, func(tx *catalog.Tx) error {
		err := tx.Fence(s.id)
		for i := 0; err == nil && i < len(items); i++ {
			err = items[i].conclude(tx)
		}
		return err
	})
	s.check(err)
	return err
}

func (it *item) conclude(tx *catalog.Tx) error {
	if err := tx.RemovePending(it.Capture.ID); err != nil {
		return err
	}
	if err := it.addLinks(tx); err != nil {
		return err
	}
	r, q := &it.Result, it.task.Queue
	v := catalog.VisitResult{Outcome: r.Outcome, Reason: r.Reason, Status: it.Capture.Status, Capture: it.Capture.ID, Target: it.target, Time: it.Capture.Time}
	if it.finder.Lists {
		v.Flags |= catalog.IsListing
	}
	if it.target != "" {
		if err := it.judgeRedirect(tx, &v); err != nil {
			return err
		}
	}
	if changed := it.Changed || r.Outcome == catalog.NotRDF && it.Capture.Original == 0; !changed && r.Outcome != catalog.Failed {
		v.UnchangedVisits = it.task.UnchangedVisits + 1
	}
	v.SkipRounds = it.job.rest(v.UnchangedVisits, it.task.Flags|v.Flags)

	tx.AddToSum(q, catalog.SumRejected, r.Rejected)
	if r.Outcome.HasData() {
		tx.AddToSum(q, catalog.SumDocuments, 1)
		tx.AddToSum(q, catalog.SumQuads, r.Quads)
	}
	if it.Changed {
		tx.AddToSum(q, catalog.SumChanged, 1)
	}
	return tx.FinishVisit(it.task, v)
}

// addLinks adds the item's links to the job. Where a seed redirects is in scope.
func (it *item) addLinks(tx *catalog.Tx) error {
	if rules := &it.job.Rules; it.target != "" && it.task.Flags&catalog.Seed != 0 && !rules.Anywhere {
		if err := tx.AddToScope(it.task.Job, rules.ScopeOf(it.target), rules.ByDomain); err != nil {
			return err
		}
	}
	return tx.AddLinks(it.task.Job, it.finder.Links)
}

// judgeRedirect fails the redirect that closes a loop, and marks one that may have to retract its document.
func (it *item) judgeRedirect(tx *catalog.Tx, v *catalog.VisitResult) error {
	chain, err := tx.Redirects(it.writeCtx, it.task.Job, it.target)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(chain, func(hop catalog.Visit) bool { return hop.ID == it.task.ID }) {
		urls := []string{it.task.URL}
		for _, hop := range chain {
			urls = append(urls, hop.URL)
		}
		v.Outcome, v.Reason, v.Target = catalog.Failed, "redirect loop: "+strings.Join(urls, " -> "), ""
	} else if it.Document.CurrentDigest != nil {
		v.Flags |= catalog.Moved
	}
	return nil
}
