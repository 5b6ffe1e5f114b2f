package upkeep

import (
	"context"
	"errors"
	"slices"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/internal/base/weburl"
)

// eraseRecords blanks the WARC records of a selection. It reads every file, since
// the catalog has no rows for requests, robots.txt and replies that were asked for again.
func (f *forgetter) eraseRecords(ctx context.Context, s weburl.Selection, captures []capturedb.Capture) error {
	if err := f.Captures.Sync(); err != nil {
		return err
	}
	offsets := make(map[string][]int64)
	for _, c := range captures {
		offsets[c.File] = append(offsets[c.File], c.Offset)
	}
	files, err := f.Captures.List()
	for _, file := range files {
		if err == nil {
			err = f.eraseIn(ctx, file.Name, s, offsets[file.Name])
		}
	}
	return err
}

func (f *forgetter) eraseIn(ctx context.Context, file string, s weburl.Selection, offsets []int64) error {
	if err := f.overwrite(ctx, file); err != nil { // what a crash left half done
		return err
	}
	slices.Sort(offsets)
	var planned []capturedb.Erasure
	err := f.Captures.Walk(file, func(r warc.Extent) error {
		next, _ := slices.BinarySearch(offsets, r.Offset)
		holdsOne := next < len(offsets) && offsets[next] < r.Offset+r.Size
		switch picked := s.Has(r.URL) || r.Damage != nil && holdsOne; {
		case errors.Is(r.Damage, warc.ErrCutOff) && !holdsOne: // it may be being written
		case picked && r.Size >= warc.SmallestErasure:
			planned = append(planned, capturedb.Erasure{File: file, Offset: r.Offset, Size: r.Size})
		case r.Damage != nil:
			f.note("%s has damaged records, which were left as they are: see 'lodestone check'.", file)
		}
		return ctx.Err()
	})
	if err != nil || len(planned) == 0 {
		return err
	}
	if err := f.Catalog.Update(ctx, func(tx *catalog.Tx) error { return tx.Captures.PlanErasures(planned) }); err != nil {
		return err
	}
	return f.overwrite(ctx, file)
}

// overwrite carries out the erasures that are planned in a file.
func (f *forgetter) overwrite(ctx context.Context, file string) error {
	planned, err := f.Catalog.Captures.Erasures(ctx, file)
	if err != nil || len(planned) == 0 {
		return err
	}
	extents := make([]warc.Extent, len(planned))
	for i, e := range planned {
		extents[i] = warc.Extent{Offset: e.Offset, Size: e.Size}
	}
	if err := f.Captures.Erase(file, extents); err != nil {
		return err
	}
	return f.Catalog.Update(ctx, func(tx *catalog.Tx) error { return tx.Captures.EndErasures(planned) })
}
