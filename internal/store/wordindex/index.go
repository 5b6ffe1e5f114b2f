// Package wordindex leads from words to the string literals of a shard's dictionary that have them.
//
// A term keeps its number through merges, so the index is a list of parts for ranges of numbers. It is
// derived data: searches build it as they need it, no manifest names it, and a part that is lost is built again.
package wordindex

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/lodestone/lodestone/internal/base/fulltext"
	"github.com/lodestone/lodestone/internal/base/vfs"
	"github.com/lodestone/lodestone/internal/store/blockfile"
	"github.com/lodestone/lodestone/internal/store/dictionary"
)

const (
	suffix      = ".words"
	draftSuffix = ".words-draft"

	// Fewer than minFileTerms are indexed in memory in a moment, and are not worth a file.
	minFileTerms = 512
	maxPartTerms = 1 << 20
	// A new part takes in small ones before it, up to this size, so that parts stay few.
	maxAbsorbedBytes = 2 << 20
)

// An Index belongs to a shard and all its views. Goroutines may share it.
type Index struct {
	fs  vfs.FS
	dir string

	// parts cover the numbers from 1 without gaps: first those in files, then those in memory. It is nil until they are loaded.
	parts    atomic.Pointer[[]*part]
	building chan struct{} // holds a token while a part is loaded or built

	files   sync.Mutex // held while files are written or removed
	retired bool       // it may write no more files
}

// New returns the index of the shard in dir. It reads nothing yet. With no disk, it is kept in memory.
func New(disk vfs.FS, dir string) *Index {
	return &Index{fs: disk, dir: dir, building: make(chan struct{}, 1), retired: disk == nil}
}

func endOf(parts []*part) uint64 {
	if len(parts) == 0 {
		return 1
	}
	return parts[len(parts)-1].end
}

// Postings returns the literals that match each pattern, once it has indexed any terms that it had not.
func (x *Index) Postings(ctx context.Context, terms *dictionary.Dictionary, patterns []fulltext.Pattern) ([][]fulltext.Posting, error) {
	for damaged := false; ; {
		parts, err := x.extend(ctx, terms)
		if err != nil {
			return nil, err
		}
		if endOf(parts) <= uint64(terms.Terms()) {
			continue
		}
		lists, err := postingsIn(ctx, parts, patterns, uint64(terms.Terms()))
		if damaged || !errors.As(err, new(*blockfile.Damage)) {
			return lists, err
		}
		damaged = true
		x.discard()
	}
}

func postingsIn(ctx context.Context, parts []*part, patterns []fulltext.Pattern, last uint64) (lists [][]fulltext.Posting, err error) {
	defer blockfile.Catch(&err, &parts)
	for _, pattern := range patterns {
		encoded, room := make([][][]byte, len(parts)), 0
		for i, p := range parts {
			if ctx.Err() != nil {
				return nil, context.Cause(ctx)
			}
			encoded[i] = p.listsOf(pattern)
			room += p.atMost(encoded[i])
		}
		list := make([]fulltext.Posting, 0, room)
		for i, p := range parts {
			list = p.appendPostings(list, encoded[i])
		}
		for len(list) > 0 && list[len(list)-1].Literal.Payload() > last { // indexed for a later view
			list = list[:len(list)-1]
		}
		lists = append(lists, list)
	}
	return lists, nil
}

// Extend builds one more part, if a dictionary has terms that are not indexed.
func (x *Index) Extend(ctx context.Context, terms *dictionary.Dictionary) (fulltext.Progress, error) {
	parts, err := x.extend(ctx, terms)
	return fulltext.Progress{Done: min(int64(endOf(parts)-1), terms.Terms()), Total: terms.Terms()}, err
}

