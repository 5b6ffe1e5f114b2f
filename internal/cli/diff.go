package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/api/client"
)

type diffFlags struct {
	to          api.Moment
	from        time.Time
	query, file string
}

func (a *app) diffCommand() *cobra.Command {
	f := new(diffFlags)
	cmd := &cobra.Command{
		Use:   "diff [IRI] --from TIME [--to TIME]",
		Short: "Show what changed between two times",
		Long: `Show what changed between two times: in one document or in the whole archive, as
RDF Patch, or in the rows of a query.

A plain date means the start of that day for --from, and its end for --to.`,
		Example: `  lodestone diff https://example.org/vocab --from 2026-01-01 --to 2026-01-31
  lodestone diff --from '7d ago' > week.rdfp
  lodestone diff --from '24h ago' --query 'SELECT ?d { ?d a dcat:Dataset }'`,
		Args: cobra.MaximumNArgs(1),
		RunE: action(func(ctx context.Context, args []string) error { return a.diff(ctx, f, args) }),
	}
	flags := cmd.Flags()
	flags.Var(timeFlag(&f.from, units.ParseTime), "from", `the time to compare from: 2026-03-01, RFC 3339, or "7d ago"`)
	flags.Var(timeFlag(&f.to.AsOf, units.ParseUpperBound), "to", "the time to compare to (default: the latest versions)")
	flags.Var(epochFlag(&f.to.Epoch), "epoch", "compare only what had been committed by this epoch")
	flags.StringVar(&f.query, "query", "", "compare the rows of the SPARQL query with this `text`")
	flags.StringVar(&f.file, "file", "", "compare the rows of the query in this `file`")
	return cmd
}

func (a *app) diff(ctx context.Context, f *diffFlags, args []string) error {
	byQuery := f.query != "" || f.file != ""
	switch {
	case f.from.IsZero():
		return usagef("give the time to compare from, as in --from '7d ago'")
	case byQuery && len(args) > 0:
		return usagef("give a document or a query, not both")
	}
	if byQuery {
		return a.diffRows(ctx, f)
	}
	var document, format string
	if len(args) > 0 {
		document = documentName(args[0])
	}
	if a.json {
		format = "json"
	}
	return a.reading(ctx, func(c client.Client) error { return c.Diff(ctx, a.stdout, document, f.from, f.to, format) })
}

func (a *app) diffRows(ctx context.Context, f *diffFlags) error {
	var args []string
	if f.query != "" {
		args = []string{f.query}
	}
	text, err := a.queryText(f.file, args)
	if err == nil {
		_, err = parseQuery(text)
	}
	if err != nil {
		return err
	}
	return a.reading(ctx, func(c client.Client) error {
		diff, err := c.DiffRows(ctx, text, f.from, f.to)
		if err != nil {
			return err
		}
		if a.json {
			return printJSON(a.stdout, diff)
		}
		for _, row := range diff.Removed {
			a.say("- %s", rowText(diff.Vars, row))
		}
		for _, row := range diff.Added {
			a.say("+ %s", rowText(diff.Vars, row))
		}
		a.note("%s removed, %d added.", units.Count(int64(len(diff.Removed)), "row"), len(diff.Added))
		return nil
	})
}
