package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/api/client"
	"github.com/lodestone/lodestone/sparql/results"
)

// whyFlags ask for the lineage of a query's rows.
func whyFlags(flags *pflag.FlagSet, why *client.Why) {
	flags.BoolVar(&why.On, "why", false, "show where each row came from, and why that was kept: as a tree, or with --format json")
	flags.UintVar(&why.Limit, "why-limit", 0, "the `number` of sources to show for each row (default 1000)")
	flags.UintVar(&why.Offset, "why-offset", 0, "the `number` of each row's sources to skip")
}

func (a *app) whyFormat(name string) (results.Format, error) {
	switch {
	case name == "json" || name == "" && a.json:
		return results.JSON, nil
	case name == "table" || name == "":
		return results.Table, nil
	}
	return "", usagef("--why is shown as a tree or with --format json, not as %q", name)
}

// printWhy prints each row of an answer as a tree of its sources, and returns the epoch.
func (a *app) printWhy(ctx context.Context, c client.Client, q client.Query) (string, error) {
	answer, epoch, err := c.Answer(ctx, q)
	if err != nil {
		return "", err
	}
	if answer.Boolean != nil && !*answer.Boolean {
		a.say("false")
	}
	explained := make(map[string]int)
	for i, lineage := range answer.Lineage {
		root := &tree{text: "true"}
		if i < len(answer.Results.Bindings) {
			root.text = fmt.Sprintf("Row %d: %s", i+1, rowText(answer.Head.Vars, answer.Results.Bindings[i]))
		}
		addLineage(root, i+1, lineage, explained)
		if lineage.Next > 0 {
			root.add("more sources follow: add --why-offset %d --epoch %s", lineage.Next, epoch)
		}
		if err := root.print(a.stdout); err != nil {
			return "", err
		}
	}
	return epoch, nil
}

func rowText(vars []string, row api.Row) string {
	var cells []string
	for _, name := range vars {
		if term, bound := row[name]; bound {
			cells = append(cells, "?"+name+" = "+term.String())
		}
	}
	return cmp.Or(strings.Join(cells, "  "), "(a row that binds nothing)")
}

// addLineage groups a row's sources by document. A document's capture and reasons
// are printed once; explained holds the row under which they were.
func addLineage(root *tree, row int, l api.Lineage, explained map[string]int) {
	if l.Triples == 0 {
		root.add("it rests on no statement of the archive")
	}
	var documents []string
	sources, reasons := make(map[string][]api.Source), make(map[string][]api.Reason)
	for _, s := range l.Sources {
		sources[s.Document] = append(sources[s.Document], s)
		if len(sources[s.Document]) == 1 {
			documents = append(documents, s.Document)
		}
	}
	for _, r := range l.Reasons {
		reasons[r.Document] = append(reasons[r.Document], r)
	}
	for _, name := range documents {
		document := root.add("%s", name)
		states := document.add("states")
		for _, s := range sources[name] {
			states.add("%s", s.Quad)
		}
		if earlier := explained[name]; earlier > 0 {
			document.add("captured and kept as under row %d", earlier)
			continue
		}
		explained[name] = row
		addCapture(document, sources[name][0])
		addReasons(document, "kept because", reasons[name])
	}
}

func addCapture(document *tree, s api.Source) {
	if s.Kind == "" {
		return
	}
	capture := document.add("capture %d (%s) at %s", s.Capture, s.Kind, stamp(s.Time))
	if s.Digest != "" {
		capture.add("%s", s.Digest)
	}
	if s.WARC.File != "" {
		capture.add("in %s at offset %d", s.WARC.File, s.WARC.Offset)
	}
	addLinks(document, int64(s.Job), s.Links)
}

func addLinks(parent *tree, job int64, links []api.Link) {
	if len(links) == 0 {
		return
	}
	path := parent.add("reached in job %d", job)
	for _, link := range links {
		path.add("%s: %s", strings.TrimSpace(link.Link+" "+link.Predicate), link.URL)
	}
}

func addReasons(parent *tree, title string, reasons []api.Reason) {
	var reading *tree
	for i, r := range reasons {
		if i == 0 {
			reading = parent.add("%s (recipe %s)", title, r.Recipe)
		} else if r.Capture != reasons[i-1].Capture {
			reading = parent.add("as read in capture %d (recipe %s)", r.Capture, r.Recipe)
		}
		reading.add("%s: %s → %s: %s", r.Operator, r.Input, r.Output, r.Reason)
	}
}

func (a *app) whyCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "why URL",
		Aliases: []string{"why-not"},
		Short:   "Say why a URL is in the archive, or why it is not",
		Example: "  lodestone why https://example.org/private/report.ttl",
		Args:    cobra.ExactArgs(1),
		RunE: action(func(ctx context.Context, args []string) error {
			return a.reading(ctx, func(c client.Client) error {
				account, err := c.Why(ctx, documentName(args[0]))
				if err != nil {
					return err
				}
				if a.json {
					return printJSON(a.stdout, account)
				}
				return accountTree(account).print(a.stdout)
			})
		}),
	}
}

func accountTree(account api.Account) *tree {
	root := &tree{text: account.Document + " is not in the archive: " + account.Summary}
	if account.Present {
		root.text = account.Document + ": " + account.Summary
	}
	if len(account.Visits) > 0 {
		addLinks(root, int64(account.Visits[0].Job), account.Links)
	}
	for _, v := range account.Redirects {
		root.add("redirects to %s: %s, %s", v.URL, v.Outcome, v.Reason)
	}
	if len(account.Reasons) > 0 {
		addReasons(root, fmt.Sprint("decided in capture ", account.Reasons[0].Capture), account.Reasons)
	}
	for _, v := range account.Visits {
		root.add("job %d: %s, %s", v.Job, v.Outcome, v.Reason)
	}
	return root
}
