package frontierdb

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/base/weburl"
)

// ErrBusy is wrapped by the refusal to erase what a job is working on.
var ErrBusy = errors.New("let the job end, or pause or cancel it, and try again")

// CheckIdle fails with ErrBusy if a job is about to fetch or read anything in a selection.
func (r Reader) CheckIdle(ctx context.Context, s weburl.Selection) error {
	const busy = `SELECT u.job, u.url FROM jobs j JOIN urls u ON u.job = j.id WHERE (j.state IN ('queued', 'running') AND u.state < 2
		OR u.state = 1 AND u.capture IN (SELECT p.capture FROM pending p JOIN workers w ON w.id = p.owner)) AND u.host = ?`
	var job rowid.Job
	var url string
	err := sqldb.ErrNotFound
	for _, host := range s.Hosts {
		if errors.Is(err, sqldb.ErrNotFound) {
			err = r.db.One(ctx, busy+` LIMIT 1`, []any{rowid.HostOf(host)}, &job, &url)
		}
	}
	for _, document := range s.Documents {
		if host, hash := rowid.Key(document); errors.Is(err, sqldb.ErrNotFound) {
			err = r.db.One(ctx, busy+` AND u.hash = ? LIMIT 1`, []any{host, hash}, &job, &url)
		}
	}
	if err == nil {
		return fmt.Errorf("job %d is at work on %s: %w", job, url, ErrBusy)
	}
	return sqldb.IgnoreNotFound(err)
}

// ReleasePending queues the URL of a capture that a paused job has yet to read.
func (tx *Tx) ReleasePending(c capturedb.Capture) error {
	if c.Kind != capturedb.Fetched {
		return nil
	}
	if err := tx.writeAlone(); err != nil {
		return err
	}
	if n, err := tx.db.Affect(`DELETE FROM pending WHERE capture = ?`, c.ID); err != nil || n == 0 {
		return err
	}
	return cmp.Or(tx.Refetch(Task{ID: c.URL, Queue: QueueOf(c.Job, c.Document), URL: c.Document}), tx.apply())
}
