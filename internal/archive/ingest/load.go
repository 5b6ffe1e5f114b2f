package ingest

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/internal/base/spool"
	"github.com/lodestone/lodestone/rdf"
)

// A File is a file to load, or a pushed graph.
type File struct {
	Body io.Reader
	// Document is the IRI under which it is versioned.
	Document string
	// Time is its event time. The default is now.
	Time time.Time
	// Base is what relative references are resolved against. The default is Document.
	Base string
	// Name and MediaType are hints to its syntax. The default Name is Document.
	Name, MediaType string
}

// LoadOptions steer a Loader.
type LoadOptions struct {
	ParseOptions
	// Push records the files as pushed graphs, whose bytes are always kept.
	Push bool
	// KeepRaw keeps the bytes of each file in WARC, and not just their digest.
	KeepRaw bool
	// Report, if set, hears of every problem as it is found, one call at a time.
	Report func(Problem)
}

// A Problem is a rejected statement, a repair, or a record of a WARC file that
// could not be read.
type Problem struct {
	Document string `json:"document"`
	catalog.Problem
}

// A Result sums up what a Loader has committed.
type Result struct {
	// Documents counts the versions stored, Changed those that changed what the
	// store shows, and Quads their distinct quads.
	Documents int64 `json:"documents"`
	Changed   int64 `json:"changed"`
	Quads     int64 `json:"quads"`
	// Rejected and Repaired count statements.
	Rejected int64 `json:"rejected"`
	Repaired int64 `json:"repaired"`
	// NotRDF and Failed count the files, and the records of WARC files, that gave no version.
	NotRDF int64 `json:"not_rdf"`
	Failed int64 `json:"failed"`
	// Problems holds the first 100. The catalog has the rest.
	Problems []Problem `json:"problems,omitempty"`
}

const resultProblems = 100

// An InputError says why nothing of a file was stored. The Loader can go on.
type InputError struct {
	Document string
	// NotRDF is set if the file is sound, but something else than RDF.
	NotRDF bool
	// Err is the cause: an *rdf.SyntaxError, for instance.
	Err error
}

func (e *InputError) Error() string {
	if e.NotRDF {
		return "not RDF: " + e.Err.Error()
	}
	return e.Err.Error()
}

func (e *InputError) Unwrap() error { return e.Err }

// A batch is committed when it has this many documents, or this many quads.
const (
	batchDocuments = 1000
	batchQuads     = 200_000
)

// A Loader stores files, many small ones to a commit. Several goroutines may
// add files at once. What has been added is durable once Close has returned.
type Loader struct {
	p    *Pipeline
	opts LoadOptions

	mu     sync.Mutex
	batch  []*Item
	quads  int64
	result Result
	err    error // the first failure to commit
}

// NewLoader returns a Loader, which must be closed.
func (p *Pipeline) NewLoader(opts LoadOptions) *Loader { return &Loader{p: p, opts: opts} }

// Load stores one file, and has committed it on return.
func (p *Pipeline) Load(ctx context.Context, f File, opts LoadOptions) (Result, error) {
	l := p.NewLoader(opts)
	added := l.Add(ctx, f)
	result, err := l.Close(ctx)
	return result, cmp.Or(err, added)
}

// Retract makes a document empty from an event time on, as a push would. The
// default time is now.
func (p *Pipeline) Retract(ctx context.Context, document string, at time.Time, reason string) (Result, error) {
	at, err := p.timeFor(ctx, document, at)
	if err != nil {
		return Result{}, err
	}
	it := &Item{Capture: catalog.Capture{Kind: catalog.Pushed, Document: document, Time: at}}
	it.Retract(catalog.Gone, reason)
	l := &Loader{p: p, batch: []*Item{it}}
	return l.Close(ctx)
}

// timeFor returns the event time of a document's new version. Unless one is given it
// is now, but not before the last version, which the clock may have stepped back past.
func (p *Pipeline) timeFor(ctx context.Context, document string, given time.Time) (time.Time, error) {
	if !given.IsZero() {
		return eventTime(given), nil
	}
	history, err := p.Store.Now().History(ctx, document)
	now := eventTime(time.Now())
	if last := len(history) - 1; last >= 0 && history[last].Time.After(now) {
		return eventTime(history[last].Time), err
	}
	return now, err
}

