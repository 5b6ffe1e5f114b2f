package capturedb

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
)

// A WARCFile is a file that has expired records, or is retired.
type WARCFile struct {
	Name    string
	Expired int64
	// Retired is when it was marked for deletion. No new capture may name it.
	Retired time.Time
}

// WARCFiles returns the files that have expired records or are retired, by name.
func (r Reader) WARCFiles(ctx context.Context) ([]WARCFile, error) {
	files, err := sqldb.Collect(ctx, r.db, func(f *WARCFile) []any { return []any{&f.Name, &f.Expired, sqldb.Time(&f.Retired)} },
		`SELECT name, expired, retired FROM warc_files`)
	slices.SortFunc(files, func(a, b WARCFile) int { return strings.Compare(a.Name, b.Name) }) // whatever the database's collation
	return files, err
}

// SaveWARCFile records the state of a file.
func (tx *Tx) SaveWARCFile(f WARCFile) error {
	if !f.Retired.IsZero() { // no worker may be between checkFilesInUse and its commit
		if err := tx.db.ExcludeWorkers(); err != nil {
			return err
		}
	}
	if f.Expired == 0 && f.Retired.IsZero() {
		return tx.db.Exec(`DELETE FROM warc_files WHERE name = ?`, f.Name)
	}
	return tx.db.Exec(`INSERT INTO warc_files VALUES (?, ?, ?) ON CONFLICT (name) DO UPDATE SET expired = excluded.expired, retired = excluded.retired`,
		f.Name, f.Expired, sqldb.Micros(f.Retired))
}

// FilesInUse returns the set of WARC files that captures name.
func (r Reader) FilesInUse(ctx context.Context) (map[string]bool, error) {
	used := map[string]bool{}
	var name string
	return used, r.db.Each(ctx, `SELECT DISTINCT warc_file FROM captures`, nil, []any{&name}, func() { used[name] = true })
}

// MoveRecord records the new place of a capture's WARC record.
func (tx *Tx) MoveRecord(capture int64, file string, offset int64) error {
	return tx.db.Exec(`UPDATE captures SET warc_file = ?, warc_offset = ? WHERE id = ?`, file, offset, capture)
}

// checkFilesInUse refuses captures whose records were left behind when their file was repacked.
func (tx *Tx) checkFilesInUse(captures []*Capture) error {
	for _, c := range captures {
		if c.File == "" || tx.checkedFiles[c.File] {
			continue
		}
		tx.checkedFiles[c.File] = true
		retired := fmt.Errorf("the capture of %s took so long that expire has repacked %s without it: try again", c.Document, c.File)
		if err := tx.db.Require(retired, `SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM warc_files WHERE name = ? AND retired <> 0)`, c.File); err != nil {
			return err
		}
	}
	return nil
}
