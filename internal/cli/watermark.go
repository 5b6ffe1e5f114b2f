package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/service/api/client"
	"github.com/lodestone/lodestone/internal/service/watch/watermark"
)

func (a *app) watermarkCommand() *cobra.Command {
	show := func(marks watermark.Marks, err error) error {
		if err != nil {
			return err
		}
		if a.json {
			return printJSON(a.stdout, marks)
		}
		t := newTable(a.stdout)
		addWatermark(t, marks)
		return t.Flush()
	}
	cmd := &cobra.Command{
		Use:   "watermark",
		Short: "Show the event time before which all data has arrived, or hold it back for old data",
		Example: `  lodestone watermark set backfill 2020-01-01
  lodestone load --time 2020-01-01T12:00:00Z day1.ttl
  lodestone watermark set backfill 2020-01-02
  lodestone watermark release backfill`,
		Args: cobra.NoArgs,
		RunE: action(func(ctx context.Context, _ []string) error {
			return a.reading(ctx, func(c client.Client) error { return show(c.Watermark(ctx)) })
		}),
	}
	cmd.AddCommand(&cobra.Command{
		Use:     "set SOURCE TIME",
		Short:   "Declare that a source has nothing more from before a time; later windows wait for it",
		Example: "  lodestone watermark set backfill 2019-06-01",
		Args:    cobra.ExactArgs(2),
		RunE: action(func(ctx context.Context, args []string) error {
			t, err := units.ParseTime(args[1], time.Now())
			if err != nil {
				return usage(err)
			}
			return a.writing(ctx, func(c client.Client) error { return show(c.DeclareWatermark(ctx, args[0], t)) })
		}),
	}, &cobra.Command{
		Use:     "release SOURCE",
		Short:   "Declare that a source has nothing more at all",
		Example: "  lodestone watermark release backfill",
		Args:    cobra.ExactArgs(1),
		RunE: action(func(ctx context.Context, args []string) error {
			return a.writing(ctx, func(c client.Client) error { return show(c.ReleaseWatermark(ctx, args[0])) })
		}),
	})
	return cmd
}

func addWatermark(t table, marks watermark.Marks) {
	stage := func(name string, at time.Time) { t.row(name, stamp(at.Truncate(time.Second))) }
	stage("Watermark", marks.Store)
	stage("  fetch", marks.Fetch)
	stage("  read", marks.Read)
	for _, source := range marks.Sources {
		stage("  source "+source.Name, source.Watermark)
	}
	if !marks.Windows.IsZero() {
		stage("  windows", marks.Windows)
	}
}
