package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/base/rdfio"
	"github.com/lodestone/lodestone/internal/base/spool"
	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/cli/progress"
	"github.com/lodestone/lodestone/internal/crawler"
	"github.com/lodestone/lodestone/rdf"
)

const syntaxNames = "nquads, ntriples, turtle, trig, rdfxml or jsonld"

// outputSyntax reads --format where it names an RDF syntax.
func outputSyntax(name string) (rdf.Syntax, error) {
	syntax, err := rdfio.ParseSyntax(name)
	if err != nil || syntax == rdf.HTML {
		return "", usagef("--format is %s, not %q", syntaxNames, name)
	}
	return syntax, nil
}

type convertFlags struct {
	parseFlags
	format   string
	prefixes []rdf.Prefix
}

func (a *app) convertCommand() *cobra.Command {
	f := new(convertFlags)
	cmd := &cobra.Command{
		Use:   "convert FILE|-",
		Short: "Read a file as load does, and write it in another syntax",
		Example: `  lodestone convert ontology.owl --format turtle
  lodestone convert dump.nt.bz2 > clean.nq`,
		Args: cobra.ExactArgs(1),
		RunE: action(func(ctx context.Context, args []string) error { return a.convert(ctx, f, args) }),
	}
	cmd.Flags().StringVar(&f.format, "format", "nquads", "the `syntax` to write: "+syntaxNames)
	prefixFlag(cmd.Flags(), &f.prefixes, "for Turtle and TriG")
	f.register(cmd.Flags())
	return cmd
}

func (a *app) convert(ctx context.Context, f *convertFlags, args []string) error {
	syntax, err := outputSyntax(f.format)
	if err != nil {
		return err
	}
	opts, err := f.Parse()
	if err != nil {
		return usage(err)
	}
	if f.Base != "" && !rdf.IsAbsolute(f.Base) {
		return usagef("--base takes an absolute IRI, such as https://example.org/data, not %q", f.Base)
	}
	inputs, err := a.listInputs(args)
	if err != nil {
		return err
	}
	if len(inputs) != 1 || !inputs[0].named {
		return usagef("%s is a folder, and convert reads one file", args[0])
	}
	choices, err := f.readChoices(ctx, inputs)
	if err != nil {
		return err
	}
	if err := opts.Choose(choices); err != nil {
		return usage(err)
	}
	if f.FetchContexts {
		worker, err := crawler.NewWorker(new(archive.Archive), f.network.options())
		if err != nil {
			return usage(err)
		}
		defer worker.Close()
		opts.Contexts = ingest.Contexts(new(archive.Archive), worker.ContextFetcher())
	}

	out := a.stdout
	if f.Strict { // nothing of a file that has a fault
		held := spool.New("")
		defer held.Release()
		out = held
	}
	err = a.convertInput(ctx, f, inputs[0], opts, syntax, out)
	if held, ok := out.(*spool.Buffer); ok && (err == nil || errors.As(err, new(*leftOutError))) {
		if _, err := io.Copy(a.stdout, held.Reader()); err != nil {
			return err
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", args[0], err)
	}
	return nil
}

func (a *app) convertInput(ctx context.Context, f *convertFlags, in input, opts ingest.ParseOptions, syntax rdf.Syntax, out io.Writer) error {
	file, err := a.openInput(in.path)
	if err != nil {
		return err
	}
	defer file.Close()
	saved, err := createRejectFile(f.saveRejected, []input{in})
	if err != nil {
		return err
	}
	if in.path == "-" {
		in.document = "file:///dev/stdin"
	}
	counter := newByteCounter([]input{in})
	display := a.meterOutput(in)
	if progress.IsTerminal(a.stdout) && progress.IsTerminal(display) { // a live line would be drawn over the output
		display = struct{ io.Writer }{a.stderr}
	}
	meter := progress.Start(display, counter.state)
	writer, err := newRDFOutput(out, syntax, f.prefixes, meter.Printf)
	if err != nil {
		meter.Stop()
		return err
	}
	problems, named := problemList{meter: meter, saved: saved}, int64(0)
	src := ingest.Source{Input: filters.Input{Body: countingReader{file, counter}, Name: in.path}, Base: cmp.Or(f.Base, in.document), BaseIsExplicit: f.Base != ""}
	summary, err := ingest.Convert(ctx, src, opts,
		func(q rdf.Quad) error {
			if len(q.Graph) > 0 {
				named++
			}
			return writer.Write(q)
		},
		func(document string, p filters.Problem) { problems.print(cmp.Or(document, in.path), p) })
	meter.Stop()
	err = cmp.Or(err, saved.save(ctx, []input{in}))
	switch {
	case err != nil && summary.Quads > 0 && !opts.Strict:
		return fmt.Errorf("%w (the output is incomplete)", err)
	case err != nil:
		return err
	case summary.Outcome == filters.NotRDF:
		return errors.New("not RDF: " + summary.Reason)
	case summary.Outcome == filters.Unreadable:
		return errors.New(summary.Reason)
	}
	err = writer.Close()
	if named > 0 && !syntax.HoldsGraphs() {
		a.note("%s has no graph names, so those of %s were left out.", syntax, units.Count(named, "statement"))
	}
	if summary.Rejected+summary.Repaired > 0 {
		a.note("Wrote %s%s.", units.Count(summary.Quads-writer.leftOut, "statement"), problemCounts(summary.Rejected, summary.Repaired))
	}
	a.noteUntidy(summary.Untidy)
	return err
}
