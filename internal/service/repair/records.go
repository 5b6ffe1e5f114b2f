package repair

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/internal/base/units"
)

// Thoroughly compares every version with the catalog, and then gives up the WARC records that cannot be read.
func Thoroughly(ctx context.Context, a *archive.Archive, report Report) error {
	m := mender{a, report}
	return a.Catalog.ExcludingExpiry(ctx, func(ctx context.Context) error {
		if err := m.reconcile(ctx, true); err != nil {
			return err
		}
		return m.dropDamagedRecords(ctx)
	})
}

const lostRecordNote = "its WARC record was damaged, and has been given up"

func (m mender) dropDamagedRecords(ctx context.Context) error {
	if err := m.archive.Captures.Close(); err != nil { // so that no capture is added behind a cut
		return err
	}
	var lost []capturedb.Capture
	walked := map[string]bool{}
	err := m.archive.Catalog.Captures.EachWARC(ctx, func(file string, captures []capturedb.Capture) error {
		walked[file] = true
		some, err := m.mendFile(ctx, file, captures)
		lost = append(lost, some...)
		return err
	})
	if err != nil {
		return err
	}
	files, err := m.archive.Captures.List()
	for _, file := range files {
		if err == nil && !walked[file.Name] {
			_, err = m.mendFile(ctx, file.Name, nil)
		}
	}
	for i, c := range lost {
		if err == nil {
			err = m.archive.Catalog.Update(ctx, func(tx *catalog.Tx) error { return tx.Captures.DropRecord(c, lostRecordNote) })
		}
		if err == nil && i < listedDocuments {
			m.notef("The bytes of capture %d of %s are lost. Its statements stay, and the next visit fetches it whole.", c.ID, c.Document)
		}
	}
	if err == nil && len(lost) > listedDocuments {
		m.notef("In all, the bytes of %s are lost.", units.Count(int64(len(lost)), "capture"))
	}
	return err
}

// mendFile overwrites a file's damaged bytes with blank records, and returns the captures that it has no sound record for.
func (m mender) mendFile(ctx context.Context, name string, captures []capturedb.Capture) (lost []capturedb.Capture, err error) {
	var damaged []warc.Extent
	sound, afterFetch := map[int64]bool{}, false
	err = m.archive.Captures.Walk(name, func(e warc.Extent) error {
		i, isNamed := slices.BinarySearchFunc(captures, e.Offset, func(c capturedb.Capture, offset int64) int { return cmp.Compare(c.Offset, offset) })
		switch {
		case e.Damage == nil:
			sound[e.Offset] = isNamed && captures[i].IsOf(e.URL) && (captures[i].Original != 0 || bytes.Equal(captures[i].Digest, e.Digest))
		case !errors.Is(e.Damage, warc.ErrCutOff):
			damaged = append(damaged, e)
		case afterFetch || i < len(captures): // a file that ends too soon may otherwise be being written
			e.Size = max(e.Size, warc.SmallestErasure)
			damaged = append(damaged, e)
		}
		afterFetch = isNamed && captures[i].Kind == capturedb.Fetched
		return ctx.Err()
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	lost = slices.DeleteFunc(slices.Clone(captures), func(c capturedb.Capture) bool { return sound[c.Offset] })
	damaged = slices.DeleteFunc(damaged, func(e warc.Extent) bool { return e.Size < warc.SmallestErasure })
	if len(damaged) == 0 {
		return lost, nil
	}
	m.notef("In %s, %s had to be overwritten with blank records.", name, units.Count(int64(len(damaged)), "damaged place"))
	return lost, m.archive.Captures.Erase(name, damaged)
}
