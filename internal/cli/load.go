package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/textproto"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/archive/datafolder"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/cli/progress"
	"github.com/lodestone/lodestone/internal/roles/node"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/api/client"
	"github.com/lodestone/lodestone/rdf"
)

type loadFlags struct {
	parseFlags
	document string
	time     time.Time
	keepRaw  bool
	shards   int
}

func (a *app) loadCommand() *cobra.Command {
	f := new(loadFlags)
	cmd := &cobra.Command{
		Use:   "load FILE|DIR|-...",
		Short: "Store files of any syntax and packing, or WARC files",
		Long: `Store files of any syntax and packing, or WARC files.

Each file is a document, and loading it again makes a new version of it.
A bad statement is rejected alone, with its position; the rest is kept.`,
		Example: `  lodestone load dump.nt.gz vocabularies/
  lodestone load old.ttl --document https://example.org/vocab --time 2019-06-01
  zcat dump.nq.gz | lodestone load - --document urn:example:dump`,
		Args: cobra.MinimumNArgs(1),
		RunE: action(func(ctx context.Context, args []string) error { return a.load(ctx, f, args) }),
	}
	flags := cmd.Flags()
	flags.StringVar(&f.document, "document", "", "the document's name, an `IRI` (default: the file's file: URL)")
	flags.Var(timeFlag(&f.time, units.ParseTime), "time", "the event time of this version (default: now)")
	flags.BoolVar(&f.keepRaw, "keep-raw", false, "keep the files' bytes in WARC, not just their digests")
	f.register(flags)
	shardsFlag(flags, &f.shards)
	return cmd
}

// A loadRun is the state of one load command.
type loadRun struct {
	*app
	client   client.Client
	upload   client.Upload // what all requests share
	choices  ingest.Choices
	inputs   map[string]input // by document
	counter  *byteCounter
	problems problemList
	total    ingest.Result
	unstored int64 // inputs that should have been stored and were not
}

// A file from this size on is a request of its own. Smaller ones share a request, and so commits.
const largeFile = 4 << 20

func (a *app) load(ctx context.Context, f *loadFlags, args []string) error {
	inputs, err := a.checkLoad(f, args)
	if err != nil {
		return err
	}
	choices, err := f.readChoices(ctx, inputs)
	if err != nil {
		return err
	}
	start := time.Now()
	if f.time.After(start) {
		a.note("--time %s is in the future: this version counts as the latest, and hides any that is loaded or fetched before then.", stamp(f.time))
	}
	run := &loadRun{app: a, upload: client.Upload{ReadOptions: f.ReadOptions, Time: f.time, KeepRaw: f.keepRaw}, inputs: make(map[string]input), counter: newByteCounter(inputs)}
	run.choices = choices
	if run.problems.saved, err = createRejectFile(f.saveRejected, inputs); err != nil {
		return err
	}
	run.problems.meter = progress.Start(a.meterOutput(inputs...), run.counter.state)
	err = a.using(ctx, node.Options{Archive: datafolder.Options{Shards: f.shards}, Crawl: f.network.options()}, func(c client.Client) error {
		if err := checkShards(ctx, c, f.shards); err != nil {
			return err
		}
		run.client = c
		return run.sendAll(ctx, inputs)
	})
	run.problems.meter.Stop()
	if ctx.Err() != nil && err != nil {
		return errors.New("interrupted: each file is stored whole or not at all, so run the same command to load the rest")
	}
	if err := cmp.Or(err, run.problems.saved.save(ctx, inputs)); err != nil {
		return err
	}
	if run.total.Rejected > 0 && len(args) == 1 && args[0] != "-" {
		defer a.suggest("List the rejected statements again", "log --rejected "+quote(cmp.Or(f.document, args[0])))
	}
	return run.report(time.Since(start))
}

func (a *app) checkLoad(f *loadFlags, args []string) ([]input, error) {
	if _, err := f.Parse(); err != nil {
		return nil, usage(err)
	}
	for flag, iri := range map[string]string{"document": f.document, "base": f.Base} {
		if iri != "" && !rdf.IsAbsolute(iri) {
			return nil, usagef("--%s takes an absolute IRI, such as https://example.org/data, not %q", flag, iri)
		}
	}
	inputs, err := a.listInputs(args)
	switch {
	case err != nil:
		return nil, err
	case len(inputs) == 0:
		return nil, fmt.Errorf("there are no files in %s", args[0])
	case f.document != "" && len(inputs) > 1:
		return nil, usagef("--document names one document, and there are %d files: each would replace the one before", len(inputs))
	case f.document != "":
		inputs[0].document = f.document
	}
	return inputs, nil
}

func (r *loadRun) sendAll(ctx context.Context, inputs []input) error {
	var small []input
	for _, in := range inputs {
		if _, twice := r.inputs[in.document]; twice {
			continue
		}
		if in.size == 0 {
			r.problems.meter.Printf("%s: the file is empty, so its document is left with no statements", in.path)
		}
		r.inputs[in.document] = in
		if in.size >= 0 && in.size < largeFile {
			small = append(small, in)
		} else if err := r.sendOne(ctx, in); err != nil {
			return err
		}
	}
	// A server takes only so much in one request.
	const filesPerRequest = 1000
	for some := range slices.Chunk(small, filesPerRequest) {
		if err := r.sendMany(ctx, some); err != nil {
			return err
		}
	}
	return nil
}

