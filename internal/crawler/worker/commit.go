package worker

import (
	"slices"
	"strings"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
)

// commit stores an item, and records its outcome and links.
func (it *item) commit() error {
	it.WithResult = it.conclude
	return it.writer.Commit(&it.Write)
}

func (it *item) conclude(tx *catalog.Tx) error {
	if err := tx.Frontier.RemovePending(it.Capture.ID); err != nil {
		return err
	}
	if err := it.addLinks(tx); err != nil {
		return err
	}
	r, q := &it.Result, it.task.Queue
	v := frontierdb.VisitResult{Outcome: r.Outcome, Reason: r.Reason, Status: it.Capture.Status, Capture: it.Capture.ID, Target: it.target, Time: it.Capture.Time}
	if it.finder.Lists {
		v.Flags |= frontierdb.IsListing
	}
	if it.target != "" {
		if err := it.judgeRedirect(tx, &v); err != nil {
			return err
		}
	}
	if changed := it.Changed || r.Outcome == outcome.NotRDF && it.Capture.Original == 0; !changed && r.Outcome != outcome.Failed {
		v.UnchangedVisits = it.task.UnchangedVisits + 1
	}
	v.SkipRounds = it.job.rest(v.UnchangedVisits, it.task.Flags|v.Flags)

	tx.Frontier.AddToSum(q, frontierdb.SumRejected, r.Rejected)
	if r.Outcome.HasData() {
		tx.Frontier.AddToSum(q, frontierdb.SumDocuments, 1)
		tx.Frontier.AddToSum(q, frontierdb.SumQuads, r.Quads)
	}
	if it.Changed {
		tx.Frontier.AddToSum(q, frontierdb.SumChanged, 1)
	}
	return tx.Frontier.FinishVisit(it.task, v)
}

// addLinks adds the item's links to the job. Where a seed redirects is in scope.
func (it *item) addLinks(tx *catalog.Tx) error {
	if rules := &it.job.Rules; it.target != "" && it.task.Flags&frontierdb.Seed != 0 && !rules.Anywhere {
		if err := tx.Frontier.AddToScope(it.task.Job, rules.ScopeOf(it.target), rules.ByDomain); err != nil {
			return err
		}
	}
	return tx.Frontier.AddLinks(it.task.Job, it.finder.Links)
}

// judgeRedirect fails the redirect that closes a loop, and marks one that may have to retract its document.
func (it *item) judgeRedirect(tx *catalog.Tx, v *frontierdb.VisitResult) error {
	chain, err := tx.Frontier.Redirects(it.writeCtx, it.task.Job, it.target)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(chain, func(hop frontierdb.Visit) bool { return hop.ID == it.task.ID }) {
		urls := []string{it.task.URL}
		for _, hop := range chain {
			urls = append(urls, hop.URL)
		}
		v.Outcome, v.Reason, v.Target = outcome.Failed, "redirect loop: "+strings.Join(urls, " -> "), ""
	} else if it.Document.CurrentDigest != nil {
		v.Flags |= frontierdb.Moved
	}
	return nil
}
