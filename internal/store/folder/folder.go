// Package folder is a store's place on disk: its lock, its layout and its shards' folders.
// It also does the work that needs only those files: backup images, restoring, resharding and verifying.
package folder

import (
	"cmp"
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
	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/base/vfs"
	"github.com/lodestone/lodestone/internal/store/shard"
	"github.com/lodestone/lodestone/internal/store/snapshot"
)

// Errors that callers act on.
var (
	ErrInUse         = errors.New("another process is using the archive")
	ErrMisaligned    = errors.New("its shards are from different moments")
	ErrNeedsRecovery = errors.New("the archive was not closed cleanly, and must be opened for writing to recover")
)

const (
	layoutName    = "layout"
	layoutVersion = 1
	lockName      = "lock"
	logName       = "log"
)

// A Layout is the file that describes all of a store's shards.
type Layout struct {
	ID         string `json:"id"`
	Shards     int    `json:"shards"`
	Generation uint32 `json:"generation"`
	// Ancestors gives the last position of each generation that this one was restored from.
	Ancestors map[uint32]uint64 `json:"ancestors,omitempty"`
	// Image is set in the files of an Image, which is no store until it is restored.
	Image *snapshot.Epoch `json:"image,omitempty"`
	// Build counts the times that the shards were rebuilt, and is part of their folders' names.
	Build int `json:"build"`
	// Closed says that the shards' manifests hold all of the log.
	Closed bool `json:"closed"`
	// Replica is set in the folder of a cluster's replica, which has only one Shard.
	Replica string `json:"replica,omitempty"`
	Shard   int    `json:"shard,omitempty"`
}

// A Folder is a store's place on disk, locked: by one writer, or by any number
// of readers for as long as they take to map the files.
type Folder struct {
	Layout
	FS   vfs.FS
	Dir  string
	lock *flock.Flock
}

// Options say how to open a folder. Shards, unless it is 0, is the number that the store must have.
type Options struct {
	FS       vfs.FS // nil for the disk
	Shards   int
	ReadOnly bool
}

// Open locks a store's folder and reads its layout. A writer makes the store if there is none.
func Open(dir string, opts Options) (*Folder, error) {
	if err := CheckShards(opts.Shards); err != nil {
		return nil, err
	}
	f, err := lock(dir, cmp.Or(opts.FS, vfs.Disk()), opts.ReadOnly)
	if err != nil {
		return nil, err
	}
	if err := f.readLayout(opts); err != nil {
		return nil, errors.Join(err, f.Unlock())
	}
	return f, nil
}

func lock(dir string, disk vfs.FS, readOnly bool) (*Folder, error) {
	f := &Folder{FS: disk, Dir: dir, lock: flock.New(filepath.Join(dir, lockName), flock.SetPermissions(0o644))}
	tryLock := f.lock.TryRLock
	if !readOnly {
		tryLock = f.lock.TryLock
		if err := errors.Join(os.MkdirAll(dir, 0o755), f.FS.MkdirAll(dir)); err != nil {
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

// OpenShards maps each shard as its last checkpoint left it.
func (f *Folder) OpenShards() (shards []*shard.Shard, err error) {
	shards = make([]*shard.Shard, f.Shards)
	for i := range shards {
		if shards[i], err = shard.Open(f.FS, f.ShardDir(i), shard.Place{Shard: i, Of: f.Shards}); err != nil {
			return nil, err
		}
	}
	if oldest, newest := Positions(shards); f.Closed && f.Image == nil && oldest != newest {
		return nil, fmt.Errorf("%s is damaged: %w, positions %d and %d of the log", f.Dir, ErrMisaligned, oldest, newest)
	}
	return shards, nil
}

func (f *Folder) storedLayout() (*Layout, error) {
	return atomicfile.Read[Layout](f.FS, filepath.Join(f.Dir, layoutName), layoutVersion)
}

// LogDir returns the folder of the embedded commit log.
func (f *Folder) LogDir() string { return filepath.Join(f.Dir, logName) }

func (f *Folder) readLayout(opts Options) error {
	found, err := f.storedLayout()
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
	f.Layout = *found
	return nil
}

// create writes the layout last, so a store without one has never held a commit,
// unless that file was lost.
func (f *Folder) create(shards int) error {
	names, err := f.FS.List(f.Dir)
	if err != nil {
		return err
	}
	if slices.Contains(names, logName) || slices.ContainsFunc(names, f.isUsedShard) {
		return fmt.Errorf("%s is missing, and the folder holds data", filepath.Join(f.Dir, layoutName))
	}
	f.Layout = Layout{ID: rand.Text(), Shards: shards, Generation: 1, Closed: true}
	for i := range shards {
		if err := shard.Create(f.FS, f.ShardDir(i)); err != nil {
			return err
		}
	}
	if err := errors.Join(f.FS.SyncDir(f.Dir), f.FS.SyncDir(filepath.Dir(f.Dir))); err != nil {
		return err
	}
	return f.MarkClosed()
}

func (f *Folder) isUsedShard(name string) bool {
	files, _ := f.FS.List(filepath.Join(f.Dir, name))
	return strings.HasPrefix(name, "shard-") && slices.ContainsFunc(files, func(file string) bool { return !strings.HasPrefix(file, "manifest") })
}

// ShardDir returns the folder of a shard.
func (f *Folder) ShardDir(i int) string {
	return filepath.Join(f.Dir, fmt.Sprintf("shard-%d-%03d", f.Build, i))
}

// RemoveOtherBuilds removes the shards that a rebuild replaced, or left unfinished.
func (f *Folder) RemoveOtherBuilds() error {
	names, err := f.FS.List(f.Dir)
	for _, name := range names {
		if strings.HasPrefix(name, "shard-") && !strings.HasPrefix(name, fmt.Sprintf("shard-%d-", f.Build)) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(f.Dir, name)))
		}
	}
	return err
}

// MarkOpen records that the log may hold commits that the shards lack.
func (f *Folder) MarkOpen() error { return f.mark(false) }

// MarkClosed records that the shards hold all of the log.
func (f *Folder) MarkClosed() error { return f.mark(true) }

func (f *Folder) mark(closed bool) error {
	next := f.Layout
	next.Closed = closed
	return atomicfile.Write(f.FS, filepath.Join(f.Dir, layoutName), layoutVersion, &next)
}

// Unlock lets other processes use the folder.
func (f *Folder) Unlock() error { return f.lock.Unlock() }

// Positions returns the least and the greatest position of some shards.
func Positions(shards []*shard.Shard) (oldest, newest uint64) {
	oldest = shards[0].Position()
	for _, sh := range shards {
		oldest, newest = min(oldest, sh.Position()), max(newest, sh.Position())
	}
	return oldest, newest
}

// CheckShards refuses a number of shards that no store can have. It lets 0 stand for a default.
func CheckShards(n int) error {
	if n < 0 || n > index.Buckets {
		return fmt.Errorf("an archive has from 1 to %d shards, not %d", index.Buckets, n)
	}
	return nil
}
