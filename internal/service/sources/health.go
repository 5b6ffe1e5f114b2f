package sources

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/archive/catalog/sourcedb"
	"github.com/lodestone/lodestone/internal/archive/recipe"
	"github.com/lodestone/lodestone/internal/base/units"
)

// A Run is what one run of a source found.
type Run struct {
	Job     crawl.JobID `json:"job"`
	Started time.Time   `json:"started"`
	Ended   time.Time   `json:"ended"`
	// Health is the run's verdict, and Reason says why it is not ok. A run that was cancelled has none.
	Health Health `json:"health,omitempty"`
	Reason string `json:"reason,omitempty"`
	Figures
}

// Figures sum up a run.
type Figures struct {
	// Documents counts the source's documents in the present, and Listed the pages that its listings and seeds name.
	Documents int64 `json:"documents"`
	Listed    int64 `json:"listed"`
	// Fetched counts replies, WithData the URLs that have data, and Quads their quads.
	Fetched  int64 `json:"fetched"`
	WithData int64 `json:"with_data"`
	Quads    int64 `json:"quads"`
	// Changed counts the documents that are new or different, and Removed those that left the present.
	Changed int64 `json:"changed"`
	Removed int64 `json:"removed"`
	// Failed counts the URLs that failed, and the listed ones that robots.txt forbids.
	Failed int64 `json:"failed"`
	// Causes counts those by cause, and beside them the pages that are gone, have no data, or were not reached.
	Causes map[string]int64 `json:"causes,omitempty"`
	// Rejected counts statements.
	Rejected int64 `json:"rejected"`
	// Validation is set if the source has shapes.
	Validation *Validation `json:"validation,omitempty"`
}

// finishRuns reports on the runs whose jobs have ended, and returns how many others are at work.
func (s *Service) finishRuns(ctx context.Context) (running int, err error) {
	open, err := s.catalog.Sources.OpenRuns(ctx)
	if err != nil {
		return 0, err
	}
	var reports []Run
	for _, o := range open {
		if o.State != frontierdb.JobPaused && !o.State.Ended() {
			running++
		}
		if o.State.Ended() && !o.HasPending {
			report, err := s.assess(ctx, o.Job)
			if err != nil {
				return 0, err
			}
			reports = append(reports, report)
		}
	}
	if len(reports) == 0 {
		return running, nil
	}
	return running, s.catalog.Update(ctx, func(tx *catalog.Tx) (err error) {
		for i := 0; err == nil && i < len(reports); i++ {
			err = finish(ctx, tx, reports[i])
		}
		return err
	})
}

// finish records a run's report, unless another process has.
func finish(ctx context.Context, tx *catalog.Tx, report Run) error {
	run, err := tx.Sources.Run(ctx, report.Job)
	if err != nil || !run.Ended.IsZero() {
		return err
	}
	job, err := tx.Frontier.Job(ctx, run.Job)
	if err != nil || !job.Finished.Equal(report.Ended) { // it has been accepted meanwhile
		return err
	}
	if job.State == frontierdb.JobCancelled {
		if report.Documents, report.Listed, err = keepWhatWasFetched(ctx, tx, job); err != nil {
			return err
		}
	}
	if report.Health == Down && job.State == frontierdb.JobDone {
		job.State, job.Reason = frontierdb.JobFailed, report.Reason
		if err := tx.Frontier.SaveJob(&job); err != nil {
			return err
		}
	}
	run.Report, run.Ended = string(encode(report)), report.Ended
	row, err := tx.Sources.ByID(ctx, run.Source)
	if err := cmp.Or(err, tx.Sources.SaveRun(run)); err != nil {
		return err
	}
	return change(ctx, tx, &row, report.Reason, func() {
		row.LastRun, row.Health = run.Job, cmp.Or(string(report.Health), row.Health)
		if report.Health != "" && run.Verdict != sourcedb.Retiring && run.Verdict != sourcedb.Accepted {
			row.Checked = report.Ended
		}
		if report.Changed+report.Removed > 0 {
			row.Changed = report.Ended
		}
	})
}

// keepWhatWasFetched makes members of what a cancelled run found, and counts the source.
func keepWhatWasFetched(ctx context.Context, tx *catalog.Tx, job frontierdb.Job) (documents, listed int64, err error) {
	pass, err := tx.Frontier.Pass(job.ID)
	if err != nil {
		return 0, 0, err
	}
	if err := cmp.Or(tx.Frontier.AddLinkEntries(pass), tx.Sources.Join(job.Source(), job.Created)); err != nil {
		return 0, 0, err
	}
	return tx.Sources.Count(ctx, job.Source())
}

