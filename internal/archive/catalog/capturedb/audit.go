package capturedb

import (
	"cmp"
	"context"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
)

// A CommittedResult is a parse result whose version the store acknowledged.
type CommittedResult struct {
	Capture   int64
	Run       int
	Document  string // empty if the capture is missing
	Committed time.Time
}

// CommittedAfter returns the n commitments that follow one.
func (r Reader) CommittedAfter(ctx context.Context, last CommittedResult, n int) ([]CommittedResult, error) {
	return sqldb.Collect(ctx, r.db, func(c *CommittedResult) []any {
		return []any{&c.Capture, &c.Run, sqldb.Optional(&c.Document), sqldb.Time(&c.Committed)}
	},
		`SELECT r.capture, r.run, c.document, r.committed FROM readings r LEFT JOIN captures c ON c.id = r.capture
		WHERE (r.capture, r.run) > (?, ?) AND r.committed <> 0 ORDER BY r.capture, r.run LIMIT ?`, last.Capture, last.Run, n)
}

// EachWARC visits each file that captures are in, with those captures by their offsets.
func (r Reader) EachWARC(ctx context.Context, visit func(file string, captures []Capture) error) error {
	rows, err := r.db.Query(selectCaptures+`WHERE warc_file <> '' ORDER BY warc_file, warc_offset`, nil)
	if err != nil {
		return err
	}
	defer rows.Close()
	var file []Capture
	for rows.Next() && ctx.Err() == nil {
		var c Capture
		if err := rows.Scan(c.fields()...); err != nil {
			return sqldb.Failed(err)
		}
		if len(file) > 0 && file[0].File != c.File {
			if err := visit(file[0].File, file); err != nil {
				return err
			}
			file = file[:0]
		}
		file = append(file, c)
	}
	if err := sqldb.FailedIf(rows.Err()); err != nil || ctx.Err() != nil || len(file) == 0 {
		return cmp.Or(err, ctx.Err())
	}
	return visit(file[0].File, file)
}

// LastCommitted returns the committed result of the latest capture that has one, or the zero value.
func (r Reader) LastCommitted(ctx context.Context) (c CommittedResult, err error) {
	err = r.db.One(ctx, `SELECT r.capture, r.run, c.document FROM readings r JOIN captures c ON c.id = r.capture
		WHERE r.committed <> 0 ORDER BY r.capture DESC, r.run DESC LIMIT 1`, nil, &c.Capture, &c.Run, &c.Document)
	return c, sqldb.IgnoreNotFound(err)
}

// OnlyInStore returns a document that has a version whose bytes were not kept, or "".
func (r Reader) OnlyInStore(ctx context.Context) (document string, err error) {
	err = r.db.One(ctx, `SELECT c.document FROM readings r JOIN captures c ON c.id = r.capture
		WHERE r.committed <> 0 AND r.content IS NOT NULL AND c.warc_file = '' AND c.kind <> 'derive' LIMIT 1`, nil, &document)
	return document, sqldb.IgnoreNotFound(err)
}
