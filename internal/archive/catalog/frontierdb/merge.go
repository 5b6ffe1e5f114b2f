package frontierdb

import (
	"errors"
	"maps"
	"slices"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/base/weburl"
)

// AddLinks adds URLs to a job. One that the job knows already keeps the
// shortest path and the best priority that any link gave it, so adding a link
// twice changes nothing. In a cluster, a link to another worker's host is added by that worker.
func (tx *Tx) AddLinks(job rowid.Job, links []Link) error {
	incoming, err := tx.gatherLinks(job, links)
	for _, l := range incoming {
		tx.gatherEntry(l)
	}
	return err
}

// An incomingLink is a link on its way into the table of URLs.
type incomingLink struct {
	Link
	urlKey
	host string
	// atOnce is set if the link is not to go through an inbox.
	atOnce bool
}

type urlKey struct {
	queue Queue
	hash  int64
}

func newIncomingLink(job rowid.Job, l Link) *incomingLink {
	host := weburl.Host(l.URL)
	return &incomingLink{Link: l, urlKey: urlKey{Queue{job, rowid.HostOf(host)}, rowid.Hash(l.URL)}, host: host}
}

func (tx *Tx) gatherLinks(job rowid.Job, links []Link) ([]*incomingLink, error) {
	first := len(tx.gathered.links)
	for _, link := range links {
		l := newIncomingLink(job, link)
		if l.host == "" {
			return nil, errors.New("catalog: a link has no host")
		}
		tx.gathered.links = append(tx.gathered.links, l)
	}
	return tx.gathered.links[first:], nil
}

var insertPredicates = sqldb.Insert("predicates", "id, iri text", "ON CONFLICT DO NOTHING")

