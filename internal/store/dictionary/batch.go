package dictionary

import (
	"encoding/binary"
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
)

// window is how many terms are looked up together.
const window = 128

// AddAll appends what Add would return for each term.
//
// A lookup is a chain of loads that each miss the processor's caches. So this
// first walks the chains of a window of terms side by side, a link at a time,
// which lets the misses overlap; the real lookups then find all they need at hand.
func (d *Dictionary) AddAll(ids []index.ID, terms []rdf.Term) []index.ID {
	return d.findAll(ids, terms, d.add)
}

// LookupAll appends what Lookup would return for each term, in the way of AddAll.
func (d *Dictionary) LookupAll(ids []index.ID, terms []rdf.Term) []index.ID {
	return d.findAll(ids, terms, d.lookup)
}

func (d *Dictionary) findAll(ids []index.ID, terms []rdf.Term, find func(rdf.Term, uint32) index.ID) []index.ID {
	var room [window]uint32
	for some := range slices.Chunk(terms, window) {
		start, hashes := len(ids), room[:0]
		for _, term := range some {
			id, inline := index.Inline(term)
			ids = append(ids, id)
			if !inline {
				hashes = append(hashes, fingerprint(term))
			}
		}
		keep(d.tail.prefetch(hashes))
		for _, f := range d.files {
			keep(f.prefetch(hashes))
		}
		for i, term := range some {
			if ids[start+i] == index.None {
				ids[start+i], hashes = find(term, hashes[0]), hashes[1:]
			}
		}
	}
	return ids
}

// prefetch loads the memory that find will read, and returns a sum of it so that the loads are not compiled away.
func (t *tail) prefetch(hashes []uint32) (sum byte) {
	if len(t.slots) == 0 {
		return 0
	}
	var slots [window]uint64
	for i, hash := range hashes {
		slots[i] = t.slots[hash>>t.shift].Load()
	}
	found := 0
	for i, hash := range hashes {
		// A view shares the slots with the writer, which has terms that it lacks.
		if slot := slots[i]; slot != 0 && uint32(slot>>32) == hash && int(uint32(slot)) <= len(t.ends) {
			slots[found], found = uint64(uint32(slot)-1), found+1
		}
	}
	for i, place := range slots[:found] {
		slots[i] = uint64(t.ends[place])
	}
	for _, end := range slots[:found] {
		sum += t.text[end-1] + t.text[max(end, 48)-48]
	}
	return sum
}

func (f *File) prefetch(hashes []uint32) (sum byte) {
	var spans [window]struct{ from, to int }
	var numbers [window]uint64
	for i, hash := range hashes {
		spans[i].from, spans[i].to = f.bucket(hash)
	}
	for _, span := range spans[:len(hashes)] {
		if span.from < span.to {
			entries := f.entries.Bytes(span.from, span.to)
			sum += entries[0] + entries[len(entries)-1]
		}
	}
	found := 0
	for i, hash := range hashes {
		for entries := f.entries.Bytes(spans[i].from, spans[i].to); len(entries) >= 8; entries = entries[8:] {
			if entry := binary.LittleEndian.Uint64(entries); uint32(entry>>32) == hash {
				numbers[found], found = f.first+uint64(uint32(entry)), found+1
				break
			}
		}
	}
	for i, number := range numbers[:found] {
		page, place, _ := f.locate(number)
		spans[i].from, spans[i].to = groupAt(page, place)
	}
	for i, number := range numbers[:found] {
		page, place, _ := f.locate(number)
		group := page.Bytes(spans[i].from, spans[i].to)
		sum += group[0] + group[len(group)*(2*(place%groupTerms)+1)/(2*groupTerms)]
	}
	return sum
}

// keep takes a sum of loads that would otherwise be compiled away.
//
//go:noinline
func keep(byte) {}

// AppendTerms appends the terms of the first few ids to text, and where each ends to ends. It stops at one that the
// dictionary lacks, or once text has grown by limit. Like AddAll, it lets the loads for a window of them overlap.
func (d *Dictionary) AppendTerms(text []byte, ends []int, ids []index.ID, limit int) ([]byte, []int) {
	var groups [window]termGroup
	var sum byte
	ids, limit = ids[:min(len(ids), window)], limit+len(text)
	n := 0
	for _, id := range ids {
		if number := id.Payload(); d.isInFile(id) && (n == 0 || !groups[n-1].has(number)) {
			groups[n], n = d.fileOf(number).groupOf(number), n+1
		}
	}
	for i := range groups[:n] {
		sum += groups[i].load()
	}
	keep(sum)
	next := 0
	for _, id := range ids {
		known := true
		if number := id.Payload(); d.isInFile(id) {
			if !groups[next].has(number) {
				next++
			}
			text = groups[next].appendTerm(text, number)
		} else {
			text, known = d.AppendTerm(text, id)
		}
		if !known {
			break
		}
		ends = append(ends, len(text))
		if len(text) >= limit {
			break
		}
	}
	return text, ends
}
