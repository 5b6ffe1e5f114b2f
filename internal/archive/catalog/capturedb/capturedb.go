// Package capturedb is the catalog's record of captures: what was received, what
// parsing made of it and by which recipe, and what a document's next visit needs to know.
package capturedb

import "github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"

// A Reader has the reads, which work both in a transaction and outside one.
type Reader struct{ db *sqldb.Reader }

// NewReader returns a Reader.
func NewReader(db *sqldb.Reader) Reader { return Reader{db} }

// A Tx has the writes, as part of a transaction of the catalog.
type Tx struct {
	Reader
	db           *sqldb.Tx
	checkedFiles map[string]bool
	documents    map[documentKey]Document // those that wait for Finish
}

// NewTx returns a Tx.
func NewTx(db *sqldb.Tx) *Tx {
	return &Tx{Reader{&db.Reader}, db, map[string]bool{}, map[documentKey]Document{}}
}

// Finish writes what the transaction has gathered.
func (tx *Tx) Finish() error { return tx.writeDocuments() }
