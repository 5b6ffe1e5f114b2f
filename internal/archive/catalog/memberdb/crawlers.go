package memberdb

import (
	"context"
	"errors"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
)

// A Crawler is a machine's supervisor: what it offers, and what is wanted of it.
type Crawler struct {
	// Name and Labels are those of its Member.
	Name       string   `json:"-"`
	Labels     []string `json:"-"`
	MinWorkers int      `json:"min_workers"`
	MaxWorkers int      `json:"max_workers"`
	// Connections is each worker's cap on open connections.
	Connections int `json:"connections"`
	// Wanted is the number of workers that the controller asks for.
	Wanted int `json:"wanted_workers"`
	// Upgraded is the last Upgrade that it has carried out, and Replacing the
	// number of workers that it is replacing now.
	Upgraded  int64 `json:"-"`
	Replacing int   `json:"replacing,omitempty"`
}

const selectCrawlers = `SELECT c.name, m.labels, min_workers, max_workers, connections, wanted, upgraded, replacing
	FROM crawlers c JOIN members m ON m.name = c.name `

func (c *Crawler) fields() []any {
	return []any{&c.Name, labelsField{&c.Labels}, &c.MinWorkers, &c.MaxWorkers, &c.Connections, &c.Wanted, &c.Upgraded, &c.Replacing}
}

// Crawlers returns the crawlers that are alive, the oldest first.
func (r Reader) Crawlers(ctx context.Context, now time.Time) ([]Crawler, error) {
	return sqldb.Collect(ctx, r.db, (*Crawler).fields, selectCrawlers+`WHERE m.seen >= ? ORDER BY m.started, c.name`, sqldb.Micros(now.Add(-MemberTimeout)))
}

// Crawler returns a crawler by its name.
func (r Reader) Crawler(ctx context.Context, name string) (Crawler, error) {
	var c Crawler
	err := r.db.One(ctx, selectCrawlers+`WHERE c.name = ?`, []any{name}, c.fields()...)
	return c, err
}

// AddCrawler records a crawler, unless it is known. Its Member must be saved first.
func (t Tables) AddCrawler(ctx context.Context, cr Crawler) error {
	return t.direct.Exec(ctx, `INSERT INTO crawlers VALUES (?, ?, ?, ?, ?, ?, 0) ON CONFLICT DO NOTHING`,
		cr.Name, cr.MinWorkers, cr.MaxWorkers, cr.Connections, cr.Wanted, cr.Upgraded)
}

// WantWorkers asks a crawler to run n workers.
func (t Tables) WantWorkers(ctx context.Context, crawler string, n int) error {
	return t.direct.Exec(ctx, `UPDATE crawlers SET wanted = ? WHERE name = ?`, n, crawler)
}

// An Upgrade asks every crawler to replace its workers by ones of the binary that is now installed.
type Upgrade struct {
	ID int64 `json:"id"`
	// AtOnce is how many workers in the whole cluster may be replaced at a time.
	AtOnce  int       `json:"at_once"`
	Started time.Time `json:"started"`
	// Remaining counts the live crawlers that have not finished.
	Remaining int `json:"remaining_crawlers"`
	// Failure says why the upgrade was stopped, if it was.
	Failure string `json:"failure,omitempty"`
}

// Running reports whether workers are still to be replaced.
func (u Upgrade) Running() bool { return u.Remaining > 0 && u.Failure == "" }

// LatestUpgrade returns the last upgrade that was asked for, or the zero Upgrade.
func (r Reader) LatestUpgrade(ctx context.Context, now time.Time) (Upgrade, error) {
	var u Upgrade
	err := r.db.One(ctx, `SELECT id, at_once, started, failure,
		(SELECT COUNT(*) FROM crawlers c JOIN members m ON m.name = c.name WHERE m.seen >= ? AND c.upgraded < u.id)
		FROM upgrades u ORDER BY id DESC LIMIT 1`,
		[]any{sqldb.Micros(now.Add(-MemberTimeout))}, &u.ID, &u.AtOnce, sqldb.Time(&u.Started), &u.Failure, &u.Remaining)
	return u, sqldb.IgnoreNotFound(err)
}

// ErrUpgrading refuses an upgrade while another is running.
var ErrUpgrading = errors.New("an upgrade is already running")

// BeginUpgrade asks for an upgrade.
func (tx *Tx) BeginUpgrade(atOnce int, now time.Time) error {
	last, err := tx.LatestUpgrade(tx.db.Context(), now)
	if err != nil {
		return err
	}
	if last.Running() {
		return ErrUpgrading
	}
	return tx.db.Exec(`INSERT INTO upgrades (at_once, started, failure) VALUES (?, ?, '')`, atOnce, sqldb.Micros(now))
}

// ClaimUpgradeSlots lets a crawler replace up to n workers, in place of the turns that
// it had. It returns how many it may, which is none while others use all turns.
func (tx *Tx) ClaimUpgradeSlots(crawler string, n int, now time.Time) (int, error) {
	u, err := tx.LatestUpgrade(tx.db.Context(), now)
	if err != nil {
		return 0, err
	}
	crawlers, err := tx.Crawlers(tx.db.Context(), now)
	if err != nil {
		return 0, err
	}
	free := u.AtOnce
	for _, c := range crawlers {
		if c.Name != crawler {
			free -= c.Replacing
		}
	}
	n = max(0, min(n, free))
	if u.Failure != "" {
		n = 0
	}
	return n, tx.db.Exec(`UPDATE crawlers SET replacing = ? WHERE name = ?`, n, crawler)
}

// EndUpgrade records that a crawler is through with an upgrade. A failure stops it on all crawlers.
func (tx *Tx) EndUpgrade(crawler string, id int64, failure string) error {
	if err := tx.db.Exec(`UPDATE upgrades SET failure = ? WHERE id = ? AND failure = ''`, sqldb.Clean(failure), id); err != nil {
		return err
	}
	return tx.db.Exec(`UPDATE crawlers SET upgraded = ?, replacing = 0 WHERE name = ?`, id, crawler)
}
