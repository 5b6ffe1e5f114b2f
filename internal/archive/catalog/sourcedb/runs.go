package sourcedb

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/base/units"
)

// A Run is a job of a source.
type Run struct {
	Job     rowid.Job
	Source  rowid.Source
	Limits  Limits
	Verdict Verdict
	// Findings are written when the job ends, and Report, which is JSON, when the run does.
	Findings Findings
	Report   string
	Ended    time.Time
}

// Limits say what a run may remove without being asked.
type Limits struct {
	// Share is of the source's quads, and of its documents unless Documents is set.
	Share     float64 `json:"share"`
	Documents *int64  `json:"documents,omitempty"`
	// EmptyRuns, if not 0, is how many answers in a row without data retract a page.
	EmptyRuns int `json:"empty_runs,omitempty"`
}

// A Verdict says whether a run's removals are to be carried out.
type Verdict string

// The verdicts. A run that has none is held to its limits.
const (
	WithinLimits Verdict = "within-limits"
	Accepted     Verdict = "accepted"
	Retiring     Verdict = "retiring" // the run fetches nothing, and removes everything
)

// Findings are what the end of a run found out.
type Findings struct {
	Held *Loss `json:"held,omitempty"`
	// Gaps are the first of the listings that were not read whole. GapCount counts them all, and SeedGaps those that are seeds.
	Gaps     []Gap `json:"gaps,omitempty"`
	GapCount int64 `json:"gap_count,omitempty"`
	SeedGaps int64 `json:"seed_gaps,omitempty"`
}

// A Loss is what a run would take from a source, out of what that had.
type Loss struct {
	Documents   int64 `json:"documents"`
	OfDocuments int64 `json:"of_documents"`
	Quads       int64 `json:"quads"`
	OfQuads     int64 `json:"of_quads"`
	// Examples are some of the documents that would go or shrink.
	Examples []string `json:"examples"`
}

func (l Loss) String() string {
	return fmt.Sprintf("%s of its %s documents and %s of its %s quads",
		units.Number(l.Documents), units.Number(l.OfDocuments), units.Number(l.Quads), units.Number(l.OfQuads))
}

// A Gap is a listing that removes nothing this time, and why.
type Gap struct {
	URL    string `json:"url"`
	Reason string `json:"reason"`
}

func (r Reader) runs(ctx context.Context, where string, args ...any) ([]Run, error) {
	var all []Run
	var run Run
	var limits, findings []byte
	var fault error
	err := r.db.Each(ctx, `SELECT job, source, limits, verdict, findings, report, ended FROM source_runs WHERE `+where, args,
		[]any{&run.Job, &run.Source, &limits, &run.Verdict, &findings, &run.Report, sqldb.Time(&run.Ended)}, func() {
			row := run
			fault = cmp.Or(fault, json.Unmarshal(limits, &row.Limits), json.Unmarshal(findings, &row.Findings))
			all = append(all, row)
		})
	return all, cmp.Or(err, fault)
}

// Run returns the run that a job is.
func (r Reader) Run(ctx context.Context, job rowid.Job) (Run, error) {
	runs, err := r.runs(ctx, `job = ?`, job)
	if err == nil && len(runs) == 0 {
		err = sqldb.Named(sqldb.ErrNotFound, fmt.Sprintf("run %d", job))
	}
	if err != nil {
		return Run{}, err
	}
	return runs[0], nil
}

// Runs returns the last n runs of a source that have ended, the latest first.
func (r Reader) Runs(ctx context.Context, source rowid.Source, n int) ([]Run, error) {
	return r.runs(ctx, `source = ? AND ended > 0 ORDER BY job DESC LIMIT ?`, source, n)
}

// An OpenRun is a run that has not ended, and the state of its job.
type OpenRun struct {
	Job   rowid.Job
	State frontierdb.JobState
	// HasPending is set if the job has captures that are still to be read.
	HasPending bool
}

// OpenRuns returns the runs that have not ended.
func (r Reader) OpenRuns(ctx context.Context) ([]OpenRun, error) {
	return sqldb.Collect(ctx, r.db, func(o *OpenRun) []any { return []any{&o.Job, &o.State, &o.HasPending} },
		`SELECT r.job, j.state, j.state = 'cancelled' AND EXISTS (SELECT 1 FROM pending WHERE job = r.job)
		FROM source_runs r JOIN jobs j ON j.id = r.job WHERE r.ended = 0 ORDER BY r.job`)
}

// SaveRun writes a run.
func (tx *Tx) SaveRun(r Run) error {
	limits, _ := json.Marshal(r.Limits) // neither has anything that JSON cannot hold
	findings, _ := json.Marshal(r.Findings)
	return tx.db.Exec(`INSERT INTO source_runs VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (job) DO UPDATE SET
		verdict = excluded.verdict, findings = excluded.findings, report = excluded.report, ended = excluded.ended`,
		r.Job, r.Source, string(limits), r.Verdict, string(findings), r.Report, sqldb.Micros(r.Ended))
}

const oldRuns = ` FROM source_runs WHERE ended > 0 AND ended < ? AND job NOT IN (SELECT last_run FROM sources)`

// CountExpirableRuns returns how many runs ExpireRuns would delete.
func (r Reader) CountExpirableRuns(ctx context.Context, before time.Time) (n int64, err error) {
	err = r.db.One(ctx, `SELECT COUNT(*)`+oldRuns, []any{sqldb.Micros(before)}, &n)
	return n, err
}

// ExpireRuns deletes the runs that ended before a time, apart from each source's last, and returns their number.
func (tx *Tx) ExpireRuns(before time.Time) (int64, error) {
	return tx.db.Affect(`DELETE`+oldRuns, sqldb.Micros(before))
}
