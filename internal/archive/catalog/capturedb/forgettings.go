package capturedb

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/base/weburl"
)

// A Forgetting is the record that something was erased.
type Forgetting struct {
	ID        int64            `json:"id,omitempty"`
	Selection weburl.Selection `json:"selection"`
	Reason    string           `json:"reason,omitempty"`
	Started   time.Time        `json:"started"`
	Finished  time.Time        `json:"finished,omitzero"`
	Documents int64            `json:"documents"`
	Captures  int64            `json:"captures"`
}

// BeginForgetting records f, and gives it an ID.
func (tx *Tx) BeginForgetting(f *Forgetting) error {
	selection, err := json.Marshal(f.Selection)
	if err != nil {
		return err
	}
	return tx.db.One(tx.db.Context(), `INSERT INTO forgettings (selection, reason, started, documents, captures) VALUES (?, ?, ?, ?, ?) RETURNING id`,
		[]any{string(selection), sqldb.Clean(f.Reason), sqldb.Micros(f.Started), f.Documents, f.Captures}, &f.ID)
}

// FinishForgetting records that nothing of f is left.
func (tx *Tx) FinishForgetting(f *Forgetting) error {
	return tx.db.Exec(`UPDATE forgettings SET finished = ? WHERE id = ?`, sqldb.Micros(f.Finished), f.ID)
}

// Forgettings returns them all, the oldest first.
func (r Reader) Forgettings(ctx context.Context) ([]Forgetting, error) {
	return sqldb.Collect(ctx, r.db, func(f *Forgetting) []any {
		return []any{&f.ID, selectionField{&f.Selection}, &f.Reason, sqldb.Time(&f.Started), sqldb.Time(&f.Finished), &f.Documents, &f.Captures}
	}, `SELECT id, selection, reason, started, finished, documents, captures FROM forgettings ORDER BY id`)
}

type selectionField struct{ *weburl.Selection }

func (f selectionField) Scan(value any) error {
	*f.Selection = weburl.Selection{}
	return json.Unmarshal(fmt.Appendf(nil, "%s", value), f.Selection)
}

// An Erasure is a stretch of a WARC file that is about to be overwritten. After
// a crash it may be half so, and nothing else would say what it was.
type Erasure struct {
	File         string
	Offset, Size int64
}

// PlanErasures records erasures.
func (tx *Tx) PlanErasures(erasures []Erasure) error {
	for _, e := range erasures {
		if err := tx.db.Exec(`INSERT INTO erasures VALUES (?, ?, ?) ON CONFLICT DO NOTHING`, e.File, e.Offset, e.Size); err != nil {
			return err
		}
	}
	return nil
}

// Erasures returns those that are planned in a file.
func (r Reader) Erasures(ctx context.Context, file string) ([]Erasure, error) {
	return sqldb.Collect(ctx, r.db, func(e *Erasure) []any { return []any{&e.File, &e.Offset, &e.Size} },
		`SELECT warc_file, warc_offset, size FROM erasures WHERE warc_file = ? ORDER BY warc_offset`, file)
}

// EndErasures records that erasures are done.
func (tx *Tx) EndErasures(erasures []Erasure) error {
	for _, e := range erasures {
		if err := tx.db.Exec(`DELETE FROM erasures WHERE warc_file = ? AND warc_offset = ?`, e.File, e.Offset); err != nil {
			return err
		}
	}
	return nil
}
