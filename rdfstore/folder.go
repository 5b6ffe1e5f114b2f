package rdfstore

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/lodestone/lodestone/internal/base/atomicfile"
	"github.com/lodestone/lodestone/internal/base/vfs"
	"github.com/lodestone/lodestone/internal/store/shard"
)

const (
	layoutName    = "layout"
	layoutVersion = 1
	lockName      = "lock"
	logName       = "log"
)

// A layout is what holds for all of a store's shards.
type layout struct {
	ID         string `json:"id"`
	Shards     int    `json:"shards"`
	Generation uint32 `json:"generation"`
	// Ancestors gives the last position of each generation that this one was restored from.
	Ancestors map[uint32]uint64 `json:"ancestors,omitempty"`
	// Image is set in the files of an Image, which is no store until it is restored.
	Image *Epoch `json:"image,omitempty"`
	// Build counts the times that the shards were rebuilt, and is part of their folders' names.
	Build int `json:"build"`
	// Closed says that the shards' manifests hold all of the log.
	Closed bool `json:"closed"`
	// Replica is set in the folder of a cluster's replica, which has only one Shard.
	Replica string `json:"replica,omitempty"`
	Shard   int    `json:"shard,omitempty"`
}

// A folder is a store's place on disk, locked: by one writer, or by any number
// of readers for as long as they take to map the files.
type folder struct {
	layout
	fs   vfs.FS
	dir  string
	lock *flock.Flock
}

func openFolder(dir string, opts Options) (_ *folder, err error) {
	if err := checkShards(opts.Shards); err != nil {
		return nil, err
	}
	f, err := lockFolder(dir, opts.fs, opts.ReadOnly)
	if err != nil {
		return nil, err
	}
	if err := f.readLayout(opts); err != nil {
		return nil, errors.Join(err, f.unlock())
	}
	return f, nil
}

func lockFolder(dir string, disk vfs.FS, readOnly bool) (*folder, error) {
	f := &folder{fs: disk, dir: dir, lock: flock.New(filepath.Join(dir, lockName), flock.SetPermissions(0o644))}
	tryLock := f.lock.TryRLock
	if !readOnly {
		tryLock = f.lock.TryLock
		if err := errors.Join(os.MkdirAll(dir, 0o755), f.fs.MkdirAll(dir)); err != nil {
			return nil, err
		}
	}
	if locked, err := tryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, ErrInUse
	}
	return f, nil
}

func (f *folder) openShards() (shards []*shard.Shard, err error) {
	shards = make([]*shard.Shard, f.Shards)
	for i := range shards {
		if shards[i], err = shard.Open(f.fs, f.shardDir(i), shard.Place{Shard: i, Of: f.Shards}); err != nil {
			return nil, err
		}
	}
	if oldest, newest := positions(shards); f.Closed && f.Image == nil && oldest != newest {
		return nil, fmt.Errorf("%s is damaged: its shards are from different moments, positions %d and %d of the log", f.dir, oldest, newest)
	}
	return shards, nil
}

func (f *folder) readLayout(opts Options) error {
	found, err := atomicfile.Read[layout](f.fs, filepath.Join(f.dir, layoutName), layoutVersion)
	switch {
	case errors.Is(err, fs.ErrNotExist) && !opts.ReadOnly:
		return f.create(max(opts.Shards, 1))
	case err != nil:
		return err
	case found.Replica != "":
		return errors.New("it is one replica of a cluster's shard, not a whole archive")
	case found.Image != nil:
		return errors.New("it is a backup whose restore was not finished")
	case opts.Shards != 0 && opts.Shards != found.Shards:
		return fmt.Errorf("its number of shards is %d, not %d: only reshard changes that", found.Shards, opts.Shards)
	case opts.ReadOnly && !found.Closed:
		return ErrNeedsRecovery
	}
	f.layout = *found
	return nil
}

// create writes the layout last, so a store without one has never held a commit,
// unless that file was lost.
func (f *folder) create(shards int) error {
	names, err := f.fs.List(f.dir)
	if err != nil {
		return err
	}
	if slices.Contains(names, logName) || slices.ContainsFunc(names, f.isUsedShard) {
		return fmt.Errorf("%s is missing, and the folder holds data", filepath.Join(f.dir, layoutName))
	}
	f.layout = layout{ID: rand.Text(), Shards: shards, Generation: 1, Closed: true}
	for i := range shards {
		if err := shard.Create(f.fs, f.shardDir(i)); err != nil {
			return err
		}
	}
	if err := errors.Join(f.fs.SyncDir(f.dir), f.fs.SyncDir(filepath.Dir(f.dir))); err != nil {
		return err
	}
	return f.markClosed()
}

func (f *folder) isUsedShard(name string) bool {
	files, _ := f.fs.List(filepath.Join(f.dir, name))
	return strings.HasPrefix(name, "shard-") && slices.ContainsFunc(files, func(file string) bool { return !strings.HasPrefix(file, "manifest") })
}

func (f *folder) shardDir(i int) string {
	return filepath.Join(f.dir, fmt.Sprintf("shard-%d-%03d", f.Build, i))
}

// removeOtherBuilds removes the shards that a rebuild replaced, or left unfinished.
func (f *folder) removeOtherBuilds() error {
	names, err := f.fs.List(f.dir)
	for _, name := range names {
		if strings.HasPrefix(name, "shard-") && !strings.HasPrefix(name, fmt.Sprintf("shard-%d-", f.Build)) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(f.dir, name)))
		}
	}
	return err
}

func (f *folder) markOpen() error   { return f.mark(false) }
func (f *folder) markClosed() error { return f.mark(true) }

func (f *folder) mark(closed bool) error {
	next := f.layout
	next.Closed = closed
	return atomicfile.Write(f.fs, filepath.Join(f.dir, layoutName), layoutVersion, &next)
}

func (f *folder) unlock() error { return f.lock.Unlock() }
