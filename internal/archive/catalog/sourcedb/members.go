package sourcedb

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/base/weburl"
)

// Documents returns the names that belonged to a source at a time, or now if that is zero. Not all need have data.
func (r Reader) Documents(ctx context.Context, source rowid.Source, asOf time.Time) ([]string, error) {
	at := int64(math.MaxInt64)
	if !asOf.IsZero() {
		at = sqldb.Micros(asOf)
	}
	return sqldb.Collect(ctx, r.db, sqldb.Itself[string],
		`SELECT name FROM memberships WHERE source = ? AND joined_at <= ? AND (left_at = 0 OR left_at > ?)`, source, at, at)
}

// MembersBefore returns up to n of a source's present members that joined before a time, in the order of
// their hashes. It goes on after the last of those that it returned before, if there were any.
func (r Reader) MembersBefore(ctx context.Context, source rowid.Source, before time.Time, earlier []string, n int) ([]string, error) {
	after := int64(math.MinInt64)
	if len(earlier) > 0 {
		after = rowid.Hash(earlier[len(earlier)-1])
	}
	return sqldb.Collect(ctx, r.db, sqldb.Itself[string],
		`SELECT name FROM memberships WHERE source = ? AND hash > ? AND left_at = 0 AND joined_at < ? ORDER BY hash LIMIT ?`,
		source, after, sqldb.Micros(before), n)
}

// Join makes members of all that a source's entries name, from a time on. The
// parts of a listing join only if they have data, since their URLs may be new each time.
func (tx *Tx) Join(source rowid.Source, since time.Time) error {
	added, err := tx.db.Affect(`INSERT INTO memberships (source, hash, left_at, joined_at, host, name)
		SELECT e.owner, e.hash, 0, CAST(? AS BIGINT), e.host, e.name FROM entries e WHERE e.owner = ? AND e.state = 0
		AND NOT EXISTS (SELECT 1 FROM memberships m WHERE m.source = e.owner AND m.hash = e.hash AND m.left_at = 0)
		AND (e.kind NOT IN (?, ?, ?) OR EXISTS (SELECT 1 FROM documents d WHERE d.host = e.host AND d.hash = e.hash AND d.standing IS NOT NULL))
		ON CONFLICT DO NOTHING`, sqldb.Micros(since), source, frontierdb.PageEntry, frontierdb.SitemapEntry, frontierdb.EndpointEntry)
	if err != nil || added == 0 {
		return err
	}
	return tx.revise(source)
}

// Leave ends the membership of some names, given their hashes.
func (tx *Tx) Leave(source rowid.Source, hashes []int64, at time.Time) error {
	for _, hash := range hashes {
		if err := tx.db.Exec(`UPDATE memberships SET left_at = ? WHERE source = ? AND hash = ? AND left_at = 0`, sqldb.Micros(at), source, hash); err != nil {
			return err
		}
	}
	return tx.revise(source)
}

// DropAllEntries drops every entry of a source, and gives a dropped one to any member that has none.
// It also calls ForgetHarvests.
func (tx *Tx) DropAllEntries(source rowid.Source) error {
	return cmp.Or(
		tx.db.Exec(`INSERT INTO entries SELECT source, 0, hash, host, name, CAST(? AS BIGINT), 0, 0 FROM memberships m WHERE source = ? AND left_at = 0
			AND NOT EXISTS (SELECT 1 FROM entries e WHERE e.hash = m.hash AND e.owner = m.source)`, frontierdb.LinkEntry, source),
		tx.ForgetHarvests(source),
		tx.db.Exec(`UPDATE entries SET state = 1 WHERE owner = ? AND state = 0`, source))
}

// ForgetHarvests forgets how far a source's services were harvested, so that its next run is a full one.
func (tx *Tx) ForgetHarvests(source rowid.Source) error {
	return tx.db.Exec(`DELETE FROM harvests WHERE series = ?`, frontierdb.SourceSeries(source))
}

func (tx *Tx) revise(source rowid.Source) error {
	return tx.db.Exec(`UPDATE sources SET revision = revision + 1 WHERE id = ?`, source)
}

