package frontierdb

import (
	"context"
	"errors"
	"math"
	"strings"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
)

// A LogSearch picks URLs of a job for a page of its log.
type LogSearch struct {
	Outcome outcome.Outcome
	Host    string
	// Text is sought in URLs and reasons, whatever the case of its ASCII letters.
	Text string
	// Rejected picks the documents of which statements were rejected.
	Rejected bool
}

var likeEscaper = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)

// SearchLog returns up to n matches among the few thousand URLs of a job that
// follow after, and the place to go on from, which is 0 at the log's end.
func (r Reader) SearchLog(ctx context.Context, job Job, s LogSearch, after rowid.URL, n int) (found []Visit, next rowid.URL, err error) {
	const window = 4000
	end := rowid.URL(math.MaxInt64)
	err = r.db.One(ctx, `SELECT id FROM urls u WHERE job = ? `+inLogOrder+`AND id > ? ORDER BY id LIMIT 1 OFFSET ?`, []any{job.ID, after, window}, &next)
	if err == nil {
		next--
		end = next
	} else if !errors.Is(err, sqldb.ErrNotFound) {
		return nil, 0, err
	}
	where, args := `WHERE u.job = ? AND u.id > ? AND u.id <= ? `+inLogOrder, []any{job.ID, after, end}
	if s.Outcome == outcome.Cancelled && job.State == JobCancelled {
		where, args = where+`AND u.outcome IN (?, ?) `, append(args, outcome.Queued, outcome.Cancelled)
	} else if s.Outcome != "" {
		where, args = where+`AND u.outcome = ? `, append(args, s.Outcome)
	}
	if s.Host != "" {
		where, args = where+`AND u.host + 0 = ? `, append(args, rowid.HostOf(s.Host))
	}
	if s.Text != "" {
		where += `AND (lower(u.url || ' ' || u.reason) LIKE lower(?) ESCAPE '\' ` + unstoredReasonsWith(s.Text, job.State) + `) `
		args = append(args, "%"+likeEscaper.Replace(sqldb.Clean(s.Text))+"%")
	}
	if s.Rejected {
		where += `AND r.rejected > 0 `
	}
	found, err = r.visits(ctx, where+`ORDER BY u.id LIMIT ?`, append(args, n+1)...)
	if len(found) > n {
		return found[:n], found[n-1].ID, err
	}
	return found, next, err
}

// unstoredReasonsWith returns further conditions, for the URLs that are shown with a reason that has a text, though it is not stored.
func unstoredReasonsWith(text string, state JobState) (conditions string) {
	has := func(reason string) bool { return strings.Contains(reason, strings.ToLower(text)) }
	if has(outOfScopeReason) {
		conditions += `OR u.outcome = '` + string(outcome.OutOfScope) + `' `
	}
	if state == JobCancelled && has(cancelledReason) {
		conditions += `OR u.outcome = 'queued' `
	} else if state != JobCancelled && has(waitingReason) {
		conditions += `OR u.outcome = 'queued' AND u.reason = '' `
	}
	if has("rejected statements") {
		conditions += `OR r.rejected > 0 `
	}
	return conditions
}
