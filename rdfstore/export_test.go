package rdfstore

import (
	"github.com/lodestone/lodestone/internal/base/vfs"
	"github.com/lodestone/lodestone/internal/store/shard"
)

// Cramped returns options under which a few rows make a checkpoint.
func Cramped(shards, rows int, fs vfs.FS) Options {
	return Options{Shards: shards, fs: fs, limits: limits{
		backlog:  shard.Backlog{StagedRows: rows, CommittedRows: rows, TermBytes: 1 << 20},
		logBytes: 1 << 20,
	}}
}

// Stream has the draft hand what it holds to the shards, as a large one does.
func (d *Draft) Stream() error {
	for i := range d.encoders {
		d.hold(i)
	}
	return d.stream()
}

// Crash ends the store without saving anything.
func (s *Store) Crash() {
	s.closed = true
	s.applier.stop()
	s.log.Close()
	_ = s.folder.unlock()
}
