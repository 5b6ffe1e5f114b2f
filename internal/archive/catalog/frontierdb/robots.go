package frontierdb

import (
	"context"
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
	return tx.db.Exec(`INSERT INTO robots VALUES (?, ?, ?, ?)
		ON CONFLICT (origin) DO UPDATE SET fetched = excluded.fetched, expires = excluded.expires, body = excluded.body`,
		f.Origin, sqldb.Micros(f.Fetched), sqldb.Micros(f.Expires), f.Body)
}
