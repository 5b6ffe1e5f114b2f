package frontierdb

import (
	"context"
	"strings"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
)

// unneededURLs picks a job's URLs that are not on the way to any capture that is kept.
const unneededURLs = ` FROM urls WHERE job = ? AND id NOT IN (WITH RECURSIVE needed (id) AS (
		SELECT u.id FROM urls u WHERE u.job = ? AND EXISTS (SELECT 1 FROM captures c WHERE c.hash = u.hash AND c.url = u.id)
		UNION SELECT u.via FROM urls u JOIN needed n ON u.id = n.id)
	SELECT id FROM needed)`

// OldJobs returns the jobs that ended before a time, and that a later one of their series has followed.
func (r Reader) OldJobs(ctx context.Context, before time.Time) ([]Job, error) {
	return sqldb.Collect(ctx, r.db, (*Job).fields, selectJobs+`WHERE state IN ('done', 'failed', 'cancelled') AND finished < ?
		AND EXISTS (SELECT 1 FROM jobs later WHERE later.series = jobs.series AND later.id > jobs.id AND later.state = 'done')
		AND NOT EXISTS (SELECT 1 FROM pending WHERE job = jobs.id) ORDER BY id`, sqldb.Micros(before))
}

// CountExpirableLog returns how many URLs ExpireLog would delete.
func (r Reader) CountExpirableLog(ctx context.Context, job rowid.Job) (n int64, err error) {
	err = r.db.One(ctx, `SELECT COUNT(*)`+unneededURLs, []any{job, job}, &n)
	return n, err
}

const expiredLogReason = "its log has expired, except for the URLs that lineage needs"

// ExpireLog deletes the URLs of an ended job that lineage does not need, and returns
// their number. A job that is left with none is deleted too.
func (tx *Tx) ExpireLog(id rowid.Job) (deleted int64, err error) {
	job, err := tx.Job(tx.db.Context(), id)
	if err != nil || !job.State.Ended() { // it has been retried meanwhile
		return 0, err
	}
	if deleted, err = tx.db.Affect(`DELETE`+unneededURLs, id, id); err != nil || deleted == 0 {
		return 0, err
	}
	hasURLs, err := tx.db.Exists(tx.db.Context(), `SELECT 1 FROM urls WHERE job = ? LIMIT 1`, id)
	if err != nil {
		return 0, err
	}
	if hasURLs {
		if !job.LogHasExpired() {
			job.Reason = strings.TrimPrefix(job.Reason+"; "+expiredLogReason, "; ")
		}
		return deleted, tx.SaveJob(&job)
	}
	if err := tx.writeAlone(); err != nil { // a worker that releases a host looks at all its queues
		return 0, err
	}
	for _, table := range []string{"counts", "page_budgets", "page_holders", "scopes", "queues"} {
		if err := tx.db.Exec(`DELETE FROM `+table+` WHERE job = ?`, id); err != nil {
			return 0, err
		}
	}
	return deleted, tx.db.Exec(`DELETE FROM jobs WHERE id = ?`, id)
}

// LogHasExpired reports whether ExpireLog has deleted some of the job's URLs.
func (j *Job) LogHasExpired() bool { return strings.HasSuffix(j.Reason, expiredLogReason) }
