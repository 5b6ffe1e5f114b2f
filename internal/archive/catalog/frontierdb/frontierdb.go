// Package frontierdb is the catalog's record of crawling: jobs, their URLs and
// queues, the log of what became of each URL, and the leases of workers.
package frontierdb

import (
	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
)

// A Reader has the reads, which work both in a transaction and outside one.
type Reader struct{ db *sqldb.Reader }

// NewReader returns a Reader.
func NewReader(db *sqldb.Reader) Reader { return Reader{db} }

// A Tx has the writes, as part of a transaction of the catalog.
type Tx struct {
	Reader
	db *sqldb.Tx

	// Changes to queues and counts are gathered, so that a batch of documents updates each such row once.
	change  Change
	tallies map[tallyKey]int64

	// What the transaction has already looked up or written.
	hosts      map[rowid.Host]bool
	predicates map[string]int64
	scopes     map[scopeKey]bool
	passes     map[rowid.Job]Pass
	pages      map[rowid.URL]listingPage
}

// NewTx returns a Tx.
func NewTx(db *sqldb.Tx) *Tx {
	return &Tx{
		Reader: Reader{&db.Reader}, db: db, change: Change{Queues: map[Queue]int{}}, tallies: map[tallyKey]int64{},
		hosts: map[rowid.Host]bool{}, predicates: map[string]int64{}, scopes: map[scopeKey]bool{},
		passes: map[rowid.Job]Pass{}, pages: map[rowid.URL]listingPage{},
	}
}

// Finish writes the counts and queues that the transaction has gathered, and returns what it changed.
func (tx *Tx) Finish() (Change, error) {
	if err := tx.writeQueues(); err != nil {
		return Change{}, err
	}
	return tx.change, tx.writeTallies()
}

// A Change tells a worker in this process what a transaction did, sooner than
// it would find out by asking.
type Change struct {
	// Jobs is set if a job was added or changed its state.
	Jobs bool
	// Queues holds the queues that gained URLs, each with the best new priority.
	Queues map[Queue]int
}
