package process

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"io"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/internal/base/spool"
	"github.com/lodestone/lodestone/internal/crawler/listing"
)

// recordsAtOnce is how many records of a reply share their commits.
const recordsAtOnce = 500

// A record is a document of a reply, on its way to being an item like any other.
type record struct {
	listing.Record
	capture capturedb.Capture // without a Document if the record has not changed
	task    frontierdb.Task
	isNew   bool // no earlier reading of the reply has dealt with it
}

// storeRecords gives each record a row in the job's log and, if it has changed, a capture and a version.
func (it *Item) storeRecords(all []listing.Record) error {
	names := make([]string, len(all))
	for i, r := range all {
		names[i] = r.Name
	}
	known, err := it.proc.archive.Catalog.Captures.Documents(it.proc.ctx, names)
	if err != nil {
		return err
	}
	var records []*record
	seen := map[string]bool{}
	for i, r := range slices.Backward(all) { // the last word on a record counts
		if seen[r.Name] {
			continue
		}
		seen[r.Name] = true
		kept, err := it.keepRecord(r, known[i])
		if err != nil {
			return err
		}
		if kept != nil {
			records = append(records, kept)
		}
	}
	slices.Reverse(records)
	if err := it.proc.archive.Captures.Sync(); err != nil {
		return err
	}
	if err := it.proc.archive.Catalog.Update(it.proc.writeCtx, func(tx *catalog.Tx) error { return it.addRecords(tx, records) }); err != nil {
		return err
	}
	var readers errgroup.Group
	for _, r := range records {
		child := it.job.NewItem(r.task, it.recipe)
		switch {
		case !r.isNew:
		case r.capture.Document == "":
			readers.Go(child.SkipUnmodified)
		default:
			child.doc.Capture, child.doc.Document = r.capture, r.task.Before
			readers.Go(func() error { return child.process(replyOf(r.capture, r.Body), false) })
		}
	}
	return readers.Wait()
}

// replyOf returns the reply for a capture whose body is in memory.
func replyOf(c capturedb.Capture, body []byte) reply {
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	return reply{status: cmp.Or(c.Status, http.StatusOK), header: http.Header{"Content-Type": {c.MediaType}}, open: open}
}

// keepRecord writes a record to WARC, unless it is as before. It returns nil for the deletion of one that we do not have.
func (it *Item) keepRecord(r listing.Record, before capturedb.Document) (kept *record, err error) {
	if r.Deleted && before.CurrentDigest == nil {
		return nil, nil
	}
	digest := sha256.Sum256(r.Body)
	kept = &record{Record: r}
	if before.Capture != 0 && bytes.Equal(digest[:], before.Digest) && it.options.Repeats(before, nil) {
		return kept, nil
	}
	at := it.doc.Capture.Time
	if at.Before(before.Checked) { // the clock has stepped back
		at = before.Checked
	}
	kept.capture, err = it.keepBytes(r.Name, r.MediaType, at, r.Body)
	kept.capture.Note = capturedb.RecordNote(it.doc.Capture.ID)
	if r.Deleted {
		kept.capture.Status = http.StatusGone
	}
	return kept, err
}

// keepBytes writes a document that was made from the item's reply to WARC.
func (it *Item) keepBytes(name, mediaType string, at time.Time, text []byte) (capturedb.Capture, error) {
	body := spool.New(it.proc.archive.TempDir)
	defer body.Release()
	if _, err := body.Write(text); err != nil {
		return capturedb.Capture{}, err
	}
	c, err := it.proc.archive.Keep(capturedb.Fetched, &warc.Capture{URL: name, Time: at, Header: http.Header{"Content-Type": {mediaType}}, Body: body})
	c.Job = it.task.Job
	return c, err
}

func (it *Item) addRecords(tx *catalog.Tx, records []*record) (err error) {
	depth := it.job.plan.Rules.Depth // the links of a catalogue's records are not followed
	if it.task.Flags&frontierdb.IsEndpoint != 0 {
		depth = it.task.Depth
	}
	names := make([]string, len(records))
	for i, r := range records {
		names[i] = r.Name
	}
	if err := tx.Frontier.LockRecords(it.task.Job, names); err != nil {
		return err
	}
	var captures []*capturedb.Capture
	for _, r := range records {
		l := frontierdb.Link{URL: r.Name, Via: it.task.ID, Relation: frontierdb.ByRecord, Flags: frontierdb.Record, Depth: depth}
		if !r.Deleted {
			l.Listed = it.task.Round
		}
		seen := frontierdb.Sighting{Round: it.task.Round, Unchanged: r.capture.Document == ""}
		if r.task, r.isNew, err = tx.Frontier.AddRecord(it.task.Job, l, it.doc.Capture.ID, seen); err != nil {
			return err
		}
		if r.isNew && r.capture.Document != "" {
			r.capture.ID, r.capture.URL = 0, r.task.ID
			captures = append(captures, &r.capture)
		}
	}
	err = tx.Captures.AddCaptures(captures, time.Now())
	for _, c := range captures {
		err = cmp.Or(err, tx.Frontier.AddPending(it.proc.worker, c, it.recipe))
	}
	return err
}
