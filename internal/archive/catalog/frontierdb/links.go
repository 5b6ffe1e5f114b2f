package frontierdb

import (
	"errors"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/base/weburl"
)

// Flags are what a job knows about one of its URLs. Their values are stored.
type Flags int

// The flags.
const (
	// Seed marks a seed, and the URLs that it redirects through.
	Seed Flags = 1 << iota
	// IsSitemap marks a URL that should hold a sitemap.
	IsSitemap
	// IsEndpoint marks a page of a SPARQL endpoint.
	IsEndpoint
	// IsListing marks a URL without which a list of documents is incomplete.
	IsListing
	// Refused marks a URL that was turned away when it was found.
	Refused
	// Relink marks a URL that is queued only to have the links of its capture
	// followed again, because a shorter path to it has been found.
	Relink
	// Moved marks a redirect whose own earlier version has yet to be retracted.
	Moved
	// Unlisted marks a document that its source has stopped listing.
	Unlisted
	// Chained marks a next page, or a sitemap in an index. A later round fetches
	// it only if it is led to again.
	Chained

	// UnderSeed marks a sitemap that a seed's index leads to.
	UnderSeed Flags = 1 << 12

	// KeptByRedirects are the flags that a URL hands on to the target of its redirect.
	KeptByRedirects = Seed | IsSitemap | IsEndpoint | IsListing | Chained | UnderSeed | Harvested
)

// The values of urls.state. Statements spell them out, so that partial indexes apply.
const (
	stateQueued   = 0
	stateCaptured = 1
	stateDone     = 2
)

// A Link is a URL that a job has come across.
type Link struct {
	URL       string // in normal form
	Via       rowid.URL
	Relation  Relation
	Predicate string
	Depth     int
	// Hops counts the steps at no cost in depth that led here.
	Hops     int
	Priority int
	Flags    Flags
	// Hint is a sitemap's lastmod in microseconds, or for a next page a
	// fingerprint of the page before it.
	Hint int64
	// Listed is the round in which a sitemap or catalogue listed the URL, or 0.
	Listed int
	// Scope is the name that must be in the job's scope, if any.
	Scope string
	// Refusal is why the URL is not to be fetched, if it is not.
	Refusal string
}

type scopeKey struct {
	job  rowid.Job
	name string
}

// AddToScope adds a host or a registrable domain to a job's scope, and queues the
// URLs that were turned away for want of it.
func (tx *Tx) AddToScope(job rowid.Job, name string, isDomain bool) error {
	if tx.scopes[scopeKey{job, name}] {
		return nil
	}
	tx.scopes[scopeKey{job, name}] = true
	added, err := tx.db.Affect(`INSERT INTO scopes VALUES (?, ?) ON CONFLICT DO NOTHING`, job, name)
	switch {
	case err != nil || added == 0:
	case isDomain:
		_, err = tx.requeue(job, `outcome = 'out-of-scope' AND host IN (SELECT id FROM hosts WHERE domain = ?)`, name)
	default:
		_, err = tx.requeue(job, `outcome = 'out-of-scope' AND host = ?`, rowid.HostOf(name))
	}
	return err
}

func (tx *Tx) inScope(job rowid.Job, name string) (bool, error) {
	in, known := tx.scopes[scopeKey{job, name}]
	if name == "" || known {
		return name == "" || in, nil
	}
	in, err := tx.db.Exists(tx.db.Context(), `SELECT 1 FROM scopes WHERE job = ? AND name = ?`, job, name)
	tx.scopes[scopeKey{job, name}] = in
	return in, err
}

