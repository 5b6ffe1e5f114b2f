package sources

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/archive/catalog/sourcedb"
	"github.com/lodestone/lodestone/internal/archive/recipe"
	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/crawler"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/lineage"
)

// A Status is a source's health, and the figures of its last run.
type Status struct {
	Name   string `json:"name"`
	Health Health `json:"health"`
	// LastHealth is what its last run found, even if it has since been paused. Reason says why that was not ok.
	LastHealth Health `json:"last_health,omitempty"`
	Reason     string `json:"reason,omitempty"`
	Figures
	// Job is its last run, which Cancelled may say was cut short. Running is the run that has not ended.
	Job       crawl.JobID `json:"job,omitempty"`
	Cancelled bool        `json:"cancelled,omitempty"`
	Running   crawl.JobID `json:"running,omitempty"`

	LastChecked time.Time `json:"last_checked,omitzero"`
	LastChanged time.Time `json:"last_changed,omitzero"`
	NextRun     time.Time `json:"next_run,omitzero"`
}

func statusOf(row *sourcedb.Source) (Status, error) {
	var last Run
	if row.Report != "" {
		if err := json.Unmarshal([]byte(row.Report), &last); err != nil {
			return Status{}, fmt.Errorf("reading the last run of the source %s: %w", row.Name, err)
		}
	}
	return Status{
		Name: row.Name, Health: healthOf(row), LastHealth: last.Health, Reason: last.Reason, Figures: last.Figures,
		Job: row.LastRun, Cancelled: last.Job != 0 && last.Health == "", Running: row.Running, LastChecked: row.Checked, LastChanged: row.Changed, NextRun: row.Due,
	}, nil
}

// Status returns one source. For an unknown name the error wraps catalog.ErrNotFound.
func (s *Service) Status(ctx context.Context, name string) (Status, error) {
	row, err := s.catalog.Sources.ByName(ctx, name)
	if err != nil {
		return Status{}, err
	}
	return statusOf(&row)
}

// List returns every source, by name.
func (s *Service) List(ctx context.Context) ([]Status, error) {
	rows, err := s.catalog.Sources.All(ctx)
	all := make([]Status, len(rows))
	for i := 0; err == nil && i < len(rows); i++ {
		all[i], err = statusOf(&rows[i])
	}
	return all, err
}

// The most that a Report lists of each.
const (
	maxReportedRuns     = 30
	maxReportedProblems = 10_000
	maxRejectionsPerURL = 5
)

// A Report is all that there is to say about a source. It has no secrets, so it can be sent to the publisher.
type Report struct {
	Status
	Definition Definition `json:"definition"`
	// Held is what its last run would have removed, and Gaps are the listings that it could not read whole.
	Held *sourcedb.Loss `json:"held,omitempty"`
	Gaps []sourcedb.Gap `json:"gaps,omitempty"`
	// Problems are those of its last run. MoreProblems counts the URLs with problems that are only in the job's log.
	Problems     []Problem `json:"problems"`
	MoreProblems int64     `json:"more_problems,omitempty"`
	// Constraints are those of its shapes that its documents fail, with examples.
	Constraints []api.ConstraintSummary `json:"constraints,omitempty"`
	// Runs are the last ones, the latest first.
	Runs []Run `json:"runs"`

	source rowid.Source
}

// A Problem is something wrong with one URL.
type Problem struct {
	URL   string `json:"url"`
	Cause string `json:"cause"`
	// Detail gives the reason. For a rejected statement, it starts with the position.
	Detail string `json:"detail"`
	// Via is the URL that led to it.
	Via string `json:"via,omitempty"`
}

// RejectedStatement is the Cause of a Problem that is not one of its run's Causes.
const RejectedStatement = "rejected statement"

// Report returns a source's report.
func (s *Service) Report(ctx context.Context, name string) (Report, error) {
	r, err := s.Outline(ctx, name)
	if err == nil {
		err = s.Complete(ctx, &r)
	}
	return r, err
}

