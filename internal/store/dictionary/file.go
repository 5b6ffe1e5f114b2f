package dictionary

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/lodestone/lodestone/internal/base/vfs"
	"github.com/lodestone/lodestone/internal/store/blockfile"
	"github.com/lodestone/lodestone/internal/store/fsst"
	"github.com/lodestone/lodestone/rdf"
)

var format = blockfile.Format{Magic: "LODEDICT", Version: 1}

// A file has a section for each page of terms, and then these.
const (
	entriesSection = iota // a fingerprint and a term's place in the file, in one word; ascending
	bucketsSection        // for each value of a fingerprint's top bits, where its entries start
	boundsSection         // the number of each page's first term, and one past the last term
	fixedSections
)

// A page starts with a symbol table for names and one for other terms. Then come
// the offset of each group of terms, and the groups. A group is the size of its
// header, the header (each term's coded length, doubled, plus its table), and the codes.
const (
	tablesPerPage = 2
	offsetsAt     = tablesPerPage * fsst.TableSize
	groupTerms    = 16
)

// A File holds the terms of a range of numbers.
type File struct {
	*blockfile.File
	first, end       uint64
	bounds           []uint64
	entries, buckets blockfile.Section
	bucketShift      uint
	heads            fileHeads
}

// Open maps a dictionary file.
func Open(fs vfs.FS, name string) (*File, error) {
	container, err := blockfile.Open(fs, name, format)
	if err != nil {
		return nil, err
	}
	return open(container)
}

func open(container *blockfile.File) (f *File, err error) {
	defer blockfile.Catch(&err, container)
	pages := container.Sections() - fixedSections
	f = &File{
		File:    container,
		entries: container.Section(pages + entriesSection),
		buckets: container.Section(pages + bucketsSection),
		bounds:  make([]uint64, pages+1),
	}
	for i := range f.bounds {
		f.bounds[i] = container.Section(pages + boundsSection).Uint64(i)
	}
	f.first, f.end = f.bounds[0], f.bounds[pages]
	f.bucketShift = bucketShift(f.Terms())
	return f, nil
}

// bucketShift gives a file of so many terms 4 to 8 entries in a bucket.
func bucketShift(terms int) uint { return uint(32 - bits.Len(uint(terms/8))) }

// Terms returns the number of terms in the file.
func (f *File) Terms() int { return int(f.end - f.first) }

// bucket returns where the entries start and end that a fingerprint would be among.
func (f *File) bucket(hash uint32) (from, to int) {
	at := 4 * int(uint64(hash)>>f.bucketShift)
	bounds := binary.LittleEndian.Uint64(f.buckets.Bytes(at, at+8))
	return 8 * int(uint32(bounds)), 8 * int(bounds>>32)
}

func (f *File) find(term rdf.Term, hash uint32) uint64 {
	entries := f.entries.Bytes(f.bucket(hash))
	for ; len(entries) >= 8; entries = entries[8:] {
		if entry := binary.LittleEndian.Uint64(entries); uint32(entry>>32) == hash {
			if number := f.first + uint64(uint32(entry)); f.holds(number, term) {
				return number
			}
		}
	}
	return 0
}

func (f *File) holds(number uint64, term rdf.Term) bool {
	var room [1024]byte
	return bytes.Equal(f.appendTerm(room[:0], number), term)
}

// locate returns the page that has a number, its place there, and the first number of the next page.
func (f *File) locate(number uint64) (page blockfile.Section, place int, end uint64) {
	low, high := 0, len(f.bounds)-1
	for high-low > 1 {
		if middle := (low + high) / 2; f.bounds[middle] <= number {
			low = middle
		} else {
			high = middle
		}
	}
	return f.Section(low), int(number - f.bounds[low]), f.bounds[high]
}

// groupAt returns where in a page the group starts and ends that has a place.
func groupAt(page blockfile.Section, place int) (from, to int) {
	at := offsetsAt + 4*(place/groupTerms)
	bounds := binary.LittleEndian.Uint64(page.Bytes(at, at+8))
	return int(uint32(bounds)), int(bounds >> 32)
}

func (f *File) appendTerm(dst []byte, number uint64) []byte {
	group := f.groupOf(number)
	return group.appendTerm(dst, number)
}

// A termGroup reads the terms of one group. It is quickest if they are asked for in order.
type termGroup struct {
	page       blockfile.Section
	first, end uint64 // the numbers of its terms
	from, to   int    // in the page
	bytes      []byte // nil until it is loaded
	tables     [tablesPerPage]*fsst.Table
	// next is the number of the term whose field of the header, and whose codes, start at these places in bytes.
	next         uint64
	field, codes int
}

func (f *File) groupOf(number uint64) termGroup {
	page, place, end := f.locate(number)
	g := termGroup{page: page, first: number - uint64(place%groupTerms)}
	g.end = min(g.first+groupTerms, end)
	g.from, g.to = groupAt(page, place)
	return g
}

func (g *termGroup) has(number uint64) bool { return g.first <= number && number < g.end }

// load returns a sum of bytes from all over the group, which brings it into the processor's cache.
func (g *termGroup) load() byte {
	g.bytes, g.next = g.page.Bytes(g.from, g.to), g.end
	return g.bytes[0] + g.bytes[len(g.bytes)/4] + g.bytes[len(g.bytes)/2] + g.bytes[len(g.bytes)*3/4]
}

func (g *termGroup) appendTerm(dst []byte, number uint64) []byte {
	if g.bytes == nil {
		g.bytes, g.next = g.page.Bytes(g.from, g.to), g.end
	}
	if number < g.next {
		g.next, g.field, g.codes = g.first, 1, 1+int(g.bytes[0])
	}
	at, end, field := g.field, g.codes, uint64(0)
	for range number - g.next + 1 {
		n := 1
		field = uint64(g.bytes[at])
		if field >= 0x80 {
			field, n = binary.Uvarint(g.bytes[at:])
		}
		at, end = at+n, end+int(field/tablesPerPage)
	}
	g.next, g.field, g.codes = number+1, at, end
	table := &g.tables[field%tablesPerPage]
	if *table == nil {
		start := int(field%tablesPerPage) * fsst.TableSize
		*table = (*fsst.Table)(g.page.Bytes(start, start+fsst.TableSize))
	}
	return (*table).AppendDecoded(dst, g.bytes[end-int(field/tablesPerPage):end])
}
