package capturedb

import (
	"context"
	"errors"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
)

// A CommitMark is an epoch of the store at which a commit was recorded here. A capture is
// recorded before its version is stored, and its result after. So the catalog has the
// capture of every version up to the last mark, and the store must have reached that mark.
type CommitMark struct {
	Generation uint32
	Position   uint64
}

// SaveCommitMark moves a writer's mark on. Each writer has a row of its own, so none waits for another.
func (tx *Tx) SaveCommitMark(writer string, m CommitMark) error {
	return tx.db.Exec(`INSERT INTO commit_marks VALUES (?, ?, ?) ON CONFLICT (writer) DO UPDATE
		SET generation = excluded.generation, position = excluded.position
		WHERE (commit_marks.generation, commit_marks.position) < (excluded.generation, excluded.position)`, writer, m.Generation, m.Position)
}

// ReplaceCommitMarks puts one mark in place of all that are no later.
func (tx *Tx) ReplaceCommitMarks(m CommitMark) error {
	if err := tx.db.Exec(`DELETE FROM commit_marks WHERE (generation, position) <= (?, ?)`, m.Generation, m.Position); err != nil {
		return err
	}
	return tx.SaveCommitMark("", m)
}

// LastCommitMark returns the latest mark of any writer, or the zero one.
func (r Reader) LastCommitMark(ctx context.Context) (m CommitMark, err error) {
	err = r.db.One(ctx, `SELECT generation, position FROM commit_marks ORDER BY generation DESC, position DESC LIMIT 1`, nil, &m.Generation, &m.Position)
	return m, sqldb.IgnoreNotFound(err)
}

// DropRecord records that a capture's WARC record is lost, and says why in its note.
func (tx *Tx) DropRecord(c Capture, why string) error {
	return errors.Join(tx.RemoveValidators(c.Document),
		tx.db.Exec(`UPDATE captures SET warc_file = '', warc_offset = 0, note = ? WHERE id = ?`, sqldb.Clean(why), c.ID))
}

// RemoveValidators has the next visit to a document fetch and parse its whole body.
func (tx *Tx) RemoveValidators(document string) error {
	if err := tx.beforeChangingDocuments(); err != nil {
		return err
	}
	host, hash := rowid.Key(document)
	return tx.db.Exec(`UPDATE documents SET capture = 0, method = 0, etag = '', modified = '' WHERE host = ? AND hash = ?`, int64(host), hash)
}
