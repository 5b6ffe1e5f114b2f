// Package frontierdb is the catalog's record of crawling: jobs, their URLs and
// queues, the log of what became of each URL, and the leases of workers.
//
// The workers of a cluster write side by side. What a page changes is gathered by its transaction,
// and written at the end in a few statements on sets: apply.go has the order, and why it is safe.
package frontierdb

import (
	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
)

// A Reader has the reads, which work both in a transaction and outside one.
// They do not see what a transaction has only gathered.
type Reader struct{ db *sqldb.Reader }

// NewReader returns a Reader.
func NewReader(db *sqldb.Reader) Reader { return Reader{db} }

// A Tx has the writes, as part of a transaction of the catalog.
type Tx struct {
	Reader
	db *sqldb.Tx

	gathered gathered
	// Each queue's counts and its due time are written once, by Finish.
	change   Change
	counts   map[Queue]counts
	countErr error
	captured []rowid.URL

	passes map[rowid.Job]Pass
}

// NewTx returns a Tx.
func NewTx(db *sqldb.Tx) *Tx {
	return &Tx{
		Reader: Reader{&db.Reader}, db: db,
		change: Change{Queues: map[Queue]*QueueChange{}}, counts: map[Queue]counts{}, passes: map[rowid.Job]Pass{},
	}
}

// A Change tells a worker in this process what a transaction did, sooner than
// it would find out by asking.
type Change struct {
	// Jobs is set if a job was added or changed its state.
	Jobs bool
	// Queues holds the queues that gained URLs.
	Queues map[Queue]*QueueChange
}

// A QueueChange is what a transaction did to one queue.
type QueueChange struct {
	// Priority is the best among the URLs that it queued or revised.
	Priority int
	// Revised holds the URLs that were queued already, and whose Task is no longer the same.
	Revised []rowid.URL
}
