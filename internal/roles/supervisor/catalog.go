package supervisor

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/memberdb"
	"github.com/lodestone/lodestone/internal/roles/cluster"
)

// A report is what the supervisor has to tell the catalog.
type report struct {
	dead []*process
	// upgradeSlots is how many workers it would like to be replacing.
	upgradeSlots int
	// finished is the last upgrade that it has finished, and failure why that stopped.
	finished int64
	failure  string
}

// instructions are what the catalog wants of the supervisor.
type instructions struct {
	wanted       int
	upgrade      memberdb.Upgrade
	upgradeSlots int
	released     int // of the report's dead
	err          error
}

// syncWithCatalog makes one exchange with the catalog.
func syncWithCatalog(ctx context.Context, m *cluster.Member, config Config, r report) (a instructions) {
	for _, w := range r.dead {
		if a.err = releaseLeases(ctx, m.Catalog, w); a.err != nil {
			return a
		}
		a.released++
	}
	self, err := m.Catalog.Members.Crawler(ctx, m.Name)
	if errors.Is(err, catalog.ErrNotFound) {
		self = memberdb.Crawler{
			Name: m.Name, MinWorkers: config.MinWorkers, MaxWorkers: config.MaxWorkers, Connections: config.Connections,
			Wanted: config.MinWorkers, Upgraded: r.finished,
		}
		err = m.Catalog.Members.AddCrawler(ctx, self)
	}
	switch machine, _ := os.Hostname(); {
	case err != nil:
	case self.Upgraded < r.finished:
		if r.failure != "" {
			r.failure = "on " + machine + ", " + r.failure
		}
		err = m.Catalog.Update(ctx, func(tx *catalog.Tx) error { return tx.Members.EndUpgrade(m.Name, r.finished, r.failure) })
	case r.upgradeSlots > 0:
		err = m.Catalog.Update(ctx, func(tx *catalog.Tx) (err error) {
			a.upgradeSlots, err = tx.Members.ClaimUpgradeSlots(m.Name, r.upgradeSlots, time.Now())
			return err
		})
	}
	a.wanted, a.err = self.Wanted, err
	if err == nil {
		a.upgrade, a.err = m.Catalog.Members.LatestUpgrade(ctx, time.Now())
	}
	return a
}

// releaseLeases frees what a worker held, so that nobody waits for its leases to run out.
func releaseLeases(ctx context.Context, c *catalog.Catalog, w *process) error {
	_, _, leases := w.lastHeartbeat()
	if err := c.Update(ctx, func(tx *catalog.Tx) error { return tx.Frontier.Evict(leases) }); err != nil {
		return err
	}
	return c.Members.RemoveMember(ctx, w.name)
}
