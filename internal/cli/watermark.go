package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/watch/watermark"
)

func (a *app) watermarkCommand() *cobra.Command {
	show := func(ctx context.Context, call api.Request) func(*api.Client) error {
		return func(c *api.Client) error {
			marks, err := api.Call[watermark.Marks](ctx, c, call)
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
	}
	sourcePath := func(name string) string { return "/api/watermark/sources/" + url.PathEscape(name) }
	cmd := &cobra.Command{
		Use:   "watermark",
		Short: "Show the event time before which all data has arrived, or hold it back for old data",
		Example: `  lodestone watermark set backfill 2020-01-01
  lodestone load --time 2020-01-01T12:00:00Z day1.ttl
  lodestone watermark set backfill 2020-01-02
  lodestone watermark release backfill`,
		Args: cobra.NoArgs,
		RunE: action(func(ctx context.Context, _ []string) error {
			return a.reading(ctx, show(ctx, api.Request{Path: "/api/watermark"}))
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
			body, err := json.Marshal(api.Declaration{Watermark: t})
			if err != nil {
				return err
			}
			return a.writing(ctx, show(ctx, api.Request{Method: http.MethodPut, Path: sourcePath(args[0]), Body: bytes.NewReader(body)}))
		}),
	}, &cobra.Command{
		Use:     "release SOURCE",
		Short:   "Declare that a source has nothing more at all",
		Example: "  lodestone watermark release backfill",
		Args:    cobra.ExactArgs(1),
		RunE: action(func(ctx context.Context, args []string) error {
			return a.writing(ctx, show(ctx, api.Request{Method: http.MethodDelete, Path: sourcePath(args[0])}))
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
