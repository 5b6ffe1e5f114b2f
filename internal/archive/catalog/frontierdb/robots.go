package frontierdb

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
)

// A RobotsFile is a site's robots.txt. The body is empty if the site has none.
type RobotsFile struct {
	Origin           string
	Fetched, Expires time.Time
	Body             []byte
}

// Robots returns the robots.txt that was last fetched from an origin.
func (r Reader) Robots(ctx context.Context, origin string) (RobotsFile, error) {
	f := RobotsFile{Origin: origin}
	err := r.db.One(ctx, `SELECT fetched, expires, body FROM robots WHERE origin = ?`, []any{origin},
		sqldb.Time(&f.Fetched), sqldb.Time(&f.Expires), &f.Body)
	return f, err
}

// SaveRobots keeps a robots.txt for whichever worker has its host next.
func (tx *Tx) SaveRobots(f RobotsFile) error {
	if tx.gathered.robots == nil {
		tx.gathered.robots = map[string]RobotsFile{}
	}
	tx.gathered.robots[f.Origin] = f
	return nil
}

var upsertRobots = sqldb.Insert("robots", "origin text, fetched, expires, body bytes",
	`ON CONFLICT (origin) DO UPDATE SET fetched = excluded.fetched, expires = excluded.expires, body = excluded.body`)

func (b *batch) saveRobots() error {
	for _, origin := range slices.Sorted(maps.Keys(b.robots)) {
		f := b.robots[origin]
		if err := b.db.Add(upsertRobots, origin, sqldb.Micros(f.Fetched), sqldb.Micros(f.Expires), f.Body); err != nil {
			return err
		}
	}
	return nil
}
