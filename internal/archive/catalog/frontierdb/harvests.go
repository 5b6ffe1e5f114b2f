package frontierdb

import (
	"context"
	"errors"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
)

// HarvestState returns what a job, or else the last before it in its series, has saved
// about a service. The requests to a service have its number as their Hint.
func (r Reader) HarvestState(ctx context.Context, job rowid.Job, service int64) (state []byte, err error) {
	err = r.db.One(ctx, `SELECT state FROM harvests WHERE series = (SELECT series FROM jobs WHERE id = ?) AND service = ? AND job <= ?
		ORDER BY job DESC LIMIT 1`, []any{job, service, job}, &state)
	return state, sqldb.IgnoreNotFound(err)
}

// SaveHarvest keeps the state after a request to a service, and whether the request is Partial.
func (tx *Tx) SaveHarvest(t Task, state []byte, partial bool) error {
	return tx.later(t.Queue, func() error { return tx.saveHarvest(t, state, partial) })
}

func (tx *Tx) saveHarvest(t Task, state []byte, partial bool) error {
	var series string
	if err := tx.db.One(tx.db.Context(), `SELECT series FROM jobs WHERE id = ?`, []any{t.Job}, &series); err != nil {
		return err
	}
	var flags Flags
	if partial {
		flags = Partial
	}
	return errors.Join(
		tx.db.Exec(`DELETE FROM harvests WHERE series = ? AND service = ? AND job < ?
			AND job NOT IN (SELECT id FROM jobs WHERE state IN ('queued', 'running', 'paused'))`, series, t.Hint, t.Job),
		tx.db.Exec(`INSERT INTO harvests VALUES (?, ?, ?, ?) ON CONFLICT (series, service, job) DO UPDATE SET state = excluded.state`, series, t.Hint, t.Job, state),
		tx.db.Exec(`UPDATE urls SET flags = (flags & ?) | ? WHERE id = ?`, ^Partial, flags, t.ID))
}

// QueueRequest queues the request that follows one to a service, even if the round has made it before.
func (tx *Tx) QueueRequest(after Task, url string) error {
	const priority = 1000
	l := Link{
		URL: url, Via: after.ID, Relation: ByHarvest, Depth: after.Depth, Priority: priority, Hint: after.Hint, Listed: after.Round,
		Flags: after.Flags&IsEndpoint | Harvested | IsListing | Chained,
	}
	if err := tx.AddLinks(after.Job, []Link{l}); err != nil {
		return err
	}
	tx.gathered.links[len(tx.gathered.links)-1].atOnce = true
	return tx.RequeueRequest(after.Job, url)
}

// RequeueRequest queues a request to a service again if the round has made it, as it has when a list is begun again.
func (tx *Tx) RequeueRequest(job rowid.Job, url string) error {
	host, hash := rowid.Key(url)
	return tx.later(Queue{job, host}, func() error {
		_, err := tx.requeue(job, `host = ? AND hash = ?`, host, hash)
		return err
	})
}

// LockRecords prepares for AddRecord of the given names. The transaction may write to no other queue.
func (tx *Tx) LockRecords(job rowid.Job, names []string) error {
	queues := make([]Queue, len(names))
	for i, name := range names {
		queues[i] = QueueOf(job, name)
	}
	return tx.lockQueues(queues)
}

// A Sighting says in which round a reply had a record, and whether the record was as the archive has it.
type Sighting struct {
	Round     int
	Unchanged bool
}

// AddRecord gives a job a row, which no queue has, for a record of the capture reply. The caller ends its
// visit, unless isNew is false: then an earlier reading of that reply has, or the job is about to fetch a URL of that name,
// or the round has met the record before and it is unchanged. A round meets it twice if it is in two sets, or a list is begun again.
func (tx *Tx) AddRecord(job rowid.Job, l Link, reply int64, seen Sighting) (t Task, isNew bool, err error) {
	ctx, q, hash := tx.db.Context(), QueueOf(job, l.URL), rowid.Hash(l.URL)
	tx.gatherEntry(newIncomingLink(job, l))
	var was urlRow
	err = tx.db.One(ctx, `SELECT id, hint, listed, state, flags, outcome FROM urls WHERE job = ? AND host = ? AND hash = ?`, []any{job, q.Host, hash},
		&was.id, &was.hint, &was.listed, &was.state, &was.flags, &was.outcome)
	metBefore := was.flags&Record != 0 && seen.Round > 0 && was.listed == seen.Round && was.outcome != outcome.Queued
	switch {
	case errors.Is(err, sqldb.ErrNotFound):
		tx.count(q, string(outcome.Queued), 1)
		err = tx.db.One(ctx, `INSERT INTO urls (job, host, hash, url, depth, hops, priority, flags, via, relation, predicate, hint, listed, state, outcome, reason)
			VALUES (?, ?, ?, ?, ?, 0, 0, ?, ?, ?, 0, ?, ?, 2, 'queued', '') RETURNING id`,
			[]any{job, q.Host, hash, l.URL, l.Depth, l.Flags, l.Via, l.Relation, reply, l.Listed}, &was.id)
	case err != nil || was.state != stateDone || was.hint == reply && was.outcome != outcome.Queued:
		return t, false, err
	case metBefore && seen.Unchanged && was.outcome.HasData():
		return t, false, nil
	default:
		if metBefore {
			if err := tx.uncountVisit(ctx, job, l.URL); err != nil {
				return t, false, err
			}
		}
		tx.recount(q, was.outcome, outcome.Queued, 1)
		err = tx.db.Exec(`UPDATE urls SET flags = ?, via = ?, relation = ?, depth = ?, hint = ?, listed = ?, outcome = 'queued', reason = '' WHERE id = ?`,
			l.Flags, l.Via, l.Relation, l.Depth, reply, l.Listed, was.id)
	}
	if err == nil {
		t, err = tx.Task(ctx, rowid.URL(was.id))
	}
	return t, err == nil, err
}

// uncountVisit takes a URL's last visit out of the round's sums, before another takes its place.
func (tx *Tx) uncountVisit(ctx context.Context, job rowid.Job, url string) error {
	v, err := tx.Visit(ctx, job, url)
	if err != nil {
		return err
	}
	q := QueueOf(job, url)
	tx.AddToSum(q, SumRejected, -v.Rejected)
	if v.Outcome.HasData() {
		tx.AddToSum(q, SumDocuments, -1)
		tx.AddToSum(q, SumQuads, -v.Quads)
	}
	if v.Outcome == outcome.Stored {
		tx.AddToSum(q, SumChanged, -1)
	}
	return nil
}
