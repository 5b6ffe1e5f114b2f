package cli

import (
	"cmp"
	"context"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/lodestone/lodestone/internal/base/sheet"
	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/api/client"
	"github.com/lodestone/lodestone/rdf"
)

type diffFlags struct {
	to          api.Moment
	from        time.Time
	query, file string
	bySubject   bool
	keys        []string
	format      string
}

func (a *app) diffCommand() *cobra.Command {
	f := new(diffFlags)
	cmd := &cobra.Command{
		Use:   "diff [IRI] --from TIME [--to TIME]",
		Short: "Show what changed between two times",
		Long: `Show what changed between two times: in one document or in the whole archive, as
RDF Patch or by subject, or in the rows of a query.

A plain date means the start of that day for --from, and its end for --to.`,
		Example: `  lodestone diff https://example.org/vocab --from 2026-01-01 --to 2026-01-31
  lodestone diff --from '7d ago' > week.rdfp
  lodestone diff https://example.org/vocab --from 2026-01-01 --by-subject
  lodestone diff --from '7d ago' --by-subject --key dcterms:identifier --format csv
  lodestone diff --from '24h ago' --query 'SELECT ?d { ?d a dcat:Dataset }'`,
		Args: cobra.MaximumNArgs(1),
		RunE: action(func(ctx context.Context, args []string) error { return a.diff(ctx, f, args) }),
	}
	flags := cmd.Flags()
	flags.Var(timeFlag(&f.from, units.ParseTime), "from", `the time to compare from: 2026-03-01, RFC 3339, or "7d ago"`)
	flags.Var(timeFlag(&f.to.AsOf, units.ParseUpperBound), "to", "the time to compare to (default: the latest versions)")
	flags.Var(epochFlag(&f.to.Epoch), "epoch", "compare only what had been committed by this epoch")
	sourceFlag(flags, &f.to)
	flags.StringVar(&f.query, "query", "", "compare the rows of the SPARQL query with this `text`")
	flags.StringVar(&f.file, "file", "", "compare the rows of the query in this `file`")
	flags.BoolVar(&f.bySubject, "by-subject", false, "group the changes under their subjects, for people")
	flags.StringArrayVar(&f.keys, "key", nil, "know blank records by their value of this `predicate`; implies --by-subject, and may be repeated")
	flags.StringVar(&f.format, "format", "", "for --by-subject or a query, the `format`: text, json, or csv that is safe for spreadsheets")
	return cmd
}

func (a *app) diff(ctx context.Context, f *diffFlags, args []string) error {
	byQuery := f.query != "" || f.file != ""
	f.bySubject = f.bySubject || len(f.keys) > 0
	if a.json {
		f.format = cmp.Or(f.format, "json")
	}
	switch {
	case !slices.Contains([]string{"", "text", "json", "csv"}, f.format):
		return usagef("--format is text, json or csv, not %q", f.format)
	case f.format == "csv" && !byQuery && !f.bySubject:
		return usagef("--format csv needs --by-subject or a query")
	case byQuery && f.bySubject:
		return usagef("give --by-subject or a query, not both")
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
	if f.bySubject {
		return a.reading(ctx, func(c client.Client) error {
			return asUsage(c.DiffBySubject(ctx, a.stdout, document, f.from, f.to, f.keys, cmp.Or(f.format, "text")))
		})
	}
	if f.format == "json" {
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
		switch f.format {
		case "json":
			return printJSON(a.stdout, diff)
		case "csv":
			return writeRowDiff(a.stdout, diff)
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

// writeRowDiff writes a query's lost and gained rows as CSV, with the change in the first column.
func writeRowDiff(w io.Writer, diff api.RowDiff) error {
	err := sheet.WriteRow(w, append([]string{"change"}, diff.Vars...)...)
	for i, row := range slices.Concat(diff.Removed, diff.Added) {
		cells := []string{"added"}
		if i < len(diff.Removed) {
			cells[0] = "removed"
		}
		for _, name := range diff.Vars {
			term := row[name].Term
			if term.Kind() == rdf.KindLiteral && string(term.Datatype()) == rdf.XSD+"string" {
				cells = append(cells, string(term.Value()))
			} else {
				cells = append(cells, api.TermText(term))
			}
		}
		if err == nil {
			err = sheet.WriteRow(w, cells...)
		}
	}
	return err
}
