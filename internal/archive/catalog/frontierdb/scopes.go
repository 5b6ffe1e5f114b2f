package frontierdb

import (
	"cmp"
	"slices"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
)

type scopeKey struct {
	job  rowid.Job
	name string
}

// A newScope is a name that joins a job's scope, unless it has.
type newScope struct {
	scopeKey
	isDomain bool
}

// AddToScope adds a host or a registrable domain to a job's scope, and queues the
// URLs that were turned away for want of it.
func (tx *Tx) AddToScope(job rowid.Job, name string, isDomain bool) error {
	tx.gathered.scopes = append(tx.gathered.scopes, newScope{scopeKey: scopeKey{job, name}, isDomain: isDomain})
	return nil
}

var (
	selectScopes     = sqldb.Select("job, name text", `SELECT 1 FROM scopes WHERE job = @job AND name = @name`)
	selectTurnedAway = sqldb.Select("job, host, domain text", `SELECT h.id FROM (SELECT @host AS id UNION SELECT id FROM hosts WHERE domain = @domain) h
		WHERE (SELECT n_out_of_scope FROM counts WHERE job = @job AND host = h.id AND worker = 0) > 0`)
	insertScopes = sqldb.Insert("scopes", "job, name text", "ON CONFLICT DO NOTHING")
)

// findScopes learns which of the links are in scope, and what the new scopes let in.
func (b *batch) findScopes() error {
	slices.SortFunc(b.scopes, func(x, y newScope) int { return cmp.Or(cmp.Compare(x.job, y.job), cmp.Compare(x.name, y.name)) })
	b.scopes = slices.CompactFunc(b.scopes, func(x, y newScope) bool { return x.scopeKey == y.scopeKey })
	b.inScope = map[scopeKey]bool{}
	var added, asked [][]any
	for _, s := range b.scopes {
		b.inScope[s.scopeKey] = true
		if s.isDomain {
			added = append(added, []any{s.job, 0, s.name})
		} else {
			added = append(added, []any{s.job, rowid.HostOf(s.name), ""})
		}
	}
	var keys []scopeKey
	for _, l := range slices.Concat(b.links, b.entries) {
		key := scopeKey{l.queue.Job, l.Scope}
		if _, seen := b.inScope[key]; !seen && l.Scope != "" {
			b.inScope[key], keys, asked = false, append(keys, key), append(asked, []any{int64(key.job), key.name})
		}
	}
	var n int64
	return cmp.Or(
		b.db.FindLater(selectScopes, asked, []any{&n}, func(i int) { b.inScope[keys[i]] = true }),
		b.db.FindLater(selectTurnedAway, added, []any{&n}, func(i int) {
			b.turnedAway = append(b.turnedAway, Queue{b.scopes[i].job, rowid.Host(n)})
		}))
}

func (b *batch) isInScope(l *incomingLink) bool {
	return l.Scope == "" || b.inScope[scopeKey{l.queue.Job, l.Scope}]
}

func (b *batch) addScopes() error {
	for _, s := range b.scopes {
		if err := b.db.Add(insertScopes, s.job, s.name); err != nil {
			return err
		}
	}
	return nil
}

// readmit queues the URLs that have come into scope.
func (b *batch) readmit() error {
	for _, q := range b.turnedAway {
		if _, err := b.requeue(q.Job, `outcome = 'out-of-scope' AND host = ?`, q.Host); err != nil {
			return err
		}
	}
	return nil
}

// Readmit queues a job's URLs that one worker turned away while another was adding
// their host, or their domain, to the scope. It reports whether there are any.
func (tx *Tx) Readmit(job rowid.Job, byDomain bool) (bool, error) {
	name := "h.name"
	if byDomain {
		name = "h.domain"
	}
	hosts, err := sqldb.Collect(tx.db.Context(), tx.Reader.db, sqldb.Itself[rowid.Host], `SELECT h.id FROM counts c JOIN hosts h ON h.id = c.host
		WHERE c.job = ? AND c.n_out_of_scope > 0 AND EXISTS (SELECT 1 FROM scopes s WHERE s.job = c.job AND s.name = `+name+`)`, job)
	for _, host := range hosts {
		tx.gathered.turnedAway = append(tx.gathered.turnedAway, Queue{job, host})
	}
	return len(hosts) > 0, err
}
