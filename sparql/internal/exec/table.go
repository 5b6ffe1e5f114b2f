package exec

import (
	"math/bits"
	"runtime"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

// A keyTable numbers tuples of ids from 0, in the order in which it meets them.
type keyTable struct {
	*machine
	vars  []algebra.Var // the columns of a batch that make a tuple
	n     int
	keys  []index.ID // the tuples, end to end
	slots []int32    // open addressing; a tuple's number plus one
	shift uint
	key   []index.ID
	bytes int
	// lasting is set if the table outlives the pipeline that fills it.
	lasting bool
	// pages is set if the table may move to a file. It must then be released, and not be used after that.
	pages    bool
	mappings [2]*mapping
}

func (t *keyTable) charge(bytes int) {
	if t.lasting {
		t.chargeLasting(bytes)
	} else {
		t.machine.charge(bytes)
	}
}

const absent = -1

func (m *machine) newKeyTable(vars []algebra.Var) *keyTable {
	return &keyTable{machine: m, vars: vars, key: make([]index.ID, len(vars)), slots: make([]int32, 16), shift: 60}
}

// newPagedKeyTable returns a table that turns to the disk when memory is short.
func (m *machine) newPagedKeyTable(vars []algebra.Var) *keyTable {
	t := m.newKeyTable(vars)
	t.pages = true
	if m.pagedTables == nil {
		m.pagedTables = map[*keyTable]bool{}
	}
	return t
}

func (t *keyTable) tuple(number int32) []index.ID {
	return t.keys[int(number)*len(t.key):][:len(t.key)]
}

func mix(hash uint64, id index.ID) uint64 {
	return (bits.RotateLeft64(hash, 29) ^ uint64(id)) * 0x9E3779B97F4A7C15
}

func hashTuple(tuple []index.ID) (hash uint64) {
	for _, id := range tuple {
		hash = mix(hash, id)
	}
	return hash
}

// locate returns the slot that holds a key, or that would.
func (t *keyTable) locate(key []index.ID) *int32 {
	mask := uint64(len(t.slots) - 1)
	if len(key) == 1 {
		for i := mix(0, key[0]) >> t.shift; ; i = (i + 1) & mask {
			if slot := &t.slots[i]; *slot == 0 || t.keys[*slot-1] == key[0] {
				return slot
			}
		}
	}
	for i := hashTuple(key) >> t.shift; ; i = (i + 1) & mask {
		slot := &t.slots[i]
		if *slot == 0 {
			return slot
		}
		var difference index.ID
		for k, id := range t.keys[int(*slot-1)*len(key):][:len(key)] {
			difference |= id ^ key[k]
		}
		if difference == 0 {
			return slot
		}
	}
}

const (
	// cachedTuples is the size up to which a table stays in the processor's cache.
	cachedTuples = 1 << 16
	prefetchRows = 32
)

// prefetch reads the slots and tuples that the next few rows lead to, so that the processor waits for them all at once.
func (t *keyTable) prefetch(b *batch, from int) {
	var hashes [prefetchRows]uint64
	var slots [prefetchRows]int32
	n := min(prefetchRows, b.n-from)
	for _, v := range t.vars {
		for i := range n {
			hashes[i] = mix(hashes[i], b.at(v, from+i))
		}
	}
	for i, hash := range hashes[:n] {
		slots[i] = t.slots[hash>>t.shift]
	}
	var sum index.ID
	for _, slot := range slots[:n] {
		sum += t.keys[max(int(slot)-1, 0)*len(t.key)]
	}
	runtime.KeepAlive(sum)
}

func (t *keyTable) load(b *batch, row int) []index.ID {
	if row%prefetchRows == 0 && t.n > cachedTuples {
		t.prefetch(b, row)
	}
	for i, v := range t.vars {
		t.key[i] = b.at(v, row)
	}
	return t.key
}

// find returns the number of a row's tuple, or absent.
func (t *keyTable) find(b *batch, row int) int32 { return *t.locate(t.load(b, row)) - 1 }

// add returns the number of a row's tuple, and whether it is new.
func (t *keyTable) add(b *batch, row int) (number int32, added bool) { return t.addKey(t.load(b, row)) }

func (t *keyTable) addKey(key []index.ID) (number int32, added bool) {
	slot := t.locate(key)
	if *slot != 0 {
		return *slot - 1, false
	}
	t.n++
	*slot, t.keys = int32(t.n), append(t.keys, key...)
	if 2*t.n > len(t.slots) {
		t.reserve(len(t.slots))
	}
	return int32(t.n - 1), true
}

// reserve makes room for n tuples.
func (t *keyTable) reserve(n int) {
	size := 1 << bits.Len(uint(2*n-1))
	if n == 0 || size <= len(t.slots) {
		return
	}
	bytes := size*4 + size/2*len(t.key)*idBytes
	inFile := t.pages && (t.mappings[0] != nil || t.mustSpill(t.bytes+1, bytes))
	if inFile {
		bytes = 0
	}
	t.charge(bytes - t.bytes)
	// There is room for one tuple more than half of the slots, which is the one that makes the table grow.
	slots, keys := newPagedList[int32](t.machine, size, inFile), newPagedList[index.ID](t.machine, (size/2+1)*len(t.key), inFile)
	t.bytes, t.slots, t.shift = bytes, slots.items, uint(64-bits.TrailingZeros(uint(size)))
	t.keys = append(keys.items[:0], t.keys...)
	t.unmap()
	if inFile {
		t.mappings = [2]*mapping{slots.mapping, keys.mapping}
		t.pagedTables[t] = true
	}
	for number := range int32(t.n) {
		i := int(hashTuple(t.tuple(number)) >> t.shift)
		for t.slots[i] != 0 { // the tuples all differ, so none need be compared
			i = (i + 1) & (size - 1)
		}
		t.slots[i] = number + 1
	}
}

// growth returns how many more bytes the table takes, for a moment, if n more tuples make it grow.
func (t *keyTable) growth(n int) int {
	if 2*(t.n+n) > len(t.slots) {
		return 2 * t.bytes
	}
	return 0
}

// release gives the table's memory back to the budget.
func (t *keyTable) release() {
	t.charge(-t.bytes)
	t.unmap()
}

func (t *keyTable) unmap() {
	if t.pages {
		t.mappings[0].close()
		t.mappings[1].close()
		t.mappings = [2]*mapping{}
		delete(t.pagedTables, t)
	}
}

// asBatch returns the tuples as rows.
func (t *keyTable) asBatch() *batch { return t.someAsBatch(0, t.n) }

func (t *keyTable) someAsBatch(from, to int) *batch {
	b := t.newBatch()
	b.n = to - from
	for i, v := range t.vars {
		b.cols[v] = make([]index.ID, b.n)
		for row := range b.n {
			b.cols[v][row] = t.keys[(from+row)*len(t.key)+i]
		}
	}
	return b
}

// A rowIndex lists the rows of a batch that have each key.
type rowIndex struct {
	*keyTable
	first []int32 // by key
	next  []int32 // by row; absent ends a list
}

func (m *machine) indexRows(b *batch, vars []algebra.Var) rowIndex {
	x := rowIndex{keyTable: m.newKeyTable(vars), next: make([]int32, b.n)}
	x.reserve(b.n)
	x.bytes += 8 * b.n
	m.charge(8 * b.n)
	var last []int32
	for row := range int32(b.n) {
		x.next[row] = absent
		if key, added := x.add(b, int(row)); added {
			x.first, last = append(x.first, row), append(last, row)
		} else {
			x.next[last[key]], last[key] = row, row
		}
	}
	return x
}

// An idSet is a set of a dictionary's ids. Those are dense, so it keeps them as bits.
type idSet struct {
	*machine
	pages  map[index.ID]*idPage
	recent [64]*idPage
}

type idPage struct {
	number index.ID
	bits   [1 << (pageBits - 6)]uint64
}

const pageBits = 15

// add reports whether the id is new.
func (s *idSet) add(id index.ID) bool {
	number := id >> pageBits
	page := s.recent[number%64]
	if page == nil || page.number != number {
		page = s.page(number)
	}
	word, bit := &page.bits[id>>6%(1<<(pageBits-6))], uint64(1)<<(id%64)
	added := *word&bit == 0
	*word |= bit
	return added
}

func (s *idSet) page(number index.ID) *idPage {
	page := s.pages[number]
	if page == nil {
		if s.pages == nil {
			s.pages = map[index.ID]*idPage{}
		}
		page = &idPage{number: number}
		s.pages[number] = page
		s.charge(1 << (pageBits - 3))
	}
	s.recent[number%64] = page
	return page
}

// release empties the set, and gives its memory back to the budget.
func (s *idSet) release() {
	s.charge(-len(s.pages) << (pageBits - 3))
	*s = idSet{machine: s.machine}
}
