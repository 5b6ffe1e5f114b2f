package shard

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lodestone/lodestone/internal/base/atomicfile"
	"github.com/lodestone/lodestone/internal/base/vfs"
	"github.com/lodestone/lodestone/internal/store/dictionary"
	"github.com/lodestone/lodestone/internal/store/segment"
	"github.com/lodestone/lodestone/internal/store/wire"
	"github.com/lodestone/lodestone/internal/store/wordindex"
)

const (
	manifestName    = "manifest"
	manifestVersion = 1
)

// A manifest names the files that are the shard at one position of the log.
type manifest struct {
	Position uint64                       `json:"position"`
	Epoch    uint64                       `json:"epoch"`
	LastFile int                          `json:"lastFile"`
	Terms    []string                     `json:"terms"`
	Segments []segmentEntry               `json:"segments"`
	Staged   map[wire.Attempt]stagedEntry `json:"staged,omitempty"`
	Aborted  []wire.Attempt               `json:"aborted,omitempty"`
}

type segmentEntry struct {
	File   string          `json:"file"`
	Hidden segment.Hidden  `json:"hidden,omitzero"`
	Owners []segment.Owner `json:"owners,omitempty"`
}

type stagedEntry struct {
	Parts map[int]int `json:"parts"`
	Slots int         `json:"slots"`
	Files []string    `json:"files"`
}

// Create makes an empty shard in dir.
func Create(disk vfs.FS, dir string) error {
	if err := disk.MkdirAll(dir); err != nil {
		return err
	}
	return atomicfile.Write(disk, filepath.Join(dir, manifestName), manifestVersion, &manifest{})
}

// Open maps the shard in dir as its last checkpoint left it. It writes nothing.
func Open(disk vfs.FS, dir string, place Place) (*Shard, error) {
	m, err := atomicfile.Read[manifest](disk, filepath.Join(dir, manifestName), manifestVersion)
	if err != nil {
		return nil, err
	}
	s := &Shard{
		fs: disk, dir: dir, place: place, words: wordindex.New(disk, dir), staged: make(map[wire.Attempt]*staging),
		position: m.Position, saved: m.Position, aborted: m.Aborted, epoch: m.Epoch, lastFile: m.LastFile,
	}
	files := make([]*dictionary.File, len(m.Terms))
	for i, name := range m.Terms {
		if files[i], err = dictionary.Open(disk, filepath.Join(dir, name)); err != nil {
			return nil, err
		}
	}
	s.terms = dictionary.New(files)
	for _, entry := range m.Segments {
		opened, err := segment.Open(disk, filepath.Join(dir, entry.File))
		if err != nil {
			return nil, err
		}
		s.segments = append(s.segments, segment.Current{Segment: opened.WithOwners(entry.Owners), Hidden: entry.Hidden})
	}
	for name, entry := range m.Staged {
		attempt := &staging{lastPartAt: time.Now(), parts: entry.Parts, slots: entry.Slots, segments: make([]*segment.Segment, len(entry.Files))}
		for i, file := range entry.Files {
			if attempt.segments[i], err = segment.Open(disk, filepath.Join(dir, file)); err != nil {
				return nil, err
			}
		}
		s.staged[name] = attempt
	}
	return s, nil
}

// RemoveStrays removes the files that a crash left and the manifest does not name.
// It is for a shard that was just opened.
func (s *Shard) RemoveStrays() error {
	names, err := s.fs.List(s.dir)
	if err != nil {
		return err
	}
	// The manifest may have been renamed and not yet synced, and the one before it needs those files.
	if err := s.fs.SyncDir(s.dir); err != nil {
		return err
	}
	used := s.manifest().files()
	for _, name := range names {
		if IsImmutable(name) && !slices.Contains(used, name) {
			s.obsolete = append(s.obsolete, filepath.Join(s.dir, name))
		}
	}
	s.removeObsolete()
	return s.words.RemoveDrafts()
}

func (m *manifest) files() []string {
	files := slices.Clone(m.Terms)
	for _, entry := range m.Segments {
		files = append(files, entry.File)
	}
	for _, entry := range m.Staged {
		files = append(files, entry.Files...)
	}
	return files
}

// Checkpoint makes all that was applied durable, so that the log up to Position
// is no longer needed. The order is: new files, their names, the manifest, and
// only then the removal of old files.
func (s *Shard) Checkpoint() error {
	if !s.dirty {
		return nil
	}
	var group errgroup.Group
	place := s.newFile(dictionarySuffix)
	group.Go(func() error { return s.terms.Flush(place) })
	if err := errors.Join(s.flushStaged(), s.flushCommitted(), group.Wait()); err != nil {
		return err
	}
	if err := s.fs.SyncDir(s.dir); err != nil {
		return err
	}
	if err := atomicfile.Write(s.fs, filepath.Join(s.dir, manifestName), manifestVersion, s.manifest()); err != nil {
		return err
	}
	s.dirty, s.saved = false, s.position
	s.removeObsolete()
	return nil
}

func (s *Shard) flushCommitted() error {
	inputs := s.segmentsWhere(segment.Current.InMemory)
	if len(inputs) == 0 {
		return nil
	}
	outputs, err := segment.Merge(context.Background(), inputs, s.placesFor(inputs)...)
	if err == nil {
		s.replace(inputs, outputs)
	}
	return err
}

// Close unmaps the shard's files, so that Windows lets them be removed. No View of it may be read again.
func (s *Shard) Close() {
	for _, file := range s.View().Files() {
		file.Close()
	}
	s.words.Close()
}

// Lingering tries again to remove the files that the last checkpoint left out, and returns those that are still there.
func (s *Shard) Lingering() []string {
	if !s.dirty {
		s.removeObsolete()
	}
	return s.obsolete
}

// removeObsolete keeps for the next time what cannot be removed now:
// Windows refuses while a file is mapped.
func (s *Shard) removeObsolete() {
	s.obsolete = slices.DeleteFunc(s.obsolete, func(name string) bool {
		err := s.fs.Remove(name)
		return err == nil || errors.Is(err, fs.ErrNotExist)
	})
}

func (s *Shard) encodeManifest() ([]byte, error) {
	return atomicfile.Encode(manifestVersion, s.manifest())
}

func (s *Shard) manifest() *manifest {
	m := &manifest{Position: s.position, Epoch: s.epoch, LastFile: s.lastFile, Aborted: slices.Clone(s.aborted), Staged: make(map[wire.Attempt]stagedEntry)}
	for _, file := range s.terms.Files() {
		m.Terms = append(m.Terms, filepath.Base(file.Name()))
	}
	for _, c := range s.segments {
		m.Segments = append(m.Segments, segmentEntry{File: filepath.Base(c.Name()), Hidden: c.Hidden, Owners: c.Owners()})
	}
	for name, attempt := range s.staged {
		entry := stagedEntry{Parts: attempt.parts, Slots: attempt.slots}
		for _, staged := range attempt.segments {
			entry.Files = append(entry.Files, filepath.Base(staged.Name()))
		}
		m.Staged[name] = entry
	}
	return m
}

// Rewind has the shard go on from another position of the log, at or after its epoch.
func (s *Shard) Rewind(position uint64) error {
	s.position, s.dirty = position, true
	return s.Checkpoint()
}
