package controller

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/memberdb"
	"github.com/lodestone/lodestone/internal/base/retry"
	"github.com/lodestone/lodestone/internal/roles/cluster"
)

// A demand is the hosts that have URLs due, by the label that their jobs ask for.
// A label with no hosts still needs a worker, to start or end a job.
type demand map[string]int

// readDemand counts no further than the crawlers could serve.
func readDemand(ctx context.Context, c *catalog.Catalog, crawlers []memberdb.Crawler, now time.Time) (demand, error) {
	capacity := 0
	for _, cr := range crawlers {
		capacity += cr.MaxWorkers * cr.Connections
	}
	jobs, err := c.Frontier.ActiveJobs(ctx)
	if err != nil {
		return nil, err
	}
	d := demand{}
	for _, job := range jobs {
		if now.Before(job.NextRound) {
			continue
		}
		hosts, err := c.Frontier.DueHosts(ctx, job.ID, now, capacity)
		if err != nil {
			return nil, err
		}
		d[job.Label()] += hosts
	}
	orphans, err := c.Frontier.Orphans(ctx, 0, 1)
	if err != nil {
		return nil, err
	}
	hasParcels, err := c.Frontier.HasOrphanedParcels(ctx)
	if len(orphans) > 0 || hasParcels {
		d[""] = max(d[""], 1)
	}
	return d, err
}

// workersPerCrawler returns how many workers each crawler should run, so that there is a
// connection for every host. They are spread evenly, and labels are served first.
func workersPerCrawler(d demand, crawlers []memberdb.Crawler) []int {
	wanted := make([]int, len(crawlers))
	spare := make([]int, len(crawlers)) // connections that no label has claimed
	for i, c := range crawlers {
		wanted[i], spare[i] = c.MinWorkers, c.MinWorkers*c.Connections
	}
	for _, label := range slices.Backward(slices.Sorted(maps.Keys(d))) {
		for hosts := max(d[label], 1); hosts > 0; {
			emptiest := -1
			for i, c := range crawlers {
				if label != "" && !slices.Contains(c.Labels, label) {
					continue
				}
				claimed := min(hosts, spare[i])
				hosts, spare[i] = hosts-claimed, spare[i]-claimed
				if wanted[i] < c.MaxWorkers && (emptiest < 0 || wanted[i] < wanted[emptiest]) {
					emptiest = i
				}
			}
			if hosts == 0 || emptiest < 0 {
				break
			}
			wanted[emptiest]++
			spare[emptiest] += crawlers[emptiest].Connections
		}
	}
	return wanted
}

const (
	planInterval = time.Second
	// scaleDownDelay is how long the work must have called for fewer workers before any is let go.
	scaleDownDelay = 30 * time.Second
	// silentMemberRetention is how long a silent member stays in the status.
	silentMemberRetention = 10 * time.Minute
)

// publishWanted keeps telling each crawler how many workers to run, until ctx ends.
func publishWanted(ctx context.Context, m *cluster.Member) error {
	for needed := map[string]time.Time{}; retry.Sleep(ctx, planInterval) == nil; {
		now := time.Now()
		crawlers, err := m.Catalog.Members.Crawlers(ctx, now)
		if err != nil {
			return err
		}
		d, err := readDemand(ctx, m.Catalog, crawlers, now)
		if err != nil {
			return err
		}
		last := needed // when each crawler's workers were last all needed
		needed = map[string]time.Time{}
		for i, n := range workersPerCrawler(d, crawlers) {
			c := crawlers[i]
			needed[c.Name] = last[c.Name]
			if n >= c.Wanted || last[c.Name].IsZero() {
				needed[c.Name] = now
			}
			if n > c.Wanted || now.Sub(needed[c.Name]) > scaleDownDelay {
				m.Log.Info("wanting workers", "crawler", c.Name, "workers", n)
				if err := m.Catalog.Members.WantWorkers(ctx, c.Name, n); err != nil {
					return err
				}
			}
		}
		if err := m.Catalog.Members.RemoveSilentMembers(ctx, now.Add(-silentMemberRetention)); err != nil {
			return err
		}
	}
	return nil
}
