package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/cli/progress"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/api/client"
)

func (a *app) recipeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "recipe",
		Short: "Change what a job follows and keeps, or try a recipe out",
		Example: `  lodestone recipe test volcano.star page.ttl
  lodestone recipe set volcano.star --job 3`,
		Args: cobra.NoArgs,
		RunE: action(a.listRecipes),
	}
	cmd.AddCommand(a.recipeSetCommand(), a.recipeTestCommand(),
		&cobra.Command{Use: "list", Short: "List the archive's recipes", Example: "  lodestone recipe list", Args: cobra.NoArgs, RunE: action(a.listRecipes)},
		&cobra.Command{Use: "show VERSION", Short: "Print a recipe", Example: "  lodestone recipe show 2", Args: cobra.ExactArgs(1), RunE: action(a.showRecipe)})
	return cmd
}

func (a *app) listRecipes(ctx context.Context, _ []string) error {
	return a.reading(ctx, func(c client.Client) error {
		recipes, err := c.Recipes(ctx)
		if err != nil {
			return err
		}
		if a.json {
			return printEach(a.stdout, recipes)
		}
		t := newTable(a.stdout, "VERSION", "CREATED", "FIRST LINE")
		for _, r := range recipes {
			first, _, _ := strings.Cut(strings.TrimSpace(r.Source), "\n")
			t.row(fmt.Sprint(r.Version), r.Created.UTC().Format(time.RFC3339), strings.TrimSpace(first))
		}
		return t.Flush()
	})
}

func (a *app) showRecipe(ctx context.Context, args []string) error {
	return a.reading(ctx, func(c client.Client) error {
		r, err := c.Recipe(ctx, args[0])
		if err != nil {
			return err
		}
		if a.json {
			return printJSON(a.stdout, r)
		}
		for line := range strings.Lines(r.Source) {
			pieces := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
			for i, piece := range pieces {
				pieces[i] = progress.Printable(piece)
			}
			fmt.Fprintln(a.stdout, strings.Join(pieces, "\t"))
		}
		return nil
	})
}

func (a *app) recipeSetCommand() *cobra.Command {
	var f recipeFlags
	var job string
	var none bool
	cmd := &cobra.Command{
		Use:   "set [FILE]",
		Short: "Give a job another recipe, without a pause",
		Long: `Give a job another recipe, without a pause. It holds for what the job fetches
from now on; replay applies it to what has been fetched.`,
		Example: `  lodestone recipe set volcano.star
  lodestone recipe set --job 3 --keep-if 'ASK { ?s a schema:Recipe }'`,
		Args: cobra.MaximumNArgs(1),
		RunE: action(func(ctx context.Context, args []string) error {
			f.file = strings.Join(args, "")
			source, err := a.readRecipe(ctx, &f)
			if err != nil {
				return err
			}
			if none != (source == "") {
				return usagef("give a recipe's file or rules, or else --none")
			}
			return a.writing(ctx, func(c client.Client) error {
				changed, err := c.SetRecipe(ctx, job, source)
				if err != nil {
					return err
				}
				return a.reportRecipe(changed)
			})
		}),
	}
	cmd.Flags().StringVar(&job, "job", "latest", "the `job`")
	cmd.Flags().BoolVar(&none, "none", false, "take the job's recipe away")
	f.registerRules(cmd.Flags())
	return cmd
}

func (a *app) reportRecipe(job api.Job) error {
	if job.State.Ended() {
		defer a.suggest("The job has ended. To apply this to its captures", fmt.Sprint("replay --job ", job.ID))
	}
	switch {
	case a.json:
		return printJSON(a.stdout, jobSummary{job.ID, job})
	case job.Recipe == 0:
		a.say("Job %d now has no recipe.", job.ID)
	default:
		a.say("Job %d now follows recipe %d.", job.ID, job.Recipe)
	}
	return nil
}

func (a *app) recipeTestCommand() *cobra.Command {
	var trial api.Trial
	var network networkFlags
	cmd := &cobra.Command{
		Use:   "test RECIPE [FILE|URL|CAPTURE]",
		Short: "Check a recipe, and try it on a file, a capture or links",
		Long: `Check a recipe, and try it on a file, a capture or links. Nothing is fetched or stored.
A URL stands for its latest capture, and a number for the capture with that id.`,
		Example: `  lodestone recipe test volcano.star page.ttl --document https://example.org/page
  lodestone recipe test volcano.star https://example.org/page
  lodestone recipe test volcano.star --link https://example.org/private/notes`,
		Args: cobra.RangeArgs(1, 2),
		RunE: action(func(ctx context.Context, args []string) (err error) {
			if trial.Recipe, err = a.readRecipe(ctx, &recipeFlags{file: args[0]}); err != nil {
				return err
			}
			if len(args) == 2 {
				if err := a.setTrialInput(&trial, args[1]); err != nil {
					return err
				}
			} else if trial.Capture == 0 && trial.Document == "" && len(trial.Links) == 0 {
				a.note("%s has no fault that shows without a document.", args[0])
				return nil
			}
			return a.reading(ctx, func(c client.Client) error {
				result, err := c.TestRecipe(ctx, trial, network.access())
				if err != nil {
					return err
				}
				return a.reportTrial(result)
			})
		}),
	}
	flags := cmd.Flags()
	flags.Int64Var(&trial.Capture, "capture", 0, "try it on the capture with this `id`")
	flags.StringVar(&trial.Document, "document", "", "the `URL` that the file stands for (default: its file: URL)")
	flags.StringArrayVar(&trial.Links, "link", nil, "ask visit about this `URL`; may be repeated")
	network.register(flags)
	network.registerModels(flags)
	return cmd
}

func (a *app) setTrialInput(trial *api.Trial, name string) error {
	const largest = 32 << 20
	file, err := a.openInput(name)
	if errors.Is(err, os.ErrNotExist) {
		if id, bad := strconv.ParseInt(name, 10, 64); bad == nil && id > 0 {
			trial.Capture, err = id, nil
		} else if strings.Contains(name, "://") {
			trial.Document, err = name, nil
		}
		return err
	} else if err != nil {
		return err
	}
	defer file.Close()
	if trial.Body, err = io.ReadAll(io.LimitReader(file, largest+1)); err != nil {
		return err
	}
	if len(trial.Body) > largest {
		return fmt.Errorf("%s is larger than %d MiB: try the recipe on a part of it", name, largest>>20)
	}
	trial.Name, trial.Document = filepath.Base(name), cmp.Or(trial.Document, fileURL(name))
	return nil
}

func (a *app) reportTrial(result api.TrialResult) (err error) {
	if result.Outcome == outcome.Failed {
		err = errors.New(result.Reason)
	}
	if a.json {
		return errors.Join(err, printJSON(a.stdout, result))
	}
	for _, line := range result.Printed {
		a.note("%s", line)
	}
	for _, link := range result.Links {
		if link.Follow {
			a.say("%s: followed", link.URL)
		} else {
			a.say("%s: skipped, %s", link.URL, link.Reason)
		}
	}
	if result.Outcome != "" && err == nil {
		a.say("%s: %s, %s", result.Document, result.Outcome, result.Reason)
	}
	for _, d := range result.Decisions {
		a.say("  %s: %s -> %s: %s", d.Operator, d.Input, d.Output, d.Reason)
	}
	for _, triple := range result.Triples {
		a.say("%s", triple)
	}
	return err
}
