package catalog

import (
	"context"
	"errors"
	"math"
	"strings"
	"time"
)

// A LogSearch picks URLs of a job for a page of its log.
type LogSearch struct {
	Outcome Outcome
	Host    string
	// Text is sought in URLs and reasons, whatever the case of its ASCII letters.
	Text string
	// Rejected picks the documents of which statements were rejected.
	Rejected bool
}

var likeEscaper = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)

// SearchLog returns up to n matches among the few thousand URLs of a job that
// follow after, and the place to go on from, which is 0 at the log's end.
func (r reader) SearchLog(ctx context.Context, job Job, s LogSearch, after URLID, n int) (found []Visit, next URLID, err error) {
	const window = 4000
	end := URLID(math.MaxInt64)
	err = r.one(ctx, `SELECT id FROM urls WHERE job = ? AND id > ? ORDER BY id LIMIT 1 OFFSET ?`, []any{job.ID, after, window}, &next)
	if err == nil {
		next--
		end = next
	} else if !errors.Is(err, ErrNotFound) {
		return nil, 0, err
	}
	where, args := `WHERE u.job = ? AND u.id > ? AND u.id <= ? `, []any{job.ID, after, end}
	if s.Outcome == Cancelled && job.State == JobCancelled {
		where, args = where+`AND u.outcome IN (?, ?) `, append(args, Queued, Cancelled)
	} else if s.Outcome != "" {
		where, args = where+`AND u.outcome = ? `, append(args, s.Outcome)
	}
	if s.Host != "" {
		where, args = where+`AND u.host + 0 = ? `, append(args, HostOf(s.Host))
	}
	if s.Text != "" {
		where += `AND lower(u.url || ' ' || u.reason) LIKE lower(?) ESCAPE '\' `
		args = append(args, "%"+likeEscaper.Replace(clean(s.Text))+"%")
	}
	if s.Rejected {
		where += `AND r.rejected > 0 `
	}
	if found, err = r.visits(ctx, where+`ORDER BY u.id LIMIT ?`, append(args, n+1)...); len(found) > n {
		return found[:n], found[n-1].ID, err
	}
	return found, next, err
}

// SampleFetches returns when a job's captures between two times were recorded:
// at most n of them, evenly picked, each standing for weight captures.
func (r reader) SampleFetches(ctx context.Context, job JobID, from, until time.Time, n int64) (times []time.Time, weight int64, err error) {
	first, err := r.firstCaptureSince(ctx, from)
	if err != nil {
		return nil, 0, err
	}
	end, err := r.firstCaptureSince(ctx, until)
	if err != nil {
		return nil, 0, err
	}
	weight = max(1, (end-first+n-1)/n)
	times, err = collect(ctx, r, func(t *time.Time) []any { return []any{timeField{t}} },
		`WITH RECURSIVE picks (id) AS (SELECT CAST(? AS BIGINT) UNION ALL SELECT id + ? FROM picks WHERE id + ? < ?)
		SELECT c.ingested FROM picks CROSS JOIN captures c WHERE c.id = picks.id AND c.job = ? AND c.kind = ?`,
		first, weight, weight, end, job, Fetched)
	return times, weight, err
}

// firstCaptureSince bisects the captures, whose numbers rise with the time of their recording.
func (r reader) firstCaptureSince(ctx context.Context, t time.Time) (int64, error) {
	low, high := int64(1), int64(0)
	if err := r.one(ctx, `SELECT COALESCE(MAX(id), 0) + 1 FROM captures`, nil, &high); err != nil {
		return 0, err
	}
	for low < high {
		middle, ingested := (low+high)/2, int64(0)
		if err := r.one(ctx, `SELECT ingested FROM captures WHERE id >= ? ORDER BY id LIMIT 1`, []any{middle}, &ingested); err != nil {
			return 0, err
		}
		if ingested < micros(t) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low, nil
}
