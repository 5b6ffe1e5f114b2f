package wordindex

import (
	"context"
	"encoding/binary"
	"iter"
	"maps"
	"slices"
	"sort"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/lodestone/lodestone/internal/base/fulltext"
	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/store/blockfile"
	"github.com/lodestone/lodestone/internal/store/dictionary"
	"github.com/lodestone/lodestone/rdf"
)

var format = blockfile.Format{Magic: "LODEWORD", Version: 1}

// The sections of a part, which docs/formats/words.md describes.
const (
	postingsSection = iota
	wordsSection
	groupsSection
	lengthsSection
	boundsSection
)

const (
	groupWords = 32
	// buildBytes is about how much memory the building of one part takes.
	buildBytes = 48 << 20
)

// A part indexes the terms whose numbers run from first to just before end.
type part struct {
	*blockfile.File
	first, end uint64
	sample     uint64
}

func newPart(file *blockfile.File) (p *part, err error) {
	defer blockfile.Catch(&err, file)
	bounds := file.Section(boundsSection)
	return &part{file, bounds.Uint64(0), bounds.Uint64(1), bounds.Uint64(2)}, nil
}

func appendTerm(dst []byte, terms *dictionary.Dictionary, number uint64) rdf.Term {
	dst, _ = terms.AppendTerm(dst, index.NewID(index.TagString, number))
	return dst
}

// sampleOf hashes some terms of a range, so that a part is never taken for that of another dictionary.
func sampleOf(terms *dictionary.Dictionary, first, end uint64) (hash uint64) {
	const samples = 16
	for i := range uint64(samples + 1) {
		hash = xxh3.HashSeed(appendTerm(nil, terms, first+(end-1-first)*i/samples), hash)
	}
	return hash
}

// A builder collects the postings of a range of terms.
type builder struct {
	first   uint64
	lists   map[string]*list
	lengths []byte
	bytes   int
}

// A list is a word's postings: for each, its distance from the one before times MaxCount, plus its count less one.
type list struct {
	encoded []byte
	last    uint32 // the place of the last posting, plus one
	lastAt  uint32 // where that posting starts
}

// collect reads terms from first up to end. Once it is past atLeast, it stops when its memory is full.
func collect(ctx context.Context, terms *dictionary.Dictionary, first, atLeast, end uint64) (*builder, error) {
	b := &builder{first: first, lists: make(map[string]*list)}
	var term rdf.Term
	var splitter fulltext.Splitter
	for number := first; number < end && (number <= atLeast || b.bytes < buildBytes); number++ {
		if number%1024 == 0 && ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		var words [][]byte
		if term = appendTerm(term[:0], terms, number); term.IsString() {
			words = splitter.Words(term.Value())
		}
		b.lengths = append(b.lengths, uint8(min(len(words), fulltext.MaxLength)))
		for _, word := range words {
			b.add(word)
		}
	}
	return b, nil
}

func (b *builder) end() uint64 { return b.first + uint64(len(b.lengths)) }

// add notes a word of the last term.
func (b *builder) add(word []byte) {
	const wordBytes, postingBytes = 112, 3
	l, place := b.lists[string(word)], uint32(len(b.lengths))
	if l == nil {
		l = new(list)
		b.lists[string(word)], b.bytes = l, b.bytes+len(word)+wordBytes
	}
	if l.last != place {
		l.lastAt = uint32(len(l.encoded))
		l.encoded, l.last, b.bytes = binary.AppendUvarint(l.encoded, uint64(place-l.last)*fulltext.MaxCount), place, b.bytes+postingBytes
	} else if l.encoded[l.lastAt]%fulltext.MaxCount < fulltext.MaxCount-1 {
		l.encoded[l.lastAt]++
	}
}

