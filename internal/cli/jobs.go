package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/roles/node"
	"github.com/lodestone/lodestone/internal/service/api/client"
)

func (a *app) jobsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "jobs [JOB]",
		Short: "List jobs, show one by host, or steer one",
		Example: `  lodestone jobs
  lodestone jobs 3
  lodestone jobs retry 3`,
		Args: cobra.MaximumNArgs(1),
		RunE: action(func(ctx context.Context, args []string) error {
			return a.reading(ctx, func(c client.Client) error {
				if len(args) == 0 || args[0] == "list" {
					return a.listJobs(ctx, c)
				}
				return a.showJob(ctx, c, args)
			})
		}),
	}
	for verb, short := range map[string]string{
		"pause":  "Stop a job's requests for now",
		"resume": "Let a paused job go on; with no server, run it to its end",
		"cancel": "End a job for good; what it has stored stays",
		"retry":  "Fetch a job's failed URLs again, and only those",
	} {
		cmd.AddCommand(&cobra.Command{
			Use: verb + " JOB", Short: short, Example: "  lodestone jobs " + verb + " 3", Args: cobra.ExactArgs(1),
			RunE: action(func(ctx context.Context, args []string) error { return a.steerJob(ctx, verb, args) }),
		})
	}
	return cmd
}

// jobArgument returns the job that args name, or else "latest".
func jobArgument(args []string) string {
	if len(args) == 0 {
		return "latest"
	}
	return args[0]
}

func (a *app) listJobs(ctx context.Context, c client.Client) error {
	jobs, err := c.Jobs(ctx)
	if err != nil {
		return err
	}
	if a.json {
		return printEach(a.stdout, jobs)
	}
	if len(jobs) == 0 {
		a.suggest("There are no jobs yet. Start one", "crawl URL")
		return nil
	}
	t := newTable(a.stdout, "JOB", "STATE", "CREATED", "FETCHED", "QUEUED", "FAILED", "DOCUMENTS", "QUADS", "SEEDS")
	for _, job := range jobs {
		sources := slices.Concat(job.Spec.Seeds, job.Spec.Endpoints, []string{job.Spec.OAIPMH, job.Spec.CSW})
		seeds := cmp.Or(sources...)
		if job.SeedCount > 1 {
			seeds += " and " + units.Number(job.SeedCount-1) + " more"
		}
		t.row(fmt.Sprint(job.ID), string(job.State), job.Created.UTC().Format(time.RFC3339), units.Number(job.Fetched),
			units.Number(job.Queued), units.Number(job.Failed), units.Number(job.Documents), units.Number(job.Quads), seeds)
	}
	return t.Flush()
}

func (a *app) showJob(ctx context.Context, c client.Client, args []string) error {
	job, err := c.Job(ctx, jobArgument(args))
	if err != nil {
		return err
	}
	if a.json {
		return printJSON(a.stdout, job)
	}
	a.say("Job %d, %s: %s.", job.ID, strings.TrimSuffix(string(job.State)+": "+job.Reason, ": "), jobCounts(job.Counts))
	t := newTable(a.stdout, "HOST", "QUADS", "OUTCOMES")
	for _, host := range job.Hosts {
		t.row(host.Host, units.Number(host.Quads), outcomeCounts(host.Outcomes))
	}
	return t.Flush()
}

func (a *app) steerJob(ctx context.Context, verb string, args []string) error {
	c, err := a.connect(ctx, node.Options{})
	if err != nil {
		return err
	}
	job, err := c.SteerJob(ctx, args[0], verb)
	if err == nil && verb == "retry" {
		a.note("Queued %s again.", units.Count(job.Requeued, "failed URL"))
	}
	switch {
	case err != nil:
	case job.Unattended && !job.State.Ended() && job.State != crawl.Paused:
		return a.followJob(ctx, c, job)
	case a.json:
		err = printJSON(a.stdout, jobSummary{job.ID, job})
	default:
		a.say("Job %d is %s.", job.ID, job.State)
	}
	return errors.Join(err, c.Close(ctx))
}
