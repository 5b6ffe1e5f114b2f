package frontierdb

import (
	"cmp"
	"context"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/base/weburl"
)

// VisitByID returns a record of a URL by its id.
func (r Reader) VisitByID(ctx context.Context, id rowid.URL) (Visit, error) {
	return r.visit(ctx, `WHERE u.id = ?`, id)
}

// StaleListings returns up to n of a job's URLs, with ids above after, that have entries which its round has not seen.
func (r Reader) StaleListings(ctx context.Context, p Pass, after rowid.URL, n int) ([]Visit, error) {
	return r.visits(ctx, `WHERE u.job = ? `+inLogOrder+`AND u.id > ?
		AND EXISTS (SELECT 1 FROM entries e WHERE e.owner = ? AND e.listing = u.hash AND e.seen < ? AND e.kind <> ?)
		ORDER BY u.id LIMIT ?`, p.Job, after, p.Owner, p.Stamp, LinkEntry, n)
}

// An EntryGroup stands for those entries of a listing that are alike.
type EntryGroup struct {
	Kind EntryKind
	// Seen is set if the round has seen them.
	Seen bool
}

// EntryGroups sums up the entries of a listing that have not been dropped, apart from the one with the hash except.
func (r Reader) EntryGroups(ctx context.Context, p Pass, listing, except int64) ([]EntryGroup, error) {
	return sqldb.Collect(ctx, r.db, func(g *EntryGroup) []any { return []any{&g.Kind, &g.Seen} },
		`SELECT DISTINCT kind, seen >= ? FROM entries WHERE owner = ? AND listing = ? AND hash <> ? AND state = 0`, p.Stamp, p.Owner, listing, except)
}

// DropEntries drops a listing's entries of one kind that the round has not seen, apart from the one with the hash except.
func (tx *Tx) DropEntries(p Pass, listing int64, kind EntryKind, except int64) error {
	return tx.execAlone(`UPDATE entries SET state = 1 WHERE owner = ? AND listing = ? AND kind = ? AND seen < ? AND hash <> ? AND state = 0`,
		p.Owner, listing, kind, p.Stamp, except)
}

// DropRecord drops an owner's entries for a record that its service has deleted.
func (tx *Tx) DropRecord(owner Owner, name string) error {
	return tx.execAlone(`UPDATE entries SET state = 1 WHERE hash = ? AND owner = ? AND kind = ? AND state = 0`, rowid.Hash(name), owner, RecordEntry)
}

func (r Reader) entries(ctx context.Context, where string, args ...any) ([]Entry, error) {
	return sqldb.Collect(ctx, r.db, func(e *Entry) []any { return []any{&e.Owner, &e.Listing, &e.Hash, &e.Name, &e.Kind, &e.State} },
		`SELECT owner, listing, hash, name, kind, state FROM entries WHERE `+where, args...)
}

// EntriesOf returns the entries of a listing.
func (r Reader) EntriesOf(ctx context.Context, owner Owner, listing int64) ([]Entry, error) {
	return r.entries(ctx, `owner = ? AND listing = ?`, owner, listing)
}

// DroppedEntriesOf returns the entries of a listing that are dropped or leaving.
func (r Reader) DroppedEntriesOf(ctx context.Context, owner Owner, listing int64) ([]Entry, error) {
	return r.entries(ctx, `owner = ? AND listing = ? AND state > 0`, owner, listing)
}

// DroppedEntries returns all the entries of an owner that are dropped or leaving.
func (r Reader) DroppedEntries(ctx context.Context, owner Owner) ([]Entry, error) {
	return r.entries(ctx, `owner = ? AND state > 0`, owner)
}

// EntriesNaming returns every owner's entries for a URL, given its hash.
func (r Reader) EntriesNaming(ctx context.Context, hash int64) ([]Entry, error) {
	return r.entries(ctx, `hash = ?`, hash)
}

// MarkLeaving records that an entry's document is being retracted, so that the entry keeps it for no other owner.
func (tx *Tx) MarkLeaving(e Entry) error {
	return tx.execAlone(`UPDATE entries SET state = 2 WHERE owner = ? AND listing = ? AND hash = ? AND state = ?`, e.Owner, e.Listing, e.Hash, e.State)
}

// RemoveEntry deletes an entry that has been dropped, unless it has been named again. With it
// go those of plain jobs that read the same listing earlier, which are out of date.
func (tx *Tx) RemoveEntry(p Pass, e Entry) error {
	return tx.execAlone(`DELETE FROM entries WHERE hash = ? AND listing = ? AND (owner = ? AND state > 0 OR owner < 0 AND seen < ?)`,
		e.Hash, e.Listing, p.Owner, p.Stamp)
}

