// Package memory divides one budget, that of the process, among all that holds much memory.
// The cache and the store's writes each get a fixed share. Queries, watches and the buffers of
// replies draw on a common pool, each through an Account. The rest is the collector's room.
package memory

import (
	"cmp"
	"os"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// The shares of the budget, as divisors.
const (
	poolShare   = 4
	cacheShare  = 12
	writesShare = 5
)

// freeBytes is what each Account may hold without drawing on the pool, so that a small query never fails for a large one.
const freeBytes = 2 << 20

var (
	given atomic.Int64 // the budget that SetBudget was given
	drawn atomic.Int64 // from the pool

	available = sync.OnceValue(func() int64 {
		const unknown = 4 << 30
		bytes, err := memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem)()
		if err != nil {
			bytes = unknown
		}
		return int64(min(bytes, processLimit(), uint64(debug.SetMemoryLimit(-1))))
	})
)

// Budget returns the memory that the process is to stay within. Unless SetBudget has given
// it, that is the least of the machine's, the container's, the process's limit and GOMEMLIMIT.
func Budget() int64 { return cmp.Or(given.Load(), available()) }

// SetBudget sets the budget, or with 0 confirms the default, and has the collector keep to it. It is for servers.
func SetBudget(bytes int64) {
	given.Store(cmp.Or(bytes, available()))
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(Budget() / 3 * 2) // which does not count SQLite's memory, or the stacks of threads
	}
}

// Pool returns the size of the pool. A program that has set no budget serves nobody else, so its queries may take all.
func Pool() int64 {
	if budget := given.Load(); budget != 0 {
		return budget / poolShare
	}
	return available()
}

// ForCache returns the most that cached answers should take.
func ForCache() int64 { return Budget() / cacheShare }

// ForWrites returns the most that the store should hold between two checkpoints.
func ForWrites() int64 { return Budget() / writesShare }

// An Account is what one query or buffer holds. The zero Account holds nothing. Goroutines may share it.
type Account struct {
	mu   sync.Mutex
	held int64
}

// Resize says that the account holds so many bytes from now on. It reports false, and
// changes nothing, if that is more than before and the pool has no room for it.
func (a *Account) Resize(bytes int64) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	more := max(bytes-freeBytes, 0) - max(a.held-freeBytes, 0)
	for more != 0 {
		before := drawn.Load()
		if more > 0 && before+more > Pool() {
			return false
		}
		if drawn.CompareAndSwap(before, before+more) {
			break
		}
	}
	a.held = bytes
	return true
}

// Close gives back all that the account holds.
func (a *Account) Close() { a.Resize(0) }

// Drawn returns how much of the pool is in use.
func Drawn() int64 { return drawn.Load() }