// Add reads a file to its end. A WARC file gives a document for each record,
// under that record's URL and date. If the file is at fault, the error is an
// *InputError; after any other, only Close may be called.
func (l *Loader) Add(ctx context.Context, f File) error {
	if !rdf.IsAbsolute(f.Document) || !utf8.ValidString(f.Document) {
		return &InputError{Document: f.Document, Err: fmt.Errorf("the document's name %q is not an absolute IRI", f.Document)}
	}
	at, err := l.p.timeFor(ctx, f.Document, f.Time)
	if err != nil {
		return err
	}
	it := &Item{Capture: catalog.Capture{Kind: catalog.Loaded, Document: f.Document, MediaType: f.MediaType, Time: at}}
	body := &hashingReader{source: f.Body, hash: sha256.New()}
	if l.opts.Push {
		it.Capture.Kind = catalog.Pushed
	}
	if l.opts.KeepRaw || l.opts.Push {
		body.kept = spool.New(l.p.TempDir)
		defer body.kept.Release()
	}
	src := Source{
		Input: filters.Input{Body: body, Name: cmp.Or(f.Name, f.Document), MediaType: f.MediaType},
		Base:  f.Base, MayBeEmpty: true, Problem: l.reporter(f.Document),
	}
	isWARC, ours := false, error(nil)
	if !l.opts.Push { // a push writes to its own document alone
		src.WARC = func(r io.Reader) (fault error) {
			isWARC = true
			fault, ours = l.addWARC(ctx, r)
			return cmp.Or(ours, fault)
		}
	}
	fault, err := l.p.Read(ctx, it, src, l.opts.ParseOptions)
	if err = cmp.Or(ours, body.diskErr, err); err != nil {
		return err
	}
	if it.versioned {
		// A reader may stop at the end of an archive, before the end of the file.
		if _, fault = io.Copy(io.Discard, body); fault != nil {
			it.Document = catalog.Document{}
			it.Decline(catalog.Failed, fault.Error())
		}
	}
	if err := l.describe(it, body, isWARC); err != nil {
		return err
	}
	reading, versioned := it.Result, it.versioned
	if err := l.enqueue(ctx, it, isWARC && fault == nil && !versioned); err != nil || versioned || isWARC && fault == nil {
		return err
	}
	return &InputError{Document: f.Document, NotRDF: reading.Outcome == catalog.NotRDF, Err: cmp.Or(fault, errors.New(reading.Reason))}
}

// describe completes the capture of a file that has been read.
func (l *Loader) describe(it *Item, body *hashingReader, isWARC bool) error {
	it.Document.ParseFingerprint = 0 // there is no fetch to repeat
	if !body.ended {
		return nil
	}
	c := &it.Capture
	c.Size, c.Digest = body.size, body.digest()
	if body.kept == nil || isWARC {
		return nil
	}
	place, err := l.p.Captures.Append(&warc.Capture{URL: c.Document, Time: c.Time, Header: http.Header{"Content-Type": {c.MediaType}}, Body: body.kept})
	c.File, c.Offset = place.File, place.Offset
	return err
}

func (l *Loader) reporter(document string) func(catalog.Problem) {
	return func(found catalog.Problem) {
		l.mu.Lock()
		defer l.mu.Unlock()
		p := Problem{document, found}
		if len(l.result.Problems) < resultProblems {
			l.result.Problems = append(l.result.Problems, p)
		}
		if l.opts.Report != nil {
			l.opts.Report(p)
		}
	}
}

// enqueue adds an item to the batch. A container is recorded, but not counted.
func (l *Loader) enqueue(ctx context.Context, it *Item, container bool) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch outcome := it.Result.Outcome; {
	case container:
	case outcome == catalog.Failed:
		l.result.Failed++
	case outcome == catalog.NotRDF:
		l.result.NotRDF++
	}
	l.batch, l.quads = append(l.batch, it), l.quads+it.Result.Quads+int64(len(it.problems))
	if len(l.batch) >= batchDocuments || l.quads >= batchQuads {
		l.flush(ctx)
	}
	return l.err
}

// flush commits the batch. Captures and readings are recorded first, so that
// no crash leaves a version that cannot say where it came from.
func (l *Loader) flush(ctx context.Context) {
	batch := l.batch
	l.batch, l.quads = nil, 0
	if l.err != nil || len(batch) == 0 {
		return
	}
	if l.err = l.p.Captures.Sync(); l.err == nil {
		l.err = l.p.Catalog.Update(ctx, func(tx *catalog.Tx) error { return announce(tx, batch) })
	}
	if l.err == nil {
		l.err = l.p.Commit(ctx, batch, nil)
	}
	if l.err != nil {
		return
	}
	for _, it := range batch {
		l.result.Rejected += it.Result.Rejected
		l.result.Repaired += it.Result.Repaired
		if it.Result.Outcome.HasData() {
			l.result.Documents++
			l.result.Quads += it.Result.Quads
		}
		if it.Changed {
			l.result.Changed++
		}
	}
}

func announce(tx *catalog.Tx, batch []*Item) error {
	captures := make([]*catalog.Capture, len(batch))
	for i, it := range batch {
		captures[i] = &it.Capture
	}
	if err := tx.AddCaptures(captures, time.Now()); err != nil {
		return err
	}
	for _, it := range batch {
		if it.versioned {
			if err := it.record(tx); err != nil {
				return err
			}
		}
	}
	return nil
}

// Close commits what is left, and returns the sum of all that was committed.
func (l *Loader) Close(ctx context.Context) (Result, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.flush(ctx)
	return l.result, l.err
}
