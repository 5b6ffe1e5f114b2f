package dictionary

import (
	"bytes"
	"math/bits"
	"sync/atomic"

	"github.com/lodestone/lodestone/internal/store/hugepage"
	"github.com/lodestone/lodestone/rdf"
)

// A tail holds the terms that are not yet in a file. It is only ever appended
// to, so a copy stays valid: it shares the slots, and ignores those that name a
// term beyond its own.
type tail struct {
	first uint64 // the number of its first term
	text  []byte
	ends  []uint32
	// slots is an open-addressed table. A slot holds a fingerprint and, below
	// it, a term's place plus one. A fingerprint's top bits choose its slot.
	slots []atomic.Uint64
	shift uint
	// Once it is not small, it grows at once to the sizes that the tail before it reached.
	lastText, lastSlots int
}

const smallText = 4 << 20

func (t *tail) term(i int) rdf.Term {
	start := uint32(0)
	if i > 0 {
		start = t.ends[i-1]
	}
	return t.text[start:t.ends[i]]
}

func (t *tail) find(term rdf.Term, hash uint32) uint64 {
	if len(t.slots) == 0 {
		return 0
	}
	for at := int(hash >> t.shift); ; at = (at + 1) & (len(t.slots) - 1) {
		slot := t.slots[at].Load()
		if slot == 0 {
			return 0
		}
		if i := int(uint32(slot)) - 1; uint32(slot>>32) == hash && i < len(t.ends) && bytes.Equal(t.term(i), term) {
			return t.first + uint64(i)
		}
	}
}

func (t *tail) add(term rdf.Term, hash uint32) uint64 {
	if 2*len(t.ends) >= len(t.slots) {
		t.grow()
	}
	room := len(term)
	if len(t.text) > smallText && len(t.text)+room > cap(t.text) {
		room = max(room, t.lastText-len(t.text))
	}
	t.text = append(hugepage.Grow(t.text, room), term...)
	t.ends = append(t.ends, uint32(len(t.text)))
	t.insert(uint64(hash)<<32 | uint64(len(t.ends)))
	return t.first + uint64(len(t.ends)) - 1
}

func (t *tail) insert(slot uint64) {
	at := int(slot >> 32 >> t.shift)
	for t.slots[at].Load() != 0 {
		at = (at + 1) & (len(t.slots) - 1)
	}
	t.slots[at].Store(slot)
}

func (t *tail) grow() {
	old := t.slots
	size := max(4*len(old), 1024)
	if len(t.text) > smallText {
		size = max(size, t.lastSlots)
	}
	t.slots = hugepage.Make[atomic.Uint64](size, size)
	t.shift = uint(32 - bits.TrailingZeros(uint(len(t.slots))))
	for i := range old {
		if slot := old[i].Load(); slot != 0 {
			t.insert(slot)
		}
	}
}

// sortedEntries returns a file's lookup entries for the tail's terms.
func (t *tail) sortedEntries() []uint64 {
	entries := make([]uint64, 0, len(t.ends))
	for i := range t.slots {
		if slot := t.slots[i].Load(); slot != 0 && int(uint32(slot)) <= len(t.ends) {
			// The slots are nearly in order already, so insertion takes a step or two.
			at := len(entries)
			entries = append(entries, 0)
			for ; at > 0 && entries[at-1] > slot-1; at-- {
				entries[at] = entries[at-1]
			}
			entries[at] = slot - 1
		}
	}
	return entries
}
