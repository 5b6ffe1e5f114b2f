package frontier

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/base/retry"
)

const (
	// spareLife is how long a worker keeps the pages that it has drawn ahead.
	spareLife = 2 * time.Second
	// mostAhead bounds them, and so the pages that a worker forfeits if it is killed.
	mostAhead = 2000
)

// A pageDrawer takes pages from the budgets that the workers of a cluster share. Those of a job come
// in blocks, so that workers seldom meet at its budget. No URL is refused while another worker holds
// pages that it may give back, and so the budget is spent exactly.
type pageDrawer struct {
	frontier *Frontier
	requests group[*pageRequest]
	spare    map[*Job]*sparePages // only the group's trips use it
}

// A pageRequest is for one page. Without a job, it only has old spare pages given back.
type pageRequest struct {
	job    *Job
	domain string
	// hasDomainPage is set once the domain's budget has granted its page, and granted once all have.
	hasDomainPage, granted bool
	refusal                string
}

type sparePages struct {
	left, used int64
	drawn      time.Time
	held       bool // the catalog knows this worker as a holder
}

// take returns once a page has been granted, or says which budget is spent.
func (d *pageDrawer) take(j *Job, domain string) (refusal string, err error) {
	r := &pageRequest{job: j, domain: domain, hasDomainPage: j.plan.Budgets.Domain.Pages == 0}
	for {
		if err := d.requests.do(r); err != nil || r.granted || r.refusal != "" {
			return r.refusal, err
		}
		if err := retry.Sleep(j.Ctx, pollInterval/5); err != nil {
			return "", err
		}
	}
}

func (d *pageDrawer) serve(requests []*pageRequest) error {
	requests = slices.DeleteFunc(requests, func(r *pageRequest) bool { return r.job == nil })
	err := cmp.Or(d.giveBack(false), d.drawForDomains(requests))
	byJob := map[*Job][]*pageRequest{}
	for _, r := range requests {
		r.granted = r.hasDomainPage && r.job.plan.Budgets.Job.Pages == 0
		if r.hasDomainPage && !r.granted {
			byJob[r.job] = append(byJob[r.job], r)
		}
	}
	for j, waiting := range byJob {
		if err == nil {
			err = d.drawForJob(j, waiting)
		}
	}
	return err
}

func (d *pageDrawer) draw(claims ...*frontierdb.PageClaim) error {
	f := d.frontier
	err := f.catalog.Update(f.WriteCtx, func(tx *catalog.Tx) error { return tx.Frontier.DrawPages(f.ID, claims) })
	f.check(err)
	return err
}

func (d *pageDrawer) drawForDomains(requests []*pageRequest) error {
	type budget struct {
		job    rowid.Job
		domain string
	}
	claims := map[budget]*frontierdb.PageClaim{}
	requests = slices.DeleteFunc(slices.Clone(requests), func(r *pageRequest) bool { return r.hasDomainPage })
	for _, r := range requests {
		key := budget{r.job.Row.ID, r.domain}
		if claims[key] == nil {
			claims[key] = &frontierdb.PageClaim{Job: key.job, Domain: r.domain, Limit: r.job.plan.Budgets.Domain.Pages}
		}
		claims[key].Needed++
	}
	if len(claims) == 0 {
		return nil
	}
	if err := d.draw(slices.Collect(maps.Values(claims))...); err != nil {
		return err
	}
	for _, r := range requests {
		c := claims[budget{r.job.Row.ID, r.domain}]
		r.hasDomainPage, c.Granted = c.Granted > 0, c.Granted-1
		if !r.hasDomainPage {
			r.refusal = pagesSpent("domain", c.Limit)
		}
	}
	return nil
}

func (d *pageDrawer) drawForJob(j *Job, waiting []*pageRequest) error {
	if d.spare[j] == nil {
		d.spare[j] = &sparePages{drawn: time.Now()}
	}
	s, limit, mayReturn := d.spare[j], j.plan.Budgets.Job.Pages, false
	if needed := int64(len(waiting)) - s.left; needed > 0 {
		// The catalog knows a holder by the job's id, so what was drawn under its earlier settings goes back first.
		for other, old := range d.spare {
			if other != j && other.Row.ID == j.Row.ID {
				old.drawn = time.Time{}
			}
		}
		s.drawn = time.Now()
		claim := &frontierdb.PageClaim{Job: j.Row.ID, Limit: limit, Needed: needed, Ahead: min(2*s.used, mostAhead)}
		if err := cmp.Or(d.giveBack(false), d.draw(claim)); err != nil {
			return err
		}
		s.left, s.used, s.held, mayReturn = s.left+claim.Granted, 0, claim.Granted > needed, claim.MayReturn
	}
	for _, r := range waiting {
		if s.left > 0 {
			r.granted, s.left, s.used = true, s.left-1, s.used+1
		} else if !mayReturn {
			r.refusal = pagesSpent("job", limit)
		}
	}
	return nil
}

// giveBack returns the spare pages that have been kept long enough, or all.
func (d *pageDrawer) giveBack(all bool) error {
	for j, s := range d.spare {
		if !all && time.Since(s.drawn) < spareLife {
			continue
		}
		delete(d.spare, j)
		if !s.held {
			continue
		}
		if err := d.draw(&frontierdb.PageClaim{Job: j.Row.ID, Unused: s.left}); err != nil {
			return err
		}
	}
	return nil
}