func (x *Index) extend(ctx context.Context, terms *dictionary.Dictionary) (parts []*part, err error) {
	end := uint64(terms.Terms()) + 1
	if loaded := x.parts.Load(); loaded != nil && endOf(*loaded) >= end {
		return *loaded, nil
	}
	select {
	case x.building <- struct{}{}:
		defer func() { <-x.building }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	defer blockfile.Catch(&err, terms)
	if loaded := x.parts.Load(); loaded != nil {
		parts = *loaded
	} else {
		parts = x.load(terms)
	}
	if endOf(parts) < end {
		if parts, err = x.build(ctx, terms, parts); err != nil {
			return nil, err
		}
	}
	x.parts.Store(&parts)
	return parts, nil
}

// build returns parts with one more. Only terms that are in files are indexed in one: after a crash, the others may get new numbers.
func (x *Index) build(ctx context.Context, terms *dictionary.Dictionary, parts []*part) ([]*part, error) {
	saved, end := uint64(1), uint64(terms.Terms())+1
	for _, file := range terms.Files() {
		saved += uint64(file.Terms())
	}
	onDisk := slices.DeleteFunc(slices.Clone(parts), func(p *part) bool { return p.Name() == "" })
	toFile := saved >= endOf(onDisk)+minFileTerms && x.isWritable()
	if toFile {
		parts, end = onDisk, saved
	}
	start, kept, absorbed := endOf(parts), len(parts), int64(0)
	first := start
	for ; kept > 0; kept-- {
		p := parts[kept-1]
		absorbed += p.Size()
		if (p.Name() != "") != toFile || p.end-p.first > 2*(end-first) || absorbed > maxAbsorbedBytes || end-p.first > maxPartTerms {
			break
		}
		first = p.first
	}
	b, err := collect(ctx, terms, first, start, min(end, first+maxPartTerms))
	if err != nil {
		return nil, err
	}
	var file *blockfile.File
	if toFile {
		file = x.save(b, terms, parts[kept:])
	}
	if file == nil {
		if file, err = b.write(blockfile.Place{}, terms); err != nil {
			return nil, err
		}
	}
	built, err := newPart(file)
	return append(slices.Clip(parts[:kept]), built), err
}

func (x *Index) isWritable() bool {
	x.files.Lock()
	defer x.files.Unlock()
	return !x.retired
}

// save writes a part's file, and removes those that it replaces. On a disk that is full
// or read-only it returns nil, and the index goes on in memory.
func (x *Index) save(b *builder, terms *dictionary.Dictionary, replaced []*part) *blockfile.File {
	x.files.Lock()
	defer x.files.Unlock()
	if x.retired {
		return nil
	}
	// Several processes may read one folder, so each writes under a name of its own.
	draft, name := filepath.Join(x.dir, rand.Text()+draftSuffix), filepath.Join(x.dir, fmt.Sprintf("%012d-%012d%s", b.first, b.end(), suffix))
	file, err := b.write(blockfile.Place{FS: x.fs, Name: draft}, terms)
	if err == nil {
		file.Close()
		err = x.fs.Rename(draft, name)
	}
	if err == nil {
		file, err = blockfile.Open(x.fs, name, format)
	}
	if err != nil {
		x.retired, _ = true, x.fs.Remove(draft)
		return nil
	}
	for _, p := range replaced {
		_ = x.fs.Remove(p.Name()) // or else when the index is next loaded
	}
	return file
}

// load opens the longest chain of sound parts, and removes every other.
func (x *Index) load(terms *dictionary.Dictionary) (parts []*part) {
	x.files.Lock()
	defer x.files.Unlock()
	if x.retired {
		return nil
	}
	names := Files(x.fs, x.dir)
	for i, name := range names {
		start, _, _ := strings.Cut(filepath.Base(name), "-")
		isLongest := i == len(names)-1 || !strings.HasPrefix(filepath.Base(names[i+1]), start)
		var p *part
		if file, err := Open(x.fs, name); err == nil {
			p, _ = newPart(file)
		}
		if p != nil && isLongest && p.first == endOf(parts) && p.sample == sampleOf(terms, p.first, p.end) {
			parts = append(parts, p)
		} else {
			_ = x.fs.Remove(name) // it is not used, whether or not that works
		}
	}
	return parts
}

// discard drops the parts, after one was found damaged.
func (x *Index) discard() {
	x.building <- struct{}{}
	defer func() { <-x.building }()
	x.files.Lock()
	defer x.files.Unlock()
	if !x.retired {
		_ = x.remove(suffix) // what stays is replaced
	}
	x.parts.Store(new([]*part))
}

// Erase removes the index's files, and returns an empty index to take its place.
// Views that still have the old one can search, but leave nothing on disk.
func (x *Index) Erase() (*Index, error) {
	x.files.Lock()
	defer x.files.Unlock()
	x.retired = true
	return New(x.fs, x.dir), errors.Join(x.remove(suffix), x.remove(draftSuffix))
}

// RemoveDrafts removes what a crash left half written.
func (x *Index) RemoveDrafts() error { return x.remove(draftSuffix) }

// Close unmaps the index's files. Nothing may search it again.
func (x *Index) Close() {
	if parts := x.parts.Load(); parts != nil {
		for _, p := range *parts {
			p.Close()
		}
	}
}

func (x *Index) remove(suffix string) error {
	names, err := x.fs.List(x.dir)
	for _, name := range names {
		if !strings.HasSuffix(name, suffix) {
			continue
		}
		if failure := x.fs.Remove(filepath.Join(x.dir, name)); !errors.Is(failure, fs.ErrNotExist) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

// Files returns the paths of the index's files in a shard's folder, in order: none, if that cannot be read.
func Files(disk vfs.FS, dir string) (paths []string) {
	names, _ := disk.List(dir)
	for _, name := range names {
		if strings.HasSuffix(name, suffix) {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	slices.Sort(paths)
	return paths
}

// Open maps one of the index's files.
func Open(disk vfs.FS, path string) (*blockfile.File, error) {
	return blockfile.Open(disk, path, format)
}
