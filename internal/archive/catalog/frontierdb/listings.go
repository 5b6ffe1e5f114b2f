package frontierdb

import (
	"context"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
)

// ListingURLs returns the URLs at which any job of a series has read a list of documents.
func (r Reader) ListingURLs(ctx context.Context, series string) ([]rowid.URL, error) {
	return sqldb.Collect(ctx, r.db, sqldb.Itself[rowid.URL], `SELECT MAX(id) FROM urls
		WHERE job IN (SELECT id FROM jobs WHERE series = ?) AND flags & ? <> 0 GROUP BY host, hash`, series, IsListing|IsSitemap)
}

// VisitByID returns a record of a URL by its id.
func (r Reader) VisitByID(ctx context.Context, id rowid.URL) (Visit, error) {
	return r.visit(ctx, `WHERE u.id = ?`, id)
}

// Unlisted returns up to n URLs, with ids above after, that were listed to an
// earlier job or round of a job's series, and are not listed to it now. Only
// those are returned whose documents still stand. A later round than j's counts
// as now, since another worker may have begun it.
func (r Reader) Unlisted(ctx context.Context, j Job, after rowid.URL, n int) ([]Visit, error) {
	return r.visits(ctx, `JOIN documents d ON d.host = u.host AND d.hash = u.hash
		WHERE u.job IN (SELECT id FROM jobs WHERE series = ? AND id <= ?) AND u.listed > 0 AND d.standing IS NOT NULL AND u.id > ?
		AND NOT EXISTS (SELECT 1 FROM urls n WHERE n.job = ? AND n.host = u.host AND n.hash = u.hash
			AND (n.listed >= ? OR n.listed = 0 OR n.flags & ? <> 0))
		ORDER BY u.id LIMIT ?`, j.Series, j.ID, after, j.ID, j.Round, Seed, n)
}

// MarkListed records that a URL counts as listed in a round.
func (tx *Tx) MarkListed(id rowid.URL, round int) error {
	return tx.db.Exec(`UPDATE urls SET listed = ? WHERE id = ? AND listed < ?`, round, id, round)
}

// RecordUnlisted gives a job a record of an unlisted URL, with the outcome Gone.
func (tx *Tx) RecordUnlisted(job rowid.Job, was Visit, capture int64, reason string, now time.Time) error {
	link := Link{URL: was.URL, Via: was.ViaID, Relation: BySitemapEntry, Depth: was.Depth, Refusal: reason}
	if err := tx.AddLinks(job, []Link{link}); err != nil {
		return err
	}
	v, err := tx.Visit(tx.db.Context(), job, was.URL)
	if err != nil {
		return err
	}
	tx.recount(QueueOf(job, was.URL), v.Outcome, outcome.Gone, 1)
	return tx.db.Exec(`UPDATE urls SET state = 2, outcome = 'gone', reason = ?, status = 0, capture = ?, visited = ?, flags = flags | ? WHERE id = ?`,
		reason, capture, sqldb.Micros(now), Unlisted, v.ID)
}

// UnansweredRedirect returns a listed URL, if there is one, that a job got no
// answer from, and whose last answer was a redirect.
func (r Reader) UnansweredRedirect(ctx context.Context, job Job) (url string, err error) {
	err = r.db.One(ctx, `SELECT url FROM urls u WHERE job = ? AND listed = ? AND outcome IN ('failed', 'robots', 'over-budget')
		AND (SELECT status FROM captures c WHERE c.hash = u.hash AND status < 400 ORDER BY event_time DESC LIMIT 1) IN (301, 302, 303, 307, 308)
		LIMIT 1`, []any{job.ID, job.Round}, &url)
	return url, sqldb.IgnoreNotFound(err)
}
