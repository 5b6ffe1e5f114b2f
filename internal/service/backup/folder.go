package backup

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"time"

	"github.com/gofrs/flock"

	"github.com/lodestone/lodestone/internal/base/atomicfile"
	"github.com/lodestone/lodestone/internal/base/vfs"
)

const (
	manifestName    = "BACKUP"
	manifestVersion = 1
	lockName        = "BACKUP.lock"
)

// A Summary describes a backup.
type Summary struct {
	Archive string    `json:"archive"`
	Epoch   string    `json:"epoch"`
	Time    time.Time `json:"time"`
	Files   int64     `json:"files"`
	Bytes   int64     `json:"bytes"`
}

type manifest struct {
	Summary
	Entries []entry `json:"entries"`
	// unused has the WARC files of the backup before that the archive has no more use for.
	unused []string
}

type entry struct {
	Name   string `json:"name"`
	Stamp  string `json:"stamp"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// object is the name of an entry's file. A new content gets a new one, so that the old backup stays whole meanwhile.
func (e entry) object() string { return fmt.Sprintf("%.16s-%s", e.SHA256, path.Base(e.Name)) }

var objectName = regexp.MustCompile(`^[0-9a-f]{16}-.`)

// A Folder holds one backup.
type Folder struct {
	fs  vfs.FS
	dir string
	// Progress, if set, is told of each run of bytes that is read or written.
	Progress func(bytes int64)

	lock *flock.Flock
}

// Create opens a folder to back up into: a new one, an empty one, or a backup. It must be closed.
func Create(dir string) (*Folder, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil { // the catalog holds the credentials of jobs
		return nil, fmt.Errorf("making the backup's folder: %w", err)
	}
	f := &Folder{fs: vfs.Disk(), dir: dir, lock: flock.New(filepath.Join(dir, lockName))}
	if err := f.checkContents(); err != nil {
		return nil, err
	}
	if locked, err := f.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("locking the backup: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("another process is using the backup in %s", dir)
	}
	return f, nil
}

// Open opens a backup to read it. It must be closed.
func Open(dir string) (*Folder, error) {
	f := &Folder{fs: vfs.Disk(), dir: dir, lock: flock.New(filepath.Join(dir, lockName), flock.SetFlag(os.O_RDONLY))}
	if _, err := os.Stat(f.path(manifestName)); err != nil {
		return nil, fmt.Errorf("%s is not a whole backup that 'lodestone backup' made: %w", dir, err)
	}
	if locked, err := f.lock.TryRLock(); err == nil && !locked { // a copy of a backup may have no lock
		return nil, fmt.Errorf("another process is writing the backup in %s", dir)
	}
	return f, nil
}

// Close lets other processes use the folder.
func (f *Folder) Close() error { return f.lock.Unlock() }

func (f *Folder) path(name string) string { return filepath.Join(f.dir, name) }

// checkContents refuses a folder that is in use for something else.
func (f *Folder) checkContents() error {
	if _, err := os.Stat(f.path(lockName)); err == nil {
		return nil
	}
	if _, err := os.Stat(f.path(manifestName)); err == nil {
		return nil
	}
	names, err := f.fs.List(f.dir)
	for _, name := range names {
		if !vfs.IsClutter(name) {
			return fmt.Errorf("%s is not a backup: it holds other files, such as %q. Give a backup, or a new or empty folder", f.dir, name)
		}
	}
	return err
}

func (f *Folder) manifest() (*manifest, error) {
	m, err := atomicfile.Read[manifest](f.fs, f.path(manifestName), manifestVersion)
	if err != nil {
		return nil, err
	}
	for _, e := range m.Entries {
		if !filepath.IsLocal(filepath.FromSlash(e.Name)) || !objectName.MatchString(e.object()) {
			return nil, fmt.Errorf("%s names the file %q, which no archive has", f.path(manifestName), e.Name)
		}
	}
	return m, nil
}

// read copies an entry's file to w, and then fails if it was not what the manifest says.
func (f *Folder) read(e entry, w io.Writer) error {
	file, err := f.fs.Open(f.path(e.object()))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is missing", f.path(e.object()))
	} else if err != nil {
		return err
	}
	defer file.Close()
	_, sum, err := f.copy(w, file)
	if err == nil && sum != e.SHA256 {
		err = fmt.Errorf("%s is damaged: it fails its checksum", f.path(e.object()))
	}
	return err
}

func (f *Folder) copy(w io.Writer, r io.Reader) (size int64, sum string, err error) {
	hash := sha256.New()
	size, err = io.Copy(io.MultiWriter(w, hash, counter(f.Progress)), r)
	return size, hex.EncodeToString(hash.Sum(nil)), err
}

type counter func(int64)

func (count counter) Write(p []byte) (int, error) {
	if count != nil {
		count(int64(len(p)))
	}
	return len(p), nil
}
