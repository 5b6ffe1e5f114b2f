package frontierdb

import (
	"context"
	"strings"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
)

// A Sum is a quantity that is added up for a job, and for each of its hosts,
// over one round. The plus sign sets its stored name apart from the outcomes.
type Sum string

// The sums.
const (
	SumFetched   Sum = "+fetched"   // URLs that were answered
	SumPages     Sum = "+pages"     // URLs charged to page budgets
	SumBytes     Sum = "+bytes"     // of bodies received
	SumMillis    Sum = "+millis"    // spent fetching
	SumDocuments Sum = "+documents" // with data
	SumChanged   Sum = "+changed"
	SumRemoved   Sum = "+removed" // those of the changed that the end of a round retracted
	SumQuads     Sum = "+quads"
	SumUntidy    Sum = "+untidy" // repairs that the option tidy would make
	SumRejected  Sum = "+rejected"
	SumSeeds     Sum = "seeds" // kept from round to round
)

// A Tally counts URLs by outcome, and holds the sums.
type Tally struct {
	Outcomes map[outcome.Outcome]int64
	Sums     map[Sum]int64
}

func newTally() Tally { return Tally{map[outcome.Outcome]int64{}, map[Sum]int64{}} }

func (t Tally) set(name string, value int64) {
	if strings.HasPrefix(name, "+") || Sum(name) == SumSeeds {
		t.Sums[Sum(name)] = value
	} else {
		t.Outcomes[outcome.Outcome(name)] = value
	}
}

type tallyKey struct {
	Queue
	name string
}

// AddToSum adds to a sum of a queue, and of its job.
func (tx *Tx) AddToSum(q Queue, sum Sum, n int64) { tx.count(q, string(sum), n) }

func (tx *Tx) count(q Queue, name string, n int64) {
	tx.tallies[tallyKey{q, name}] += n
	tx.tallies[tallyKey{Queue{Job: q.Job}, name}] += n
}

func (tx *Tx) recount(q Queue, from, to outcome.Outcome, n int64) {
	tx.count(q, string(from), -n)
	tx.count(q, string(to), n)
}

func (tx *Tx) writeTallies() error {
	for k, n := range tx.tallies {
		if n == 0 {
			continue
		}
		err := tx.db.Exec(`INSERT INTO tallies VALUES (?, ?, ?, ?)
			ON CONFLICT (job, host, name) DO UPDATE SET value = tallies.value + excluded.value`, k.Job, k.Host, k.name, n)
		if err != nil {
			return err
		}
	}
	return nil
}

// Tally returns the counts of a queue, or of the whole job if q.Host is 0.
// Its cost does not grow with the job.
func (r Reader) Tally(ctx context.Context, q Queue) (Tally, error) {
	return r.tally(ctx, `SELECT name, value FROM tallies WHERE job = ? AND host = ? AND value <> 0`, q.Job, q.Host)
}

// DomainTally returns a job's counts over the hosts of a registrable domain.
func (r Reader) DomainTally(ctx context.Context, job rowid.Job, domain string) (Tally, error) {
	return r.tally(ctx, `SELECT name, CAST(SUM(value) AS BIGINT) FROM tallies
		WHERE job = ? AND host IN (SELECT id FROM hosts WHERE domain = ?) AND value <> 0 GROUP BY name`, job, domain)
}

func (r Reader) tally(ctx context.Context, query string, args ...any) (Tally, error) {
	t := newTally()
	var name string
	var value int64
	return t, r.db.Each(ctx, query, args, []any{&name, &value}, func() { t.set(name, value) })
}

// HostTallies returns a job's counts for each host, by the host's name.
func (r Reader) HostTallies(ctx context.Context, job rowid.Job) (map[string]Tally, error) {
	all := map[string]Tally{}
	var host, name string
	var value int64
	err := r.db.Each(ctx, `SELECT h.name, t.name, t.value FROM tallies t JOIN hosts h ON h.id = t.host WHERE t.job = ? AND t.value <> 0`,
		[]any{job}, []any{&host, &name, &value}, func() {
			if _, ok := all[host]; !ok {
				all[host] = newTally()
			}
			all[host].set(name, value)
		})
	return all, err
}

// SeedHosts returns the hosts that a job's seeds name.
func (r Reader) SeedHosts(ctx context.Context, job rowid.Job) ([]rowid.Host, error) {
	return sqldb.Collect(ctx, r.db, sqldb.Itself[rowid.Host], `SELECT host FROM tallies WHERE job = ? AND host <> 0 AND name = 'seeds'`, job)
}