func (b *batch) addPredicates() error {
	b.predicates = map[string]int64{}
	for _, l := range b.links {
		if l.Predicate != "" && b.predicates[l.Predicate] == 0 {
			b.predicates[l.Predicate] = rowid.Hash(l.Predicate)
		}
	}
	for _, iri := range slices.Sorted(maps.Keys(b.predicates)) {
		if err := b.db.Add(insertPredicates, b.predicates[iri], sqldb.Clean(iri)); err != nil {
			return err
		}
	}
	return nil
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

// A linkedURL is a URL that a batch has links to. Its rows have no outcome until they exist.
type linkedURL struct {
	first            *incomingLink
	was, now         urlRow
	capture, visited int64
}

var selectURLs = sqldb.Select("job, host, hash", `SELECT id, via, predicate, hint, depth, hops, priority, listed, state, relation, flags, outcome, reason, capture, visited
	FROM urls WHERE job = @job AND host = @host AND hash = @hash`)

func (b *batch) findURLs() error {
	b.byKey = make(map[urlKey]*linkedURL, len(b.links))
	var keys [][]any
	for _, l := range b.links {
		if b.byKey[l.urlKey] == nil {
			u := &linkedURL{first: l}
			b.byKey[l.urlKey], b.urls, keys = u, append(b.urls, u), append(keys, []any{int64(l.queue.Job), int64(l.queue.Host), l.hash})
		}
	}
	var r urlRow
	var capture, visited int64
	fields := []any{&r.id, &r.via, &r.predicate, &r.hint, &r.depth, &r.hops, &r.priority, &r.listed, &r.state,
		(*int)(&r.relation), (*int)(&r.flags), (*string)(&r.outcome), &r.reason, &capture, &visited}
	return b.db.FindLater(selectURLs, keys, fields, func(i int) {
		u := b.urls[i]
		u.was, u.now, u.capture, u.visited = r, r, capture, visited
	})
}

var (
	insertURLs = sqldb.Insert("urls",
		"job, host, hash, url text, depth, hops, priority, flags, via, relation, predicate, hint, listed, state, outcome text, reason text", "")
	updateURLs = sqldb.Update("urls", "id, via, predicate, hint, depth, hops, priority, listed, state, relation, flags, outcome text, reason text",
		`via = @via, predicate = @predicate, hint = @hint, depth = @depth, hops = @hops, priority = @priority, listed = @listed, state = @state,
		relation = @relation, flags = @flags, outcome = @outcome, reason = @reason`, "")
)

func (b *batch) writeLinks() error {
	for _, l := range b.links {
		u, row := b.byKey[l.urlKey], b.rowOf(l)
		if u.now.outcome != "" {
			u.now = u.merged(row)
			continue
		}
		u.now = row
		b.count(l.queue, string(row.outcome), 1)
		if l.Via == 0 && l.Flags&Seed != 0 {
			b.AddToSum(l.queue, SumSeeds, 1)
		}
		u.was.outcome = row.outcome
	}
	var revised []*linkedURL
	for _, u := range b.urls {
		if u.now.id != 0 && u.now == u.was {
			continue
		}
		l, r := u.first, &u.now
		b.recount(l.queue, u.was.outcome, r.outcome, 1)
		if r.state == stateQueued {
			if c := b.markQueued(l.queue, r.priority); r.id != 0 {
				c.Revised = append(c.Revised, rowid.URL(r.id))
			}
		}
		if r.id != 0 {
			revised = append(revised, u)
			continue
		}
		err := b.db.Add(insertURLs, int64(l.queue.Job), int64(l.queue.Host), l.hash, l.URL, r.depth, r.hops, r.priority, int64(r.flags), r.via,
			int64(r.relation), r.predicate, r.hint, r.listed, r.state, string(r.outcome), r.reason)
		if err != nil {
			return err
		}
	}
	for _, u := range revised {
		r := &u.now
		err := b.db.Add(updateURLs, r.id, r.via, r.predicate, r.hint, r.depth, r.hops, r.priority, r.listed, r.state, r.relation, r.flags, r.outcome, r.reason)
		if err != nil {
			return err
		}
	}
	return nil
}

// rowOf returns the row that a link gives a URL that has none.
func (b *batch) rowOf(l *incomingLink) urlRow {
	r := urlRow{
		via: int64(l.Via), predicate: b.predicates[l.Predicate], hint: l.Hint, depth: l.Depth, hops: l.Hops, priority: l.Priority, listed: l.Listed,
		state: stateQueued, relation: l.Relation, flags: l.Flags, outcome: outcome.Queued, reason: sqldb.Clean(l.Refusal),
	}
	if l.Refusal != "" {
		r.state, r.outcome, r.flags = stateDone, outcome.Skipped, r.flags|Refused
	} else if !b.isInScope(l) {
		r.state, r.outcome, r.flags = stateDone, outcome.OutOfScope, r.flags|Refused
	}
	return r
}

// merged returns what one more link, given as its own row, makes of the URL's.
func (u *linkedURL) merged(l urlRow) urlRow {
	was, admitted := u.now, l.outcome == outcome.Queued
	barred := was.flags&Refused != 0
	if !admitted && !barred || was.flags&Record != 0 {
		return was
	}
	now := was
	now.flags |= l.flags &^ Chained // one that was found by another kind of link stays in every round
	now.listed = max(was.listed, l.listed)
	if l.depth < was.depth || barred && admitted {
		now.depth, now.hops, now.via, now.relation, now.predicate = l.depth, l.hops, l.via, l.relation, l.predicate
	}
	if l.relation == now.relation && (l.relation == BySitemapEntry || l.listed > was.listed) {
		now.hint = l.hint
	}
	if was.state == stateQueued || barred {
		now.priority = max(was.priority, l.priority)
	}
	modified := l.relation == BySitemapEntry && now.hint != was.hint && (now.hint > u.visited || l.listed != was.listed || l.listed == 0)
	relisted := was.flags&Unlisted != 0 && (l.listed > 0 || l.relation == ByRedirect) || was.flags&Chained != 0 && l.listed > was.listed
	switch {
	case was.state != stateDone || !admitted:
	case barred || modified || relisted:
		now.state, now.outcome, now.reason, now.flags = stateQueued, outcome.Queued, "", now.flags&^(Refused|Unlisted)
	case u.capture != 0 && (now.depth < was.depth || now.flags&Seed != was.flags&Seed):
		now.state, now.flags = stateQueued, now.flags|Relink
	}
	return now
}
