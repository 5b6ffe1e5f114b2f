package watch

import (
	"context"
	"encoding/json"
	"time"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/watchdb"
	"github.com/lodestone/lodestone/rdfstore"
)

// A HealthChange says that a named source has another health than before.
type HealthChange struct {
	Source string `json:"source"`
	From   string `json:"from"`
	To     string `json:"to"`
	Reason string `json:"reason,omitempty"`
	// Job is the source's last run.
	Job crawl.JobID `json:"job,omitempty"`
}

// AnnounceHealth gives an event to each watch of a source's health, in the transaction that changes it.
func AnnounceHealth(ctx context.Context, tx *catalog.Tx, change HealthChange) error {
	rows, err := tx.Watches.Watches(ctx)
	for i := 0; err == nil && i < len(rows); i++ {
		var spec Spec
		err = json.Unmarshal([]byte(rows[i].Spec), &spec)
		if spec.Health && rows[i].Removed.IsZero() && (spec.Source == "" || spec.Source == change.Source) {
			err = announceTo(ctx, tx, rows[i], change)
		}
	}
	return err
}

func announceTo(ctx context.Context, tx *catalog.Tx, row watchdb.Watch, change HealthChange) error {
	from, err := tx.Watches.Progress(ctx, row.ID)
	if err != nil {
		return err
	}
	to := from
	to.Events++
	epoch := rdfstore.Epoch{Generation: from.Generation, Position: from.Position}
	body, err := json.Marshal(Event{ID: to.Events, Watch: row.Name, Type: HealthEvent, Epoch: epoch, Time: archive.EventTime(time.Now()), Health: &change})
	if err != nil {
		return err
	}
	return tx.Watches.Advance(from, to, [][]byte{body})
}

// noticeAnnouncements has a watch of health deliver the events that it has been given. It never needs a turn.
func (s *scheduler) noticeAnnouncements(r *runner) {
	r.progress.Position = s.now.Position
	if p, err := s.archive.Catalog.Watches.Progress(s.ctx, r.row.ID); err == nil && p.Events != r.progress.Events { // the next round tries again
		r.progress.Events = p.Events
		signal(r.wake)
	}
}
