package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/cli/progress"
	"github.com/lodestone/lodestone/internal/service/api/client"
	"github.com/lodestone/lodestone/internal/service/expire"
)

// expiryFlags have a server expire as time passes.
func expiryFlags(flags *pflag.FlagSet, request *expire.Request) {
	flags.Var(durationFlag((*time.Duration)(&request.OlderThan)), "expire", "as time passes, do what 'lodestone expire --older-than' does for this age")
	flags.BoolVar(&request.Bodies, "expire-bodies", false, "with --expire, also drop the raw bytes of superseded versions")
	withEnvironment(flags, "expire", "expire-bodies")
}

func (a *app) expireCommand() *cobra.Command {
	var request expire.Request
	cmd := &cobra.Command{
		Use:   "expire --older-than AGE",
		Short: "Drop what is old and changes no answer",
		Long: `Drop old visits that found nothing new, the logs of old jobs, and the events that
receivers have taken. The first and last of a run of equal visits stay, and so
does every change, so queries give the same at any time and epoch.

The archive may be in use. If this is interrupted, the next run finishes it.`,
		Example: "  lodestone expire --older-than 90d --dry-run\n  lodestone expire --older-than 365d --bodies",
		Args:    cobra.NoArgs,
		RunE: action(func(ctx context.Context, _ []string) error {
			if request.OlderThan <= 0 {
				return usagef("say what is old, as with --older-than 90d")
			}
			return a.writing(ctx, func(c client.Client) error {
				meter := progress.Start(a.stderr, func() progress.State { return progress.State{Text: "expiring"} })
				result, err := c.Expire(ctx, request)
				meter.Stop()
				if err != nil {
					return err
				}
				return a.printExpired(result, request)
			})
		}),
	}
	flags := cmd.Flags()
	flags.Var(durationFlag((*time.Duration)(&request.OlderThan)), "older-than", "the age from which things expire, such as 90d")
	flags.BoolVar(&request.Bodies, "bodies", false, "also drop the raw bytes of versions that had been replaced by then; replay cannot read those again")
	flags.BoolVar(&request.DryRun, "dry-run", false, "only count what would expire")
	return cmd
}

func (a *app) printExpired(r expire.Result, request expire.Request) error {
	if a.json {
		return printJSON(a.stdout, r)
	}
	for _, note := range r.Notes {
		a.note("%s", note)
	}
	what := units.Count(r.Visits, "repeated visit") + ", "
	if request.Bodies {
		what += "the bytes of " + units.Count(r.Bodies, "superseded capture") + ", "
	}
	if r.Runs > 0 {
		what += units.Count(r.Runs, "source run") + ", "
	}
	what += units.Count(r.LogEntries, "log line") + " and " + units.Count(r.Events, "delivered event")
	if request.DryRun {
		a.say("That would drop %s.", what)
	} else {
		a.say("Dropped %s. Repacking %s freed %s.", what, units.Count(r.Files, "WARC file"), units.Bytes(r.Freed))
	}
	return nil
}
