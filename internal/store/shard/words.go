package shard

import (
	"context"

	"github.com/lodestone/lodestone/internal/base/fulltext"
	"github.com/lodestone/lodestone/internal/base/vfs"
	"github.com/lodestone/lodestone/internal/store/wordindex"
)

// Postings implements fulltext.Indexed.
func (s *Source) Postings(ctx context.Context, patterns []fulltext.Pattern) ([][]fulltext.Posting, error) {
	return s.view.words.Postings(ctx, &s.view.terms, patterns)
}

// IndexWords implements fulltext.Indexed.
func (s *Source) IndexWords(ctx context.Context) (fulltext.Progress, error) {
	return s.view.words.Extend(ctx, &s.view.terms)
}

// inspectWords maps the files of the index of words.
func inspectWords(disk vfs.FS, dir string) (files []InspectedFile) {
	for _, name := range wordindex.Files(disk, dir) {
		file, err := wordindex.Open(disk, name)
		files = append(files, InspectedFile{Name: name, File: file, Err: err, Discard: func() { _ = disk.Remove(name) }})
	}
	return files
}
