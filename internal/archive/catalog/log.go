package catalog

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"
)

// A Visit is one URL of one job: how it was found, and what became of it.
type Visit struct {
	ID    URLID  `json:"-"`
	Job   JobID  `json:"job"`
	URL   string `json:"url"`
	Depth int    `json:"depth"`
	// Via is the URL that led here, and is empty for a seed.
	Via   string `json:"via"`
	ViaID URLID  `json:"-"`
	// Link names the Relation, and Predicate the property, by which it did.
	Link      string  `json:"link"`
	Predicate string  `json:"predicate,omitempty"`
	Status    int     `json:"status"`
	Outcome   Outcome `json:"outcome"`
	Reason    string  `json:"reason"`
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

func (r reader) visits(ctx context.Context, rest string, args ...any) ([]Visit, error) {
	var (
		all      []Visit
		v        Visit
		relation Relation
		state    JobState
	)
	err := r.each(ctx, `SELECT u.id, u.job, u.url, u.depth, v.url, u.via, u.relation, p.iri, u.status, u.outcome, u.reason, u.target,
			u.visited, u.capture, c.media_type, r.syntax, c.size, r.quads, r.rejected, u.flags, u.listed, (SELECT state FROM jobs WHERE id = u.job)
		FROM urls u LEFT JOIN urls v ON v.id = u.via LEFT JOIN predicates p ON p.id = u.predicate
		LEFT JOIN captures c ON c.id = u.capture LEFT JOIN readings r ON r.capture = u.capture AND r.run = 0 `+rest, args,
		[]any{&v.ID, &v.Job, &v.URL, &v.Depth, optional(&v.Via), &v.ViaID, &relation, optional(&v.Predicate), &v.Status, &v.Outcome,
			&v.Reason, &v.Target, timeField{&v.Time}, &v.Capture, optional(&v.MediaType), optional(&v.Syntax), optional(&v.Bytes),
			optional(&v.Quads), optional(&v.Rejected), &v.Flags, &v.Listed, &state},
		func() {
			v.Link = relation.String()
			// These reasons would be the same in millions of rows, so they are not stored.
			switch {
			case v.Outcome == OutOfScope:
				v.Reason = "its host is outside the job's scope"
			case v.Outcome == Queued && state == JobCancelled:
				v.Outcome, v.Reason = Cancelled, "the job was cancelled first"
			case v.Outcome == Queued && v.Reason == "":
				v.Reason = "waiting for its turn"
			}
			all = append(all, v)
		})
	return all, err
}

// A Filter picks URLs of a job. The zero Filter picks all.
type Filter struct {
	Outcomes []Outcome
	// Host is named as weburl.Host names it.
	Host string
	// Flags, if not 0, picks the URLs that have any of them.
	Flags Flags
}

// Log yields a job's URLs in the order in which they were found. It reads them
// in pages, and holds nothing open while the caller has its turn.
func (r reader) Log(ctx context.Context, job JobID, f Filter) iter.Seq2[Visit, error] {
	const page = 500
	where, args := `WHERE u.job = ? `, []any{job}
	if f.Host != "" {
		// The sum keeps the planner on the index that gives the order.
		where, args = where+`AND u.host + 0 = ? `, append(args, HostOf(f.Host))
	}
	if f.Flags != 0 {
		where, args = where+`AND u.flags & ? <> 0 `, append(args, f.Flags)
	}
	if len(f.Outcomes) > 0 {
		where += `AND u.outcome IN (''`
		for _, o := range Outcomes() {
			if slices.Contains(f.Outcomes, o) || o == Queued && slices.Contains(f.Outcomes, Cancelled) {
				where, args = where+`, ?`, append(args, o)
			}
		}
		where += `) `
	}
	return func(yield func(Visit, error) bool) {
		for after := URLID(0); ; {
			visits, err := r.visits(ctx, where+`AND u.id > ? ORDER BY u.id LIMIT ?`, append(slices.Clip(args), after, page)...)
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

func (r reader) visit(ctx context.Context, where string, args ...any) (Visit, error) {
	visits, err := r.visits(ctx, where, args...)
	if err != nil {
		return Visit{}, err
	}
	if len(visits) == 0 {
		return Visit{}, ErrNotFound
	}
	return visits[0], nil
}

// Visit returns a job's record of a URL.
func (r reader) Visit(ctx context.Context, job JobID, url string) (Visit, error) {
	host, hash := keyOf(url)
	return r.visit(ctx, `WHERE u.job = ? AND u.host = ? AND u.hash = ?`, job, host, hash)
}

// Redirects returns a job's records of a URL and of those that it redirects
// through. It stops before it would repeat one, or at one that the job lacks.
func (r reader) Redirects(ctx context.Context, job JobID, url string) ([]Visit, error) {
	var chain []Visit
	for url != "" && !slices.ContainsFunc(chain, func(v Visit) bool { return v.URL == url }) {
		v, err := r.Visit(ctx, job, url)
		if errors.Is(err, ErrNotFound) {
			break
		}
		if err != nil {
			return nil, err
		}
		chain, url = append(chain, v), v.Target
	}
	return chain, nil
}
