// Package index is the one interface through which the query evaluator sees
// storage: term ids, sorted scans over columns of them, and statistics.
// The store implements it once for each shard.
package index

import (
	"github.com/zeebo/xxh3"

	"github.com/lodestone/lodestone/rdf"
)

// A Source is the quads of one shard as they stood at one epoch and time.
// It never changes, and goroutines may share it. Its ids mean nothing to
// another Source, except for inline ones.
//
// Every quad is in a named graph; the union of the graphs is a view of them.
type Source interface {
	// Lookup returns a term's id, or None if the shard has never held the term.
	// A term that fits inline always has an id.
	Lookup(term rdf.Term) (ID, error)
	// AppendTerm appends the term that an id stands for.
	AppendTerm(dst []byte, id ID) ([]byte, error)

	// Cursor starts a scan. It yields nothing until its first Seek.
	Cursor(scan Scan) Cursor
	// Count returns about how many triples of the union lie in a range, at the
	// cost of two seeks. It is never too low. If exact, a scan would give as many.
	// A source that cannot tell cheaply returns Uncounted.
	Count(order Order, within Range) (n int64, exact bool, err error)

	// Predicates returns the statistics of each predicate, by ascending id.
	// It may list predicates that have no visible triple.
	Predicates() ([]Statistics, error)
	// Predicate returns the statistics of one predicate; they are zero if it is unused.
	Predicate(id ID) (Statistics, error)
	// AppendPredicatesOf appends, in ascending order, the predicates that may
	// have the given object. It misses none, but may list some in vain.
	AppendPredicatesOf(dst []ID, object ID) ([]ID, error)

	// Graphs returns, in ascending order, the graphs that have a quad here.
	Graphs() ([]ID, error)
	// Subjects returns, in ascending order, the subjects that a graph has here.
	// It gives up, with ok false, if there are more than limit, or too many to list cheaply.
	Subjects(graph ID, limit int) (subjects []ID, ok bool, err error)
}

// A BulkSource is a Source with faster ways to do much at once.
type BulkSource interface {
	// Divide returns, in ascending order, keys that cut a range into parts of about so many rows, for several goroutines to scan.
	Divide(order Order, within Range, rows int) ([]Key, error)
	// CountHarder is Count, but may spend a fraction of a scan's time to be exact.
	CountHarder(order Order, within Range) (n int64, exact bool, err error)
	// AppendTerms appends the terms of the first few ids, none of them inline, to text, and where each ends to ends.
	// It takes at least one, and stops once text has grown by limit.
	AppendTerms(text []byte, ends []int, ids []ID, limit int) ([]byte, []int, error)
	// LiteralsWithText returns all the literals, apart from inline ones, that have some text, whatever their
	// language or datatype. That is not known if it would take longer than reading so many terms.
	LiteralsWithText(text []byte, effort int64) (literals []rdf.Term, known bool, err error)
	// AppendIDs appends what Lookup returns for each term.
	AppendIDs(ids []ID, terms []rdf.Term) ([]ID, error)
}

// Uncounted stands for a count that is too large to be worth finding.
const Uncounted = 1 << 40

// Order is a sort order of triples.
type Order uint8

// The stored orders.
const (
	SPO Order = iota
	PSO
	POS
)

// A Key is a triple's ids in the sequence of some Order.
type Key [3]ID

// After returns the least key above key. No row has the greatest key, which stays as it is.
func After(key Key) Key {
	next := key
	for i := len(next) - 1; i >= 0; i-- {
		next[i]++
		if next[i] != 0 {
			return next
		}
	}
	return key
}

// A Range is the keys from First to Last, both included.
type Range struct{ First, Last Key }

// Prefix returns the range of the keys that start with the given ids.
func Prefix(ids ...ID) Range {
	r := Range{Last: Key{MaxID, MaxID, MaxID}}
	copy(r.First[:], ids)
	copy(r.Last[:], ids)
	return r
}

// A Scan says what a Cursor yields.
type Scan struct {
	Order Order
	// Quads asks for a row for each graph that holds a triple, in ascending
	// order of graph. Otherwise each triple comes once and has no graph.
	Quads bool
	// Graphs, unless nil, keeps only what these graphs hold. It is ascending.
	Graphs []ID
	// AnyOrder allows a range's rows to come as several sorted runs. Repeats allows a row to come more than once.
	AnyOrder, Repeats bool
	// Tally, if it is 1 or 2, says that only so many columns are read. Rows that agree in those may then
	// come as one, with its number in Batch.Counts. A range must have all such rows or none.
	Tally int
	// Rows, unless 0, is about how many rows will be read in all, which tells what preparation is worthwhile.
	Rows int64
}

// A Cursor walks ranges of one order. It belongs to one goroutine.
type Cursor interface {
	// Seek makes the cursor yield the given range next. Any range may follow
	// any other; one that lies a little ahead of the last is cheapest.
	Seek(within Range)
	// Next appends the range's next rows to b, in order, until b holds limit
	// rows or the range ends. It reports whether rows may remain.
	Next(b *Batch, limit int) (more bool, err error)
}

// A KeyCursor is a Cursor that can look up many keys together.
type KeyCursor interface {
	// SeekEach makes the cursor yield the rows that have a prefix of one or two ids and then one of the
	// keys, which are ascending. It fills Batch.Owners, and a key's own rows may be in any order.
	// It reports false, and does nothing, if a Seek for each key would be no slower.
	SeekEach(prefix, keys []ID) bool
}

// A Batch holds rows as columns.
type Batch struct {
	// Keys are the triples' columns, in the sequence of the scan's Order.
	Keys [3][]ID
	// Graphs is filled only by a scan for Quads.
	Graphs []ID
	// Counts says how many rows each stands for, in a scan with a Tally. Those beyond its end stand for one.
	Counts []int64
	// Owners has, after SeekEach, the place of each row's key.
	Owners []int32
}

// FillCounts makes Counts as long as the batch.
func (b *Batch) FillCounts() {
	for len(b.Counts) < b.Len() {
		b.Counts = append(b.Counts, 1)
	}
}

// Len returns the number of rows.
func (b *Batch) Len() int { return len(b.Keys[0]) }

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset() {
	b.Keys[0], b.Keys[1], b.Keys[2], b.Graphs = b.Keys[0][:0], b.Keys[1][:0], b.Keys[2][:0], b.Graphs[:0]
	b.Counts, b.Owners = b.Counts[:0], b.Owners[:0]
}

// Statistics describe the triples that have one predicate. They are estimates
// for planning, except that Triples is the true count if Exact is set.
type Statistics struct {
	Predicate ID
	Triples   int64
	Subjects  int64 // distinct
	Objects   int64 // distinct
	Exact     bool
}

// Buckets is the number of parts that subjects hash into, and so the most
// shards that an archive can have.
const Buckets = 256

// ShardOf returns which of n shards holds the quads that have this subject.
func ShardOf(subject rdf.Term, n int) int {
	return int(xxh3.Hash(subject)%Buckets) * n / Buckets
}
