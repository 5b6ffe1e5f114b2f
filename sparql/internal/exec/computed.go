package exec

import (
	"encoding/binary"
	"fmt"
	"runtime"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
)

// computedTerms holds, once each, the terms that a query has met and its source lacks. A term is
// known by its place: a chunk in memory and an offset in that or, once memory is short, an offset in a file.
// The query's goroutines share them.
type computedTerms struct {
	mu     sync.Mutex
	chunks [][]byte // each term follows its length
	bytes  int
	file   *tempFile
	tail   []byte // what is yet to be written to the file

	// The tables grow one at a time, so that growing needs little room. A slot has
	// the top bits of a term's hash above its place, and is 0 if it is free.
	tables [64]struct {
		slots pagedList[uint64]
		n     int
	}
}

const (
	chunkBits   = 16
	addressBits = 40
	inFile      = 1 << (addressBits - 1)
)

// find returns a term's place, adding it if that is asked for. Otherwise an absent term gives 0.
func (c *computedTerms) find(m *machine, term rdf.Term, add bool) uint64 {
	hash := xxh3.Hash(term)
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.findLocked(m, term, hash, add)
}

// addAll is find for each of some terms whose id is None. Loading all their slots first lets the processor wait for them together.
func (c *computedTerms) addAll(m *machine, terms []rdf.Term, ids []index.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var hashes [64]uint64
	for from := 0; from < len(terms); from += len(hashes) {
		some := terms[from:min(from+len(hashes), len(terms))]
		for i, term := range some {
			hashes[i] = xxh3.Hash(term)
		}
		var sum uint64
		for _, hash := range hashes[:len(some)] {
			if slots := c.tables[hash%uint64(len(c.tables))].slots.items; len(slots) > 0 {
				sum += slots[hash>>addressBits&uint64(len(slots)-1)]
			}
		}
		runtime.KeepAlive(sum) // or the loads would be compiled away
		for i, term := range some {
			if ids[from+i] == index.None {
				ids[from+i] = index.NewID(index.TagLocal, c.findLocked(m, term, hashes[i], true))
			}
		}
	}
}

func (c *computedTerms) findLocked(m *machine, term rdf.Term, hash uint64, add bool) uint64 {
	table := &c.tables[hash%uint64(len(c.tables))]
	if !add && table.n == 0 {
		return 0
	}
	if 4*table.n >= 3*len(table.slots.items) {
		c.grow(m, &table.slots)
	}
	for at := hash >> addressBits; ; at++ {
		switch slot := &table.slots.items[at&uint64(len(table.slots.items)-1)]; {
		case *slot == 0 && add:
			place := c.store(m, term)
			*slot, table.n = hash>>addressBits<<addressBits|place, table.n+1
			return place
		case *slot == 0:
			return 0
		case *slot>>addressBits == hash>>addressBits && c.read(m, *slot%(1<<addressBits)).Equal(term):
			return *slot % (1 << addressBits)
		}
	}
}

func (c *computedTerms) grow(m *machine, table *pagedList[uint64]) {
	const smallestFile = 512
	size := max(8, 2*len(table.items))
	// The index is used far more than the text, and so leaves memory later.
	inFile := c.file != nil && size >= smallestFile && (m.budget.filledBeyond(5, size*8) || m.budget.Tuning.SpillBytes > 0)
	grown := newPagedList[uint64](m, size, inFile)
	m.chargeLasting(grown.memoryBytes() - table.memoryBytes())
	for _, slot := range table.items {
		at := slot >> addressBits
		for slot != 0 && grown.items[at&uint64(size-1)] != 0 {
			at++
		}
		grown.items[at&uint64(size-1)] |= slot
	}
	table.free()
	*table = grown
}

func (c *computedTerms) close() {
	if c.file != nil {
		c.file.close()
	}
	for i := range c.tables {
		c.tables[i].slots.free()
		c.tables[i].n = 0
	}
}

func (c *computedTerms) store(m *machine, term rdf.Term) (place uint64) {
	size, last := len(term)+binary.MaxVarintLen32, len(c.chunks)-1
	if c.file == nil && (last < 0 || len(c.chunks[last])+size > cap(c.chunks[last])) {
		if m.mustSpill(c.bytes, size) {
			file, err := m.budget.newTempFile()
			m.fail(err)
			c.file = file
		}
		if c.file == nil {
			size = max(size, min(c.bytes+256, 1<<chunkBits))
			c.chunks, c.bytes, last = append(c.chunks, make([]byte, 0, size)), c.bytes+size, last+1
			m.chargeLasting(size)
		}
	}
	if c.file == nil {
		place = uint64(len(c.chunks))<<chunkBits | uint64(len(c.chunks[last]))
		c.chunks[last] = append(binary.AppendUvarint(c.chunks[last], uint64(len(term))), term...)
		return place
	}
	if len(c.tail) >= 1<<chunkBits {
		m.fail(c.file.append(c.tail))
		c.tail = nil // what was read from it may still be in use
	}
	place = inFile + uint64(c.file.size) + uint64(len(c.tail))
	c.tail = append(binary.AppendUvarint(c.tail, uint64(len(term))), term...)
	return place
}

func (c *computedTerms) term(m *machine, place uint64) rdf.Term {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.read(m, place)
}

func (c *computedTerms) read(m *machine, place uint64) rdf.Term {
	var stored []byte
	switch offset := int64(place &^ inFile); {
	case place&inFile == 0:
		stored = c.chunks[place>>chunkBits-1][place%(1<<chunkBits):]
	case offset >= c.file.size:
		stored = c.tail[offset-c.file.size:]
	default:
		const usualSize = 128
		stored = make([]byte, min(usualSize, c.file.size-offset))
		_, err := c.file.file.ReadAt(stored, offset)
		if size, n := binary.Uvarint(stored); err == nil && n+int(size) > len(stored) {
			stored = make([]byte, n+int(size))
			_, err = c.file.file.ReadAt(stored, offset)
		}
		if err != nil {
			m.fail(fmt.Errorf("reading the query's terms from a temporary file: %w", err))
			return nil
		}
	}
	size, n := binary.Uvarint(stored)
	return stored[n : n+int(size) : n+int(size)]
}
