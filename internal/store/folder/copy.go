package folder

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/lodestone/lodestone/internal/base/vfs"
	"github.com/lodestone/lodestone/internal/store/shard"
)

// LinkCopy makes a store in to that can be written without changing the one in from, whose
// immutable files it links to. It runs meanwhile too while it keeps writers out of from.
func LinkCopy(from, to string, meanwhile func() error) (err error) {
	f, err := lock(from, vfs.Disk(), true)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Unlock()) }()
	if from, err = filepath.Abs(from); err != nil {
		return err
	}
	err = fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		source, target := filepath.Join(from, name), filepath.Join(to, name)
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			return os.MkdirAll(target, 0o700)
		case shard.IsImmutable(name):
			return os.Symlink(source, target)
		}
		return vfs.CopyFile(source, target)
	})
	if err != nil {
		return err
	}
	return meanwhile()
}
