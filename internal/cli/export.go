package cli

import (
	"context"
	"errors"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/lineage"
)

func (a *app) exportCommand() *cobra.Command {
	var moment momentFlags
	var format, graph string
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Write the archive, or one graph, to standard output",
		Long: `Write the archive, or one graph, to standard output.

In a syntax that has no graphs, the output is the union of all graphs, without repeats.`,
		Example: `  lodestone export | gzip > corpus.nq.gz
  lodestone export --graph https://example.org/vocab --as-of 2026-01-31 --format turtle
  lodestone export --graph urn:lodestone:lineage > provenance.nq`,
		Args: cobra.NoArgs,
		RunE: action(func(ctx context.Context, _ []string) error {
			syntax, err := outputSyntax(format)
			if err != nil {
				return err
			}
			return a.reading(ctx, func(c *api.Client) (err error) {
				if graph != "" {
					if graph, err = a.findGraph(ctx, c, documentName(graph), moment); err != nil {
						return err
					}
				}
				call := api.Request{Path: "/api/export", Params: moment.params().text("format", string(syntax)).text("graph", graph).values()}
				_, err = c.Copy(ctx, a.stdout, call)
				return err
			})
		}),
	}
	cmd.Flags().StringVar(&format, "format", "nquads", "the `syntax` to write: "+syntaxNames)
	cmd.Flags().StringVar(&graph, "graph", "", "only the graph with this `IRI`; a crawled document's graph has its URL, and a loaded file's may be named by its path")
	moment.register(cmd.Flags())
	return cmd
}

// findGraph returns the name itself if it has statements at the moment, and
// otherwise that of the document which it leads to, by a redirect or without its fragment.
func (a *app) findGraph(ctx context.Context, c *api.Client, name string, moment momentFlags) (string, error) {
	if name == lineage.GraphName {
		return name, nil
	}
	if found, err := hasGraph(ctx, c, name, moment); found || err != nil {
		return name, err
	}
	latest, err := api.Call[api.Version](ctx, c, api.Request{Path: "/api/history", Params: params{}.text("document", name).values()})
	if refusal := new(api.Error); err != nil && (!errors.As(err, &refusal) || refusal.Status != http.StatusNotFound) {
		return name, err
	}
	found := false
	if err = nil; latest.Document != "" && latest.Document != name {
		a.note("<%s> leads to the document <%s>.", name, latest.Document)
		name = latest.Document
		found, err = hasGraph(ctx, c, name, moment)
	}
	if !found && err == nil {
		a.note("The archive has no graph <%s> at that time.", name)
	}
	return name, err
}

func hasGraph(ctx context.Context, c *api.Client, name string, moment momentFlags) (bool, error) {
	type answer struct {
		Boolean bool `json:"boolean"`
	}
	got, err := api.Call[answer](ctx, c, queryRequest("ASK { ?s ?p ?o }", moment.params().text("format", "json").text("default-graph-uri", name)))
	return got.Boolean, err
}