// AddLinks adds URLs to a job. One that the job knows already keeps the
// shortest path and the best priority that any link gave it, so adding a link
// twice changes nothing.
func (tx *Tx) AddLinks(job rowid.Job, links []Link) error {
	if len(links) == 0 {
		return nil
	}
	// Each pass is one round trip to Postgres.
	arrivals := make([]incomingLink, len(links))
	for i := range links {
		if err := tx.insert(job, &links[i], &arrivals[i]); err != nil {
			return err
		}
	}
	if err := tx.db.Flush(); err != nil {
		return err
	}
	for i := range arrivals {
		if a := &arrivals[i]; a.added > 0 {
			tx.countNewURL(a)
		} else if err := tx.readExisting(a); err != nil {
			return err
		}
	}
	if err := tx.updateExisting(arrivals); err != nil {
		return err
	}
	return tx.AddEntries(job, links)
}

// An incomingLink is a link on its way into the table of URLs.
type incomingLink struct {
	*Link
	queue           Queue
	hash, predicate int64
	outcome         outcome.Outcome
	added           int64

	// The row that its URL already had, if none was added.
	was     urlRow
	capture int64
	visited time.Time
}

func (tx *Tx) insert(job rowid.Job, l *Link, a *incomingLink) (err error) {
	name := weburl.Host(l.URL)
	*a = incomingLink{Link: l, queue: Queue{job, rowid.HostOf(name)}, hash: rowid.Hash(l.URL), outcome: outcome.Queued}
	if err := tx.addHost(a.queue.Host, name); err != nil {
		return err
	}
	if a.predicate, err = tx.addPredicate(l.Predicate); err != nil {
		return err
	}
	in, err := tx.inScope(job, l.Scope)
	if err != nil {
		return err
	}
	state, flags := stateQueued, l.Flags
	if l.Refusal != "" {
		state, a.outcome, flags = stateDone, outcome.Skipped, flags|Refused
	} else if !in {
		state, a.outcome, flags = stateDone, outcome.OutOfScope, flags|Refused
	}
	return tx.db.AffectLater(&a.added, `INSERT INTO urls (job, host, hash, url, depth, hops, priority, flags, via, relation, predicate, hint, listed, state, outcome, reason)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`,
		int64(job), int64(a.queue.Host), a.hash, l.URL, l.Depth, l.Hops, l.Priority, int64(flags), int64(l.Via), int64(l.Relation), a.predicate,
		l.Hint, l.Listed, state, string(a.outcome), sqldb.Clean(l.Refusal))
}

func (tx *Tx) countNewURL(a *incomingLink) {
	tx.count(a.queue, string(a.outcome), 1)
	if a.Via == 0 && a.Flags&Seed != 0 {
		tx.AddToSum(a.queue, SumSeeds, 1)
	}
	if a.outcome == outcome.Queued {
		tx.markQueued(a.queue, a.Priority)
	}
}

// A urlRow is the part of a URL's row that another link to it can change.
type urlRow struct {
	id, via, predicate, hint             int64
	depth, hops, priority, listed, state int
	relation                             Relation
	flags                                Flags
	outcome                              outcome.Outcome
	reason                               string
}

func (tx *Tx) readExisting(a *incomingLink) error {
	was := &a.was
	return tx.db.OneLater(`SELECT id, via, predicate, hint, depth, hops, priority, listed, state, relation, flags, outcome, reason, capture, visited
		FROM urls WHERE job = ? AND host = ? AND hash = ?`, []any{int64(a.queue.Job), int64(a.queue.Host), a.hash},
		&was.id, &was.via, &was.predicate, &was.hint, &was.depth, &was.hops, &was.priority, &was.listed, &was.state,
		&was.relation, &was.flags, &was.outcome, &was.reason, &a.capture, sqldb.Time(&a.visited))
}

func (tx *Tx) updateExisting(arrivals []incomingLink) error {
	if err := tx.db.Flush(); err != nil {
		return err
	}
	improved := map[int64]urlRow{} // for a URL that has several links here
	for i := range arrivals {
		a := &arrivals[i]
		if a.added > 0 {
			continue
		}
		if row, ok := improved[a.was.id]; ok {
			a.was = row
		}
		if now := a.merged(); now != a.was {
			improved[now.id] = now
			if err := tx.updateURL(a, now); err != nil {
				return err
			}
		}
	}
	return nil
}

