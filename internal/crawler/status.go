package crawler

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
)

// A State is "queued", "running", "paused", "done", "failed" or "cancelled".
// Its method Ended reports whether it is one of the last three.
type State = frontierdb.JobState

// Status is where a job stands.
type Status struct {
	ID    JobID `json:"id"`
	State State `json:"state"`
	// Reason says why a job failed, or why it pruned nothing.
	Reason string `json:"reason,omitempty"`
	Counts
	// Spec has only the first 20 seeds, and no values in its Headers.
	Spec Spec `json:"spec"`
	// Recipe is the version of the job's present recipe, or 0.
	Recipe    int64     `json:"recipe,omitempty"`
	SeedCount int64     `json:"seed_count"`
	Round     int       `json:"round"`
	Created   time.Time `json:"created"`
	// Started is when the job or its round was last started, resumed or retried.
	Started   time.Time `json:"started,omitzero"`
	NextRound time.Time `json:"next_round,omitzero"`
	Finished  time.Time `json:"finished,omitzero"`
	// Worked is how long the job or its round has run, without its pauses.
	Worked Duration `json:"worked"`
}

// Counts sum up a job, or one of its hosts, over the present round.
type Counts struct {
	// Fetched counts the replies that were recorded, and Bytes their bodies.
	Fetched int64 `json:"fetched"`
	Bytes   int64 `json:"bytes"`
	// Documents counts those with data, and Quads their distinct quads.
	Documents int64 `json:"documents"`
	Quads     int64 `json:"quads"`
	// Changed counts the documents that are new, different or retracted.
	Changed int64 `json:"changed"`
	// Rejected counts statements.
	Rejected int64 `json:"rejected"`
	// Untidy counts the further repairs that the option Tidy would have made.
	Untidy int64 `json:"untidy,omitempty"`
	// Failed, Queued and OutOfScope repeat three of the Outcomes.
	Failed     int64 `json:"failed"`
	Queued     int64 `json:"queued"`
	OutOfScope int64 `json:"out_of_scope"`
	// Outcomes counts every URL that the job has met.
	Outcomes map[Outcome]int64 `json:"outcomes"`
}

func countsOf(t frontierdb.Tally, state State) Counts {
	if n := t.Outcomes[outcome.Queued]; n > 0 && state == frontierdb.JobCancelled {
		delete(t.Outcomes, outcome.Queued)
		t.Outcomes[outcome.Cancelled] = n
	}
	return Counts{
		Fetched: t.Sums[frontierdb.SumFetched], Bytes: t.Sums[frontierdb.SumBytes], Documents: t.Sums[frontierdb.SumDocuments],
		Quads: t.Sums[frontierdb.SumQuads], Changed: t.Sums[frontierdb.SumChanged], Rejected: t.Sums[frontierdb.SumRejected],
		Failed: t.Outcomes[outcome.Failed], Queued: t.Outcomes[outcome.Queued], OutOfScope: t.Outcomes[outcome.OutOfScope],
		Untidy: t.Sums[frontierdb.SumUntidy], Outcomes: t.Outcomes,
	}
}

// Status returns a job's status. It is cheap, whatever the size of the job.
func (js *Jobs) Status(ctx context.Context, id JobID) (Status, error) {
	job, err := js.catalog.Frontier.Job(ctx, id)
	if err != nil {
		return Status{}, err
	}
	return js.status(ctx, job)
}

func (js *Jobs) status(ctx context.Context, job frontierdb.Job) (Status, error) {
	tally, err := js.catalog.Frontier.Tally(ctx, frontierdb.Queue{Job: job.ID})
	if err != nil {
		return Status{}, err
	}
	s := Status{
		ID: job.ID, State: job.State, Reason: job.Reason, Counts: countsOf(tally, job.State), SeedCount: tally.Sums[frontierdb.SumSeeds],
		Round: job.Round, Created: job.Created, Started: job.Since, NextRound: job.NextRound, Finished: job.Finished, Recipe: job.Recipe,
		Worked: Duration(job.WorkedBy(time.Now()).Round(time.Millisecond)),
	}
	if err := json.Unmarshal([]byte(job.Spec), &s.Spec); err != nil {
		return s, fmt.Errorf("read job %d: %w", job.ID, err)
	}
	HideSecrets(&s.Spec)
	return s, nil
}

// List returns the status of every job, the oldest first.
func (js *Jobs) List(ctx context.Context) ([]Status, error) {
	jobs, err := js.catalog.Frontier.Jobs(ctx)
	all := make([]Status, len(jobs))
	for i := 0; err == nil && i < len(jobs); i++ {
		all[i], err = js.status(ctx, jobs[i])
	}
	return all, err
}

// HostCounts are the Counts of one host.
type HostCounts struct {
	Host string `json:"host"`
	Counts
}

// Hosts returns a job's counts for each host that it met, the most fetched first.
func (js *Jobs) Hosts(ctx context.Context, id JobID) ([]HostCounts, error) {
	job, err := js.catalog.Frontier.Job(ctx, id)
	if err != nil {
		return nil, err
	}
	tallies, err := js.catalog.Frontier.HostTallies(ctx, job.ID)
	hosts := make([]HostCounts, 0, len(tallies))
	for name, t := range tallies {
		hosts = append(hosts, HostCounts{name, countsOf(t, job.State)})
	}
	slices.SortFunc(hosts, func(a, b HostCounts) int {
		return cmp.Or(cmp.Compare(b.Fetched, a.Fetched), cmp.Compare(b.Failed, a.Failed), cmp.Compare(a.Host, b.Host))
	})
	return hosts, err
}
