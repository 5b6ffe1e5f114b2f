package frontierdb

import (
	"cmp"
	"slices"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
)

// A PageClaim asks for some of the pages that all workers together may fetch in a job's round.
type PageClaim struct {
	Job rowid.Job
	// Domain is the registrable domain whose budget it is, or "" for the job's own.
	Domain string
	Limit  int64
	// Needed are for URLs that wait. Ahead are asked of the job's budget for later ones, and granted only while there are plenty.
	Needed, Ahead int64
	// Unused are those of the worker's last claim that it gives back.
	Unused int64

	// DrawPages sets the rest. MayReturn says that other workers hold pages, which they may yet give back.
	Granted   int64
	MayReturn bool
}

func (c *PageClaim) domain() int64 { return rowid.Hash("domain " + c.Domain) }

var (
	addDrawn    = sqldb.Insert("page_budgets", "domain, job, drawn", `ON CONFLICT (job, domain) DO UPDATE SET drawn = page_budgets.drawn + excluded.drawn`)
	selectDrawn = sqldb.Select("job, domain, worker", `SELECT drawn, (SELECT COUNT(*) FROM workers) AS workers,
		(SELECT COUNT(*) FROM page_holders WHERE job = @job AND worker = @worker) AS own,
		(SELECT COUNT(*) FROM page_holders WHERE job = @job AND worker <> @worker AND worker IN (SELECT id FROM workers)) AS others
		FROM page_budgets WHERE job = @job AND domain = @domain`)
)

// DrawPages settles a worker's claims, of which no two may be on the same budget. It wants a transaction to itself.
func (tx *Tx) DrawPages(w rowid.Worker, claims []*PageClaim) error {
	claims = slices.SortedFunc(slices.Values(claims), func(a, b *PageClaim) int { return cmp.Or(cmp.Compare(a.Job, b.Job), cmp.Compare(a.Domain, b.Domain)) })
	keys := make([][]any, len(claims))
	for i, c := range claims {
		keys[i] = []any{c.Job, c.domain(), w}
		if err := tx.db.Add(addDrawn, c.domain(), c.Job, 0); err != nil { // which locks the budget
			return err
		}
	}
	var drawn, workers, own, others int64
	err := tx.db.FindLater(selectDrawn, keys, []any{&drawn, &workers, &own, &others}, func(i int) {
		c := claims[i]
		if own == 0 { // they were of an earlier round
			c.Unused = 0
		}
		left := max(c.Limit-drawn+c.Unused, 0)
		c.Granted, c.MayReturn = min(left, c.Needed+min(c.Ahead, left/(16*max(workers, 1)))), c.Domain == "" && others > 0
	})
	if err := cmp.Or(err, tx.db.Flush()); err != nil {
		return err
	}
	for _, c := range claims {
		err = cmp.Or(err, tx.db.Add(addDrawn, c.domain(), c.Job, c.Granted-c.Unused))
	}
	for _, c := range claims {
		if c.Granted > c.Needed {
			err = cmp.Or(err, tx.db.Exec(`INSERT INTO page_holders VALUES (?, ?) ON CONFLICT DO NOTHING`, c.Job, w))
		} else if c.Domain == "" {
			err = cmp.Or(err, tx.db.Exec(`DELETE FROM page_holders WHERE job = ? AND worker = ?`, c.Job, w))
		}
	}
	return err
}
