package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lodestone/lodestone/internal/base/weburl"
)

// ErrBusy is wrapped by the refusal to erase what a job is working on.
var ErrBusy = errors.New("let the job end, or pause or cancel it, and try again")

// CapturesIn returns the captures of the documents that a selection picks.
func (r reader) CapturesIn(ctx context.Context, s weburl.Selection) (all []Capture, err error) {
	var c Capture
	if len(s.Hosts) > 0 {
		err = r.each(ctx, selectCaptures+`ORDER BY id`, nil, c.fields(), func() {
			if s.Has(c.Document) {
				all = append(all, c)
			}
		})
		return all, err
	}
	for _, document := range slices.Compact(slices.Sorted(slices.Values(s.Documents))) {
		some, err := r.CapturesOf(ctx, document)
		if err != nil {
			return nil, err
		}
		all = append(all, some...)
	}
	return all, nil
}

// CheckIdle fails with ErrBusy if a job is about to fetch or read anything in a selection.
func (r reader) CheckIdle(ctx context.Context, s weburl.Selection) error {
	const busy = `SELECT u.job, u.url FROM jobs j JOIN urls u ON u.job = j.id WHERE (j.state IN ('queued', 'running') AND u.state < 2
		OR u.state = 1 AND u.capture IN (SELECT p.capture FROM pending p JOIN workers w ON w.id = p.owner)) AND u.host = ?`
	var job JobID
	var url string
	err := ErrNotFound
	for _, host := range s.Hosts {
		if errors.Is(err, ErrNotFound) {
			err = r.one(ctx, busy+` LIMIT 1`, []any{HostOf(host)}, &job, &url)
		}
	}
	for _, document := range s.Documents {
		if host, hash := keyOf(document); errors.Is(err, ErrNotFound) {
			err = r.one(ctx, busy+` AND u.hash = ? LIMIT 1`, []any{host, hash}, &job, &url)
		}
	}
	if err == nil {
		return fmt.Errorf("job %d is at work on %s: %w", job, url, ErrBusy)
	}
	return ignoreNotFound(err)
}

// RemoveDocuments makes the next visit to each captured document a first one.
func (tx *Tx) RemoveDocuments(captures []Capture) error {
	for _, c := range captures {
		host, hash := keyOf(c.Document)
		if err := tx.exec(`DELETE FROM documents WHERE host = ? AND hash = ?`, int64(host), hash); err != nil {
			return err
		}
	}
	return nil
}

// EraseCaptures deletes captures, and all that was made of them. The logs of jobs keep their URLs.
func (tx *Tx) EraseCaptures(captures []Capture) error {
	for _, c := range captures {
		if err := errors.Join(tx.releasePending(c), tx.eraseCapture(c)); err != nil {
			return err
		}
	}
	return tx.RemoveDocuments(captures)
}

// releasePending queues the URL of a capture that a paused job has yet to read.
func (tx *Tx) releasePending(c Capture) error {
	if c.Kind != Fetched {
		return nil
	}
	if n, err := tx.affect(`DELETE FROM pending WHERE capture = ?`, c.ID); err != nil || n == 0 {
		return err
	}
	return tx.Refetch(Task{ID: c.URL, Queue: QueueOf(c.Job, c.Document), URL: c.Document})
}

func (tx *Tx) eraseCapture(c Capture) error {
	for _, table := range []string{"readings", "problems", "derivations"} {
		if err := tx.exec(`DELETE FROM `+table+` WHERE capture = ?`, c.ID); err != nil {
			return err
		}
	}
	host, hash := keyOf(c.Document)
	return errors.Join(
		tx.exec(`DELETE FROM captures WHERE id = ?`, c.ID),
		tx.exec(`DELETE FROM model_replies WHERE document = ?`, hash),
		tx.exec(`UPDATE urls SET capture = 0, hint = 0, reason = CASE WHEN state = 2 THEN 'forgotten' ELSE reason END
			WHERE job IN (SELECT id FROM jobs) AND host = ? AND hash = ? AND capture = ?`, int64(host), hash, c.ID))
}

// EraseTraces ends the erasing of a selection: captures of other documents no
// longer point at its bodies, and its hosts' robots.txt are dropped.
func (tx *Tx) EraseTraces(s weburl.Selection) error {
	for _, host := range s.Hosts {
		if err := tx.exec(`DELETE FROM robots WHERE origin IN (?, ?)`, "http://"+host, "https://"+host); err != nil {
			return err
		}
	}
	return tx.exec(`UPDATE captures SET original = 0, warc_file = '', warc_offset = 0
		WHERE original <> 0 AND NOT EXISTS (SELECT 1 FROM captures o WHERE o.id = captures.original)`)
}

// Vacuum has the database give up the room of deleted rows. SQLite writes its file anew, so their bytes are gone.
func (c *Catalog) Vacuum(ctx context.Context) error {
	if c.dialect == postgres {
		_, err := c.writer.ExecContext(ctx, `VACUUM captures, readings, problems, documents, model_replies, robots, urls, watch_events`)
		return failedIf(err)
	}
	if err := c.lockWriter(ctx); err != nil {
		return err
	}
	defer c.unlockWriter()
	if _, err := c.writer.ExecContext(ctx, `VACUUM`); err != nil {
		return failed(err)
	}
	var blocked bool
	if err := c.writer.QueryRowContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&blocked, new(int64), new(int64)); err != nil {
		return failed(err)
	}
	if blocked {
		return failed(errors.New("a long read, such as a backup's, keeps its old pages in use"))
	}
	return nil
}
