package datafolder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/lodestone/lodestone/internal/base/vfs"
	"github.com/lodestone/lodestone/rdfstore"
)

const (
	markerName    = "LODESTONE"
	markerText    = "Lodestone archive, format %d\n"
	formatVersion = 1
)

// checkOrCreate checks that dir is an archive of a known format, and marks it as one if it is missing or empty.
func checkOrCreate(dir string) error {
	marker := filepath.Join(dir, markerName)
	names, err := vfs.Disk().List(dir)
	if info, statErr := os.Stat(dir); statErr == nil && !info.IsDir() {
		return fmt.Errorf("%s is a file, not a Lodestone archive: give --data a folder", dir)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("reading the data folder: %w", err)
	}
	if slices.Contains(names, restoringName) {
		return fmt.Errorf("the restore into %s has not finished: wait for it, or run it again", dir)
	}
	if slices.Contains(names, markerName) {
		return checkMarker(marker)
	}
	names = slices.DeleteFunc(names, isClutter)
	if len(names) > 0 {
		return fmt.Errorf("%s is not a Lodestone archive: it holds other files, such as %q. Give --data an archive, or a new or empty folder", dir, names[0])
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return fmt.Errorf("making the data folder: %w", err)
	}
	if err := mark(dir); err != nil && checkMarker(marker) != nil {
		return fmt.Errorf("making an archive in %s: %w", dir, err) // unless another process just did
	}
	return nil
}

func mark(dir string) error {
	return vfs.Replace(vfs.Disk(), filepath.Join(dir, markerName), fmt.Appendf(nil, markerText, formatVersion))
}

// isClutter also covers a marker that another process is just writing.
func isClutter(name string) bool { return strings.HasPrefix(name, markerName) || vfs.IsClutter(name) }

// Exists reports whether a folder has anything in it, so that Open would not make a new archive.
func Exists(dir string) bool {
	names, err := vfs.Disk().List(dir)
	return err != nil && !errors.Is(err, fs.ErrNotExist) || slices.ContainsFunc(names, func(name string) bool { return !vfs.IsClutter(name) })
}

// MayBeDamaged reports whether dir is an archive, and damage may be why opening it gave err.
func MayBeDamaged(dir string, err error) bool {
	for _, other := range []error{rdfstore.ErrInUse, fs.ErrPermission, context.Canceled, syscall.EROFS, syscall.ENOSPC, syscall.EMFILE} {
		if errors.Is(err, other) {
			return false
		}
	}
	return checkOrCreate(dir) == nil && !strings.Contains(err.Error(), "use a newer Lodestone")
}

func checkMarker(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var version int
	if _, err := fmt.Sscanf(string(text), markerText, &version); err != nil {
		return fmt.Errorf("%s is not a Lodestone archive: %s does not name a format", filepath.Dir(path), path)
	}
	if version > formatVersion {
		return fmt.Errorf("the archive in %s has format %d, and this program reads up to format %d: use a newer Lodestone",
			filepath.Dir(path), version, formatVersion)
	}
	return nil
}
