package exec

import (
	"cmp"
	"sync"
	"sync/atomic"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/base/memory"
)

// A Budget is the memory and the temporary space that one query may hold. Its shards and its cores share it.
type Budget struct {
	Limit int64
	// TempLimit is the most that may be in files in TempDir. With 0, nothing spills.
	TempLimit int64
	TempDir   string
	// Exceeded, TempExceeded and Crowded are the errors for passing each limit, and for finding the process's pool empty.
	Exceeded, TempExceeded, Crowded error
	Tuning                          index.Tuning

	used, onDisk atomic.Int64
	mu           sync.Mutex
	account      memory.Account
	drawn        atomic.Int64 // what the account holds
}

// roomyBudget is the least that can spare large buffers, for each core or for each request to the shards.
const roomyBudget = 32 << 20

// drawStep is how far ahead of its needs a budget draws on the pool.
const drawStep = 256 << 10

func (b *Budget) take(bytes int) error {
	used := b.used.Add(int64(bytes))
	if bytes > 0 && used > b.Limit {
		return b.Exceeded
	}
	if drawn := b.drawn.Load(); used > drawn || used < drawn-4*drawStep || used == 0 {
		b.mu.Lock()
		defer b.mu.Unlock()
		used = b.used.Load()
		wanted := used + min(used, drawStep)
		if !b.account.Resize(wanted) {
			return cmp.Or(b.Crowded, b.Exceeded)
		}
		b.drawn.Store(wanted)
	}
	return nil
}

// filledBeyond reports whether more bytes would fill the budget beyond so many eighths, or the pool beyond a little more.
func (b *Budget) filledBeyond(eighths int64, more int) bool {
	return b.used.Load()+int64(more) > b.Limit/8*eighths || memory.Drawn()+int64(more) > memory.Pool()/8*(eighths+1)
}

// charge takes bytes from the budget for an operator, or gives them back.
func (m *machine) charge(bytes int) {
	m.held += bytes
	m.fail(m.budget.take(bytes))
}

// chargeLasting takes bytes that are held until the evaluation ends.
func (m *machine) chargeLasting(bytes int) {
	m.lasting += bytes
	m.fail(m.budget.take(bytes))
}

// mustSpill reports whether something that holds so many bytes, and may soon need more, should turn to the disk.
// That starts at half of the budget: the rest is for what cannot spill, and for garbage that awaits collection.
// What holds little is let be, since its files' buffers would take as much.
func (m *machine) mustSpill(held, more int) bool {
	b := m.budget
	if b.Tuning.SpillBytes > 0 {
		return held >= b.Tuning.SpillBytes
	}
	return b.TempLimit > 0 && int64(held+more) > min(b.Limit/16, 4<<20) && b.filledBeyond(4, more)
}

// close ends an evaluation, and gives back all that it holds.
func (m *machine) close() {
	for _, cleanup := range m.cleanups {
		cleanup()
	}
	for file := range m.files {
		file.close()
	}
	for table := range m.pagedTables {
		table.unmap()
	}
	if m.lineage != nil {
		m.lineage.nodes.free()
	}
	if !m.terms.borrowed {
		m.terms.computed.close()
	}
	_ = m.budget.take(-m.held - m.lasting) // giving back does not fail
	m.cleanups, m.held, m.lasting = nil, 0, 0
}
