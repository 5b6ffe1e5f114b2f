package capturedb

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/rdf"
)

// A ParseResult is what one run made of a capture.
type ParseResult struct {
	Capture int64           `json:"capture"`
	Run     int             `json:"run"`
	Recipe  int64           `json:"recipe,omitempty"` // the version that it followed
	Outcome outcome.Outcome `json:"outcome"`
	Reason  string          `json:"reason,omitempty"`
	Syntax  rdf.Syntax      `json:"syntax,omitempty"`
	// Content is the store's digest of the quads, or nil if there were none.
	Content   []byte     `json:"-"`
	Quads     int64      `json:"quads"`
	Rejected  int64      `json:"rejected"`
	Repaired  int64      `json:"repaired"`
	Decisions []Decision `json:"decisions,omitempty"`
	Processed time.Time  `json:"processed"`
	// Committed is when the store acknowledged the version, if there was one.
	Committed time.Time `json:"committed,omitzero"`
}

// A Decision is one step of the reasoning that took a capture to its outcome.
type Decision struct {
	Operator string `json:"operator"`
	Input    string `json:"input"`
	Output   string `json:"output"`
	Reason   string `json:"reason"`
}

// A Problem is a statement that was rejected, or a repair.
type Problem struct {
	// Member names the file within an archive, if the capture was one.
	Member string `json:"member,omitempty"`
	rdf.Problem
}

var upsertResults = sqldb.Insert("readings",
	"capture, run, outcome text, reason text, syntax text, content bytes, quads, rejected, repaired, decisions text, processed, committed, recipe",
	`ON CONFLICT (capture, run) DO UPDATE SET
	outcome = excluded.outcome, reason = excluded.reason, syntax = excluded.syntax, content = excluded.content, quads = excluded.quads,
	rejected = excluded.rejected, repaired = excluded.repaired, decisions = excluded.decisions, processed = excluded.processed,
	committed = excluded.committed, recipe = excluded.recipe`)

// SaveParseResult records a parse result, in place of any of the same capture and run.
func (tx *Tx) SaveParseResult(r *ParseResult) error {
	// Arrays take half the room of objects, and there is a row for every capture.
	rows := make([][4]string, len(r.Decisions))
	for i, d := range r.Decisions {
		rows[i] = [4]string{d.Operator, d.Input, d.Output, d.Reason}
	}
	decisions, err := json.Marshal(rows)
	if err != nil {
		return err
	}
	return tx.db.Add(upsertResults,
		r.Capture, r.Run, string(r.Outcome), sqldb.Clean(r.Reason), string(r.Syntax), r.Content, r.Quads, r.Rejected, r.Repaired,
		string(decisions), sqldb.Micros(r.Processed), sqldb.Micros(r.Committed), r.Recipe)
}

// SaveCommitTimes sets Committed in results that are recorded. One statement serves each series of captures that share it.
func (tx *Tx) SaveCommitTimes(results []*ParseResult) error {
	for len(results) > 0 {
		first, n := results[0], 1
		for n < len(results) && results[n].Capture == first.Capture+int64(n) && results[n].Run == first.Run && results[n].Committed.Equal(first.Committed) {
			n++
		}
		err := tx.db.Exec(`UPDATE readings SET committed = ? WHERE capture BETWEEN ? AND ? AND run = ?`,
			sqldb.Micros(first.Committed), first.Capture, first.Capture+int64(n-1), first.Run)
		if err != nil {
			return err
		}
		results = results[n:]
	}
	return nil
}

// A resultRow is a ParseResult whose decisions are still JSON.
type resultRow struct {
	ParseResult
	decisions []byte
}

var resultOfRun = sqldb.NewLookup("capture, run", `SELECT outcome, reason, syntax, content, quads, rejected, repaired, decisions, processed, committed, recipe
	FROM readings WHERE capture = @capture AND run = @run`, func(r *resultRow) []any {
	return []any{&r.Outcome, &r.Reason, &r.Syntax, &r.Content, &r.Quads, &r.Rejected, &r.Repaired, &r.decisions,
		sqldb.Time(&r.Processed), sqldb.Time(&r.Committed), &r.Recipe}
})

// ParseResult returns what a run made of a capture. The first run is 0.
func (r Reader) ParseResult(ctx context.Context, capture int64, run int) (ParseResult, error) {
	row, err := resultOfRun.Find(ctx, r.db, capture, int64(run))
	if err != nil {
		return ParseResult{Capture: capture, Run: run}, sqldb.Named(err, fmt.Sprintf("run %d of capture %d", run, capture))
	}
	err = row.complete(CaptureRun{capture, run})
	return row.ParseResult, err
}

// A CaptureRun names a ParseResult.
type CaptureRun struct {
	Capture int64
	Run     int
}

// ParseResults is ParseResult for several runs. It leaves nil for one that does not exist.
func (r Reader) ParseResults(ctx context.Context, runs []CaptureRun) ([]*ParseResult, error) {
	keys, results := make([][]any, len(runs)), make([]*ParseResult, len(runs))
	for i, run := range runs {
		keys[i] = []any{run.Capture, int64(run.Run)}
	}
	rows, err := resultOfRun.FindAll(ctx, r.db, keys)
	for i, row := range rows {
		if row != nil && err == nil {
			results[i], err = &row.ParseResult, row.complete(runs[i])
		}
	}
	return results, err
}

// complete fills in what the row's columns do not give as it is.
func (r *resultRow) complete(run CaptureRun) error {
	r.Capture, r.Run = run.Capture, run.Run
	var rows [][4]string
	if err := json.Unmarshal(r.decisions, &rows); err != nil {
		return fmt.Errorf("catalog: decisions of capture %d: %w", r.Capture, err)
	}
	for _, d := range rows {
		r.Decisions = append(r.Decisions, Decision{d[0], d[1], d[2], d[3]})
	}
	return nil
}

var insertProblems = sqldb.Insert("problems", "capture, run, seq, member text, line, col, repair text, reason text", "ON CONFLICT DO NOTHING")

// AddProblems records problems of a parse result, numbered from first. Those that
// are there already stay, so a parse result may be repeated.
func (tx *Tx) AddProblems(capture int64, run int, first int64, problems []Problem) error {
	for i, p := range problems {
		err := tx.db.Add(insertProblems, capture, run, first+int64(i), sqldb.Clean(p.Member), p.Line, p.Column, p.Repair, sqldb.Clean(p.Reason))
		if err != nil {
			return err
		}
	}
	return nil
}

// Problems returns up to n problems of a parse result, leaving out the first skip.
func (r Reader) Problems(ctx context.Context, capture int64, run int, skip int64, n int) ([]Problem, error) {
	return sqldb.Collect(ctx, r.db, func(p *Problem) []any { return []any{&p.Member, &p.Line, &p.Column, &p.Repair, &p.Reason} },
		`SELECT member, line, col, repair, reason FROM problems WHERE capture = ? AND run = ? AND seq >= ? ORDER BY seq LIMIT ?`,
		capture, run, skip, n)
}

// NewRun returns the number for a replay's parse results.
func (tx *Tx) NewRun() (int, error) {
	run, err := tx.db.Reserve("run", 1)
	return int(run), err
}

// LatestParseResult returns what the last run to read a capture made of it.
func (r Reader) LatestParseResult(ctx context.Context, capture int64) (ParseResult, error) {
	var run int
	if err := r.db.One(ctx, `SELECT COALESCE(MAX(run), 0) FROM readings WHERE capture = ?`, []any{capture}, &run); err != nil {
		return ParseResult{}, err
	}
	return r.ParseResult(ctx, capture, run)
}
