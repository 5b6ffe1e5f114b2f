package warc

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/lodestone/lodestone/internal/base/vfs"
)

// Storage keeps WARC files by name. All workers share it.
type Storage interface {
	// Create starts a file, which may be invisible until its first Sync.
	Create(name string) (File, error)
	// Open reads a file from an offset.
	Open(name string, offset int64) (io.ReadCloser, error)
	// List returns the files that have been synced.
	List() ([]FileInfo, error)
	// Edit durably changes some bytes of a file.
	Edit(name string, edit func(io.WriterAt) error) error
	// Remove deletes a file, if it is there.
	Remove(name string) error
}

// FileInfo is a file in a list.
type FileInfo struct {
	Name     string
	Size     int64
	Modified time.Time
}

// isCaptureFile tells our files from others that share their folder.
func isCaptureFile(name string) bool {
	matched, _ := path.Match("lodestone-*.warc.gz", name) // the pattern is valid
	return matched
}

// A File is a WARC file that is being written.
type File interface {
	io.Writer
	// Sync makes all that was written durable and readable. Storage that cannot
	// append, such as a bucket, reports the file as sealed, and gets no more writes.
	Sync() (sealed bool, err error)
	// Close ends the file. One that was never synced is discarded.
	Close() error
}

// A Folder is Storage in a directory, which is made when it is first needed.
type Folder string

// openSuffix marks a file that has never been synced, so nothing refers to it.
const openSuffix = ".open"

// Create implements Storage.
func (d Folder) Create(name string) (File, error) {
	if _, err := os.Stat(string(d)); errors.Is(err, fs.ErrNotExist) {
		if err := os.MkdirAll(string(d), 0o755); err != nil {
			return nil, err
		}
		if err := vfs.Disk().SyncDir(filepath.Dir(string(d))); err != nil {
			return nil, err
		}
	}
	path := filepath.Join(string(d), name)
	f, err := os.OpenFile(path+openSuffix, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o644)
	if err != nil {
		return nil, err
	}
	return &folderFile{File: f, path: path}, nil
}

// Open implements Storage.
func (d Folder) Open(name string, offset int64) (io.ReadCloser, error) {
	if !filepath.IsLocal(name) {
		return nil, fmt.Errorf("%q is not the name of a WARC file", name)
	}
	f, err := os.Open(filepath.Join(string(d), name))
	if err != nil {
		return nil, err
	}
	if _, err := f.Seek(offset, io.SeekStart); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// List implements Storage.
func (d Folder) List() (files []FileInfo, err error) {
	entries, err := os.ReadDir(string(d))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, e := range entries {
		if isCaptureFile(e.Name()) {
			info, err := os.Stat(filepath.Join(string(d), e.Name()))
			if errors.Is(err, fs.ErrNotExist) { // it has just been repacked
				continue
			} else if err != nil {
				return nil, err
			}
			files = append(files, FileInfo{e.Name(), info.Size(), info.ModTime()})
		}
	}
	return files, err
}

// Edit implements Storage.
func (d Folder) Edit(name string, edit func(io.WriterAt) error) error {
	f, err := os.OpenFile(filepath.Join(string(d), filepath.Base(name)), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(edit(f), f.Sync(), f.Close())
}

// Remove implements Storage.
func (d Folder) Remove(name string) error {
	d.Discard(name)
	if err := os.Remove(filepath.Join(string(d), filepath.Base(name))); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Discard removes what a crash left of one unfinished file, if anything.
func (d Folder) Discard(name string) { _ = os.Remove(filepath.Join(string(d), name+openSuffix)) }

// RemoveUnfinished removes the unfinished files that a crash left. Only a process that has
// the folder to itself may call it.
func (d Folder) RemoveUnfinished() error {
	entries, err := os.ReadDir(string(d))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, e := range entries {
		if filepath.Ext(e.Name()) == openSuffix {
			err = errors.Join(err, os.Remove(filepath.Join(string(d), e.Name())))
		}
	}
	return err
}

type folderFile struct {
	*os.File
	path  string
	named bool
}

func (f *folderFile) Sync() (sealed bool, err error) {
	if err := f.File.Sync(); err != nil || f.named {
		return false, err
	}
	// Windows cannot rename a file that is open.
	if err := f.File.Close(); err != nil {
		return false, err
	}
	if err := os.Rename(f.path+openSuffix, f.path); err != nil {
		return false, err
	}
	f.named = true
	if f.File, err = os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND, 0); err != nil {
		return false, err
	}
	return false, vfs.Disk().SyncDir(filepath.Dir(f.path))
}

func (f *folderFile) Close() error {
	err := f.File.Close()
	if !f.named {
		os.Remove(f.path + openSuffix)
	}
	return err
}