// Count returns how many of a source's members have data, and how many pages its listings and seeds name.
func (r Reader) Count(ctx context.Context, source rowid.Source) (documents, listed int64, err error) {
	err = r.db.One(ctx, `SELECT
		(SELECT COUNT(*) FROM memberships m JOIN documents d ON d.host = m.host AND d.hash = m.hash WHERE m.source = ? AND m.left_at = 0 AND d.standing IS NOT NULL),
		(SELECT COUNT(DISTINCT e.hash) FROM entries e WHERE e.owner = ? AND e.state = 0 AND (e.kind IN (?, ?) OR e.kind = ? AND NOT EXISTS (
			SELECT 1 FROM entries c WHERE c.owner = e.owner AND c.listing = e.hash AND (c.kind IN (?, ?, ?) OR c.kind = ? AND EXISTS (
				SELECT 1 FROM entries g WHERE g.owner = e.owner AND g.listing = c.hash AND g.kind IN (?, ?, ?))))))`,
		[]any{source, source, frontierdb.ListedEntry, frontierdb.RecordEntry, frontierdb.SeedEntry,
			frontierdb.ListedEntry, frontierdb.SitemapEntry, frontierdb.RecordEntry, frontierdb.RedirectEntry,
			frontierdb.ListedEntry, frontierdb.SitemapEntry, frontierdb.RecordEntry}, &documents, &listed)
	return documents, listed, err
}

// CountEmptyAnswers brings up to date, for each member, how many runs in a row it has answered without data.
// A run counts once, however often this is called.
func (tx *Tx) CountEmptyAnswers(source rowid.Source, job rowid.Job) error {
	const answered = `EXISTS (SELECT 1 FROM urls u WHERE u.job = ? AND u.host = memberships.host AND u.hash = memberships.hash AND u.outcome IN `
	return cmp.Or(
		tx.db.Exec(`UPDATE memberships SET empty_runs = 0 WHERE source = ? AND left_at = 0 AND empty_runs > 0 AND `+answered+`('stored', 'unchanged'))`, source, job),
		tx.db.Exec(`UPDATE memberships SET empty_runs = empty_runs + 1, last_empty = ? WHERE source = ? AND left_at = 0 AND last_empty < ? AND `+answered+`('not-rdf'))`,
			job, source, job, job))
}

// EmptyMembers returns the members that still have data, though they have answered without any in a job and in enough runs before it.
func (r Reader) EmptyMembers(ctx context.Context, source rowid.Source, job rowid.Job, runs int) ([]string, error) {
	return sqldb.Collect(ctx, r.db, sqldb.Itself[string], `SELECT m.name FROM memberships m JOIN documents d ON d.host = m.host AND d.hash = m.hash
		WHERE m.source = ? AND m.left_at = 0 AND m.last_empty = ? AND m.empty_runs >= ? AND d.standing IS NOT NULL`, source, job, runs)
}

// Erase deletes the memberships of what a selection picks, past ones too, and the examples in runs' records that name it.
func (tx *Tx) Erase(s weburl.Selection) (err error) {
	for _, host := range s.Hosts {
		err = cmp.Or(err, tx.db.Exec(`DELETE FROM memberships WHERE host = ?`, rowid.HostOf(host)))
	}
	for _, document := range s.Documents {
		err = cmp.Or(err, tx.db.Exec(`DELETE FROM memberships WHERE source IN (SELECT id FROM sources) AND hash = ?`, rowid.Hash(document)))
	}
	return cmp.Or(err, tx.eraseExamples(s), tx.db.Exec(`UPDATE sources SET revision = revision + 1`))
}

func (tx *Tx) eraseExamples(s weburl.Selection) error {
	runs, err := tx.runs(tx.db.Context(), `findings LIKE '%"held"%' OR findings LIKE '%"gaps"%'`)
	for _, run := range runs {
		f := &run.Findings
		f.Gaps = slices.DeleteFunc(f.Gaps, func(g Gap) bool { return s.Has(g.URL) })
		if f.Held != nil {
			f.Held.Examples = slices.DeleteFunc(f.Held.Examples, s.Has)
		}
		err = cmp.Or(err, tx.SaveRun(run))
	}
	return err
}
