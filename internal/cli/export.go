package cli

import (
	"context"
	"io"
	"math"
	"net/http"
	"sync"

	"github.com/spf13/cobra"

	"github.com/lodestone/lodestone/internal/base/rdfio"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/api/client"
	"github.com/lodestone/lodestone/internal/service/lineage"
	"github.com/lodestone/lodestone/rdf"
)

func (a *app) exportCommand() *cobra.Command {
	var at api.Moment
	var format string
	var only client.Selection
	var prefixes []rdf.Prefix
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Write the archive, or one graph, to standard output",
		Long: `Write the archive, or one graph, to standard output.

In a syntax that has no graphs, the output is the union of all graphs, without repeats.`,
		Example: `  lodestone export | gzip > corpus.nq.gz
  lodestone export --graph https://example.org/vocab --as-of 2026-01-31 --format turtle
  lodestone export --source ocean --as-of '30d ago'
  lodestone export --graph urn:lodestone:lineage > provenance.nq`,
		Args: cobra.NoArgs,
		RunE: action(func(ctx context.Context, _ []string) error {
			syntax, err := outputSyntax(format)
			if err != nil {
				return err
			}
			return a.reading(ctx, func(c client.Client) (err error) {
				if only.Graph != "" {
					if only.Graph, err = a.findGraph(ctx, c, documentName(only.Graph), at); err != nil {
						return err
					}
				}
				export := func(w io.Writer, syntax rdf.Syntax) error { return c.ExportSelection(ctx, w, only, syntax, at) }
				if syntax == rdf.RDFXML || syntax == rdf.JSONLD || len(prefixes) > 0 {
					return a.rewriteExport(export, syntax, prefixes)
				}
				return export(a.stdout, syntax)
			})
		}),
	}
	cmd.Flags().StringVar(&format, "format", "nquads", "the `syntax` to write: "+syntaxNames)
	cmd.Flags().StringVar(&only.Graph, "graph", "", "only the graph with this `IRI`; a crawled document's graph has its URL, and a loaded file's may be named by its path")
	prefixFlag(cmd.Flags(), &prefixes, "for Turtle and TriG")
	cmd.Flags().StringVar(&only.Job, "job", "", "only the documents in which the job with this `number`, or the latest, found data; as they stood at its end, unless --as-of is given")
	cmd.Flags().StringVar(&only.Host, "host", "", "only the documents of this `host`, with its port if that is not the usual one")
	momentFlags(cmd.Flags(), &at)
	sourceFlag(cmd.Flags(), &at)
	return cmd
}

// rewriteExport takes an export as lines and writes it here, so as to use the user's
// prefixes, and to name each statement that the syntax cannot hold.
func (a *app) rewriteExport(export func(io.Writer, rdf.Syntax) error, syntax rdf.Syntax, prefixes []rdf.Prefix) error {
	out, err := newRDFOutput(a.stdout, syntax, prefixes, a.note)
	if err != nil {
		return err
	}
	lines := rdf.NTriples
	if syntax.HoldsGraphs() {
		lines = rdf.NQuads
	}
	text, pipe := io.Pipe()
	var exporting sync.WaitGroup
	exporting.Go(func() { pipe.CloseWithError(export(pipe, lines)) })
	const anyLength = math.MaxInt32
	err = rdfio.Read(lines, text, rdf.ReadOptions{Strict: true, Limits: rdf.Limits{TermBytes: anyLength, Nesting: anyLength}}, out.Write)
	text.Close()
	exporting.Wait()
	if err != nil {
		return err
	}
	return out.Close()
}

// findGraph returns the name itself if it has statements at the moment, and
// otherwise that of the document which it leads to, by a redirect or without its fragment.
func (a *app) findGraph(ctx context.Context, c client.Client, name string, at api.Moment) (string, error) {
	if name == lineage.GraphName {
		return name, nil
	}
	if found, err := hasGraph(ctx, c, name, at); found || err != nil {
		return name, err
	}
	document := name
	err := c.History(ctx, name, false, api.Moment{AsOf: at.AsOf, Epoch: at.Epoch}, func(v api.Version) error {
		document = v.Document
		return nil
	})
	if err != nil && !api.HasStatus(err, http.StatusNotFound) {
		return name, err
	}
	if document != name {
		a.note("<%s> leads to the document <%s>.", name, document)
		if found, err := hasGraph(ctx, c, document, at); found || err != nil {
			return document, err
		}
	}
	a.note("The archive has no graph <%s> at that time.", document)
	return document, nil
}

func hasGraph(ctx context.Context, c client.Client, name string, at api.Moment) (bool, error) {
	answer, _, err := c.Answer(ctx, client.Query{Text: "ASK { ?s ?p ?o }", At: at, DefaultGraph: name})
	return answer.Boolean != nil && *answer.Boolean, err
}