// merged returns the row that a link makes of the one that its URL had.
func (a *incomingLink) merged() urlRow {
	l, was, admitted := a.Link, a.was, a.outcome == outcome.Queued
	barred := was.flags&Refused != 0
	if !admitted && !barred || was.flags&Record != 0 {
		return was
	}
	now := was
	now.flags |= l.Flags &^ Chained // one that was found by another kind of link stays in every round
	now.listed = max(was.listed, l.Listed)
	if l.Depth < was.depth || barred && admitted {
		now.depth, now.hops, now.via, now.relation, now.predicate = l.Depth, l.Hops, int64(l.Via), l.Relation, a.predicate
	}
	if l.Relation == now.relation && (l.Relation == BySitemapEntry || l.Listed > was.listed) {
		now.hint = l.Hint
	}
	if was.state == stateQueued || barred {
		now.priority = max(was.priority, l.Priority)
	}
	modified := l.Relation == BySitemapEntry && now.hint != was.hint && (now.hint > sqldb.Micros(a.visited) || l.Listed != was.listed || l.Listed == 0)
	relisted := was.flags&Unlisted != 0 && (l.Listed > 0 || l.Relation == ByRedirect) || was.flags&Chained != 0 && l.Listed > was.listed
	switch {
	case was.state != stateDone || !admitted:
	case barred || modified || relisted:
		now.state, now.outcome, now.reason, now.flags = stateQueued, outcome.Queued, "", now.flags&^(Refused|Unlisted)
	case a.capture != 0 && (now.depth < was.depth || now.flags&Seed != was.flags&Seed):
		now.state, now.flags = stateQueued, now.flags|Relink
	}
	return now
}

func (tx *Tx) updateURL(a *incomingLink, now urlRow) error {
	tx.recount(a.queue, a.was.outcome, now.outcome, 1)
	if now.state == stateQueued {
		tx.markQueued(a.queue, now.priority)
	}
	return tx.db.Exec(`UPDATE urls SET via = ?, predicate = ?, hint = ?, depth = ?, hops = ?, priority = ?, listed = ?, state = ?,
		relation = ?, flags = ?, outcome = ?, reason = ? WHERE id = ?`,
		now.via, now.predicate, now.hint, now.depth, now.hops, now.priority, now.listed, now.state,
		now.relation, now.flags, now.outcome, now.reason, now.id)
}

func (tx *Tx) addHost(id rowid.Host, name string) error {
	if name == "" {
		return errors.New("catalog: a link has no host")
	}
	if tx.hosts[id] {
		return nil
	}
	tx.hosts[id] = true
	return tx.db.Exec(`INSERT INTO hosts (id, name, domain) VALUES (?, ?, ?) ON CONFLICT DO NOTHING`, id, name, weburl.Domain(name))
}

func (tx *Tx) addPredicate(iri string) (int64, error) {
	id, ok := tx.predicates[iri]
	if ok || iri == "" {
		return id, nil
	}
	id = rowid.Hash(iri)
	tx.predicates[iri] = id
	return id, tx.db.Exec(`INSERT INTO predicates VALUES (?, ?) ON CONFLICT DO NOTHING`, id, sqldb.Clean(iri))
}

// markQueued notes that a queue has gained a URL.
func (tx *Tx) markQueued(q Queue, priority int) {
	if best, ok := tx.change.Queues[q]; !ok || priority > best {
		tx.change.Queues[q] = priority
	}
}

func (tx *Tx) writeQueues() error {
	for q, priority := range tx.change.Queues {
		err := tx.db.Exec(`INSERT INTO queues VALUES (?, ?, 0, ?) ON CONFLICT (host, job) DO UPDATE SET due = 0, priority = excluded.priority
			WHERE queues.due IS NULL OR queues.due > 0 OR queues.priority < excluded.priority`, q.Host, q.Job, priority)
		if err != nil {
			return err
		}
	}
	return nil
}
