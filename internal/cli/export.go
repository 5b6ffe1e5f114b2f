package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/lodestone/lodestone/internal/api"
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
			if graph != "" {
				graph = documentName(graph)
			}
			call := api.Request{Path: "/api/export", Params: moment.params().text("format", string(syntax)).text("graph", graph).values()}
			return a.reading(ctx, func(c *api.Client) error {
				header, err := c.Copy(ctx, a.stdout, call)
				if err == nil && header.Get("Content-Length") == "0" && graph != "" {
					a.note("The archive has no graph <%s> at that time.", graph)
				}
				return err
			})
		}),
	}
	cmd.Flags().StringVar(&format, "format", "nquads", "the `syntax` to write: "+syntaxNames)
	cmd.Flags().StringVar(&graph, "graph", "", "only the graph with this `IRI`; a crawled document's graph has its URL, and a loaded file's may be named by its path")
	moment.register(cmd.Flags())
	return cmd
}
