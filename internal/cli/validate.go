package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/base/memgraph"
	"github.com/lodestone/lodestone/internal/base/rdfio"
	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/api/client"
	"github.com/lodestone/lodestone/internal/service/validation"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
	"github.com/lodestone/lodestone/shacl"
	"github.com/lodestone/lodestone/sparql"
)

type validateFlags struct {
	client.Validation
	shapeFiles []string
	format     string
	choices    choiceFlags
}

func (a *app) validateCommand() *cobra.Command {
	f := new(validateFlags)
	cmd := &cobra.Command{
		Use:   "validate --shapes FILE [FILE...]",
		Short: "Check files, or the archive, against SHACL shapes",
		Long: `Check files or, with none, the archive's documents against SHACL shapes.

Each document is checked by itself, unless --union is given. The exit status is 1 if
there is a violation; warnings alone leave it 0.`,
		Example: `  lodestone validate --shapes dataset.ttl catalog.jsonld
  lodestone validate --shapes dataset.ttl --as-of 2026-01-31 --json
  lodestone validate --shapes dataset.ttl --union --format turtle > report.ttl`,
		RunE: action(func(ctx context.Context, args []string) error { return a.validate(ctx, f, args) }),
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&f.shapeFiles, "shapes", nil, "a `file` of shapes, in any syntax; may be repeated")
	flags.StringArrayVar(&f.Documents, "document", nil, "only the archive's document with this `IRI`; may be repeated")
	flags.BoolVar(&f.Union, "union", false, "check all the documents together, as one graph")
	flags.StringVar(&f.format, "format", "", "write SHACL's validation report in this `syntax`: "+syntaxNames)
	flags.Var(sizeFlag(&f.Memory), "memory", "the most memory that one document, or the union, may take (default 1GiB)")
	f.choices.register(flags)
	momentFlags(flags, &f.At)
	sourceFlag(flags, &f.At)
	return cmd
}

func (a *app) validate(ctx context.Context, f *validateFlags, files []string) (err error) {
	switch {
	case len(f.shapeFiles) == 0:
		return usagef("give the shapes, as in --shapes dataset.ttl")
	case len(files) > 0 && (len(f.Documents) > 0 || f.At != api.Moment{}):
		return usagef("give files, or flags that choose from the archive, not both")
	case len(files) == 0 && f.choices.isSet():
		return usagef("the archive has been read already: flags such as --context are for files")
	case len(files) == 0 && a.server == "" && isMissing(a.data):
		return fmt.Errorf("there is no archive at %s, and no file was named, so there is nothing to check", a.data)
	case a.json && f.format != "":
		return usagef("give --json or --format, not both")
	}
	run := &validation.Run{Memory: cmp.Or(f.Memory, sparql.DefaultMemory)}
	if f.Shapes, run.Shapes, err = a.readShapes(ctx, f.shapeFiles); err != nil {
		return err
	}
	for i, name := range f.Documents {
		f.Documents[i] = documentName(name)
	}
	if f.format != "" {
		return a.writeValidationReport(ctx, f, run, files)
	}
	if a.json {
		run.Visit = func(finding api.Finding) error { return printJSON(a.stdout, finding) }
	}
	var summary api.ValidationSummary
	if len(files) > 0 {
		err = a.validateFiles(ctx, f, run, files)
		summary = run.Summary()
	} else {
		err = a.reading(ctx, func(c client.Client) (err error) {
			summary, err = c.Validate(ctx, f.Validation, run.Visit)
			return asUsage(err)
		})
	}
	if !a.json {
		a.printConstraints(summary.Constraints)
	}
	if err != nil {
		return err
	}
	checked := units.Count(summary.Documents, "document")
	if f.Union {
		checked = "the union"
	}
	a.note("Checked %s: %s, %s.", checked, units.Count(summary.Violations, "violation"), units.Count(summary.Others, "lesser finding"))
	if summary.Violations > 0 && !f.Union {
		return fmt.Errorf("%w in %s", errViolated, units.Count(summary.Invalid, "document"))
	} else if summary.Violations > 0 {
		return errViolated
	}
	return nil
}

func isMissing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, os.ErrNotExist)
}

var errViolated = errors.New("the data violates the shapes")

func (a *app) writeValidationReport(ctx context.Context, f *validateFlags, run *validation.Run, files []string) error {
	syntax, err := outputSyntax(f.format)
	if err != nil {
		return err
	}
	writer, err := rdfio.NewWriter(syntax, a.stdout)
	if err != nil {
		return err
	}
	var verdict error
	emit := func(q rdf.Quad) error {
		if q.Predicate.Is(shacl.NS+"resultSeverity") && q.Object.Is(shacl.NS+validation.Violation) {
			verdict = errViolated
		}
		return writer.Write(q)
	}
	if len(files) == 0 {
		err = a.reading(ctx, func(c client.Client) error { return asUsage(c.ValidationReport(ctx, f.Validation, emit)) })
	} else {
		run.Report = shacl.NewReport(emit)
		if err = a.validateFiles(ctx, f, run, files); err == nil {
			err = run.Report.Close()
		}
	}
	if err != nil {
		return err
	}
	return cmp.Or(writer.Close(), verdict)
}