func (r *loadRun) sendOne(ctx context.Context, in input) error {
	if r.choices.Context != "" || len(r.choices.ContextFor) > 0 { // contexts need parts of their own
		return r.sendMany(ctx, []input{in})
	}
	file, err := r.openInput(in.path)
	if err != nil {
		r.fail(api.LoadFailure{Document: in.document, Reason: err.Error()})
		return nil
	}
	defer file.Close()
	upload := r.upload
	upload.Document, upload.Name, upload.Body = in.document, filepath.Base(in.path), countingReader{file, r.counter}
	return r.send(ctx, upload)
}

func (r *loadRun) sendMany(ctx context.Context, inputs []input) error {
	body, pipe := io.Pipe()
	buffer := bufio.NewWriterSize(pipe, 256<<10)
	parts := multipart.NewWriter(buffer)
	var unread []api.LoadFailure
	var writing sync.WaitGroup
	writing.Go(func() {
		err := writeContexts(parts, r.choices)
		for i := 0; i < len(inputs) && err == nil; i++ {
			file, failure := r.openInput(inputs[i].path)
			if failure != nil {
				unread = append(unread, api.LoadFailure{Document: inputs[i].document, Reason: failure.Error()})
				continue
			}
			err = writePart(parts, map[string]string{"name": "file", "filename": filepath.Base(inputs[i].path)}, inputs[i].document, countingReader{file, r.counter})
			file.Close()
		}
		if err == nil {
			err = errors.Join(parts.Close(), buffer.Flush())
		}
		pipe.CloseWithError(err)
	})
	upload := r.upload
	upload.MediaType, upload.Body = parts.FormDataContentType(), body
	err := r.send(ctx, upload)
	body.Close()
	writing.Wait()
	for _, failure := range unread {
		r.fail(failure)
	}
	return err
}

func writeContexts(parts *multipart.Writer, c ingest.Choices) (err error) {
	disposition := map[string]string{"name": api.ContextPart}
	if c.Context != "" {
		err = writePart(parts, disposition, "", strings.NewReader(c.Context))
	}
	for url, text := range c.ContextFor {
		err = cmp.Or(err, writePart(parts, disposition, url, strings.NewReader(text)))
	}
	return err
}

func writePart(parts *multipart.Writer, disposition map[string]string, location string, content io.Reader) error {
	part, err := parts.CreatePart(textproto.MIMEHeader{"Content-Disposition": {mime.FormatMediaType("form-data", disposition)}, "Content-Location": {location}})
	if err == nil {
		_, err = io.Copy(part, content)
	}
	return err
}

func (r *loadRun) send(ctx context.Context, upload client.Upload) error {
	return r.client.Load(ctx, upload, func(event api.LoadEvent) error {
		t := &r.total
		switch {
		case event.Problem != nil:
			r.problems.print(r.pathOf(event.Problem.Document), filters.Problem{Problem: event.Problem.Problem.Problem, Member: event.Problem.Member})
			if len(t.Problems) < 100 {
				t.Problems = append(t.Problems, *event.Problem)
			}
		case event.Failure != nil:
			r.fail(*event.Failure)
		case event.Result != nil:
			more := event.Result
			t.Documents, t.Changed, t.Quads = t.Documents+more.Documents, t.Changed+more.Changed, t.Quads+more.Quads
			t.Rejected, t.Repaired, t.Untidy = t.Rejected+more.Rejected, t.Repaired+more.Repaired, t.Untidy+more.Untidy
			t.KeptSourceLabels += more.KeptSourceLabels
			t.NotRDF, t.Failed = t.NotRDF+more.NotRDF, t.Failed+more.Failed
		}
		return nil
	})
}

func (r *loadRun) pathOf(document string) string { return cmp.Or(r.inputs[document].path, document) }

// fail reports a file of which nothing was stored. A folder may hold files that are not RDF.
func (r *loadRun) fail(f api.LoadFailure) {
	verdict := "skipped"
	if !f.NotRDF || r.inputs[f.Document].named {
		verdict = "not stored"
		r.unstored++
	}
	r.problems.meter.Printf("%s: %s: %s", r.pathOf(f.Document), verdict, f.Reason)
}

func (r *loadRun) report(took time.Duration) error {
	t := r.total
	if r.json {
		if err := printJSON(r.stdout, t); err != nil {
			return err
		}
	} else {
		r.say("Loaded %s with %s in %s: %s changed%s.", units.Count(t.Documents, "document"), units.Count(t.Quads, "quad"),
			units.Elapsed(took), units.Number(t.Changed), problemCounts(t.Rejected, t.Repaired))
		r.noteUntidy(t.Untidy)
		if t.KeptSourceLabels > 0 {
			r.note("In %s, blank nodes are too many to be told apart by their statements, so their labels in the file count. "+
				"If those differ at the next load, every statement with a blank node will show as changed.", units.Count(t.KeptSourceLabels, "document"))
		}
	}
	switch {
	case r.unstored > 0:
		return fmt.Errorf("%s could not be loaded; any earlier version stands", units.Count(r.unstored, "file"))
	case t.Documents == 0 && t.Changed == 0 && t.NotRDF+t.Failed > 0:
		return errors.New("no RDF was found")
	}
	r.suggest("Ask something", "query "+quote(firstQuery))
	return nil
}
