package frontierdb

import (
	"cmp"
	"maps"
	"slices"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
)

// A queue's row of counts is also the lock on the queue and its URLs. Nearly always only the worker
// that leases the host wants it, since other workers send their links to that one's inbox. The lock is
// for the rest: a capture that outlives its lease or its worker, a record, a change of scope.
//
// No two transactions can deadlock, because each takes what it may share in one order: documents,
// hosts, predicates, scopes, robots.txt files, queues, entries, and within each by key.
// Writes that cannot keep to that call writeAlone.

// gathered is what a transaction has been asked to write, in the order in which apply writes it.
type gathered struct {
	scopes     []newScope
	turnedAway []Queue // those with URLs that have come into scope
	robots     map[string]RobotsFile
	links      []*incomingLink
	visits     []finishedVisit
	relinked   []Task
	steps      []func() error
	entries    []*incomingLink // the links that make one
	releases   []release

	// queues are those that the visits, the steps and the releases change.
	queues []Queue
}

// later has a step run once a queue is locked, and the transaction's links and visits are written.
func (tx *Tx) later(q Queue, step func() error) error {
	tx.gathered.queues, tx.gathered.steps = append(tx.gathered.queues, q), append(tx.gathered.steps, step)
	return nil
}

// writeAlone lets a general transaction write at once, and in any order.
func (tx *Tx) writeAlone() error {
	if err := tx.db.ExcludeWorkers(); err != nil {
		return err
	}
	return tx.apply()
}

// Finish writes all that the transaction has gathered, and returns what it changed.
func (tx *Tx) Finish() (Change, error) {
	return tx.change, inTurn(tx.apply, tx.writeCounts, tx.writeCaptured, tx.writeQueues)
}

// inTurn runs steps until one fails.
func inTurn(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// A batch is what a transaction has gathered, while it is being written.
type batch struct {
	*Tx
	gathered

	hosts      map[rowid.Host]*hostRow
	workers    []rowid.Worker // those that are alive
	inScope    map[scopeKey]bool
	released   []releasedQueue
	predicates map[string]int64
	urls       []*linkedURL // in the order of their first links
	byKey      map[urlKey]*linkedURL
}

func (tx *Tx) apply() error {
	b := &batch{Tx: tx, gathered: tx.gathered}
	tx.gathered = gathered{}
	if len(b.scopes)+len(b.turnedAway)+len(b.robots)+len(b.links)+len(b.queues)+len(b.entries)+len(b.releases) == 0 {
		return nil
	}
	// On Postgres, each of the lines is a round trip at most.
	return inTurn(
		b.findHosts, b.findWorkers, b.findScopes, b.findReleasedQueues, tx.db.Flush,
		b.sendLinks, b.addHosts, b.addPredicates, b.addScopes, b.saveRobots, b.lock, b.readmit, b.findURLs, tx.db.Flush,
		b.writeLinks, b.writeVisits,
		func() error { return inTurn(b.steps...) }, b.writeEntries, b.writeReleases)
}

func compareQueues(a, b Queue) int {
	return cmp.Or(cmp.Compare(a.Job, b.Job), cmp.Compare(a.Host, b.Host))
}

func (b *batch) lock() error {
	queues := slices.AppendSeq(slices.Concat(b.queues, b.turnedAway), maps.Keys(b.counts))
	for _, l := range b.links {
		queues = append(queues, l.queue)
	}
	return b.lockQueues(queues)
}

// The condition locks a row that is there, and leaves it as it is.
var lockCounts = sqldb.Insert("counts", "host, job, worker", `ON CONFLICT (job, host, worker) DO UPDATE SET worker = 0 WHERE 1 = 0`)

func (tx *Tx) lockQueues(queues []Queue) error {
	if !tx.db.IsShared() {
		return nil
	}
	slices.SortFunc(queues, compareQueues)
	for _, q := range slices.Compact(queues) {
		if err := tx.db.Add(lockCounts, q.Host, q.Job, 0); err != nil {
			return err
		}
	}
	return nil
}

// markQueued notes that a queue has gained a URL.
func (tx *Tx) markQueued(q Queue, priority int) *QueueChange {
	c := tx.change.Queues[q]
	if c == nil {
		c = &QueueChange{Priority: priority}
		tx.change.Queues[q] = c
	}
	c.Priority = max(c.Priority, priority)
	return c
}

var wakeQueues = sqldb.Insert("queues", "host, job, due, priority", `ON CONFLICT (host, job) DO UPDATE SET due = 0, priority = excluded.priority
	WHERE queues.due IS NULL OR queues.due > 0 OR queues.priority < excluded.priority`)

func (tx *Tx) writeQueues() error {
	for _, q := range slices.SortedFunc(maps.Keys(tx.change.Queues), compareQueues) {
		if err := tx.db.Add(wakeQueues, q.Host, q.Job, 0, tx.change.Queues[q].Priority); err != nil {
			return err
		}
	}
	return nil
}
