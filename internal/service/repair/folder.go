package repair

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/datafolder"
	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/store/commitlog"
	"github.com/lodestone/lodestone/internal/store/folder"
	"github.com/lodestone/lodestone/internal/store/local"
	"github.com/lodestone/lodestone/rdfstore"
)

// Open opens a data folder. If that is for writing, its parts agree on return.
func Open(ctx context.Context, dir string, opts datafolder.Options, report Report) (*datafolder.Folder, error) {
	f, err := datafolder.Open(ctx, dir, opts)
	if errors.Is(err, commitlog.ErrDamaged) {
		report(fmt.Sprintf("While %v.", err))
		f, err = reopenInNewGeneration(ctx, dir, opts, 0, report)
	}
	if err != nil || !f.Held {
		return f, err
	}
	mark, behind, err := mender{&f.Archive, report}.storeIsBehind(ctx)
	if err == nil && behind {
		report(fmt.Sprintf("The store is at epoch %s, and the catalog has recorded later commits.", f.Store.Now().Epoch()))
		if err := f.Close(); err != nil {
			return nil, err
		}
		if f, err = reopenInNewGeneration(ctx, dir, opts, mark.Generation, report); err != nil {
			return nil, err
		}
	}
	if err == nil {
		err = Reconcile(ctx, &f.Archive, report)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("comparing the catalog with the store in %s: %w", dir, err), f.Close())
	}
	return f, nil
}

func reopenInNewGeneration(ctx context.Context, dir string, opts datafolder.Options, after uint32, report Report) (*datafolder.Folder, error) {
	if err := local.Salvage(ctx, datafolder.StoreDir(dir), after); err != nil {
		return nil, fmt.Errorf("opening the archive in %s: %w", dir, err)
	}
	opts.ToRead = false
	f, err := datafolder.Open(ctx, dir, opts)
	if err == nil {
		report(fmt.Sprintf("The store goes on from epoch %s, in a new generation. The epochs that it lost are refused from now on.", f.Store.Now().Epoch()))
	}
	return f, err
}

// storeIsBehind reports whether the store has lost commits of its present generation.
func (m mender) storeIsBehind(ctx context.Context) (mark rdfstore.Epoch, behind bool, err error) {
	mark, reached, err := m.lastMark(ctx)
	if err != nil || mark != (rdfstore.Epoch{}) {
		return mark, !reached && mark.Generation >= m.archive.Store.Now().Epoch().Generation, err
	}
	// A catalog of format 5 has no marks.
	last, err := m.archive.Catalog.Captures.LastCommitted(ctx)
	if err != nil || last.Capture == 0 {
		return mark, false, err
	}
	present, err := m.hasVersion(ctx, last.Document, last.Capture, last.Run)
	return mark, !present, err
}

// Rebuild sets aside a data folder's store, or its catalog, if that is damaged and the
// other is sound. The next Open fills the empty one that takes its place. It leaves a
// folder that another process holds as it is.
func Rebuild(ctx context.Context, dir string, report Report) error {
	f, openErr := Open(ctx, dir, datafolder.Options{}, report)
	switch {
	case errors.Is(openErr, rdfstore.ErrInUse):
		return nil
	case openErr == nil:
		if err := f.Close(); err != nil {
			return err
		}
	case !datafolder.MayBeDamaged(dir, openErr):
		return openErr
	}
	storeIsDamaged, err := hasDamagedStore(ctx, dir)
	if err != nil {
		return err
	}
	storeIsDamaged = storeIsDamaged || errors.Is(openErr, folder.ErrMisaligned)
	onlyInStore, catalogIsDamaged := inspectCatalog(ctx, dir)
	switch {
	case storeIsDamaged && catalogIsDamaged:
		return errors.New("the store and the catalog are both damaged: restore a backup into a new folder, with 'lodestone restore'")
	case catalogIsDamaged:
		return replaceCatalog(ctx, dir, report)
	case storeIsDamaged && openErr == nil && onlyInStore != "":
		report(fmt.Sprintf("The damaged store is left as it is, since the WARC files do not have all that it has, such as %s.", onlyInStore))
	case storeIsDamaged:
		return replaceStore(ctx, dir, report)
	}
	return openErr
}

func hasDamagedStore(ctx context.Context, dir string) (damaged bool, err error) {
	if _, err := os.Stat(datafolder.StoreDir(dir)); errors.Is(err, fs.ErrNotExist) {
		return true, nil
	}
	err = folder.VerifyFiles(ctx, datafolder.StoreDir(dir), func(v folder.Verdict) error {
		damaged = damaged || v.Damage != nil
		return nil
	})
	return damaged, err
}

// inspectCatalog also returns a document that a rebuilt store would lack.
func inspectCatalog(ctx context.Context, dir string) (onlyInStore string, damaged bool) {
	c, err := catalog.Open(ctx, filepath.Join(dir, datafolder.CatalogName))
	if err != nil {
		return "", catalog.IsDamaged(err)
	}
	defer c.Close()
	faults, _ := c.IntegrityFaults(ctx)
	onlyInStore, err = c.Captures.OnlyInStore(ctx)
	return onlyInStore, len(faults) > 0 || catalog.IsDamaged(err)
}

// setAside moves files of a data folder into a new folder within it.
func setAside(dir, what string, report Report, names ...string) error {
	aside, err := os.MkdirTemp(dir, "damaged-")
	for _, name := range names {
		if err == nil {
			err = os.Rename(filepath.Join(dir, name), filepath.Join(aside, name))
		}
		if errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
	}
	if err == nil {
		report(fmt.Sprintf("The damaged %s is now in %s, and is built anew. Delete that folder once you are content.", what, aside))
	}
	return err
}

func replaceCatalog(ctx context.Context, dir string, report Report) error {
	const name = datafolder.CatalogName
	if err := setAside(dir, "catalog", report, name+"-wal", name+"-shm", name); err != nil {
		return err
	}
	c, err := catalog.Open(ctx, filepath.Join(dir, name))
	if err != nil {
		return err
	}
	return c.Close()
}

func replaceStore(ctx context.Context, dir string, report Report) error {
	shards, _ := filepath.Glob(filepath.Join(datafolder.StoreDir(dir), "shard-*")) // the layout may be what is damaged
	if err := setAside(dir, "store", report, datafolder.StoreName); err != nil {
		return err
	}
	store, err := rdfstore.Open(ctx, datafolder.StoreDir(dir), rdfstore.Options{Shards: min(len(shards), index.Buckets)})
	if err != nil {
		return err
	}
	return store.Close()
}
