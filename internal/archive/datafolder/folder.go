// Package datafolder opens a data folder: the store, the catalog and the captures
// of one machine. One process at a time holds a folder for writing.
package datafolder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/rdfstore"
)

// What a data folder holds.
const (
	StoreName    = "store"
	CatalogName  = "catalog.db"
	CapturesName = "captures"
	derivedName  = "derived"
	tempName     = "tmp"
)

// Options say how to open an archive.
type Options struct {
	// Shards is the number of shards of a new archive, which an old one must have; or 0.
	Shards int
	// ToRead says that nothing will be written. A cleanly closed archive is then
	// only mapped; one that is new, or needs recovery or migration, is held for writing all the same.
	// If it cannot be written, as on a full disk, it is recovered in the system's temporary folder instead.
	ToRead bool
}

// A Folder is an open data folder.
type Folder struct {
	archive.Archive
	Dir string
	// Held is set if this process has the folder for writing.
	Held bool

	scratch string // the temporary copy that is open in its place, if any
}

// ErrReadOnly is wrapped by the error for a folder that cannot be opened for writing.
var ErrReadOnly = errors.New("the folder is read-only to this user, and must be written to")

// Open opens the archive in dir. A missing or empty folder becomes a new one, unless it is
// only to be read. If another process holds it, the error is rdfstore.ErrInUse.
func Open(ctx context.Context, dir string, opts Options) (*Folder, error) {
	if opts.ToRead && !Exists(dir) {
		return openEmpty(ctx, dir, opts)
	}
	if err := checkOrCreate(dir); err != nil {
		return nil, err
	}
	f := &Folder{Dir: dir}
	f.Captures, f.Derived = warc.New(warc.Folder(f.path(CapturesName))), derivedFiles(f.path(derivedName))
	if opts.ToRead {
		err := f.openToRead(ctx, opts)
		if err == nil {
			return f, nil
		}
		// SQLite needs room for its shared memory, even to read.
		if !IsOutOfRoom(err) && !errors.Is(err, rdfstore.ErrNeedsRecovery) && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, catalog.ErrOutdated) {
			return nil, f.openError(err)
		}
	}
	if err := f.openToWrite(ctx, opts); err != nil {
		readOnly := f.isReadOnly()
		if opts.ToRead && (readOnly || IsOutOfRoom(err)) {
			if copyErr := f.openCopy(ctx, opts); copyErr != nil {
				return nil, f.openError(fmt.Errorf("%w; nor can it be recovered in the temporary folder: %w", err, copyErr))
			}
			return f, nil
		}
		if readOnly {
			err = fmt.Errorf("%w: %w", ErrReadOnly, err)
		}
		return nil, f.openError(err)
	}
	return f, nil
}

// StoreDir returns the folder of the store within a data folder.
func StoreDir(dir string) string { return filepath.Join(dir, StoreName) }

// TempDir returns the folder of temporary files within a data folder.
func TempDir(dir string) string { return filepath.Join(dir, tempName) }

// CapturesDir returns the folder of the WARC files within a data folder.
func CapturesDir(dir string) string { return filepath.Join(dir, CapturesName) }

func (f *Folder) path(name string) string { return filepath.Join(f.Dir, name) }

func (f *Folder) isReadOnly() bool {
	probe, err := os.CreateTemp(f.Dir, ".probe")
	if err == nil {
		_ = errors.Join(probe.Close(), os.Remove(probe.Name()))
	}
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)
}

func (f *Folder) openError(err error) error {
	return fmt.Errorf("opening the archive in %s: %w", f.Dir, err)
}

func (f *Folder) openToRead(ctx context.Context, opts Options) (err error) {
	if f.Store, err = rdfstore.Open(ctx, f.path(StoreName), rdfstore.Options{Shards: opts.Shards, ReadOnly: true}); err != nil {
		return err
	}
	if _, err := os.Stat(f.path(CatalogName)); err != nil {
		return err
	}
	f.Catalog, err = catalog.OpenReadOnly(ctx, f.path(CatalogName))
	return err
}

// openToWrite opens the store first, since its lock stands for the whole folder's.
func (f *Folder) openToWrite(ctx context.Context, opts Options) (err error) {
	_, noStore := os.Stat(f.path(StoreName))
	_, noCatalog := os.Stat(f.path(CatalogName))
	if noStore != nil && noCatalog == nil {
		return fmt.Errorf("it has a catalog, but its store is missing: %w", noStore)
	}
	if f.Store, err = rdfstore.Open(ctx, f.path(StoreName), rdfstore.Options{Shards: opts.Shards}); err != nil {
		return err
	}
	f.Held, f.TempDir = true, f.path(tempName)
	_, noCatalog = os.Stat(f.path(CatalogName))
	if noCatalog != nil && f.Store.Now().Epoch().Position > 0 {
		// A new catalog would give out the numbers of old captures again.
		err = fmt.Errorf("it has a store, but its catalog is missing: %w", noCatalog)
	} else {
		err = errors.Join(os.RemoveAll(f.TempDir), os.Mkdir(f.TempDir, 0o755), warc.Folder(f.path(CapturesName)).RemoveUnfinished())
	}
	if err == nil {
		f.Catalog, err = catalog.Open(ctx, f.path(CatalogName))
	}
	if err != nil {
		return errors.Join(err, f.Store.Close())
	}
	return nil
}

// Close closes the archive. Nothing may be using it.
func (f *Folder) Close() error {
	return errors.Join(f.Captures.Close(), f.Catalog.Close(), f.Store.Close(), os.RemoveAll(f.scratch))
}

// Size returns the bytes that the folder's files take.
func (f *Folder) Size() (bytes int64) {
	_ = filepath.WalkDir(f.Dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() { // files come and go during the walk
			if info, err := entry.Info(); err == nil {
				bytes += info.Size()
			}
		}
		return nil
	})
	return bytes
}
