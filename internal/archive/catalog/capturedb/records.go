package capturedb

import (
	"context"
	"strconv"
	"strings"
)

// recordNote begins the Note of a record's capture. The number of the reply's capture follows.
const recordNote = "a record of capture "

// RecordNote returns the Note for a record that came inside the reply of a harvested service.
func RecordNote(reply int64) string { return recordNote + strconv.FormatInt(reply, 10) }

// Reply returns the capture of the reply that a record came in, or 0 if c is no record.
func (c Capture) Reply() int64 {
	number, isRecord := strings.CutPrefix(c.Note, recordNote)
	if !isRecord {
		return 0
	}
	reply, _ := strconv.ParseInt(number, 10, 64) // RecordNote wrote it
	return reply
}

// EachRecord visits the captures of all records, the oldest first.
func (r Reader) EachRecord(ctx context.Context, visit func(Capture)) error {
	var c Capture
	return r.db.Each(ctx, selectCaptures+`WHERE note LIKE ? ORDER BY id`, []any{recordNote + "%"}, c.fields(), func() { visit(c) })
}
