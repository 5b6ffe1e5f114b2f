package dictionary

import (
	"context"
	"encoding/binary"

	"github.com/lodestone/lodestone/internal/store/blockfile"
	"github.com/lodestone/lodestone/internal/store/fsst"
	"github.com/lodestone/lodestone/rdf"
)

const (
	// A page ends at this much text. Its tables take milliseconds to learn.
	pageText = 8 << 20
	// Pages smaller than this are joined and coded afresh when files merge.
	smallPage = 256 << 10

	sampleBytes = 32 << 10
	samplePiece = 256
)

// A writer writes the pages of a file, and then its lookup entries.
type writer struct {
	out      *blockfile.Writer
	bounds   []uint64
	encoders [tablesPerPage]fsst.Encoder
	groups   []byte
	buckets  []byte
	entries  uint32
	shift    uint
}

func newWriter(place blockfile.Place, first uint64, terms int) *writer {
	return &writer{out: blockfile.Create(place, format), bounds: []uint64{first}, shift: bucketShift(terms)}
}

func writeTail(place blockfile.Place, t *tail) (*File, error) {
	w := newWriter(place, t.first, len(t.ends))
	w.addPages(t)
	for _, entry := range t.sortedEntries() {
		w.addEntry(entry)
	}
	return w.finish()
}

func tableFor(term rdf.Term) int {
	if term.Kind() == rdf.KindIRI {
		return 0
	}
	return 1
}

// addPages adds all the terms of t.
func (w *writer) addPages(t *tail) {
	for from := 0; from < len(t.ends); {
		to, size := from, 0
		for ; to < len(t.ends) && size < pageText; to++ {
			size += len(t.term(to))
		}
		w.addPage(t, from, to)
		from = to
	}
}

func (w *writer) addPage(t *tail, from, to int) {
	for table := range w.encoders {
		w.encoders[table].Learn(sample(t, from, to, table))
		w.out.Append(w.encoders[table].Table()[:])
	}
	groupsAt := offsetsAt + 4*((to-from+groupTerms-1)/groupTerms+1)
	var offsets, header, codes []byte
	w.groups = w.groups[:0]
	for first := from; first < to; first += groupTerms {
		header, codes = header[:0], codes[:0]
		for i := first; i < min(first+groupTerms, to); i++ {
			term, start := t.term(i), len(codes)
			table := tableFor(term)
			codes = w.encoders[table].AppendEncoded(codes, term)
			header = binary.AppendUvarint(header, uint64((len(codes)-start)*tablesPerPage+table))
		}
		offsets = binary.LittleEndian.AppendUint32(offsets, uint32(groupsAt+len(w.groups)))
		w.groups = append(append(append(w.groups, byte(len(header))), header...), codes...)
	}
	w.out.Append(binary.LittleEndian.AppendUint32(offsets, uint32(groupsAt+len(w.groups))))
	w.out.Append(w.groups)
	w.endPage(to - from)
}

func (w *writer) copyPage(f *File, i int) {
	page := f.Section(i)
	w.out.Append(page.Bytes(0, page.Len()))
	w.endPage(int(f.bounds[i+1] - f.bounds[i]))
}

func (w *writer) endPage(terms int) {
	w.out.EndSection()
	w.bounds = append(w.bounds, w.bounds[len(w.bounds)-1]+uint64(terms))
}

// sample picks pieces of the terms that use a table, spread evenly over their text.
func sample(t *tail, from, to, table int) [][]byte {
	total := 0
	for i := from; i < to; i++ {
		if term := t.term(i); tableFor(term) == table {
			total += len(term)
		}
	}
	var pieces [][]byte
	seen, taken := 0, 0
	for i := from; i < to; i++ {
		term := t.term(i)
		for tableFor(t.term(i)) == table && len(term) > 0 {
			piece := term[:min(len(term), samplePiece)]
			if taken*total <= seen*sampleBytes {
				pieces = append(pieces, piece)
				taken += len(piece)
			}
			seen += len(piece)
			term = term[len(piece):]
		}
	}
	return pieces
}

// addEntry adds the next lookup entry, in ascending order.
func (w *writer) addEntry(entry uint64) {
	w.fillBuckets(entry >> 32 >> w.shift)
	w.out.Uint64(entry)
	w.entries++
}

func (w *writer) fillBuckets(last uint64) {
	for uint64(len(w.buckets)/4) <= last {
		w.buckets = binary.LittleEndian.AppendUint32(w.buckets, w.entries)
	}
}

func (w *writer) finish() (*File, error) {
	w.out.EndSection()
	w.fillBuckets(1 << 32 >> w.shift)
	w.out.Append(w.buckets)
	w.out.EndSection()
	for _, bound := range w.bounds {
		w.out.Uint64(bound)
	}
	w.out.EndSection()
	container, err := w.out.Finish()
	if err != nil {
		return nil, err
	}
	return open(container)
}

// MaxFileTerms is the most terms that one file can hold.
const MaxFileTerms = 1<<31 - 1

// Merge writes one file with the terms of several that follow one another.
func Merge(ctx context.Context, place blockfile.Place, files []*File) (_ *File, err error) {
	defer blockfile.Catch(&err, &files)
	first := files[0].first
	w := newWriter(place, first, int(files[len(files)-1].end-first))
	defer w.out.Abandon()
	if err := w.copyPages(ctx, files); err != nil {
		return nil, err
	}

	const exhausted = 1<<64 - 1
	heads, read := make([]uint64, len(files)), make([]int, len(files))
	advance := func(i int) {
		heads[i] = exhausted
		if 8*read[i] < files[i].entries.Len() {
			heads[i] = files[i].entries.Uint64(read[i]) + files[i].first - first
			read[i]++
		}
	}
	for i := range files {
		advance(i)
	}
	for {
		least := 0
		for i, head := range heads {
			if head < heads[least] {
				least = i
			}
		}
		if heads[least] == exhausted {
			return w.finish()
		}
		if w.entries%(1<<16) == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		w.addEntry(heads[least])
		advance(least)
	}
}

func (w *writer) copyPages(ctx context.Context, files []*File) error {
	var small tail // the terms of the small pages since the last large one
	for _, f := range files {
		for i := range len(f.bounds) - 1 {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			page := f.Section(i)
			if page.Len() >= smallPage || len(small.text) >= pageText {
				w.addPages(&small)
				small = tail{}
			}
			if page.Len() >= smallPage {
				w.copyPage(f, i)
				continue
			}
			for number := f.bounds[i]; number < f.bounds[i+1]; number++ {
				small.text = f.appendTerm(small.text, number)
				small.ends = append(small.ends, uint32(len(small.text)))
			}
		}
	}
	w.addPages(&small)
	return nil
}
