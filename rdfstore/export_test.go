package rdfstore

import (
	"github.com/lodestone/lodestone/internal/base/vfs"
	"github.com/lodestone/lodestone/internal/store/local"
	"github.com/lodestone/lodestone/internal/store/shard"
)

// Cramped returns options under which a few rows make a checkpoint.
func Cramped(shards, rows int, fs vfs.FS) Options {
	return Options{Shards: shards, fs: fs, heldBytes: 1, limits: local.Limits{
		Backlog:  shard.Backlog{StagedRows: rows, CommittedRows: rows, TermBytes: 1 << 20},
		LogBytes: 1 << 20,
	}}
}

// Crash ends the store without saving anything.
func (s *Store) Crash() {
	store := s.reader.(*local.Store)
	store.Stop()
	_ = store.Folder.Unlock()
}
