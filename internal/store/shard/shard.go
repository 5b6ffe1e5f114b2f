// Package shard keeps the quads whose subjects hash to one shard. It applies the
// commit log to a dictionary and a list of segments, makes them durable at
// checkpoints, merges them, and hands out views for queries.
package shard

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/base/vfs"
	"github.com/lodestone/lodestone/internal/store/blockfile"
	"github.com/lodestone/lodestone/internal/store/dictionary"
	"github.com/lodestone/lodestone/internal/store/hugepage"
	"github.com/lodestone/lodestone/internal/store/segment"
	"github.com/lodestone/lodestone/internal/store/table"
	"github.com/lodestone/lodestone/internal/store/wire"
	"github.com/lodestone/lodestone/internal/store/wordindex"
)

// A Shard belongs to the one goroutine that applies the log. Others read its Views.
// After any error, it must be opened again before it is written to.
type Shard struct {
	fs    vfs.FS
	dir   string
	place Place

	position uint64 // of the last log entry applied
	epoch    uint64 // the position of the last record that added a version
	terms    dictionary.Dictionary
	words    *wordindex.Index
	segments []segment.Current
	staged   map[wire.Attempt]*staging
	aborted  []wire.Attempt // for good; see wire.Record.Final
	saved    uint64         // the position in the manifest

	lastFile int
	dirty    bool     // the manifest is behind
	obsolete []string // files to remove once the manifest no longer names them
	merges   []*Merge // that are under way
	decoder  wire.QuadDecoder
	ids      []index.ID
	scratch  []table.Row
}

// Position returns the place in the log of the last entry that was applied.
func (s *Shard) Position() uint64 { return s.position }

// Saved returns the position that the shard would start from after a crash.
func (s *Shard) Saved() uint64 { return s.saved }

// Place returns which of the store's shards this is.
func (s *Shard) Place() Place { return s.place }

// Advance notes that the log was applied up to a position.
func (s *Shard) Advance(position uint64) {
	if position > s.position {
		s.position, s.dirty = position, true
	}
}

// View returns the shard as it stands.
func (s *Shard) View() *View {
	return &View{epoch: s.epoch, terms: s.terms, words: s.words, segments: slices.Clone(s.segments)}
}

// Backlog is what a checkpoint would move from memory to disk.
type Backlog struct {
	StagedRows, CommittedRows, TermBytes int
}

// AddBacklog adds the shard's backlog to b.
func (s *Shard) AddBacklog(b *Backlog) {
	b.TermBytes += s.terms.MemoryBytes()
	for _, attempt := range s.staged {
		b.StagedRows += len(attempt.rows)
	}
	for _, c := range s.segments {
		if c.InMemory() {
			b.CommittedRows += weight(c)
		}
	}
}

const (
	segmentSuffix    = ".segment"
	dictionarySuffix = ".terms"
)

// IsImmutable reports whether a name is that of a segment or a dictionary file.
func IsImmutable(name string) bool {
	return strings.HasSuffix(name, segmentSuffix) || strings.HasSuffix(name, dictionarySuffix)
}

func (s *Shard) newFile(suffix string) blockfile.Place {
	s.lastFile++
	return blockfile.Place{FS: s.fs, Name: filepath.Join(s.dir, fmt.Sprintf("%08d%s", s.lastFile, suffix))}
}

// scratchFor returns room to sort n rows in.
func (s *Shard) scratchFor(n int) []table.Row {
	if len(s.scratch) < n {
		s.scratch = hugepage.Make[table.Row](n+n/16, n+n/16)
	}
	return s.scratch
}

// sortedSet sorts ids and drops the repeats.
func sortedSet(ids []index.ID) []index.ID {
	slices.Sort(ids)
	return slices.Compact(ids)
}
