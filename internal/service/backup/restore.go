package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/lodestone/lodestone/internal/archive/datafolder"
	"github.com/lodestone/lodestone/internal/base/vfs"
)

// Verify reads every file, and reports those that are not what was backed up.
func (f *Folder) Verify(ctx context.Context, damaged func(file string, damage error)) (Summary, error) {
	m, err := f.manifest()
	if err != nil {
		damaged(f.path(manifestName), err)
		return Summary{}, nil
	}
	for _, e := range m.Entries {
		if ctx.Err() != nil {
			break
		}
		if err := f.read(e, io.Discard); err != nil {
			damaged(f.path(e.object()), err)
		}
	}
	return m.Summary, ctx.Err()
}

// Restore makes an archive of the backup, in a new or empty folder.
func (f *Folder) Restore(ctx context.Context, dir string) (Summary, error) {
	m, err := f.manifest()
	if err != nil {
		return Summary{}, err
	}
	return m.Summary, datafolder.Restore(ctx, dir, func() error {
		folders := make(map[string]bool)
		for _, e := range m.Entries {
			name := filepath.FromSlash(e.Name)
			if err := errors.Join(ctx.Err(), f.extract(e, filepath.Join(dir, name))); err != nil {
				return fmt.Errorf("restoring %s: %w", e.Name, err)
			}
			for name != "." {
				name = filepath.Dir(name)
				folders[name] = true
			}
		}
		for folder := range folders {
			err = errors.Join(err, vfs.Disk().SyncDir(filepath.Join(dir, folder)))
		}
		return err
	})
}

func (f *Folder) extract(e entry, name string) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	mode := os.FileMode(0o644)
	if e.Name == datafolder.CatalogName {
		mode = 0o600
	}
	file, err := os.OpenFile(name, os.O_CREATE|os.O_EXCL|os.O_WRONLY, mode)
	if err != nil {
		return err
	}
	if err = f.read(e, file); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}