// Outline returns a source's report without its Problems and Constraints, which take time to list.
func (s *Service) Outline(ctx context.Context, name string) (r Report, err error) {
	row, err := s.catalog.Sources.ByName(ctx, name)
	if err != nil {
		return r, err
	}
	var statusErr, definitionErr error
	r.source, r.Problems = row.ID, []Problem{}
	r.Status, statusErr = statusOf(&row)
	r.Definition, definitionErr = definitionOf(&row)
	crawler.HideSecrets(&r.Definition.Spec)
	runs, err := s.catalog.Sources.Runs(ctx, row.ID, maxReportedRuns)
	if err := cmp.Or(statusErr, definitionErr, err); err != nil {
		return r, err
	}
	for _, run := range runs {
		if run.Job == row.LastRun {
			r.Held, r.Gaps = run.Findings.Held, run.Findings.Gaps
		}
	}
	r.Runs, err = readRuns(runs)
	return r, err
}

// Complete adds to an Outline what it lacks.
func (s *Service) Complete(ctx context.Context, r *Report) (err error) {
	if len(r.Causes) > 0 || r.Rejected > 0 {
		err = s.listProblems(ctx, r)
	}
	if v := r.Validation; err == nil && v != nil && v.Violations+v.Others > 0 && len(r.Definition.Shapes) > 0 {
		err = s.listViolations(ctx, r.source, r)
	}
	return err
}

// Runs returns a source's last n runs, the latest first.
func (s *Service) Runs(ctx context.Context, name string, n int) ([]Run, error) {
	row, err := s.catalog.Sources.ByName(ctx, name)
	if err != nil {
		return nil, err
	}
	rows, err := s.catalog.Sources.Runs(ctx, row.ID, n)
	if err != nil {
		return nil, err
	}
	return readRuns(rows)
}

func readRuns(rows []sourcedb.Run) (runs []Run, err error) {
	runs = make([]Run, len(rows))
	for i := 0; err == nil && i < len(rows); i++ {
		err = json.Unmarshal([]byte(rows[i].Report), &runs[i])
	}
	return runs, err
}

func (s *Service) listProblems(ctx context.Context, r *Report) error {
	tracer := lineage.New(s.archive, s.archive.Store.Now())
	for v, err := range s.catalog.Frontier.Log(ctx, r.Job, frontierdb.Filter{}) {
		cause := causeOf(v)
		switch {
		case err != nil:
		case cause == "" && v.Rejected == 0:
		case len(r.Problems) >= maxReportedProblems:
			r.MoreProblems++
		case cause == causeInvalid: // the publisher need not hear of the recipe that found it
			_, violation, _ := strings.Cut(v.Reason, recipe.ErrInvalid.Error())
			r.Problems = append(r.Problems, Problem{v.URL, cause, recipe.ErrInvalid.Error() + violation, v.Via})
		case cause != "":
			r.Problems = append(r.Problems, Problem{v.URL, cause, v.Reason, v.Via})
		default:
			err = s.listRejections(ctx, tracer, r, v)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// listRejections adds the first of a document's rejected statements, and the number of the rest.
func (s *Service) listRejections(ctx context.Context, tracer *lineage.Tracer, r *Report, v frontierdb.Visit) error {
	const maxRepairs = 1000 // that a reading lists among its rejections
	capture, err := s.catalog.Captures.Capture(ctx, v.Capture)
	if err != nil {
		return err
	}
	parsed, run, err := tracer.Parsed(ctx, capture, 0)
	if err != nil {
		return err
	}
	problems, err := s.catalog.Captures.Problems(ctx, parsed, run, 0, maxRepairs+maxRejectionsPerURL)
	problems = slices.DeleteFunc(problems, func(p capturedb.Problem) bool { return !p.Rejected() })
	problems = problems[:min(len(problems), maxRejectionsPerURL)]
	for _, p := range problems {
		r.Problems = append(r.Problems, Problem{v.URL, RejectedStatement, strings.TrimSpace(p.Member + " " + p.Position.String() + ": " + p.Reason), v.Via})
	}
	if rest := v.Rejected - int64(len(problems)); rest > 0 {
		r.Problems = append(r.Problems, Problem{v.URL, RejectedStatement, "and " + units.Number(rest) + " more", v.Via})
	}
	return err
}
