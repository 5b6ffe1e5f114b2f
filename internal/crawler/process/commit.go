package process

import (
	"cmp"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
)

// commit stores an item, and records its outcome and links.
func (it *Item) commit() error {
	it.doc.WithResult = it.conclude
	return it.proc.frontier.Writer.Commit(&it.doc.Write)
}

// conclude runs in the transaction that records the commit.
func (it *Item) conclude(tx *catalog.Tx) error {
	if err := tx.Frontier.RemovePending(it.doc.Capture.ID); err != nil {
		return err
	}
	if err := it.addLinks(tx); err != nil {
		return err
	}
	r, q := &it.doc.Result, it.task.Queue
	v := frontierdb.VisitResult{Outcome: r.Outcome, Reason: r.Reason, Status: it.doc.Capture.Status, Capture: it.doc.Capture.ID, Target: it.target, Time: it.doc.Capture.Time}
	if it.finder.Lists {
		v.Flags |= frontierdb.IsListing
	}
	if it.withheld {
		v.Flags |= frontierdb.Withheld
	}
	var again rowid.URL
	if it.target != "" {
		var err error
		if again, err = it.judgeRedirect(tx, &v); err != nil {
			return err
		}
	}
	if v.Outcome == outcome.Redirect && it.task.Flags&frontierdb.Harvested != 0 && it.task.Flags&frontierdb.Chained != 0 {
		if err := tx.Frontier.RequeueRequest(it.task.Job, it.target); err != nil {
			return err
		}
	}
	changed := it.doc.Changed || r.Outcome == outcome.NotRDF && it.doc.Capture.Original == 0
	if !changed && r.Outcome != outcome.Failed {
		v.UnchangedVisits = it.task.UnchangedVisits + 1
	}
	v.SkipRounds = it.job.skipRounds(v.UnchangedVisits, it.task.Flags|v.Flags)

	tx.Frontier.AddToSum(q, frontierdb.SumRejected, r.Rejected)
	tx.Frontier.AddToSum(q, frontierdb.SumUntidy, it.doc.Untidy)
	if r.Outcome.HasData() {
		tx.Frontier.AddToSum(q, frontierdb.SumDocuments, 1)
		tx.Frontier.AddToSum(q, frontierdb.SumQuads, r.Quads)
	}
	if it.doc.Changed {
		tx.Frontier.AddToSum(q, frontierdb.SumChanged, 1)
	}
	if err := cmp.Or(tx.Frontier.FinishVisit(it.task, v), it.continueHarvest(tx)); err != nil || again == 0 {
		return err
	}
	return it.requeueWithCookies(tx, again)
}

// addLinks adds the item's links to the job. Where a seed redirects is in scope.
func (it *Item) addLinks(tx *catalog.Tx) error {
	rules := &it.job.plan.Rules
	if it.target != "" && it.task.Flags&frontierdb.Seed != 0 && !rules.Anywhere {
		if err := tx.Frontier.AddToScope(it.task.Job, rules.ScopeOf(it.target), rules.ByDomain); err != nil {
			return err
		}
	}
	return tx.Frontier.AddLinks(it.task.Job, it.finder.Links)
}
