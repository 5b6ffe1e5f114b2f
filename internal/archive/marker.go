package archive

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/internal/vfs"
)

const (
	markerName    = "LODESTONE"
	markerText    = "Lodestone archive, format %d\n"
	formatVersion = 1
)

// claim checks that dir is an archive of a known format, and marks it as one if it is missing or empty.
func claim(dir string) error {
	marker := filepath.Join(dir, markerName)
	names, err := vfs.Disk().List(dir)
	if info, statErr := os.Stat(dir); statErr == nil && !info.IsDir() {
		return fmt.Errorf("%s is a file, not a Lodestone archive: give --data a folder", dir)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("reading the data folder: %w", err)
	}
	if slices.Contains(names, markerName) {
		return checkMarker(marker)
	}
	if names = slices.DeleteFunc(names, isClutter); len(names) > 0 {
		return fmt.Errorf("%s is not a Lodestone archive: it holds other files, such as %q. Give --data an archive, or a new or empty folder", dir, names[0])
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return fmt.Errorf("making the data folder: %w", err)
	}
	if err := vfs.Replace(vfs.Disk(), marker, fmt.Appendf(nil, markerText, formatVersion)); err != nil && checkMarker(marker) != nil {
		return fmt.Errorf("making an archive in %s: %w", dir, err) // unless another process just did
	}
	return nil
}

// isClutter reports whether a name is one that a folder may have and still count as empty.
func isClutter(name string) bool {
	return strings.HasPrefix(name, markerName) || slices.Contains([]string{".DS_Store", ".gitkeep", "Thumbs.db", "desktop.ini", "lost+found"}, name)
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
