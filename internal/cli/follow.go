package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/base/retry"
	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/cli/progress"
	"github.com/lodestone/lodestone/internal/roles/node"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/api/client"
)

// A jobSummary is what crawl --json prints.
type jobSummary struct {
	ID crawl.JobID `json:"job"`
	api.Job
}

// followJob shows a job until it ends, sums it up, and closes the connection.
func (a *app) followJob(ctx context.Context, c *connection, job api.Job) error {
	start := time.Now()
	job, err := a.awaitJob(ctx, &c, job)
	if c == nil {
		return err
	}
	switch {
	case ctx.Err() != nil:
		err = nil
		if c.link.Node == nil { // another process runs the job, and would go on
			_, err = c.SteerJob(context.WithoutCancel(ctx), fmt.Sprint(job.ID), "pause")
		}
		err = errors.Join(fmt.Errorf("job %d was stopped after %s; run the same command to resume it", job.ID, units.Count(job.Fetched, "URL")), err)
	case err == nil:
		err = a.reportJob(ctx, c.Client, job.ID, time.Since(start))
	}
	return errors.Join(err, c.Close(ctx))
}

// awaitJob polls a job, which keeps it running if no server does. If the process
// that held the archive ends, this one takes its place.
func (a *app) awaitJob(ctx context.Context, c **connection, job api.Job) (api.Job, error) {
	var shown atomic.Pointer[crawl.Status]
	shown.Store(new(job.Status))
	meter := progress.Start(a.stderr, func() progress.State { return jobProgress(shown.Load()) })
	defer meter.Stop()
	backoff := retry.Backoff{First: time.Millisecond, Max: 100 * time.Millisecond}
	for reported := 0; ; {
		next, err := (*c).AttendJob(ctx, fmt.Sprint(job.ID))
		if errors.Is(err, api.ErrUnreachable) && a.server == "" {
			_ = (*c).Close(ctx)
			if *c, err = a.connect(ctx, node.Options{}); err == nil {
				continue
			}
		}
		if err != nil {
			return job, err
		}
		job = next
		if job.State.Ended() {
			return job, nil
		}
		shown.Store(new(job.Status))
		if !job.NextRound.IsZero() && job.Round > reported {
			reported = job.Round
			meter.Printf("Round %d: %s.", job.Round, jobCounts(job.Counts))
		}
		if err := backoff.Wait(ctx); err != nil {
			return job, err
		}
	}
}

func jobProgress(s *crawl.Status) progress.State {
	state := progress.State{Done: s.Fetched, Total: s.Fetched + s.Queued}
	switch {
	case s.State == crawl.Paused:
		state.Text = fmt.Sprintf("job %d is paused", s.ID)
	case !s.NextRound.IsZero():
		state.Text, state.Resting = fmt.Sprintf("job %d rests until %s", s.ID, s.NextRound.UTC().Format(time.RFC3339)), true
	default:
		state.Text = fmt.Sprintf("%s fetched (%s), %s queued, %s failed; %s, %s", units.Number(s.Fetched), units.Bytes(s.Bytes), units.Number(s.Queued),
			units.Number(s.Failed), units.Count(s.Documents, "document"), units.Count(s.Quads, "quad"))
	}
	return state
}

func jobCounts(c crawl.Counts) string {
	text := fmt.Sprintf("%s fetched, %s with %s, %s changed", units.Count(c.Fetched, "URL"),
		units.Count(c.Documents, "document"), units.Count(c.Quads, "quad"), units.Number(c.Changed))
	if c.Failed > 0 {
		text += ", " + units.Number(c.Failed) + " failed"
	}
	if c.Rejected > 0 {
		text += ", " + units.Count(c.Rejected, "statement") + " rejected"
	}
	return text
}

func outcomeCounts(counts map[crawl.Outcome]int64) string {
	var parts []string
	for _, outcome := range crawl.Outcomes() {
		if n := counts[outcome]; n > 0 {
			parts = append(parts, units.Number(n)+" "+string(outcome))
		}
	}
	return strings.Join(parts, ", ")
}

// reportJob prints what became of a job that has ended, and returns an error unless it is done.
func (a *app) reportJob(ctx context.Context, c client.Client, id crawl.JobID, took time.Duration) error {
	job, err := c.Job(ctx, fmt.Sprint(id))
	if err != nil {
		return err
	}
	if a.json {
		err = printJSON(a.stdout, jobSummary{job.ID, job})
	} else {
		err = a.printJobSummary(job, took)
	}
	if err == nil && job.Failed+job.Rejected > 0 {
		err = a.noteFailures(ctx, c, job)
	}
	switch {
	case err != nil:
		return err
	case job.State == crawl.Cancelled:
		return fmt.Errorf("job %d was cancelled", id)
	case job.State != crawl.Done:
		return fmt.Errorf("job %d failed: %s", id, job.Reason)
	case job.Reason != "":
		a.note("%s", job.Reason)
	}
	a.suggest("See what became of each URL", fmt.Sprint("log ", id))
	if job.Documents > 0 {
		a.suggest("Ask something", "query "+quote(firstQuery))
	}
	return nil
}

const firstQuery = "SELECT * { ?s ?p ?o } LIMIT 10"

func (a *app) printJobSummary(job api.Job, took time.Duration) error {
	const maxHosts = 20
	a.say("Job %d %s in %s: %s.", job.ID, job.State, units.Elapsed(took), jobCounts(job.Counts))
	hosts, visited := newTable(a.stdout), 0
	for _, host := range job.Hosts {
		if len(host.Outcomes) == 1 && host.OutOfScope > 0 {
			continue
		}
		visited++
		if visited <= maxHosts {
			hosts.row("  "+host.Host, outcomeCounts(host.Outcomes))
		}
	}
	if err := hosts.Flush(); err != nil {
		return err
	}
	if visited > maxHosts {
		a.say("  and %s, which 'lodestone jobs %d' lists", units.Count(int64(visited-maxHosts), "more host"), job.ID)
	}
	if job.OutOfScope > 0 {
		a.say("%s left the scope, which --scope widens.", units.Count(job.OutOfScope, "link"))
	}
	a.noteUntidy(job.Untidy)
	return nil
}

// noteFailures names the first URLs that failed or had statements rejected.
func (a *app) noteFailures(ctx context.Context, c client.Client, job api.Job) error {
	const most = 5
	errEnough := errors.New("enough")
	var outcomes []string
	if job.Failed > 0 {
		outcomes = append(outcomes, "failed")
	}
	if job.Rejected > 0 {
		outcomes = append(outcomes, "stored")
		defer a.suggest("See each rejected statement", fmt.Sprint("log ", job.ID, " --rejected"))
	}
	for _, outcome := range outcomes {
		shown := 0
		err := c.JobLog(ctx, fmt.Sprint(job.ID), "", []string{outcome}, func(e crawl.Entry) error {
			if e.Outcome == "failed" || e.Rejected > 0 {
				a.note("%s: %s", e.URL, e.Reason)
				shown++
			}
			if shown == most {
				return errEnough
			}
			return nil
		})
		if err != nil && !errors.Is(err, errEnough) {
			return err
		}
	}
	return nil
}
