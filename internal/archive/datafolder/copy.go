package datafolder

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/base/vfs"
	"github.com/lodestone/lodestone/internal/store/folder"
	"github.com/lodestone/lodestone/rdfstore"
)

// IsOutOfRoom reports whether an error comes of a full disk or a quota.
func IsOutOfRoom(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG) || catalog.IsOutOfRoom(err)
}

// openCopy recovers and migrates an archive that cannot be written where it is, and opens the
// result for reading. Only the catalog and the commit log are copied; the other files are linked.
func (f *Folder) openCopy(ctx context.Context, opts Options) (err error) {
	if f.scratch, err = os.MkdirTemp("", "lodestone-"); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, os.RemoveAll(f.scratch))
		}
	}()
	copyCatalog := func() error {
		for _, name := range []string{CatalogName, CatalogName + "-wal"} {
			if err := vfs.CopyFile(f.path(name), filepath.Join(f.scratch, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		return nil
	}
	if err := folder.LinkCopy(StoreDir(f.Dir), StoreDir(f.scratch), copyCatalog); err != nil {
		return err
	}
	recovered := &Folder{Dir: f.scratch}
	if err := recovered.openToWrite(ctx, opts); err != nil {
		return err
	}
	mark, err := recovered.Catalog.Captures.LastCommitMark(ctx)
	if _, lost := recovered.Store.At(time.Time{}, rdfstore.Epoch(mark)); err == nil && lost != nil {
		err = errors.New("its commit log has lost writes, which only a command that can write to the folder mends")
	}
	if err := errors.Join(err, recovered.Catalog.Close(), recovered.Store.Close()); err != nil {
		return err
	}
	if err := recovered.openToRead(ctx, opts); err != nil {
		return err
	}
	f.Store, f.Catalog, f.TempDir, f.Held = recovered.Store, recovered.Catalog, "", false
	return nil
}

// openEmpty opens an empty archive in the system's temporary folder, in place of one that does not exist.
func openEmpty(ctx context.Context, dir string, opts Options) (*Folder, error) {
	scratch, err := os.MkdirTemp("", "lodestone-")
	if err != nil {
		return nil, err
	}
	opts.ToRead = false
	f, err := Open(ctx, scratch, opts)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(scratch))
	}
	f.Dir, f.scratch, f.Held = dir, scratch, false
	return f, nil
}
