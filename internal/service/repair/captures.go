package repair

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/rdfstore"
)

const (
	recoveredNote = "the catalog had lost this capture, and it was recovered"
	// recordSlack is how long before its version's commit a record's file may last have been written.
	recordSlack = 24 * time.Hour
	batchSize   = 500
)

// recoverCaptures gives the catalog a capture for each version after an epoch that lacks one. It returns those it has looked at.
func (m mender) recoverCaptures(ctx context.Context, now *rdfstore.Snapshot, since rdfstore.Epoch) (capturedb.ResultSet, error) {
	stored := capturedb.ResultSet{}
	var orphans []rdfstore.StoredVersion
	var lastCapture int64
	var lastRun int
	visit := func(v rdfstore.StoredVersion) error {
		stored.Add(v.Capture, v.Run)
		lastCapture, lastRun = max(lastCapture, v.Capture), max(lastRun, v.Run)
		_, err := m.archive.Catalog.Captures.Capture(ctx, v.Capture)
		if !errors.Is(err, catalog.ErrNotFound) {
			return err
		}
		if v.Capture != 0 { // a program may commit to the store without one
			orphans = append(orphans, v)
		}
		return nil
	}
	if err := eachVersion(ctx, now, since, visit); err != nil || len(stored) == 0 {
		return stored, err
	}
	if err := m.archive.Catalog.Update(ctx, func(tx *catalog.Tx) error { return tx.Captures.SkipUsedIDs(lastCapture, lastRun) }); err != nil {
		return nil, err
	}
	if len(orphans) == 0 {
		return stored, nil
	}
	return stored, m.restoreCaptures(ctx, orphans)
}

// eachVersion visits the versions after an epoch. For the zero epoch it holds only one document's at a time.
func eachVersion(ctx context.Context, now *rdfstore.Snapshot, since rdfstore.Epoch, visit func(rdfstore.StoredVersion) error) error {
	if since.Position > 0 {
		return now.Since(ctx, since, visit)
	}
	return now.Histories(ctx, func(history []rdfstore.StoredVersion) error {
		for _, v := range history {
			if err := visit(v); err != nil {
				return err
			}
		}
		return nil
	})
}

func (m mender) restoreCaptures(ctx context.Context, orphans []rdfstore.StoredVersion) error {
	slices.SortStableFunc(orphans, func(a, b rdfstore.StoredVersion) int { return cmp.Compare(a.Capture, b.Capture) })
	records, err := m.findRecords(ctx, orphans)
	if err != nil {
		return err
	}
	var restored, withBytes int64
	for batch := range slices.Chunk(orphans, batchSize) {
		err := m.archive.Catalog.Update(ctx, func(tx *catalog.Tx) error {
			for _, v := range batch {
				if present, err := m.hasVersion(ctx, v.Document, v.Capture, v.Run); err != nil {
					return err
				} else if !present { // another member has forgotten or expired it meanwhile
					continue
				}
				c := records[keyOf(v.Document, v.Time)]
				restored++
				if c.File != "" {
					withBytes++
				}
				if err := m.restoreCapture(ctx, tx, v, c); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if restored > 0 {
		m.notef("The catalog had lost the record of %s that the store has. That is mended, for %s with the bytes from the WARC files. "+
			"Jobs, watches and links that it recorded at the same time stay lost.", units.Count(restored, "version"), units.Number(withBytes))
	}
	return nil
}

// restoreCapture records a version's capture and result. c is what its WARC record says, if it has one.
func (m mender) restoreCapture(ctx context.Context, tx *catalog.Tx, v rdfstore.StoredVersion, c foundRecord) error {
	c.ID, c.Document, c.Time, c.Ingested = v.Capture, v.Document, v.Time, v.Committed
	c.Kind, c.Note = cmp.Or(c.Kind, capturedb.Loaded), recoveredNote
	if c.repeats != nil {
		earlier, err := tx.Captures.CapturesOf(ctx, c.repeats.URL)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(earlier, func(e capturedb.Capture) bool { return e.Time.Equal(c.repeats.Time) && e.File != "" && e.Original == 0 })
		if i < 0 {
			c.File, c.Offset, c.Digest = "", 0, nil
		} else {
			c.Original, c.Size, c.Digest = earlier[i].ID, earlier[i].Size, earlier[i].Digest
		}
	}
	result := capturedb.ParseResult{
		Capture: v.Capture, Run: v.Run, Outcome: outcome.Stored, Reason: recoveredNote, Content: digestOf(v), Quads: v.Quads,
		Processed: v.Committed, Committed: v.Committed,
	}
	if v.Quads == 0 {
		result.Outcome = outcome.Gone
	}
	return errors.Join(tx.Captures.RestoreCapture(&c.Capture), tx.Captures.SaveParseResult(&result), m.resetDocument(ctx, tx, v.Document))
}

type recordKey struct {
	url  string
	time int64
}

func keyOf(url string, t time.Time) recordKey { return recordKey{url, t.UnixMicro()} }

// A foundRecord is a capture as far as its WARC record describes it.
type foundRecord struct {
	capturedb.Capture
	repeats *warc.Original
}

// findRecords looks for the versions' records in the files that are recent enough to have them.
func (m mender) findRecords(ctx context.Context, versions []rdfstore.StoredVersion) (map[recordKey]foundRecord, error) {
	records, earliest := map[recordKey]foundRecord{}, time.Now()
	for _, v := range versions {
		records[keyOf(v.Document, v.Time)] = foundRecord{}
		if v.Committed.Before(earliest) {
			earliest = v.Committed
		}
	}
	files, err := m.archive.Captures.List()
	for _, file := range files {
		if err != nil || file.Modified.Before(earliest.Add(-recordSlack)) {
			continue
		}
		err = m.archive.Captures.Walk(file.Name, func(e warc.Extent) error {
			kind := map[string]capturedb.CaptureKind{"response": capturedb.Fetched, "revisit": capturedb.Fetched, "resource": capturedb.Pushed}[e.Type]
			if _, wanted := records[keyOf(e.URL, e.Time)]; wanted && kind != "" && e.Damage == nil {
				records[keyOf(e.URL, e.Time)] = foundRecord{capturedb.Capture{
					Kind: kind, Status: e.Status, MediaType: e.Header.Get("Content-Type"), Size: e.BodySize, Digest: e.Digest, File: file.Name, Offset: e.Offset,
				}, e.Repeats}
			}
			return ctx.Err()
		})
	}
	return records, err
}
