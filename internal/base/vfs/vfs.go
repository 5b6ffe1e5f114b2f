// Package vfs is the store's access to the disk, behind an interface so that
// tests can make it fail or lose what was not synced.
package vfs

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/edsrzf/mmap-go"
)

// An FS holds files that are written once and then only read.
type FS interface {
	// Create makes an empty file, in place of any that has the name.
	Create(name string) (File, error)
	// Map returns a file's bytes, which stay valid until unmap is called,
	// even if the file is removed.
	Map(name string) (data []byte, unmap func(), err error)
	Open(name string) (io.ReadCloser, error)
	ReadFile(name string) ([]byte, error)
	Rename(from, to string) error
	Remove(name string) error
	MkdirAll(dir string) error
	// List returns the names of what a folder holds.
	List(dir string) ([]string, error)
	// SyncDir makes a folder's list of files durable.
	SyncDir(dir string) error
}

// A File is a file being written.
type File interface {
	io.WriteCloser
	Sync() error
}

// Replace durably gives a file new content. After a crash it has the old
// content or the new, never a mixture.
func Replace(fs FS, name string, content []byte) error {
	temporary := name + ".new"
	file, err := fs.Create(temporary)
	if err != nil {
		return err
	}
	if _, err = file.Write(content); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	if err := fs.Rename(temporary, name); err != nil {
		return err
	}
	return fs.SyncDir(filepath.Dir(name))
}

// CopyFile copies a file on the disk to a new one that only this user can read.
func CopyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}

// IsClutter reports whether a name is one that a folder may have and still count as empty.
func IsClutter(name string) bool {
	return slices.Contains([]string{".DS_Store", ".gitkeep", "Thumbs.db", "desktop.ini", "lost+found"}, name)
}

// Disk returns the operating system's file system.
func Disk() FS { return disk{} }

type disk struct{}

func (disk) Create(name string) (File, error)        { return os.Create(name) }
func (disk) Open(name string) (io.ReadCloser, error) { return os.Open(name) }
func (disk) ReadFile(name string) ([]byte, error)    { return os.ReadFile(name) }
func (disk) Rename(from, to string) error            { return os.Rename(from, to) }
func (disk) Remove(name string) error                { return os.Remove(name) }
func (disk) MkdirAll(dir string) error               { return os.MkdirAll(dir, 0o755) }

func (disk) Map(name string) ([]byte, func(), error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || info.Size() == 0 {
		return nil, func() {}, err
	}
	data, err := mmap.Map(file, mmap.RDONLY, 0)
	if err != nil {
		return nil, nil, &os.PathError{Op: "map", Path: name, Err: err}
	}
	return data, func() { _ = data.Unmap() }, nil
}

func (disk) List(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

func (disk) SyncDir(dir string) error {
	if runtime.GOOS == "windows" { // which cannot sync a folder, and journals it instead
		return nil
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
