package frontierdb

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
)

// A Visit is one URL of one job: how it was found, and what became of it.
type Visit struct {
	ID    rowid.URL `json:"-"`
	Job   rowid.Job `json:"job"`
	URL   string    `json:"url"`
	Depth int       `json:"depth"`
	// Via is the URL that led here, and is empty for a seed.
	Via   string    `json:"via"`
	ViaID rowid.URL `json:"-"`
	// Link names the Relation, and Predicate the property, by which it did.
	Link      string          `json:"link"`
	Predicate string          `json:"predicate,omitempty"`
	Status    int             `json:"status"`
	Outcome   outcome.Outcome `json:"outcome"`
	Reason    string          `json:"reason"`
	// Target is where a redirect leads.
	Target    string    `json:"target,omitempty"`
	Time      time.Time `json:"time,omitzero"`
	Capture   int64     `json:"capture,omitempty"`
	MediaType string    `json:"media_type,omitempty"`
	Syntax    string    `json:"syntax,omitempty"`
	Bytes     int64     `json:"bytes,omitempty"`
	Quads     int64     `json:"quads,omitempty"`
	Rejected  int64     `json:"rejected,omitempty"`
	Flags     Flags     `json:"-"`
	Listed    int       `json:"-"`
}

// These reasons would be the same in millions of rows, so they are not stored.
const (
	outOfScopeReason = "its host is outside the job's scope"
	cancelledReason  = "the job was cancelled first"
	waitingReason    = "waiting for its turn"
)

func (r Reader) visits(ctx context.Context, rest string, args ...any) ([]Visit, error) {
	var (
		all      []Visit
		v        Visit
		relation Relation
		state    JobState
	)
	err := r.db.Each(ctx, `SELECT u.id, u.job, u.url, u.depth, v.url, u.via, u.relation, p.iri, u.status, u.outcome, u.reason, u.target,
			u.visited, u.capture, c.media_type, r.syntax, c.size, r.quads, r.rejected, u.flags, u.listed, (SELECT state FROM jobs WHERE id = u.job)
		FROM urls u LEFT JOIN urls v ON v.id = u.via LEFT JOIN predicates p ON p.id = u.predicate
		LEFT JOIN captures c ON c.id = u.capture LEFT JOIN readings r ON r.capture = u.capture AND r.run = 0 `+rest, args,
		[]any{&v.ID, &v.Job, &v.URL, &v.Depth, sqldb.Optional(&v.Via), &v.ViaID, &relation, sqldb.Optional(&v.Predicate), &v.Status, &v.Outcome,
			&v.Reason, &v.Target, sqldb.Time(&v.Time), &v.Capture, sqldb.Optional(&v.MediaType), sqldb.Optional(&v.Syntax), sqldb.Optional(&v.Bytes),
			sqldb.Optional(&v.Quads), sqldb.Optional(&v.Rejected), &v.Flags, &v.Listed, &state},
		func() {
			v.Link = relation.String()
			switch {
			case v.Outcome == outcome.OutOfScope:
				v.Reason = outOfScopeReason
			case v.Outcome == outcome.Queued && state == JobCancelled:
				v.Outcome, v.Reason = outcome.Cancelled, cancelledReason
			case v.Outcome == outcome.Queued && v.Reason == "":
				v.Reason = waitingReason
			}
			all = append(all, v)
		})
	return all, err
}

// A Filter picks URLs of a job. The zero Filter picks all.
type Filter struct {
	Outcomes []outcome.Outcome
	// Host is named as weburl.Host names it.
	Host string
	// Flags, if not 0, picks the URLs that have any of them.
	Flags Flags
}

// inLogOrder is always true, and lets Postgres use the index of a job's URLs by id.
const inLogOrder = `AND u.id > 0 `

