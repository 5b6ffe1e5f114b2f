package cli

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/cli/progress"
	"github.com/lodestone/lodestone/internal/service/api/client"
	"github.com/lodestone/lodestone/internal/service/upkeep"
)

func (a *app) forgetCommand() *cobra.Command {
	var request upkeep.Request
	var list, resume bool
	cmd := &cobra.Command{
		Use:   "forget [IRI...]",
		Short: "Erase documents or hosts for good",
		Long: `Erase documents, or all documents of hosts, from the index, the history, the cache
and the raw captures. It cannot be undone. A record of what was named, when and
why stays, and so do the URLs in the logs of jobs.

Backups keep their copies until they are made again, and a later crawl may fetch
the documents anew.`,
		Example: `  lodestone forget https://example.org/people/42 --reason 'erasure request 17'
  lodestone forget --host example.org --dry-run
  lodestone forget --list`,
		RunE: action(func(ctx context.Context, args []string) error {
			for _, arg := range args {
				request.Documents = append(request.Documents, documentName(arg))
			}
			switch named := len(args)+len(request.Hosts) > 0; {
			case list && (named || resume):
				return usagef("--list forgets nothing, and goes alone")
			case list:
				return a.reading(ctx, func(c client.Client) error { return a.listForgettings(ctx, c) })
			case !named && !resume:
				return usagef("name a document, or give --host")
			}
			return a.writing(ctx, func(c client.Client) error {
				meter := progress.Start(a.stderr, func() progress.State { return progress.State{Text: "erasing"} })
				forgotten, err := c.Forget(ctx, request)
				meter.Stop()
				if err != nil {
					return err
				}
				return a.printForgotten(forgotten, request.DryRun)
			})
		}),
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&request.Hosts, "host", nil, "forget every document of this `host`, with its port if it has one; may be repeated")
	flags.StringVar(&request.Reason, "reason", "", "`text` for the record")
	flags.BoolVar(&request.DryRun, "dry-run", false, "only count what would be erased")
	flags.BoolVar(&list, "list", false, "show the record of what has been forgotten")
	flags.BoolVar(&resume, "resume", false, "finish a forget that was interrupted")
	return cmd
}

func (a *app) printForgotten(f upkeep.Forgotten, dryRun bool) error {
	for _, note := range f.Notes {
		a.note("%s", note)
	}
	what := units.Count(f.Documents, "document") + " with " + units.Count(f.Captures, "capture")
	switch {
	case a.json:
		return printJSON(a.stdout, f)
	case f.Started.IsZero():
		a.say("Finished %s.", units.Count(int64(f.Resumed), "interrupted forgetting"))
	case dryRun:
		a.say("That would forget %s.", what)
	default:
		a.say("Forgot %s. That is record %d of 'forget --list'.", what, f.ID)
	}
	return nil
}

func (a *app) listForgettings(ctx context.Context, c client.Client) error {
	all, err := c.Forgettings(ctx)
	if err != nil {
		return err
	}
	if a.json {
		return printEach(a.stdout, all)
	}
	if len(all) == 0 {
		a.note("Nothing has been forgotten.")
		return nil
	}
	t := newTable(a.stdout, "RECORD", "FINISHED", "DOCUMENTS", "CAPTURES", "NAMED", "REASON")
	for _, f := range all {
		t.row(strconv.FormatInt(f.ID, 10), columnTime(f.Finished), units.Number(f.Documents), units.Number(f.Captures), f.Selection.String(), f.Reason)
	}
	return t.Flush()
}
