// Package vfstest is a file system that fails, for tests.
package vfstest

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/lodestone/lodestone/internal/base/vfs"
)

// An FS is a file system in memory that fails every change from a chosen
// one on, and at a crash keeps only what was synced and a random part of the rest.
type FS struct {
	mu             sync.Mutex
	names, durable map[string]*faultyFile
	changesLeft    int // negative for no limit
}

type faultyFile struct {
	fs     *FS
	data   []byte
	synced int
}

// New returns an empty file system.
func New() *FS {
	return &FS{names: map[string]*faultyFile{}, durable: map[string]*faultyFile{}, changesLeft: -1}
}

func (f *FS) change(do func()) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.changesLeft == 0 {
		return syscall.ENOSPC
	}
	f.changesLeft--
	do()
	return nil
}

// FailAfter lets so many more changes succeed.
func (f *FS) FailAfter(changes int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.changesLeft = changes
}

// Crash cuts the power. Changes succeed again afterwards.
func (f *FS) Crash(r *rand.Rand) {
	both := maps.Clone(f.durable)
	maps.Copy(both, f.names)
	for _, name := range slices.Sorted(maps.Keys(both)) {
		file := [...]*faultyFile{f.durable[name], f.names[name]}[r.IntN(2)]
		delete(f.names, name)
		if file != nil {
			kept := file.synced + r.IntN(len(file.data)-file.synced+1)
			f.names[name] = &faultyFile{f, bytes.Clone(file.data[:kept]), kept}
		}
	}
	f.durable, f.changesLeft = maps.Clone(f.names), -1
}

// Create implements vfs.FS.
func (f *FS) Create(name string) (vfs.File, error) {
	file := &faultyFile{fs: f}
	return file, f.change(func() { f.names[name] = file })
}

// ReadFile implements vfs.FS.
func (f *FS) ReadFile(name string) ([]byte, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.names[name] == nil {
		return nil, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	}
	return bytes.Clone(f.names[name].data), nil
}

// Open implements vfs.FS.
func (f *FS) Open(name string) (io.ReadCloser, error) {
	data, err := f.ReadFile(name)
	return io.NopCloser(bytes.NewReader(data)), err
}

// Map implements vfs.FS.
func (f *FS) Map(name string) ([]byte, func(), error) {
	data, err := f.ReadFile(name)
	return data, func() {}, err
}

// Rename implements vfs.FS.
func (f *FS) Rename(from, to string) error {
	return f.change(func() {
		f.names[to] = f.names[from]
		delete(f.names, from)
	})
}

// Remove implements vfs.FS.
func (f *FS) Remove(name string) error { return f.change(func() { delete(f.names, name) }) }

// MkdirAll implements vfs.FS.
func (f *FS) MkdirAll(string) error { return nil }

// List implements vfs.FS.
func (f *FS) List(dir string) (names []string, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for name := range f.names {
		if filepath.Dir(name) == dir {
			names = append(names, filepath.Base(name))
		}
	}
	return names, nil
}

// SyncDir implements vfs.FS.
func (f *FS) SyncDir(dir string) error {
	return f.change(func() {
		maps.DeleteFunc(f.durable, func(name string, _ *faultyFile) bool { return filepath.Dir(name) == dir })
		for name, file := range f.names {
			if filepath.Dir(name) == dir {
				f.durable[name] = file
			}
		}
	})
}

func (f *faultyFile) Write(p []byte) (int, error) {
	return len(p), f.fs.change(func() { f.data = append(f.data, p...) })
}

func (f *faultyFile) Sync() error  { return f.fs.change(func() { f.synced = len(f.data) }) }
func (f *faultyFile) Close() error { return nil }
