package cli

import (
	"context"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/api/client"
	"github.com/lodestone/lodestone/internal/service/watch/trend"
)

func subjectFlags(flags *pflag.FlagSet, by, key *string) {
	flags.StringVar(by, "by", "", "only trends by this `dimension`: host, class or predicate")
	flags.StringVar(key, "key", "", "only the trends of the host, class or predicate with this `name`")
}

func (a *app) trendsCommand() *cobra.Command {
	var by, key string
	var from, to time.Time
	var top uint
	window := time.Hour
	cmd := &cobra.Command{
		Use:   "trends",
		Short: "List spikes and dips in how hosts, classes and predicates change",
		Long: `List spikes and dips in how hosts, classes and predicates change.

Changes are counted in windows of event time, and compared with the same time on
earlier days. To be told of them as they come, use "watch add --trends".`,
		Example: "  lodestone trends\n  lodestone trends --by host --window 1d --from '90d ago'",
		Args:    cobra.NoArgs,
		RunE: action(func(ctx context.Context, _ []string) error {
			if _, err := trend.ParseDimension(by); err != nil {
				return usage(err)
			}
			request := api.TrendRequest{Selection: trend.Selection{From: from, To: to}, Window: window, Top: int(top)}
			request.By, request.Key = trend.Dimension(by), key
			return a.reading(ctx, func(c client.Client) error {
				trends, err := c.Trends(ctx, request)
				if err != nil {
					return err
				}
				return a.printTrends(trends)
			})
		}),
	}
	flags := cmd.Flags()
	subjectFlags(flags, &by, &key)
	flags.Var(durationFlag(&window), "window", "count in windows of this length")
	flags.Var(timeFlag(&from, units.ParseTime), "from", "start at this time (default: 168 windows before the end)")
	flags.Var(timeFlag(&to, units.ParseUpperBound), "to", "end at this time (default: after the latest capture)")
	flags.UintVar(&top, "top", 5, "the `number` of busiest hosts, classes and predicates to count")
	return cmd
}

func (a *app) printTrends(trends api.Trends) error {
	if a.json {
		return printJSON(a.stdout, trends)
	}
	if len(trends.Findings) == 0 {
		a.say("No spikes or dips from %s to %s.", stamp(trends.From), stamp(trends.To))
	} else {
		t := newTable(a.stdout, "WINDOW", "KIND", "BY", "KEY", "WHAT")
		for _, f := range trends.Findings {
			t.row(stamp(f.Start), string(f.Kind), string(f.By), f.Key, f.Text())
		}
		if err := t.Flush(); err != nil {
			return err
		}
	}
	if len(trends.Series) == 0 {
		return nil
	}
	a.say("")
	t := newTable(a.stdout, "BUSIEST", "KEY", "ADDED", "REMOVED", "WINDOWS")
	for _, s := range trends.Series {
		t.row(string(s.By), s.Key, units.Number(s.Added), units.Number(s.Removed), strconv.Itoa(len(s.Points)))
	}
	return t.Flush()
}
