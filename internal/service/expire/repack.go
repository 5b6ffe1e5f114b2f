package expire

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/internal/base/units"
)

const (
	// settleTime is the longest that a record is expected to take from its file to the catalog.
	settleTime = time.Minute
	// retiredMemory is how long the catalog goes on refusing captures in a file that is gone.
	retiredMemory = 24 * time.Hour
)

// repack replaces each WARC file that has expired records by one with only the rest.
func (r *run) repack(ctx context.Context) error {
	known, err := r.archive.Catalog.Captures.WARCFiles(ctx)
	if err != nil || len(known) == 0 {
		return err
	}
	due, err := r.filesAtRest(known)
	if err != nil {
		return err
	}
	if len(due) > 0 {
		err = r.archive.Catalog.Captures.EachWARC(ctx, func(name string, kept []capturedb.Capture) error {
			file, isDue := due[name]
			delete(due, name)
			if !isDue || r.lazy && !r.request.Bodies && 4*file.expired < int64(len(kept)) {
				return nil
			}
			return r.repackFile(ctx, file.FileInfo, kept)
		})
	}
	for _, file := range due { // which have nothing left
		if err == nil {
			err = r.repackFile(ctx, file.FileInfo, nil)
		}
	}
	if err != nil {
		return err
	}
	return r.deleteRetired(ctx)
}

type thinnedFile struct {
	warc.FileInfo
	expired int64
}

// filesAtRest returns those of the files with expired records that no process is adding to.
func (r *run) filesAtRest(known []capturedb.WARCFile) (map[string]thinnedFile, error) {
	rest := warc.MaxIdle + settleTime
	if !r.archive.Catalog.IsShared() { // the only writer is here, and can be told
		rest = min(time.Duration(r.request.OlderThan), settleTime)
		if err := r.archive.Captures.Close(); err != nil {
			return nil, err
		}
	}
	ended := time.Now()
	listed, err := r.archive.Captures.List()
	due, waiting := map[string]thinnedFile{}, int64(0)
	for _, file := range listed {
		i, found := slices.BinarySearchFunc(known, file.Name, func(f capturedb.WARCFile, name string) int { return strings.Compare(f.Name, name) })
		switch {
		case !found || !known[i].Retired.IsZero():
		case ended.Sub(file.Modified) < rest:
			waiting++
		default:
			due[file.Name] = thinnedFile{file, known[i].Expired}
		}
	}
	if waiting > 0 {
		r.result.Notes = append(r.result.Notes, fmt.Sprintf("A later run repacks %s that had been written to within %v.", units.Count(waiting, "WARC file"), rest))
	}
	return due, err
}

// repackFile writes the kept records to a new file, and then has the catalog name that one and retire the old.
func (r *run) repackFile(ctx context.Context, old warc.FileInfo, kept []capturedb.Capture) error {
	name, offsets := warc.NewName(), make([]int64, len(kept))
	for i, c := range kept {
		offsets[i] = c.Offset
	}
	var size int64
	if len(kept) > 0 {
		// It is retired until it is in use, so that what a crash leaves of it is deleted.
		err := r.saveFile(ctx, capturedb.WARCFile{Name: name, Retired: time.Now()})
		if err == nil {
			offsets, size, err = r.archive.Captures.Repack(old.Name, name, offsets)
		}
		if errors.Is(err, warc.ErrDamaged) {
			r.result.Notes = append(r.result.Notes, fmt.Sprintf("%v: see 'lodestone check'.", err))
			return nil
		} else if err != nil {
			return err
		}
	}
	r.result.Files++
	r.result.Freed += old.Size - size
	return r.archive.Catalog.Update(ctx, func(tx *catalog.Tx) error {
		for i, c := range kept {
			if err := tx.Captures.MoveRecord(c.ID, name, offsets[i]); err != nil {
				return err
			}
		}
		return errors.Join(tx.Captures.SaveWARCFile(capturedb.WARCFile{Name: name}),
			tx.Captures.SaveWARCFile(capturedb.WARCFile{Name: old.Name, Retired: time.Now()}))
	})
}

func (r *run) saveFile(ctx context.Context, f capturedb.WARCFile) error {
	return r.archive.Catalog.Update(ctx, func(tx *catalog.Tx) error { return tx.Captures.SaveWARCFile(f) })
}

// deleteRetired deletes the retired files, except one in which a capture was recorded while it was being repacked.
func (r *run) deleteRetired(ctx context.Context) error {
	known, err := r.archive.Catalog.Captures.WARCFiles(ctx)
	if err != nil {
		return err
	}
	used, err := r.archive.Catalog.Captures.FilesInUse(ctx)
	for _, file := range known {
		switch {
		case err != nil || file.Retired.IsZero():
		case used[file.Name]:
			err = r.saveFile(ctx, capturedb.WARCFile{Name: file.Name, Expired: math.MaxInt32})
		default:
			err = r.archive.Captures.Remove(file.Name)
			if err == nil && time.Since(file.Retired) > retiredMemory {
				err = r.saveFile(ctx, capturedb.WARCFile{Name: file.Name})
			}
		}
	}
	return err
}
