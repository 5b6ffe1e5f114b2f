// Package sources keeps named publishers in step. A source is a job's spec with a name,
// a schedule and a limit on what it may lose; each of its runs is an ordinary job. This package
// records sources, starts their runs and reports on their health. What a run removes is
// decided as its job ends, by package removal.
package sources

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/archive/catalog/sourcedb"
	"github.com/lodestone/lodestone/internal/service/watch"
)

// Errors that callers act on are wrapped around these.
var (
	ErrInvalid = errors.New("invalid source")
	ErrState   = errors.New("its state does not allow that")
)

// A refusal matches one of the errors above, whose text it leaves out.
type refusal struct {
	error
	kind error
}

func (r refusal) Is(target error) bool { return target == r.kind }

func invalidf(format string, args ...any) error {
	return refusal{fmt.Errorf(format, args...), ErrInvalid}
}

func statef(format string, args ...any) error { return refusal{fmt.Errorf(format, args...), ErrState} }

// A Service is the named sources of an archive, as one process sees them. Any number of
// processes may have one, since each step is one transaction of the catalog.
type Service struct {
	archive *archive.Archive
	catalog *catalog.Catalog
	own     *ownWorker // nil if others run the jobs
}

// A Work serves the runs of the sources that picks accepts, until ctx ends.
type Work func(ctx context.Context, picks func(rowid.Source) bool) error

// New returns a Service. If no server runs the archive's jobs, work runs those that a caller waits for.
func New(a *archive.Archive, work Work) *Service {
	s := &Service{archive: a, catalog: a.Catalog}
	if work != nil {
		s.own = &ownWorker{work: work}
	}
	return s
}

// A Health sums up how a source is doing.
type Health string

// The healths.
const (
	NeverRun Health = "new"
	OK       Health = "ok"
	Degraded Health = "degraded" // some pages, or some of its listings, failed
	Down     Health = "down"     // its listings, or all its pages, failed
	Held     Health = "held"     // it would lose more than it may
	Paused   Health = "paused"
	Retired  Health = "retired"
)

// Healths lists every health.
func Healths() []Health { return []Health{NeverRun, OK, Degraded, Down, Held, Paused, Retired} }

// healthOf returns what is shown as a source's health: its state, unless it is active.
func healthOf(row *sourcedb.Source) Health {
	if row.State != sourcedb.Active {
		return Health(row.State)
	}
	return Health(row.Health)
}

// change has f edit a source and saves it. If that changes its health, the watches of health are told.
func change(ctx context.Context, tx *catalog.Tx, row *sourcedb.Source, reason string, f func()) error {
	was := healthOf(row)
	f()
	if err := tx.Sources.Save(row); err != nil || healthOf(row) == was {
		return err
	}
	return watch.AnnounceHealth(ctx, tx, watch.HealthChange{Source: row.Name, From: string(was), To: string(healthOf(row)), Reason: reason, Job: row.LastRun})
}

// SetPaused pauses a source, or lets a paused or retired one run again when it is due. A run that has begun goes on.
func (s *Service) SetPaused(ctx context.Context, name string, paused bool) (Status, error) {
	err := s.catalog.Update(ctx, func(tx *catalog.Tx) error {
		row, err := tx.Sources.ByName(ctx, name)
		if err != nil {
			return err
		}
		d, err := definitionOf(&row)
		switch {
		case err != nil:
			return err
		case paused && row.State == sourcedb.Retired:
			return statef("the source %s is retired, and so cannot be paused", name)
		case paused:
			return pause(ctx, tx, &row, "it was paused")
		}
		return change(ctx, tx, &row, "it was resumed", func() { activate(&row, &d) })
	})
	if err != nil {
		return Status{}, err
	}
	return s.Status(ctx, name)
}

func pause(ctx context.Context, tx *catalog.Tx, row *sourcedb.Source, reason string) error {
	return change(ctx, tx, row, reason, func() { row.State, row.Due = sourcedb.Paused, time.Time{} })
}

func activate(row *sourcedb.Source, d *Definition) {
	if row.State == sourcedb.Retired {
		row.Health, row.Checked = string(NeverRun), time.Time{}
	}
	row.State, row.Due = sourcedb.Active, d.nextRun(row.Checked, time.Now())
}
