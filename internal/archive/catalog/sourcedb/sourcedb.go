// Package sourcedb is the catalog's record of named sources: their definitions,
// their runs, and which documents belonged to each at what time.
package sourcedb

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
)

// A Reader has the reads, which work both in a transaction and outside one.
type Reader struct{ db *sqldb.Reader }

// NewReader returns a Reader.
func NewReader(db *sqldb.Reader) Reader { return Reader{db} }

// A Tx has the writes, as part of a transaction of the catalog.
type Tx struct {
	Reader
	db *sqldb.Tx
}

// NewTx returns a Tx.
func NewTx(db *sqldb.Tx) *Tx { return &Tx{Reader{&db.Reader}, db} }

// A State says whether a source is run when it is due.
type State string

// The states of a source.
const (
	Active  State = "active"
	Paused  State = "paused"
	Retired State = "retired"
)

// A Source is a publisher that is harvested under a name.
type Source struct {
	ID   rowid.Source
	Name string
	// Definition and Access are JSON, credentials included.
	Definition, Access string
	// FromFile is set while a file has it, so that it is paused when it leaves that.
	FromFile bool
	Edited   time.Time
	State    State
	// Health is what its last run found.
	Health string
	// Due is when it is to run next, if ever. Checked and Changed are when a run last ended, and last found a change.
	Due, Checked, Changed time.Time
	// LastRun is the last run that has ended, and Report is that run's.
	LastRun rowid.Job
	Report  string
	// Running is the run that has not ended, if there is one.
	Running rowid.Job
	// HeldSince is the start of the first run whose removals are still held.
	HeldSince time.Time
	// Revision counts the changes to its documents' membership.
	Revision int64
}

const selectSources = `SELECT s.id, s.name, s.definition, s.access, s.from_file, s.edited, s.state, s.health, s.due, s.checked, s.changed, s.last_run, r.report,
	(SELECT CASE o.ended WHEN 0 THEN o.job ELSE 0 END FROM source_runs o WHERE o.source = s.id ORDER BY o.job DESC LIMIT 1), s.held_since, s.revision
	FROM sources s LEFT JOIN source_runs r ON r.job = s.last_run `

func (s *Source) fields() []any {
	return []any{&s.ID, &s.Name, &s.Definition, &s.Access, &s.FromFile, sqldb.Time(&s.Edited), &s.State, &s.Health, sqldb.Time(&s.Due), sqldb.Time(&s.Checked),
		sqldb.Time(&s.Changed), &s.LastRun, sqldb.Optional(&s.Report), sqldb.Optional(&s.Running), sqldb.Time(&s.HeldSince), &s.Revision}
}

// ByName returns a source.
func (r Reader) ByName(ctx context.Context, name string) (s Source, err error) {
	err = r.db.One(ctx, selectSources+`WHERE s.name = ?`, []any{sqldb.Clean(name)}, s.fields()...)
	return s, sqldb.Named(err, fmt.Sprintf("the source %q", name))
}

// ByID returns a source.
func (r Reader) ByID(ctx context.Context, id rowid.Source) (s Source, err error) {
	err = r.db.One(ctx, selectSources+`WHERE s.id = ?`, []any{id}, s.fields()...)
	return s, err
}

// All returns every source, by name.
func (r Reader) All(ctx context.Context) ([]Source, error) {
	all, err := sqldb.Collect(ctx, r.db, (*Source).fields, selectSources)
	slices.SortFunc(all, func(a, b Source) int { return strings.Compare(a.Name, b.Name) })
	return all, err
}

// Due returns up to n sources that are due and not running, the longest overdue first.
func (r Reader) Due(ctx context.Context, now time.Time, n int) ([]Source, error) {
	return sqldb.Collect(ctx, r.db, (*Source).fields, selectSources+`WHERE s.due > 0 AND s.due <= ?
		AND s.id NOT IN (SELECT source FROM source_runs WHERE ended = 0) ORDER BY s.due, s.id LIMIT ?`, sqldb.Micros(now), n)
}

// Save writes a source, apart from what its runs keep up to date. One without an ID is added, and is given one.
func (tx *Tx) Save(s *Source) error {
	fromFile := 0
	if s.FromFile {
		fromFile = 1
	}
	values := []any{s.Definition, s.Access, fromFile, sqldb.Micros(s.Edited),
		s.State, s.Health, sqldb.Micros(s.Due), sqldb.Micros(s.Checked), sqldb.Micros(s.Changed), s.LastRun}
	if s.ID == 0 {
		return tx.db.One(tx.db.Context(), `INSERT INTO sources (definition, access, from_file, edited, state, health, due, checked, changed, last_run, name)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id`, append(values, s.Name), &s.ID)
	}
	return tx.db.Exec(`UPDATE sources SET definition = ?, access = ?, from_file = ?, edited = ?, state = ?, health = ?, due = ?, checked = ?, changed = ?, last_run = ?
		WHERE id = ?`, append(values, s.ID)...)
}

// SetHeldSince records since when a source's removals are held, or with the zero time that none are.
func (tx *Tx) SetHeldSince(id rowid.Source, since time.Time) error {
	return tx.db.Exec(`UPDATE sources SET held_since = ? WHERE id = ?`, sqldb.Micros(since), id)
}
