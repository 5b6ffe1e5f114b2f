package frontierdb

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
)

// A Sum is a quantity that is added up for a job, and for each of its hosts,
// over one round.
type Sum string

// The sums.
const (
	SumFetched   Sum = "fetched"   // URLs that were answered
	SumPages     Sum = "pages"     // URLs charged to page budgets
	SumBytes     Sum = "bytes"     // of bodies received
	SumMillis    Sum = "millis"    // spent fetching
	SumDocuments Sum = "documents" // with data
	SumChanged   Sum = "changed"
	SumRemoved   Sum = "removed" // those of the changed that the end of a round retracted
	SumQuads     Sum = "quads"
	SumUntidy    Sum = "untidy" // repairs that the option tidy would make
	SumRejected  Sum = "rejected"
	SumSeeds     Sum = "seeds" // kept from round to round
)

// A Tally counts URLs by outcome, and holds the sums.
type Tally struct {
	Outcomes map[outcome.Outcome]int64
	Sums     map[Sum]int64
}

// sums are those that a round sets back to zero.
var sums = []Sum{SumFetched, SumPages, SumBytes, SumMillis, SumDocuments, SumChanged, SumRemoved, SumQuads, SumUntidy, SumRejected}

// countNames are the outcomes and the sums, in the order of a row of counts, and countColumns their columns.
var countNames, countColumns = func() (names, columns []string) {
	for _, o := range outcome.All() {
		names, columns = append(names, string(o)), append(columns, "n_"+strings.ReplaceAll(string(o), "-", "_"))
	}
	for _, sum := range append(slices.Clip(sums), SumSeeds) {
		names, columns = append(names, string(sum)), append(columns, sum.column())
	}
	return names, columns
}()

func (s Sum) column() string { return "sum_" + string(s) }

// eachColumn repeats a piece of SQL for each column of counts, which it calls #.
func eachColumn(piece string) string {
	pieces := make([]string, len(countColumns))
	for i, column := range countColumns {
		pieces[i] = strings.ReplaceAll(piece, "#", column)
	}
	return strings.Join(pieces, ", ")
}

// counts are in the order of countNames.
type counts []int64

func newCounts() counts { return make(counts, len(countNames)) }

func (c counts) fields() []any {
	fields := make([]any, len(c))
	for i := range c {
		fields[i] = &c[i]
	}
	return fields
}

func (c counts) tally() Tally {
	t, outcomes := Tally{map[outcome.Outcome]int64{}, map[Sum]int64{}}, len(outcome.All())
	for i, n := range c {
		switch {
		case n == 0:
		case i < outcomes:
			t.Outcomes[outcome.Outcome(countNames[i])] = n
		default:
			t.Sums[Sum(countNames[i])] = n
		}
	}
	return t
}

// AddToSum adds to a sum of a queue, and of its job.
func (tx *Tx) AddToSum(q Queue, sum Sum, n int64) { tx.count(q, string(sum), n) }

func (tx *Tx) count(q Queue, name string, n int64) {
	if i := slices.Index(countNames, name); i >= 0 {
		tx.countsOf(q)[i] += n
	} else {
		tx.countErr = fmt.Errorf("catalog: there is no count of %q", name)
	}
}

// countsOf returns what the transaction adds to a queue's counts. Finish locks each queue that it was called for.
func (tx *Tx) countsOf(q Queue) counts {
	if tx.counts[q] == nil {
		tx.counts[q] = newCounts()
	}
	return tx.counts[q]
}

func (tx *Tx) recount(q Queue, from, to outcome.Outcome, n int64) {
	if from != to {
		tx.count(q, string(from), -n)
		tx.count(q, string(to), n)
	}
}

var addCounts = sqldb.Insert("counts", "host, job, worker, "+eachColumn("#"),
	`ON CONFLICT (job, host, worker) DO UPDATE SET `+eachColumn("# = counts.# + excluded.#"))

// writeCounts adds to the row of each queue, and to the worker's own row of each job.
func (tx *Tx) writeCounts() error {
	add := func(q Queue, worker int64, c counts) error {
		row := append(make([]any, 0, 3+len(c)), int64(q.Host), int64(q.Job), worker)
		for _, n := range c {
			row = append(row, n)
		}
		return tx.db.Add(addCounts, row...)
	}
	err, totals := tx.countErr, map[rowid.Job]counts{}
	for _, q := range slices.SortedFunc(maps.Keys(tx.counts), compareQueues) {
		if totals[q.Job] == nil {
			totals[q.Job] = newCounts()
		}
		for i, n := range tx.counts[q] {
			totals[q.Job][i] += n
		}
		err = cmp.Or(err, add(q, 0, tx.counts[q]))
	}
	for job, c := range totals {
		err = cmp.Or(err, add(Queue{Job: job}, tx.db.Worker(), c))
	}
	return err
}

func (tx *Tx) resetSums(job rowid.Job) error {
	zeros := make([]string, len(sums))
	for i, sum := range sums {
		zeros[i] = sum.column() + " = 0"
	}
	return tx.db.Exec(`UPDATE counts SET `+strings.Join(zeros, ", ")+` WHERE job = ?`, job)
}

var selectTotals = `SELECT ` + eachColumn(`CAST(COALESCE(SUM(#), 0) AS BIGINT)`) + ` FROM counts WHERE job = ? AND `

// Tally returns the counts of a queue, or of the whole job if q.Host is 0.
// Its cost does not grow with the job's URLs or hosts.
func (r Reader) Tally(ctx context.Context, q Queue) (Tally, error) {
	return r.tally(ctx, selectTotals+`host = ?`, q.Job, q.Host)
}

// DomainTally returns a job's counts over the hosts of a registrable domain.
func (r Reader) DomainTally(ctx context.Context, job rowid.Job, domain string) (Tally, error) {
	return r.tally(ctx, selectTotals+`host IN (SELECT id FROM hosts WHERE domain = ?)`, job, domain)
}

func (r Reader) tally(ctx context.Context, query string, args ...any) (Tally, error) {
	c := newCounts()
	err := r.db.One(ctx, query, args, c.fields()...)
	return c.tally(), err
}

// HostTallies returns a job's counts for each host, by the host's name.
func (r Reader) HostTallies(ctx context.Context, job rowid.Job) (map[string]Tally, error) {
	all, c := map[string]Tally{}, newCounts()
	var host string
	err := r.db.Each(ctx, `SELECT `+eachColumn("#")+`, h.name FROM counts c JOIN hosts h ON h.id = c.host WHERE c.job = ?`,
		[]any{job}, append(c.fields(), &host), func() {
			if t := c.tally(); len(t.Outcomes)+len(t.Sums) > 0 {
				all[host] = t
			}
		})
	return all, err
}

// SeedHosts returns the hosts that a job's seeds name.
func (r Reader) SeedHosts(ctx context.Context, job rowid.Job) ([]rowid.Host, error) {
	return sqldb.Collect(ctx, r.db, sqldb.Itself[rowid.Host], `SELECT host FROM counts WHERE job = ? AND host <> 0 AND sum_seeds > 0`, job)
}
