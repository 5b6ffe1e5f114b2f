// Package datafolder opens a data folder: the store, the catalog and the captures
// of one machine. One process at a time holds a folder for writing, and serves
// the others on a local socket.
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
	tempName     = "tmp"
)

// Options say how to open an archive.
type Options struct {
	// Shards is the number of shards of a new archive, which an old one must have; or 0.
	Shards int
	// ToRead says that nothing will be written. A cleanly closed archive is then
	// only mapped; one that is new or needs recovery is held for writing all the same.
	ToRead bool
}

// An Folder is an open data folder.
type Folder struct {
	archive.Archive
	Dir string
	// Held is set if this process has the folder for writing.
	Held bool
}

// Open opens the archive in dir. A missing or empty folder becomes a new one.
// If another process holds it, the error is rdfstore.ErrInUse.
func Open(ctx context.Context, dir string, opts Options) (*Folder, error) {
	if err := claim(dir); err != nil {
		return nil, err
	}
	a := &Folder{Dir: dir}
	a.Captures = warc.New(warc.Folder(a.path(CapturesName)))
	if opts.ToRead {
		err := a.openToRead(ctx, opts)
		if err == nil {
			return a, nil
		}
		if !errors.Is(err, rdfstore.ErrNeedsRecovery) && !errors.Is(err, fs.ErrNotExist) {
			return nil, a.explain(err)
		}
	}
	if err := a.hold(ctx, opts); err != nil {
		if a.isReadOnly() {
			err = fmt.Errorf("the folder is read-only to this user, and must be written to: %w", err)
		}
		return nil, a.explain(err)
	}
	return a, nil
}

// StoreDir returns the folder of the store within a data folder.
func StoreDir(dir string) string { return filepath.Join(dir, StoreName) }

// CapturesDir returns the folder of the WARC files within a data folder.
func CapturesDir(dir string) string { return filepath.Join(dir, CapturesName) }

func (a *Folder) path(name string) string { return filepath.Join(a.Dir, name) }

func (a *Folder) isReadOnly() bool {
	probe, err := os.CreateTemp(a.Dir, ".probe")
	if err == nil {
		_ = errors.Join(probe.Close(), os.Remove(probe.Name()))
	}
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)
}

func (a *Folder) explain(err error) error {
	return fmt.Errorf("opening the archive in %s: %w", a.Dir, err)
}

func (a *Folder) openToRead(ctx context.Context, opts Options) (err error) {
	if a.Store, err = rdfstore.Open(ctx, a.path(StoreName), rdfstore.Options{Shards: opts.Shards, ReadOnly: true}); err != nil {
		return err
	}
	if _, err := os.Stat(a.path(CatalogName)); err != nil {
		return err
	}
	a.Catalog, err = catalog.OpenReadOnly(ctx, a.path(CatalogName))
	return err
}

// hold opens the store first, since its lock stands for the whole folder's.
func (a *Folder) hold(ctx context.Context, opts Options) (err error) {
	_, noStore := os.Stat(a.path(StoreName))
	_, noCatalog := os.Stat(a.path(CatalogName))
	if noStore != nil && noCatalog == nil {
		return fmt.Errorf("it has a catalog, but its store is missing: %w", noStore)
	}
	if a.Store, err = rdfstore.Open(ctx, a.path(StoreName), rdfstore.Options{Shards: opts.Shards}); err != nil {
		return err
	}
	a.Held, a.TempDir = true, a.path(tempName)
	if _, noCatalog = os.Stat(a.path(CatalogName)); noCatalog != nil && a.Store.Now().Epoch().Position > 0 {
		// A new catalog would give out the numbers of old captures again.
		err = fmt.Errorf("it has a store, but its catalog is missing: %w", noCatalog)
	} else {
		err = errors.Join(os.RemoveAll(a.TempDir), os.Mkdir(a.TempDir, 0o755), warc.Folder(a.path(CapturesName)).Sweep())
	}
	if err == nil {
		a.Catalog, err = catalog.Open(ctx, a.path(CatalogName))
	}
	if err != nil {
		return errors.Join(err, a.Store.Close())
	}
	return nil
}

// Close closes the archive. Nothing may be using it.
func (a *Folder) Close() error {
	return errors.Join(a.Captures.Close(), a.Catalog.Close(), a.Store.Close())
}

// Size returns the bytes that the folder's files take.
func (a *Folder) Size() (bytes int64) {
	_ = filepath.WalkDir(a.Dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() { // files come and go during the walk
			if info, err := entry.Info(); err == nil {
				bytes += info.Size()
			}
		}
		return nil
	})
	return bytes
}
