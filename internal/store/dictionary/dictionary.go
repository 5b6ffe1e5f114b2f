// Package dictionary numbers a shard's terms from 1, in order of arrival, and
// finds a term from its number and a number from its term. The newest terms are
// in memory; the rest are in immutable files that each hold a range of numbers.
package dictionary

import (
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/store/blockfile"
	"github.com/lodestone/lodestone/rdf"
)

// A Dictionary has one writer. A copy of it, made by that writer, is a fixed
// view that any number of goroutines may read while the original grows.
type Dictionary struct {
	files []*File // never changed in place
	tail  tail
}

// New returns the dictionary that the files hold, which are in order.
func New(files []*File) Dictionary {
	next := uint64(1)
	if len(files) > 0 {
		next = files[len(files)-1].end
	}
	return Dictionary{files: files, tail: tail{first: next}}
}

// Files returns the dictionary's files, in order.
func (d *Dictionary) Files() []*File { return d.files }

// Terms returns the number of terms.
func (d *Dictionary) Terms() int64 { return int64(d.tail.first) - 1 + int64(len(d.tail.ends)) }

// MemoryBytes returns about how much memory Flush would free.
func (d *Dictionary) MemoryBytes() int { return len(d.tail.text) + 24*len(d.tail.ends) }

// fingerprint is the part of a term's hash that lookup tables hold. A match is
// always confirmed against the text, so a collision costs only time.
func fingerprint(term rdf.Term) uint32 { return uint32(xxh3.Hash(term) >> 32) }

// Lookup returns a term's id, or index.None.
func (d *Dictionary) Lookup(term rdf.Term) index.ID {
	if id, ok := index.Inline(term); ok {
		return id
	}
	return d.lookup(term, fingerprint(term))
}

func (d *Dictionary) lookup(term rdf.Term, hash uint32) index.ID {
	if number := d.find(term, hash); number != 0 {
		return index.NewID(index.DictionaryTag(term), number)
	}
	return index.None
}

// Add returns a term's id, after giving it one if it had none.
func (d *Dictionary) Add(term rdf.Term) index.ID {
	if id, ok := index.Inline(term); ok {
		return id
	}
	return d.add(term, fingerprint(term))
}

func (d *Dictionary) add(term rdf.Term, hash uint32) index.ID {
	number := d.find(term, hash)
	if number == 0 {
		number = d.tail.add(term, hash)
	}
	return index.NewID(index.DictionaryTag(term), number)
}

func (d *Dictionary) find(term rdf.Term, hash uint32) uint64 {
	number := d.tail.find(term, hash)
	for i := 0; number == 0 && i < len(d.files); i++ {
		number = d.files[i].find(term, hash)
	}
	return number
}

// AppendTerm appends the term that has an id, and reports whether there is one.
func (d *Dictionary) AppendTerm(dst []byte, id index.ID) ([]byte, bool) {
	number := id.Payload()
	switch {
	case id.IsInline():
		return index.AppendInline(dst, id), true
	case number == 0 || id.Tag() > index.TagTyped || int64(number) > d.Terms():
		return dst, false
	case number >= d.tail.first:
		return append(dst, d.tail.term(int(number-d.tail.first))...), true
	}
	return d.fileOf(number).appendTerm(dst, number), true
}

func (d *Dictionary) isInFile(id index.ID) bool {
	return id.Tag() <= index.TagTyped && id.Payload() != 0 && id.Payload() < d.tail.first
}

func (d *Dictionary) fileOf(number uint64) *File {
	i := 0
	for number >= d.files[i].end {
		i++
	}
	return d.files[i]
}

// Flush moves the terms that are in memory to a new file, if there are any.
func (d *Dictionary) Flush(place blockfile.Place) error {
	if len(d.tail.ends) == 0 {
		return nil
	}
	file, err := writeTail(place, &d.tail)
	if err != nil {
		return err
	}
	text, slots := len(d.tail.text), len(d.tail.slots)
	*d = New(append(slices.Clip(d.files), file))
	d.tail.lastText, d.tail.lastSlots = text+text/16, slots
	return nil
}

// Replace puts a merged file in the place of those that it was made from.
func (d *Dictionary) Replace(merged *File) {
	from := slices.IndexFunc(d.files, func(f *File) bool { return f.first == merged.first })
	to := slices.IndexFunc(d.files, func(f *File) bool { return f.end == merged.end })
	d.files = slices.Concat(d.files[:from], []*File{merged}, d.files[to+1:])
}