func (a *app) printConstraints(constraints []api.ConstraintSummary) {
	for _, c := range constraints {
		first := c.Examples[0]
		a.say("%s: %s (%s in %s)", first.Severity, first.Message, units.Count(c.Findings, "time"), units.Count(c.Documents, "document"))
		for _, example := range c.Examples {
			line := example.Focus
			if example.Value != "" && example.Value != example.Focus {
				line += " has " + example.Value
			}
			if example.Document != "" {
				line += ", in " + example.Document
			}
			if example.Capture != 0 {
				line += fmt.Sprintf(" (capture %d)", example.Capture)
			}
			a.say("    %s", line)
		}
	}
}

// readShapes reads and compiles files of shapes. Shapes that have lost a statement would pass bad data, so that is an error.
func (a *app) readShapes(ctx context.Context, files []string) (quads []rdf.Quad, shapes *shacl.Shapes, err error) {
	inputs, err := a.listInputs(files)
	for i := 0; err == nil && i < len(inputs); i++ {
		err = a.readStatements(ctx, inputs[i], ingest.ParseOptions{}, fmt.Sprintf("shape%d", i), func(q rdf.Quad) error {
			quads = append(quads, q.Clone())
			return nil
		})
	}
	if err == nil {
		shapes, err = validation.Compile(quads)
	}
	if err != nil {
		return nil, nil, usage(err)
	}
	if missing := shapes.MissingImports(); len(missing) > 0 {
		a.note("The shapes import %s. Imports are not fetched: give each with --shapes.", strings.Join(missing, ", "))
	}
	return quads, shapes, nil
}

// validateFiles checks every file that it can read, and then fails if there was one that it could not.
func (a *app) validateFiles(ctx context.Context, f *validateFlags, run *validation.Run, files []string) error {
	inputs, err := a.listInputs(files)
	if err != nil {
		return err
	}
	choices, err := f.choices.read(ctx)
	if err != nil {
		return err
	}
	contextsBeside(ctx, inputs, "", &choices)
	var opts ingest.ParseOptions
	if err := opts.Choose(choices); err != nil {
		return err
	}
	var unread error
	data := memgraph.New("urn:lodestone:union")
	for i, in := range inputs {
		if !f.Union {
			data = memgraph.New(in.document)
		}
		err := a.readStatements(ctx, in, opts, fmt.Sprintf("f%d", i), func(q rdf.Quad) error {
			data.Add(q)
			if int64(data.Bytes()) > run.Memory {
				return fmt.Errorf("it needs more than %s of memory: raise --memory, or load it and validate the archive", units.Bytes(run.Memory))
			}
			return nil
		})
		if err != nil && (f.Union || ctx.Err() != nil) {
			return err
		}
		unread = errors.Join(unread, err)
		if !f.Union && (err == nil || errors.Is(err, errRejected)) {
			if err := run.Check(ctx, rdfstore.StoredVersion{Document: in.document}, data, nil); err != nil {
				return fmt.Errorf("%s: %w", in.path, err)
			}
		}
	}
	if f.Union {
		return run.Check(ctx, rdfstore.StoredVersion{}, data, nil)
	}
	return unread
}

var errRejected = errors.New("some of its statements could not be read")

// readStatements reads a file as load does, with a prefix on the labels of its blank nodes.
func (a *app) readStatements(ctx context.Context, in input, opts ingest.ParseOptions, prefix string, emit rdf.Handler) error {
	file, err := a.openInput(in.path)
	if err != nil {
		return err
	}
	defer file.Close()
	prefix += "."
	source := ingest.Source{Input: filters.Input{Body: file, Name: in.path}, Base: in.document}
	summary, err := ingest.Convert(ctx, source, opts,
		func(q rdf.Quad) error {
			q.Subject, q.Object = ingest.PrefixBlanks(prefix, q.Subject), ingest.PrefixBlanks(prefix, q.Object)
			return emit(q)
		},
		func(_ string, p filters.Problem) {
			if p.Rejected() {
				a.note("%s: rejected: %s", placeOf(in.path, p), p.Reason)
			}
		})
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", in.path, err)
	case summary.Outcome == filters.NotRDF && !in.named:
		a.note("%s: skipped: not RDF", in.path)
	case summary.Outcome == filters.NotRDF || summary.Outcome == filters.Unreadable:
		return fmt.Errorf("%s cannot be read as RDF: %s", in.path, summary.Reason)
	case summary.Rejected > 0:
		return fmt.Errorf("%s: %w", in.path, errRejected)
	}
	return nil
}
