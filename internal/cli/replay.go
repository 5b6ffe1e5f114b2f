package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/service/api/client"
	"github.com/lodestone/lodestone/internal/service/replay"
)

func (a *app) replayCommand() *cobra.Command {
	var f recipeFlags
	var request replay.Request
	var none bool
	var choices choiceFlags
	cmd := &cobra.Command{
		Use:   "replay",
		Short: "Run kept captures through a recipe again, with no network",
		Long: `Run kept captures through a recipe again, with no network.

What comes out takes the place of what each capture said, at the time when it was
fetched. Unless a recipe is given, each capture gets its job's present one.`,
		Example: `  lodestone replay --recipe volcano.star
  lodestone replay --job 3 --host example.org --from '7d ago' --no-recipe`,
		Args: cobra.NoArgs,
		RunE: action(func(ctx context.Context, _ []string) error {
			source, err := a.readRecipe(ctx, &f)
			switch {
			case err != nil:
				return err
			case none && source != "":
				return usagef("give a recipe or --no-recipe, not both")
			case none || source != "":
				request.Recipe = &source
			}
			if request.Choices, err = choices.read(ctx); err != nil {
				return err
			}
			return a.writing(ctx, func(c client.Client) error { return a.replay(ctx, c, request) })
		}),
	}
	flags := cmd.Flags()
	f.register(flags)
	choices.register(flags)
	flags.BoolVar(&none, "no-recipe", false, "store the documents as they were published")
	flags.Int64Var((*int64)(&request.Job), "job", 0, "only the captures of this `job`")
	flags.StringArrayVar(&request.Hosts, "host", nil, "only the captures from this `host`; may be repeated")
	flags.Var(timeFlag(&request.From, units.ParseTime), "from", "only the captures fetched at this time or later")
	flags.Var(timeFlag(&request.To, units.ParseUpperBound), "to", "only the captures fetched at this time or earlier")
	return cmd
}

func (a *app) replay(ctx context.Context, c client.Client, request replay.Request) error {
	var result *replay.Result
	start, noted := time.Now(), time.Now()
	err := c.Replay(ctx, request, func(event replay.Event) error {
		result = event.Result
		switch {
		case event.Failure != nil:
			a.note("%s (capture %d): %s", event.Failure.Document, event.Failure.Capture, event.Failure.Reason)
		case event.Progress != nil && time.Since(noted) > 10*time.Second:
			a.note("%s so far.", units.Count(event.Progress.Captures, "capture"))
			noted = time.Now()
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case result == nil:
		return errors.New("the reply ended before the replay did")
	case result.Captures == 0:
		a.note("No kept capture was chosen. A replay takes what crawls fetched, and the records of loaded WARC files.")
	case result.Failed == result.Captures:
		err = errors.New("every capture failed, and keeps the version that it had")
	}
	if a.json {
		return errors.Join(err, printJSON(a.stdout, result))
	}
	a.say("Replayed %s in %s, as run %d: %s kept, %s filtered, %s failed, %s changed; %s.", units.Count(result.Captures, "capture"),
		units.Elapsed(time.Since(start)), result.Run, units.Number(result.Documents), units.Number(result.Filtered), units.Number(result.Failed),
		units.Number(result.Changed), units.Count(result.Quads, "quad"))
	a.noteUntidy(result.Untidy)
	return err
}