// assess works out the report of a run whose job has ended.
func (s *Service) assess(ctx context.Context, id rowid.Job) (Run, error) {
	job, jobErr := s.catalog.Frontier.Job(ctx, id)
	run, runErr := s.catalog.Sources.Run(ctx, id)
	tally, err := s.catalog.Frontier.Tally(ctx, frontierdb.Queue{Job: id})
	if err := cmp.Or(jobErr, runErr, err); err != nil {
		return Run{}, err
	}
	sums := tally.Sums
	r := Run{Job: id, Started: job.Created, Ended: job.Finished, Figures: Figures{
		Fetched: sums[frontierdb.SumFetched], WithData: sums[frontierdb.SumDocuments], Quads: sums[frontierdb.SumQuads], Rejected: sums[frontierdb.SumRejected],
		Changed: sums[frontierdb.SumChanged] - sums[frontierdb.SumRemoved], Removed: sums[frontierdb.SumRemoved], Causes: map[string]int64{},
	}}
	if r.Documents, r.Listed, err = s.catalog.Sources.Count(ctx, run.Source); err != nil {
		return r, err
	}
	var failedPages int64
	if slices.ContainsFunc(troubles, func(o outcome.Outcome) bool { return tally.Outcomes[o] > 0 }) {
		if failedPages, err = s.countCauses(ctx, &r); err != nil {
			return r, err
		}
	}
	found := run.Findings
	switch {
	case job.State == frontierdb.JobCancelled:
		r.Reason = "it was cancelled"
	case job.State == frontierdb.JobFailed:
		r.Health, r.Reason = Down, job.Reason
	case found.Held != nil:
		r.Health, r.Reason = Held, "it would lose "+found.Held.String()
	case found.SeedGaps > 0 && found.SeedGaps >= sums[frontierdb.SumSeeds]:
		r.Health, r.Reason = Down, job.Reason
	case r.Failed > 0 && (r.WithData == 0 && r.Changed == 0 || r.Listed > 0 && failedPages >= r.Listed),
		r.Documents > 0 && r.WithData == 0 && r.Causes[causeNoData] >= max(r.Listed, 1): // as when a notice of maintenance stands in for every page
		r.Health, r.Reason = Down, "no page gave data: "+r.CausesText()
	case r.Failed > 0:
		r.Health, r.Reason = Degraded, fmt.Sprintf("%s failed: %s", units.Count(r.Failed, "URL"), r.CausesText())
	case found.GapCount > 0:
		r.Health, r.Reason = Degraded, job.Reason
	case r.Documents == 0 && run.Verdict == "":
		r.Health, r.Reason = Down, strings.TrimSuffix("it gave no data: "+r.CausesText(), ": ")
	default:
		r.Health, r.Reason = OK, job.Reason
	}
	err = s.validate(ctx, run.Source, &r)
	return r, err
}

// troubles are the outcomes that a publisher may want to hear of.
var troubles = []outcome.Outcome{outcome.Failed, outcome.Robots, outcome.Gone, outcome.NotRDF, outcome.Held, outcome.OverBudget}

const (
	causeNoData  = "no data"
	causeInvalid = "invalid" // it violates the shapes of a source that rejects such documents
)

// causeOf says in a few words what is wrong with a URL, or returns "". A link that merely leads to no data is nobody's fault.
func causeOf(v frontierdb.Visit) string {
	switch isListed := v.Listed > 0 || v.Flags&frontierdb.Seed != 0; {
	case v.Flags&frontierdb.Unlisted != 0, !isListed && v.Outcome != outcome.Failed && v.Outcome != outcome.Held:
		return ""
	case v.Outcome == outcome.Gone && v.Status < http.StatusBadRequest: // a record that its service has deleted
		return ""
	case v.Status >= http.StatusBadRequest:
		return fmt.Sprint("HTTP ", v.Status)
	case v.Outcome != outcome.Failed:
		return map[outcome.Outcome]string{outcome.Robots: "robots.txt", outcome.NotRDF: causeNoData, outcome.Held: "shrunk", outcome.OverBudget: "over budget"}[v.Outcome]
	case strings.Contains(v.Reason, recipe.ErrInvalid.Error()):
		return causeInvalid
	case v.Status == 0:
		return "no reply"
	case v.Status >= http.StatusMultipleChoices && v.Status != http.StatusNotModified:
		return "bad redirect"
	}
	return "unreadable"
}

// countCauses counts a run's troubles, and returns how many of its listed pages failed.
func (s *Service) countCauses(ctx context.Context, r *Run) (failedPages int64, err error) {
	for v, err := range s.catalog.Frontier.Log(ctx, r.Job, frontierdb.Filter{Outcomes: troubles}) {
		if err != nil {
			return 0, err
		}
		cause := causeOf(v)
		if cause == "" {
			continue
		}
		r.Causes[cause]++
		if breaksListing := v.Outcome == outcome.Gone && v.Flags.IsLaterPage(); v.Outcome != outcome.Failed && v.Outcome != outcome.Robots && !breaksListing {
			continue
		}
		r.Failed++
		if v.Listed > 0 && v.Flags&frontierdb.Chained == 0 {
			failedPages++
		}
	}
	return failedPages, nil
}

// CausesText lists the causes with their counts, the commonest first.
func (f Figures) CausesText() string {
	causes := slices.SortedFunc(maps.Keys(f.Causes), func(a, b string) int { return cmp.Or(cmp.Compare(f.Causes[b], f.Causes[a]), cmp.Compare(a, b)) })
	for i, cause := range causes {
		causes[i] = fmt.Sprintf("%s (%s)", cause, units.Number(f.Causes[cause]))
	}
	return strings.Join(causes, ", ")
}