func (b *builder) write(place blockfile.Place, terms *dictionary.Dictionary) (*blockfile.File, error) {
	w := blockfile.Create(place, format)
	defer w.Abandon()
	var words, groups []byte
	postingsAt, previous := 0, ""
	endGroup := func() {
		groups, previous = binary.LittleEndian.AppendUint64(groups, uint64(postingsAt)<<32|uint64(len(words))), ""
	}
	for i, word := range slices.Sorted(maps.Keys(b.lists)) {
		if i%groupWords == 0 {
			endGroup()
		}
		shared, postings := 0, b.lists[word].encoded
		for shared < len(previous) && previous[shared] == word[shared] {
			shared++
		}
		words = append(append(words, byte(shared), byte(len(word)-shared)), word[shared:]...)
		words, postingsAt, previous = binary.AppendUvarint(words, uint64(len(postings))), postingsAt+len(postings), word
		w.Append(postings)
	}
	endGroup()
	for _, section := range [][]byte{nil, words, groups, b.lengths} {
		w.Append(section)
		w.EndSection()
	}
	for _, n := range []uint64{b.first, b.end(), sampleOf(terms, b.first, b.end())} {
		w.Uint64(n)
	}
	w.EndSection()
	return w.Finish()
}

// group returns the entries of a group of words, and where its postings start.
func (p *part) group(i int) (entries []byte, postingsAt int) {
	start, end := p.Section(groupsSection).Uint64(i), p.Section(groupsSection).Uint64(i+1)
	return p.Section(wordsSection).Bytes(int(uint32(start)), int(uint32(end))), int(start >> 32)
}

// listsOf returns the encoded postings of each word that matches a pattern.
func (p *part) listsOf(pattern fulltext.Pattern) (lists [][]byte) {
	groups, from := p.Section(groupsSection).Len()/8-1, 0
	if !pattern.AnyBefore {
		from = max(0, sort.Search(groups, func(i int) bool {
			entries, _ := p.group(i)
			return string(entries[2:2+entries[1]]) > pattern.Text
		})-1)
	}
	var word []byte
	for i := from; i < groups; i++ {
		for entries, at := p.group(i); len(entries) > 0; {
			end := 2 + int(entries[1])
			size, n := binary.Uvarint(entries[end:])
			word, entries = append(word[:entries[0]], entries[2:end]...), entries[end+n:]
			if pattern.Matches(word) {
				lists = append(lists, p.Section(postingsSection).Bytes(at, at+int(size)))
			} else if !pattern.AnyBefore && strings.Compare(string(word), pattern.Text) > 0 {
				return lists
			}
			at += int(size)
		}
	}
	return lists
}

// decode yields the places and counts of a list.
func decode(list []byte) iter.Seq2[int, uint8] {
	return func(yield func(int, uint8) bool) {
		for place := -1; len(list) > 0; {
			value, n := uint64(list[0]), 1
			if value >= 0x80 {
				value, n = binary.Uvarint(list)
			}
			place, list = place+int(value/fulltext.MaxCount), list[n:]
			if !yield(place, uint8(value%fulltext.MaxCount)+1) {
				return
			}
		}
	}
}

// atMost returns a bound on the literals in some lists of the part.
func (p *part) atMost(lists [][]byte) (n int) {
	for _, list := range lists {
		n += len(list)
	}
	return min(n, int(p.end-p.first))
}

// appendPostings appends the literals of some lists, each once, in ascending order.
func (p *part) appendPostings(dst []fulltext.Posting, lists [][]byte) []fulltext.Posting {
	if len(lists) == 0 {
		return dst
	}
	section := p.Section(lengthsSection)
	lengths := section.Bytes(0, section.Len())
	posting := func(place int, count uint8) fulltext.Posting {
		return fulltext.Posting{Literal: index.NewID(index.TagString, p.first+uint64(place)), Count: count, Length: lengths[place]}
	}
	if len(lists) == 1 {
		for place, count := range decode(lists[0]) {
			dst = append(dst, posting(place, count))
		}
		return dst
	}
	counts := make([]uint8, len(lengths))
	for _, list := range lists {
		for place, count := range decode(list) {
			counts[place] = min(counts[place]+count, fulltext.MaxCount)
		}
	}
	for place, count := range counts {
		if count > 0 {
			dst = append(dst, posting(place, count))
		}
	}
	return dst
}
