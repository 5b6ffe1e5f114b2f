package cluster

import (
	"context"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/memberdb"
	"github.com/lodestone/lodestone/internal/service/api"
)

// Status describes the members, their leases, and the replicas.
func (a *Stores) Status(ctx context.Context) (*api.Cluster, error) {
	now := time.Now()
	status := new(api.Cluster)
	var err error
	if status.Members, err = members(ctx, a.Catalog, now); err != nil {
		return nil, err
	}
	upgrade, err := a.Catalog.Members.LatestUpgrade(ctx, now)
	if err != nil {
		return nil, err
	}
	if upgrade.ID != 0 {
		status.Upgrade = &upgrade
	}
	status.Replicas, err = a.Store.Replicas(ctx)
	return status, err
}

func members(ctx context.Context, c *catalog.Catalog, now time.Time) ([]api.Member, error) {
	entries, err := c.Members.Members(ctx)
	if err != nil {
		return nil, err
	}
	holdings, err := c.Members.LeaseCounts(ctx)
	if err != nil {
		return nil, err
	}
	crawlers, err := c.Members.Crawlers(ctx, now)
	if err != nil {
		return nil, err
	}
	all := make([]api.Member, len(entries))
	for i, entry := range entries {
		m := api.Member{Member: entry}
		if now.Sub(entry.Seen) > memberdb.MemberTimeout {
			m.State = api.Silent
		}
		if entry.Role == memberdb.RoleWorker {
			m.Leases = new(holdings[entry.Worker])
		}
		for _, crawler := range crawlers {
			if crawler.Name == entry.Name {
				m.Crawler = &crawler
			}
		}
		all[i] = m
	}
	return all, nil
}
