package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/cli/progress"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/api/client"
)

func (a *app) statusCommand() *cobra.Command {
	var at api.Moment
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Show what the archive holds",
		Example: "  lodestone status\n  lodestone status --as-of '30d ago' --json",
		Args:    cobra.NoArgs,
		RunE: action(func(ctx context.Context, _ []string) error {
			return a.reading(ctx, func(c client.Client) error {
				status, err := c.Status(ctx, at)
				if err != nil {
					return err
				}
				return a.printStatus(status)
			})
		}),
	}
	momentFlags(cmd.Flags(), &at)
	return cmd
}

func (a *app) compactCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "compact",
		Short: "Merge the store's files as far as they go",
		Long: `Merge the store's files as far as they go, which makes the archive smallest and
queries fastest. No history is lost, and merging goes on in the background anyway.`,
		Example: "  lodestone compact",
		Args:    cobra.NoArgs,
		RunE: action(func(ctx context.Context, _ []string) error {
			return a.writing(ctx, func(c client.Client) error {
				meter := progress.Start(a.stderr, func() progress.State { return progress.State{Text: "merging"} })
				status, err := c.Compact(ctx)
				meter.Stop()
				if err != nil {
					return err
				}
				return a.printStatus(status)
			})
		}),
	}
}

func (a *app) printStatus(s api.Status) error {
	if a.json {
		return printJSON(a.stdout, s)
	}
	t := newTable(a.stdout)
	t.row("Documents", units.Number(s.Documents))
	t.row("Quads", units.Number(s.Quads))
	t.row("Versions", units.Number(s.Versions))
	t.row("Epoch", s.Epoch.String())
	t.row("Index", fmt.Sprintf("%s in %s and %s", units.Bytes(s.IndexBytes), units.Count(int64(s.Shards), "shard"), units.Count(int64(s.Segments), "segment")))
	if s.Bytes > 0 {
		t.row("On disk", units.Bytes(s.Bytes))
	}
	var jobs []string
	for _, state := range slices.Sorted(maps.Keys(s.Jobs)) {
		jobs = append(jobs, units.Number(s.Jobs[state])+" "+state)
	}
	if len(jobs) > 0 {
		t.row("Jobs", strings.Join(jobs, ", "))
	}
	addWatermark(t, s.Watermark)
	if s.Fault != "" {
		t.row("Fault", s.Fault)
	}
	if s.Versions == 0 && len(jobs) == 0 && s.Fault == "" {
		defer a.suggest("The archive is empty. Fill it", "crawl URL")
	}
	if err := t.Flush(); err != nil || s.Cluster == nil {
		return err
	}
	return a.printCluster(s.Cluster)
}
