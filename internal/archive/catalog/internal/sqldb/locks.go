package sqldb

import "errors"

// On SQLite all transactions take turns. On Postgres there are two kinds, kept apart by advisory locks.
//
// General transactions take turns with each other, so they may read a row and then write it.
//
// The transactions of workers wait for none of those, and run side by side. Each writes the
// rows of its worker's own hosts and captures, and locks whatever it might share in one fixed order.
// A general transaction that changes such rows in any other way first calls ExcludeWorkers.
const (
	GeneralLock = 0x6c6f6465
	LeaderLock  = GeneralLock + 1 // held by the leading controller
	workersLock = GeneralLock + 2 // shared by the transactions of workers
)

// Worker returns the worker of a cluster whose transaction this is, or 0 for a general one.
func (tx *Tx) Worker() int64 { return tx.worker }

// IsShared reports whether other transactions may be writing at the same time.
func (tx *Tx) IsShared() bool { return tx.dialect == Postgres }

// takeTurn takes the lock with which a transaction on Postgres begins.
func (tx *Tx) takeTurn() error {
	if tx.worker == 0 {
		return tx.Exec(`SELECT pg_advisory_xact_lock(?)`, GeneralLock)
	}
	return tx.Exec(`SELECT pg_advisory_xact_lock_shared(?)`, workersLock)
}

// ExcludeWorkers waits for the transactions of workers to end, and holds new ones back until this one has.
func (tx *Tx) ExcludeWorkers() error {
	switch {
	case tx.worker != 0:
		return errors.New("catalog: a worker's transaction cannot exclude the others")
	case !tx.IsShared() || tx.alone:
		return nil
	}
	tx.alone = true
	return tx.Exec(`SELECT pg_advisory_xact_lock(?)`, workersLock)
}

// Locking returns a clause such as FOR UPDATE, to end a query with, or nothing on SQLite.
func (tx *Tx) Locking(clause string) string {
	if tx.IsShared() {
		return " " + clause
	}
	return ""
}