// Log yields a job's URLs in the order in which they were found. It reads them
// in pages, and holds nothing open while the caller has its turn.
func (r Reader) Log(ctx context.Context, job rowid.Job, f Filter) iter.Seq2[Visit, error] {
	const page = 500
	where, args := `WHERE u.job = ? `, []any{job}
	if f.Host != "" {
		// The sum keeps the planner on the index that gives the order.
		where, args = where+`AND u.host + 0 = ? `, append(args, rowid.HostOf(f.Host))
	}
	if f.Flags != 0 {
		where, args = where+`AND u.flags & ? <> 0 `, append(args, f.Flags)
	}
	if len(f.Outcomes) > 0 {
		where += `AND u.outcome IN (''`
		for _, o := range outcome.All() {
			if slices.Contains(f.Outcomes, o) || o == outcome.Queued && slices.Contains(f.Outcomes, outcome.Cancelled) {
				where, args = where+`, ?`, append(args, o)
			}
		}
		where += `) `
	}
	return func(yield func(Visit, error) bool) {
		for after := rowid.URL(0); ; {
			visits, err := r.visits(ctx, where+inLogOrder+`AND u.id > ? ORDER BY u.id LIMIT ?`, append(slices.Clip(args), after, page)...)
			if err != nil {
				yield(Visit{}, err)
				return
			}
			for _, v := range visits {
				after = v.ID
				if (len(f.Outcomes) == 0 || slices.Contains(f.Outcomes, v.Outcome)) && !yield(v, nil) {
					return
				}
			}
			if len(visits) < page {
				return
			}
		}
	}
}

func (r Reader) visit(ctx context.Context, where string, args ...any) (Visit, error) {
	visits, err := r.visits(ctx, where, args...)
	if err != nil {
		return Visit{}, err
	}
	if len(visits) == 0 {
		return Visit{}, sqldb.ErrNotFound
	}
	return visits[0], nil
}

// Visit returns a job's record of a URL.
func (r Reader) Visit(ctx context.Context, job rowid.Job, url string) (Visit, error) {
	host, hash := rowid.Key(url)
	return r.visit(ctx, `WHERE u.job = ? AND u.host = ? AND u.hash = ?`, job, host, hash)
}

// Redirects returns a job's records of a URL and of those that it redirects
// through. It stops before it would repeat one, or at one that the job lacks.
func (r Reader) Redirects(ctx context.Context, job rowid.Job, url string) ([]Visit, error) {
	return followRedirects(url, func(url string) (Visit, error) { return r.Visit(ctx, job, url) })
}

func followRedirects(url string, visit func(url string) (Visit, error)) ([]Visit, error) {
	var chain []Visit
	for url != "" && !slices.ContainsFunc(chain, func(v Visit) bool { return v.URL == url }) {
		v, err := visit(url)
		if errors.Is(err, sqldb.ErrNotFound) {
			break
		}
		if err != nil {
			return nil, err
		}
		chain, url = append(chain, v), v.Target
	}
	return chain, nil
}

// Path returns the chain of links and redirects that led to a capture, from
// the seed to the capture's own URL. It is empty for what no job fetched.
func (r Reader) Path(ctx context.Context, c capturedb.Capture) ([]Visit, error) {
	var path []Visit
	seen := map[rowid.URL]bool{}
	for id := c.URL; id != 0 && !seen[id]; {
		seen[id] = true
		v, err := r.visit(ctx, `WHERE u.id = ?`, id)
		if err != nil {
			return nil, sqldb.Named(err, fmt.Sprintf("a link on the way to capture %d", c.ID))
		}
		path, id = append(path, v), v.ViaID
	}
	slices.Reverse(path)
	return path, nil
}

// A Hop is the part of a Visit that says how its URL was found.
type Hop struct {
	URL       string
	Via       rowid.URL
	Relation  Relation
	Predicate string
	Depth     int
}

// Hop returns how a job came to a URL, at a fraction of the cost of VisitByID.
func (r Reader) Hop(ctx context.Context, id rowid.URL) (Hop, error) {
	return hopByID.Find(ctx, r.db, int64(id))
}

// Hops is Hop for several URLs. It leaves nil for one that does not exist.
func (r Reader) Hops(ctx context.Context, ids []rowid.URL) ([]*Hop, error) {
	return hopByID.FindAll(ctx, r.db, sqldb.Keys(ids))
}

var hopByID = sqldb.NewLookup("id", `SELECT u.url, u.via, u.relation, p.iri, u.depth FROM urls u LEFT JOIN predicates p ON p.id = u.predicate WHERE u.id = @id`,
	func(h *Hop) []any {
		return []any{&h.URL, (*int64)(&h.Via), (*int)(&h.Relation), sqldb.Optional(&h.Predicate), &h.Depth}
	})

// VisitsOf returns every job's record of a URL, the latest job first.
func (r Reader) VisitsOf(ctx context.Context, url string) ([]Visit, error) {
	host, hash := rowid.Key(url)
	return r.visits(ctx, `WHERE u.job IN (SELECT id FROM jobs) AND u.host = ? AND u.hash = ? ORDER BY u.job DESC`, host, hash)
}
