package datafolder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/lodestone/lodestone/internal/base/vfs"
	"github.com/lodestone/lodestone/internal/store/folder"
)

// restoringName marks a folder that a restore has begun to fill, which the next restore may empty.
const restoringName = "RESTORING"

// Restore makes an archive in a new or empty folder, of the files that fill
// writes there: a catalog, captures, and the image of a store.
func Restore(ctx context.Context, dir string, fill func() error) (err error) {
	names, err := vfs.Disk().List(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("reading the data folder: %w", err)
	}
	if !slices.Contains(names, restoringName) && slices.ContainsFunc(names, func(name string) bool { return !vfs.IsClutter(name) }) {
		return fmt.Errorf("%s is not empty, and a restore overwrites nothing: give --data a new folder", dir)
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return fmt.Errorf("making the data folder: %w", err)
	}
	note := flock.New(filepath.Join(dir, restoringName))
	if locked, err := note.TryLock(); err != nil {
		return err
	} else if !locked {
		return fmt.Errorf("another process is restoring into %s", dir)
	}
	if err = restoreInto(ctx, dir, fill); err != nil && empty(dir) != nil {
		return errors.Join(err, note.Unlock())
	}
	return errors.Join(err, note.Unlock(), os.Remove(note.Path()), vfs.Disk().SyncDir(dir))
}

func restoreInto(ctx context.Context, dir string, fill func() error) error {
	if err := errors.Join(vfs.Disk().SyncDir(dir), empty(dir)); err != nil {
		return err
	}
	if err := fill(); err != nil {
		return err
	}
	if err := folder.Restore(ctx, StoreDir(dir)); err != nil {
		return err
	}
	return mark(dir)
}

func empty(dir string) (err error) {
	for _, name := range []string{markerName, StoreName, CatalogName, CapturesName} {
		err = errors.Join(err, os.RemoveAll(filepath.Join(dir, name)))
	}
	return err
}
