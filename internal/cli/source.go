package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/cli/progress"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/api/client"
	"github.com/lodestone/lodestone/internal/service/sources"
)

func (a *app) sourceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "source",
		Aliases: []string{"sources"},
		Short:   "Keep named publishers in step, and see which are sick",
		Example: `  lodestone source apply sources.yaml
  lodestone source run
  lodestone source list`,
		Args: cobra.NoArgs,
		RunE: action(a.listSources),
	}
	cmd.AddCommand(a.sourceApplyCommand(), a.sourceRunCommand(), a.sourceShowCommand(),
		&cobra.Command{Use: "list", Short: "List the sources with their health", Example: "  lodestone source list", Args: cobra.NoArgs, RunE: action(a.listSources)})
	for verb, short := range map[string]string{
		"accept": "Carry out the removals that a source's last run held",
		"retire": "Take a source's documents out of the present, and keep their history",
		"pause":  "Stop running a source when it is due",
		"resume": "Run a paused or retired source again when it is due",
	} {
		cmd.AddCommand(&cobra.Command{
			Use: verb + " NAME", Short: short, Example: "  lodestone source " + verb + " ocean", Args: cobra.ExactArgs(1),
			RunE: action(func(ctx context.Context, args []string) error { return a.steerSource(ctx, args[0], verb) }),
		})
	}
	return cmd
}

// sourceFlag restricts what a command reads to a named source.
func sourceFlag(flags *pflag.FlagSet, at *api.Moment) {
	flags.StringVar(&at.Source, "source", "", "only the documents that the source with this `name` listed at the time")
}

func (a *app) sourceApplyCommand() *cobra.Command {
	var network networkFlags
	var application sources.Application
	cmd := &cobra.Command{
		Use:   "apply FILE",
		Short: "Create and edit sources to match a YAML file",
		Long: `Create and edit sources to match a YAML file, and print the changes.

A source that has left the file is paused. If the file has a fault, nothing is applied.
--proxy, --allow-private and --contact are kept with the sources, for all their runs.`,
		Example: `  lodestone source apply sources.yaml --dry-run
  lodestone source apply sources.yaml --contact data@example.org`,
		Args: cobra.ExactArgs(1),
		RunE: action(func(ctx context.Context, args []string) (err error) {
			file := sources.File{Name: args[0], Read: a.readText, Lookup: os.LookupEnv}
			if file.Text, err = a.readText(file.Name); err != nil {
				return err
			}
			if application.Sources, err = file.Definitions(ctx); err != nil {
				return err
			}
			access := network.access()
			access.TrustSeeds = true
			return a.writing(ctx, func(c client.Client) error {
				edits, err := c.ApplySources(ctx, application, access)
				if err != nil {
					return err
				}
				return a.printEdits(edits, application.DryRun)
			})
		}),
	}
	cmd.Flags().BoolVar(&application.DryRun, "dry-run", false, "only print what would change")
	network.register(cmd.Flags())
	return cmd
}

func (a *app) printEdits(edits []sources.Edit, dryRun bool) error {
	if a.json {
		return printEach(a.stdout, edits)
	}
	changed := 0
	for _, e := range edits {
		if e.Change != sources.Unchanged {
			changed++
			a.say("%s", strings.TrimSuffix(fmt.Sprintf("%s %s: %s", e.Change, e.Name, strings.Join(e.Keys, ", ")), ": "))
		}
	}
	if dryRun {
		a.note("%s would change. Nothing was applied.", units.Count(int64(changed), "source"))
		return nil
	}
	a.note("%s changed, and %d did not.", units.Count(int64(changed), "source"), len(edits)-changed)
	if changed > 0 {
		a.suggest("Run them now", "source run")
	}
	return nil
}

func (a *app) sourceRunCommand() *cobra.Command {
	var network networkFlags
	cmd := &cobra.Command{
		Use:   "run [NAME...]",
		Short: "Run sources now, to their end (default: all that are not paused or retired)",
		Long: `Run sources now, to their end. With no names, run all that are not paused or retired.

A run that was interrupted goes on where it stopped. The exit status is 1 if a source ends down or held.`,
		Example: `  lodestone source run
  lodestone source run ocean library --json`,
		RunE: action(func(ctx context.Context, names []string) error {
			return a.writing(ctx, func(c client.Client) error { return a.runSources(ctx, c, names, network.access()) })
		}),
	}
	network.register(cmd.Flags())
	return cmd
}

func (a *app) runSources(ctx context.Context, c client.Client, names []string, access crawl.Access) error {
	var last atomic.Pointer[sources.Progress]
	last.Store(new(sources.Progress))
	meter := progress.Start(a.stderr, func() progress.State {
		p := last.Load()
		return progress.State{Done: int64(p.Done), Total: int64(p.Total), Text: fmt.Sprintf("%d of %s have run", p.Done, units.Count(int64(p.Total), "source"))}
	})
	var ended []sources.Status
	err := c.RunSources(ctx, names, access, func(p sources.Progress) error {
		last.Store(&p)
		if p.Source != nil {
			ended = append(ended, *p.Source)
		}
		return nil
	})
	meter.Stop()
	if ctx.Err() != nil {
		err = errors.New("interrupted; run the same command to go on")
	}
	if err == nil && len(ended) == 0 {
		a.suggest("There is no source to run. Add some", "source apply FILE")
	}
	slices.SortFunc(ended, func(a, b sources.Status) int { return strings.Compare(a.Name, b.Name) })
	return errors.Join(err, a.reportRuns(ended))
}

// reportRuns prints how runs ended, and returns an error that names those that need attention.
func (a *app) reportRuns(ended []sources.Status) error {
	var sick []string
	var errs []error
	for _, s := range ended {
		errs = append(errs, a.printSource(s))
		switch {
		case s.Cancelled:
			sick = append(sick, s.Name+" was cancelled")
		case s.LastHealth == sources.Held:
			a.suggest("If that is right, carry it out", "source accept "+s.Name)
			fallthrough
		case s.LastHealth == sources.Down:
			sick = append(sick, fmt.Sprintf("%s is %s", s.Name, s.LastHealth))
		}
	}
	if len(sick) > 0 {
		errs = append(errs, errors.New(strings.Join(sick, ", ")))
	}
	return errors.Join(errs...)
}

func (a *app) printSource(s sources.Status) error {
	if a.json {
		return printJSON(a.stdout, s)
	}
	a.say("%s: %s. %s; %s listed, %s fetched, %s changed, %s removed, %s failed.", s.Name, s.Health, units.Count(s.Documents, "document"),
		units.Number(s.Listed), units.Number(s.Fetched), units.Number(s.Changed), units.Number(s.Removed), units.Number(s.Failed))
	if s.Reason != "" {
		a.say("  %s", s.Reason)
	}
	return nil
}

func (a *app) steerSource(ctx context.Context, name, verb string) error {
	return a.writing(ctx, func(c client.Client) error {
		status, err := c.SteerSource(ctx, name, verb)
		if err != nil {
			return err
		}
		return a.printSource(status)
	})
}

// logJob returns the job whose log a command line asks for.
func logJob(ctx context.Context, c client.Client, source string, args []string) (string, error) {
	if source == "" {
		return jobArgument(args), nil
	}
	if len(args) > 0 {
		return "", usagef("give a job or --source, not both")
	}
	report, err := c.SourceReport(ctx, source)
	job := cmp.Or(report.Running, report.Job)
	if err == nil && job == 0 {
		err = fmt.Errorf("the source %s has not run yet", source)
	}
	return fmt.Sprint(job), err
}