// AddLinkEntries gives an entry to each URL that a source's run reached by an ordinary link, unless it has one.
// The notice of a deleted record is no link to it.
func (tx *Tx) AddLinkEntries(p Pass) error {
	return tx.db.Exec(`INSERT INTO entries SELECT CAST(? AS BIGINT), v.hash, u.hash, u.host, u.url, CAST(? AS BIGINT), CAST(? AS BIGINT), 0
		FROM urls u JOIN urls v ON v.id = u.via WHERE u.job = ? AND u.listed = 0 AND u.relation <> ? AND u.flags & ? = 0
		AND NOT EXISTS (SELECT 1 FROM entries e WHERE e.hash = u.hash AND e.owner = ? AND e.state = 0 AND (e.seen >= ? OR e.kind = ?))`+upsertEntry,
		p.Owner, LinkEntry, p.Stamp, p.Job, ByRedirect, Refused|Unlisted|Record, p.Owner, p.Stamp, LinkEntry)
}

// WasPlainSeed reports whether a URL has been given as a seed to a job that is no source's.
func (r Reader) WasPlainSeed(ctx context.Context, url string) (bool, error) {
	host, hash := rowid.Key(url)
	return r.db.Exists(ctx, `SELECT 1 FROM urls WHERE job IN (SELECT id FROM jobs WHERE series NOT LIKE ?) AND host = ? AND hash = ?
		AND via = 0 AND flags & ? <> 0 LIMIT 1`, sourcePrefix+"%", host, hash, Seed)
}

// RecordUnlisted gives a job a record of an unlisted URL, with the outcome Gone. listing is the URL that named it, if the job has that.
func (tx *Tx) RecordUnlisted(job rowid.Job, url string, listing rowid.URL, capture int64, reason string, now time.Time) error {
	err := tx.writeAlone()
	if err != nil {
		return err
	}
	if weburl.Host(url) == "" { // a record, which has no URL of its own
		_, _, err = tx.AddRecord(job, Link{URL: url, Via: listing, Relation: ByRecord, Flags: Record}, capture, Sighting{})
	} else {
		err = tx.AddLinks(job, []Link{{URL: url, Via: listing, Relation: BySitemapEntry, Refusal: reason}})
	}
	if err := cmp.Or(err, tx.apply()); err != nil {
		return err
	}
	v, err := tx.Visit(tx.db.Context(), job, url)
	if err != nil {
		return err
	}
	tx.recount(QueueOf(job, url), v.Outcome, outcome.Gone, 1)
	return tx.db.Exec(`UPDATE urls SET state = 2, outcome = 'gone', reason = ?, status = 0, capture = ?, visited = ?, flags = flags | ? WHERE id = ?`,
		reason, capture, sqldb.Micros(now), Unlisted, v.ID)
}

// ClearWithheld records that a withheld reply has taken effect, or is out of date.
func (tx *Tx) ClearWithheld(id rowid.URL, reason string) error {
	return tx.execAlone(`UPDATE urls SET flags = flags & ?, reason = ? WHERE id = ?`, ^Withheld, reason, id)
}

// ReleaseWithheld has a capture of a withheld reply read again by the next worker that looks for pending ones.
func (tx *Tx) ReleaseWithheld(v Visit, c *capturedb.Capture, recipe int64) error {
	if err := tx.writeAlone(); err != nil {
		return err
	}
	n, err := tx.db.Affect(`UPDATE urls SET outcome = 'queued', flags = flags & ? | ? WHERE id = ? AND flags & ? <> 0`, ^Withheld, Released, v.ID, Withheld)
	if err != nil || n == 0 {
		return err
	}
	q := QueueOf(v.Job, v.URL)
	tx.recount(q, v.Outcome, outcome.Queued, 1)
	tx.AddToSum(q, SumRejected, -v.Rejected) // they will be counted again
	return tx.AddPending(0, c, recipe)
}

// ClaimSettling makes a worker the one that ends a job's round, unless another that is alive has that task.
func (tx *Tx) ClaimSettling(job rowid.Job, w rowid.Worker) (bool, error) {
	n, err := tx.db.Affect(`UPDATE jobs SET settler = ? WHERE id = ? AND (settler = ? OR settler NOT IN (SELECT id FROM workers))`, w, job, w)
	return n > 0, err
}

// ReleaseSettling ends a claim.
func (tx *Tx) ReleaseSettling(job rowid.Job) error {
	return tx.db.Exec(`UPDATE jobs SET settler = 0 WHERE id = ?`, job)
}

// execAlone runs a statement on rows that workers write too.
func (tx *Tx) execAlone(query string, args ...any) error {
	if err := tx.writeAlone(); err != nil {
		return err
	}
	return tx.db.Exec(query, args...)
}
