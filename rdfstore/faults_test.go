package rdfstore_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"

	"github.com/lodestone/lodestone/internal/storetest"
	"github.com/lodestone/lodestone/internal/vfs"
	"github.com/lodestone/lodestone/rdfstore"
)

// A faultyFS is a file system in memory that fails every change from a chosen
// one on, and at a crash keeps only what was synced and a random part of the rest.
type faultyFS struct {
	mu             sync.Mutex
	names, durable map[string]*faultyFile
	changesLeft    int // negative for no limit
}

type faultyFile struct {
	fs     *faultyFS
	data   []byte
	synced int
}

func newFaultyFS() *faultyFS {
	return &faultyFS{names: map[string]*faultyFile{}, durable: map[string]*faultyFile{}, changesLeft: -1}
}

func (f *faultyFS) change(do func()) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.changesLeft == 0 {
		return syscall.ENOSPC
	}
	f.changesLeft--
	do()
	return nil
}

func (f *faultyFS) failAfter(changes int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.changesLeft = changes
}

func (f *faultyFS) crash(r *rand.Rand) {
	both := maps.Clone(f.durable)
	maps.Copy(both, f.names)
	for _, name := range slices.Sorted(maps.Keys(both)) {
		file := [...]*faultyFile{f.durable[name], f.names[name]}[r.IntN(2)]
		if delete(f.names, name); file != nil {
			kept := file.synced + r.IntN(len(file.data)-file.synced+1)
			f.names[name] = &faultyFile{f, bytes.Clone(file.data[:kept]), kept}
		}
	}
	f.durable, f.changesLeft = maps.Clone(f.names), -1
}

func (f *faultyFS) Create(name string) (vfs.File, error) {
	file := &faultyFile{fs: f}
	return file, f.change(func() { f.names[name] = file })
}

func (f *faultyFS) ReadFile(name string) ([]byte, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.names[name] == nil {
		return nil, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	}
	return bytes.Clone(f.names[name].data), nil
}

func (f *faultyFS) Map(name string) ([]byte, func(), error) {
	data, err := f.ReadFile(name)
	return data, func() {}, err
}

func (f *faultyFS) Rename(from, to string) error {
	return f.change(func() {
		f.names[to] = f.names[from]
		delete(f.names, from)
	})
}

func (f *faultyFS) Remove(name string) error { return f.change(func() { delete(f.names, name) }) }
func (f *faultyFS) MkdirAll(string) error    { return nil }

func (f *faultyFS) List(dir string) (names []string, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for name := range f.names {
		if filepath.Dir(name) == dir {
			names = append(names, filepath.Base(name))
		}
	}
	return names, nil
}

func (f *faultyFS) SyncDir(dir string) error {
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

// Each round lets the disk take one more change than the last before it fails,
// somewhere in a commit, a checkpoint or a merge, and then cuts the power.
func TestNoAcknowledgedCommitIsLostWhenTheDiskFailsAndThePowerGoes(t *testing.T) {
	disk := newFaultyFS()
	trial := newTrial(t, 6, 2, disk)
	trial.opts = rdfstore.Cramped(2, 30, disk)
	trial.open()
	trial.must(trial.commit(trial.randomVersion()))
	for changes := range 70 {
		disk.failAfter(changes)
		var inDoubt *modelVersion
		var err error
		for step := 0; err == nil; step++ {
			if step%3 == 2 {
				err = trial.store.Compact(t.Context())
				continue
			}
			v := trial.randomVersion()
			if err = trial.commit(v); err != nil {
				inDoubt = &v
			}
		}
		if !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("after %d changes the error does not name its cause: %v", changes, err)
		}
		trial.store.Crash()
		disk.crash(trial.r)
		trial.open()

		// A commit that failed may have been stored, but only whole; doing it again settles it.
		if got := storetest.Lines(t, trial.store.Now()); inDoubt != nil {
			without := slices.Sorted(maps.Keys(trial.quads(forever, forever)))
			trial.must(trial.commit(*inDoubt))
			if !slices.Equal(got, without) && !slices.Equal(got, slices.Sorted(maps.Keys(trial.quads(forever, forever)))) {
				t.Fatalf("after %d changes a commit is half there", changes)
			}
		}
		trial.check(forever, forever)
		trial.check(trial.r.IntN(days), forever)
	}
	trial.must(trial.store.Close())
}
