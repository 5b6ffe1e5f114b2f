package shard

import (
	"path/filepath"
	"strings"

	"github.com/lodestone/lodestone/internal/base/atomicfile"
	"github.com/lodestone/lodestone/internal/base/vfs"
	"github.com/lodestone/lodestone/internal/store/blockfile"
	"github.com/lodestone/lodestone/internal/store/dictionary"
	"github.com/lodestone/lodestone/internal/store/segment"
)

// An InspectedFile is a file that a shard needs: mapped, or with the reason why it cannot be.
type InspectedFile struct {
	Name string
	File *blockfile.File // nil for the manifest
	Err  error
	// Discard is set for a derived file. It removes the file, which is all the repair that damage to it needs.
	Discard func()
}

// Inspect reads the manifest in dir and maps each file that it names, whatever is wrong with the others.
func Inspect(disk vfs.FS, dir string) []InspectedFile {
	name := filepath.Join(dir, manifestName)
	m, err := atomicfile.Read[manifest](disk, name, manifestVersion)
	all := []InspectedFile{{Name: name, Err: err}}
	if err != nil {
		return all
	}
	for _, name := range m.files() {
		found := InspectedFile{Name: filepath.Join(dir, name)}
		found.File, found.Err = openFile(disk, found.Name)
		all = append(all, found)
	}
	return append(all, inspectWords(disk, dir)...)
}

func openFile(disk vfs.FS, name string) (*blockfile.File, error) {
	if strings.HasSuffix(name, dictionarySuffix) {
		terms, err := dictionary.Open(disk, name)
		if err != nil {
			return nil, err
		}
		return terms.File, nil
	}
	rows, err := segment.Open(disk, name)
	if err != nil {
		return nil, err
	}
	return rows.File, nil
}
