package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/lodestone/lodestone/internal/archive/datafolder"
	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/cli/progress"
	"github.com/lodestone/lodestone/internal/roles/node"
	"github.com/lodestone/lodestone/internal/service/api/client"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql"
	"github.com/lodestone/lodestone/sparql/results"
)

type queryFlags struct {
	client.Query
	serviceFlags
	file, format string
}

func (a *app) queryCommand() *cobra.Command {
	f := new(queryFlags)
	cmd := &cobra.Command{
		Use:   "query [TEXT]",
		Short: "Answer a SPARQL query",
		Long: `Answer a SPARQL query, given as an argument, in a file or on standard input.

The default graph is the union of all graphs. The prefixes rdf, rdfs, owl, xsd,
skos, dcterms, foaf, schema, dcat and prov need no declaration.`,
		Example: `  lodestone query 'SELECT ?type (COUNT(*) AS ?n) { ?s a ?type } GROUP BY ?type'
  lodestone query --file datasets.rq --format csv --as-of '7d ago'
  lodestone query 'DESCRIBE <https://example.org/id/1>' --format turtle
  lodestone query --why 'SELECT ?name { ?s schema:name ?name } LIMIT 3'`,
		Args: cobra.MaximumNArgs(1),
		RunE: action(func(ctx context.Context, args []string) error { return a.query(ctx, f, args) }),
	}
	flags := cmd.Flags()
	flags.StringVar(&f.file, "file", "", "read the query from this `file`")
	flags.StringVar(&f.format, "format", "", "table, json, xml, csv, csv-safe (for spreadsheets), tsv, or an RDF `syntax` (default: table on a terminal, else tsv; turtle for a graph)")
	flags.BoolVar(&f.Explain, "explain", false, "run the query, and show its plan with estimated and actual rows in place of the answer")
	flags.Var(durationFlag(&f.Timeout), "timeout", "give up after this long")
	flags.Var(sizeFlag(&f.Memory), "memory", "the most memory to use; what does not fit goes to temporary files (default 1 GiB)")
	whyFlags(flags, &f.Why)
	momentFlags(flags, &f.At)
	sourceFlag(flags, &f.At)
	f.register(flags)
	return cmd
}

func (a *app) query(ctx context.Context, f *queryFlags, args []string) error {
	text, err := a.queryText(f.file, args)
	if err != nil {
		return err
	}
	query, err := parseQuery(text)
	if err != nil {
		return err
	}
	q := f.Query
	q.Text, q.Hint = text, func(hint string) { a.note("Hint: %s", hint) }
	q.Format, err = a.resultFormat(f.format, query.Form())
	if q.Why.On {
		q.Format, err = a.whyFormat(f.format)
	}
	if err != nil {
		return err
	}
	q.Why.On = q.Why.On && !q.Explain
	opts := node.Options{Archive: datafolder.Options{ToRead: true}}
	f.apply(&opts.Viewer)
	return a.using(ctx, opts, func(c client.Client) (err error) {
		start, epoch := time.Now(), ""
		if q.Why.On && q.Format != results.JSON {
			epoch, err = a.printWhy(ctx, c, q)
		} else {
			epoch, err = c.Query(ctx, a.stdout, q)
		}
		if err == nil {
			a.note("Answered in %s at epoch %s.", units.Elapsed(time.Since(start)), epoch)
		}
		return err
	})
}

func (a *app) queryText(file string, args []string) (string, error) {
	switch {
	case len(args) > 0 && file != "":
		return "", usagef("give the query as an argument or with --file, not both")
	case len(args) > 0 && args[0] != "-":
		if info, err := os.Stat(args[0]); err == nil && !info.IsDir() {
			return "", usagef("%s is a file: give it as --file %s", args[0], quote(args[0]))
		}
		return args[0], nil
	case file == "" && len(args) == 0 && isTerminalInput(a.stdin):
		return "", usagef("give a query, such as %s", quote(firstQuery))
	case file == "":
		file = "-"
	}
	text, err := a.readText(file)
	switch {
	case err != nil || strings.TrimSpace(text) != "":
		return text, err
	case file == "-":
		return "", usagef("give a query, such as %s", quote(firstQuery))
	}
	return "", fmt.Errorf("%s is empty: it holds no query", file)
}

func isTerminalInput(r io.Reader) bool {
	w, ok := r.(io.Writer)
	return ok && progress.IsTerminal(w)
}

// readText reads a file as editors save it: in UTF-8, with or without a byte
// order mark, in UTF-16 with one, or else in Windows-1252.
func (a *app) readText(name string) (string, error) {
	file, err := a.openInput(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	if err == nil && !utf8.Valid(text) {
		a.note("%s is not UTF-8, and is read as Windows-1252.", name)
		text, err = charmap.Windows1252.NewDecoder().Bytes(text)
	}
	return string(text), err
}

// parseQuery checks a query before any archive is opened, and points at a syntax error.
func parseQuery(text string) (*sparql.Query, error) {
	query, err := sparql.Parse(text, "http://localhost/sparql")
	var syntax *rdf.SyntaxError
	if !errors.As(err, &syntax) {
		return query, err
	}
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\t", " ").Replace(text), "\n")
	if syntax.Line < 1 || syntax.Line > len(lines) {
		return nil, fmt.Errorf("syntax error in the query: %w", err)
	}
	const margin = 60
	line, column := []rune(lines[syntax.Line-1]), max(syntax.Column-1, 0)
	from := min(max(column-margin, 0), len(line))
	return nil, fmt.Errorf("syntax error in the query: %w\n  %s\n  %s^", err,
		string(line[from:min(column+margin, len(line))]), strings.Repeat(" ", column-from))
}

func (a *app) resultFormat(name string, form sparql.Form) (results.Format, error) {
	graph := form == sparql.Construct || form == sparql.Describe
	switch {
	case graph && (name == "json" || name == "" && a.json):
		name = "jsonld"
	case graph && name == "xml":
		name = "rdfxml"
	case name != "":
	case graph:
		name = "turtle"
	case a.json:
		name = "json"
	case progress.IsTerminal(a.stdout):
		name = "table"
	default:
		name = "tsv"
	}
	format, known := results.ByName(name)
	if !known || !format.Suits(form) {
		return "", usagef("the answer to %s can be written as %v, not as %q", form, results.For(form), name)
	}
	return format, nil
}
