package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/service/api/client"
	"github.com/lodestone/lodestone/internal/service/sources"
)

// minuteTime writes a time in few columns.
func minuteTime(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.UTC().Format("2006-01-02T15:04Z")
}

func (a *app) listSources(ctx context.Context, _ []string) error {
	return a.reading(ctx, func(c client.Client) error {
		all, err := c.Sources(ctx)
		switch {
		case err != nil:
			return err
		case a.json:
			return printEach(a.stdout, all)
		case len(all) == 0:
			a.suggest("There are no sources. Add some", "source apply FILE")
			return nil
		}
		out := bufio.NewWriter(a.stdout)
		t := newTable(out, "NAME", "HEALTH", "DOCUMENTS", "LISTED", "FAILED", "CHECKED", "CHANGED", "NEXT RUN")
		for _, s := range all {
			next := minuteTime(s.NextRun)
			if s.Running != 0 {
				next = fmt.Sprint("job ", s.Running, " has begun")
			}
			t.row(s.Name, string(s.Health), units.Number(s.Documents), units.Number(s.Listed), units.Number(s.Failed), minuteTime(s.LastChecked), minuteTime(s.LastChanged), next)
		}
		return errors.Join(t.Flush(), out.Flush())
	})
}

func (a *app) sourceShowCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "show NAME",
		Short: "Report on a source, in a form that can be sent to its publisher",
		Example: `  lodestone source show ocean
  lodestone source show ocean --format csv > ocean.csv`,
		Args: cobra.ExactArgs(1),
		RunE: action(func(ctx context.Context, args []string) error {
			if a.json {
				format = "json"
			}
			if !slices.Contains([]string{"text", "json", "csv"}, format) {
				return usagef("--format is text, json or csv, not %q", format)
			}
			return a.reading(ctx, func(c client.Client) error {
				report, err := c.SourceReport(ctx, args[0])
				switch {
				case err != nil:
					return err
				case format == "json":
					return printJSON(a.stdout, report)
				case format == "csv":
					return report.WriteCSV(a.stdout)
				}
				return a.printReport(&report)
			})
		}),
	}
	cmd.Flags().StringVar(&format, "format", "text", "the `format`: text, json, or csv, which is safe to open in a spreadsheet")
	return cmd
}

func (a *app) printReport(r *sources.Report) error {
	a.say("%s", strings.TrimSuffix(fmt.Sprintf("%s is %s: %s", r.Name, r.Health, r.Reason), ": "))
	summary := newTable(a.stdout)
	for _, figure := range r.Summary() {
		summary.row("  "+figure[0], figure[1])
	}
	if len(r.Causes) > 0 {
		summary.row("  by cause", r.CausesText())
	}
	if err := summary.Flush(); err != nil {
		return err
	}
	if r.Held != nil {
		a.heading("Held: " + r.Held.String() + ", among them")
		for _, document := range r.Held.Examples {
			a.say("  %s", document)
		}
	}
	if len(r.Gaps) > 0 {
		a.heading("Listings that remove nothing this time")
	}
	for _, gap := range r.Gaps {
		a.say("  %s: %s", gap.URL, gap.Reason)
	}
	if len(r.Problems) > 0 {
		a.heading("Problems")
	}
	for _, p := range r.Problems {
		a.say("  %s: %s", p.URL, p.Detail)
	}
	if r.MoreProblems > 0 {
		a.say("  and %s", units.Count(r.MoreProblems, "more URL"))
	}
	if len(r.Constraints) > 0 {
		a.heading("Validation")
		a.printConstraints(r.Constraints)
	}
	a.printValidationTrend(r.Runs)
	return a.printRuns(r.Runs)
}

func (a *app) printValidationTrend(runs []sources.Run) {
	var counts []string
	for _, run := range slices.Backward(runs) {
		if v := run.Validation; v != nil && v.Failure == "" {
			counts = append(counts, fmt.Sprint(v.Invalid))
		}
	}
	if len(counts) > 0 {
		a.heading("Invalid documents, run by run to the latest: " + strings.Join(counts, ", "))
	}
}

func (a *app) heading(text string) {
	fmt.Fprintln(a.stdout)
	a.say("%s", text)
}

func (a *app) printRuns(runs []sources.Run) error {
	if len(runs) == 0 {
		return nil
	}
	a.heading("Runs")
	t := newTable(a.stdout, "  JOB", "ENDED", "HEALTH", "LISTED", "FETCHED", "WITH DATA", "CHANGED", "REMOVED", "FAILED", "REJECTED")
	for _, run := range runs {
		cells := []string{fmt.Sprint("  ", run.Job), minuteTime(run.Ended), cmp.Or(string(run.Health), "cancelled")}
		for _, n := range []int64{run.Listed, run.Fetched, run.WithData, run.Changed, run.Removed, run.Failed, run.Rejected} {
			cells = append(cells, units.Number(n))
		}
		t.row(cells...)
	}
	return t.Flush()
}
