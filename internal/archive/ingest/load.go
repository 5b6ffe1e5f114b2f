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
	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/internal/base/spool"
	"github.com/lodestone/lodestone/internal/store/snapshot"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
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
	// UnchangedSince is the precondition of its archive.Write.
	UnchangedSince rdfstore.Epoch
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
	capturedb.Problem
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
	// Untidy counts the further repairs that the option Tidy would have made.
	Untidy int64 `json:"untidy,omitempty"`
	// KeptSourceLabels counts the documents whose blank nodes were too many to be labelled by their statements.
	KeptSourceLabels int64 `json:"kept_source_labels,omitempty"`
	// NotRDF and Failed count the files, and the records of WARC files, that gave no version.
	NotRDF int64 `json:"not_rdf"`
	Failed int64 `json:"failed"`
	// Problems holds the first 100. The catalog has the rest.
	Problems []Problem `json:"problems,omitempty"`
	// Refused is set if a file's precondition failed, and Epoch is that of the last version.
	Refused bool           `json:"-"`
	Epoch   rdfstore.Epoch `json:"-"`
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

// A Loader stores files, many small ones to a commit. Several goroutines may
// add files at once. What has been added is durable once Close has returned.
type Loader struct {
	archive *archive.Archive
	writer  *archive.Writer
	opts    LoadOptions
	files   *sequence       // those of Start
	started map[string]bool // their documents
	// keptOptions archives how records of WARC files are read, once.
	keptOptions func() ([]capturedb.Decision, error)

	mu          sync.Mutex
	uncommitted map[string]int // the writes of each document that the writer has
	result      Result
}

// NewLoader returns a Loader, which must be closed. It commits nothing once ctx has ended.
func NewLoader(ctx context.Context, a *archive.Archive, opts LoadOptions) *Loader {
	l := &Loader{archive: a, opts: opts, files: newSequence(), started: map[string]bool{}, uncommitted: map[string]int{}}
	l.keptOptions = sync.OnceValues(func() ([]capturedb.Decision, error) { return keepChoices(ctx, a, opts.ParseOptions) })
	l.writer = a.NewWriter(ctx, archive.WriterOptions{Committed: l.count})
	return l
}

// Load stores one file, and has committed it on return.
func Load(ctx context.Context, a *archive.Archive, f File, opts LoadOptions) (Result, error) {
	l := NewLoader(ctx, a, opts)
	added := l.Add(ctx, f)
	result, err := l.Close()
	return result, cmp.Or(err, added)
}

// Retract makes the document of a File empty, as a push would. The File has no Body.
func Retract(ctx context.Context, a *archive.Archive, f File, reason string) (Result, error) {
	at, err := timeFor(ctx, a, f.Document, f.Time)
	if err != nil {
		return Result{}, err
	}
	it := NewItem(capturedb.Capture{Kind: capturedb.Pushed, Document: f.Document, Time: at})
	it.UnchangedSince = f.UnchangedSince
	it.Retract(outcome.Gone, reason)
	l := NewLoader(ctx, a, LoadOptions{})
	_ = l.enqueue(it, false) // Close has the error
	return l.Close()
}

// timeFor returns the event time of a document's new version. Unless one is given it
// is now, but after the last version, which the clock may have stepped back past.
func timeFor(ctx context.Context, a *archive.Archive, document string, given time.Time) (time.Time, error) {
	if !given.IsZero() {
		return archive.EventTime(given), nil
	}
	last, err := snapshot.CurrentVersion(ctx, a.Store.Now(), document)
	now := archive.EventTime(time.Now())
	if !last.Time.Before(now) {
		return last.Time.Add(time.Microsecond), err
	}
	return now, err
}

// Add reads a file to its end. A WARC file gives a document for each record,
// under that record's URL and date. If the file is at fault, the error is an
// *InputError; after any other, only Close may be called.
func (l *Loader) Add(ctx context.Context, f File) error { return l.add(ctx, f, atOnce) }

// Start is Add on another core, for a file that is in memory. Files take effect in the order
// in which they were started, and done, which is given what Add would return, is called in that
// order. If it returns an error, no later file is stored. Only one goroutine may call Start and Wait.
func (l *Loader) Start(ctx context.Context, f File, done func(error) error) error {
	const remembered = 4096
	if l.started[f.Document] || len(l.started) == remembered { // a second version must get a later time than the first
		_ = l.files.wait() // start has the error
		clear(l.started)
	}
	l.started[f.Document] = true
	return l.files.start(func(await turn) error {
		err := l.add(ctx, f, await)
		if earlier := await(); earlier != nil {
			return earlier
		}
		return done(err)
	})
}

// Wait returns once the files that were started have been read, with the first error of their done.
func (l *Loader) Wait() error { return l.files.wait() }

func (l *Loader) add(ctx context.Context, f File, await turn) error {
	if !rdf.IsAbsolute(f.Document) || !utf8.ValidString(f.Document) {
		return &InputError{Document: f.Document, Err: fmt.Errorf("the document's name %q is not an absolute IRI", f.Document)}
	}
	at, err := timeFor(ctx, l.archive, f.Document, f.Time)
	if err != nil {
		return err
	}
	it := NewItem(capturedb.Capture{Kind: capturedb.Loaded, Document: f.Document, MediaType: f.MediaType, Time: at})
	it.UnchangedSince = f.UnchangedSince
	body := &hashingReader{source: f.Body, hash: sha256.New()}
	if l.opts.Push {
		it.Capture.Kind = capturedb.Pushed
	}
	if l.opts.KeepRaw || l.opts.Push {
		body.kept = spool.New(l.archive.TempDir)
		defer body.kept.Release()
	}
	members, problems := &gzipMembers{source: body}, &problemQueue{loader: l, document: f.Document, await: await}
	src := Source{
		Input: filters.Input{Body: members, Name: cmp.Or(f.Name, f.Document), MediaType: f.MediaType},
		Base:  f.Base, BaseIsExplicit: f.Base != "", MayBeEmpty: true, Problem: problems.add, GzipMember: members.ended,
	}
	isWARC, ours := false, error(nil)
	if !l.opts.Push { // a push writes to its own document alone
		src.WARC = func(r io.Reader) error {
			isWARC, members.wanted = true, isPackedOnce(it)
			err := await()
			if err == nil {
				err = l.addWARC(ctx, r, members)
			}
			if fault, ok := errors.AsType[warcFault](err); ok {
				return fault.error
			}
			ours = err
			return err
		}
	}
	err = Read(ctx, l.archive, it, src, l.opts.ParseOptions)
	problems.flush()
	if err = cmp.Or(ours, body.diskErr, err, await()); err != nil {
		it.Discard()
		return err
	}
	if it.HasVersion() {
		// A reader may stop at the end of an archive, before the end of the file.
		_, it.Fault = io.Copy(io.Discard, body)
		if it.Fault != nil {
			it.Document = capturedb.Document{}
			it.Decline(outcome.Failed, it.Fault.Error())
		}
	}
	if err := l.describe(it, body, isWARC); err != nil {
		return err
	}
	isContainer := isWARC && it.Fault == nil && !it.HasVersion()
	var refusal error
	if !isContainer && !it.HasVersion() {
		refusal = &InputError{Document: f.Document, NotRDF: it.Result.Outcome == outcome.NotRDF, Err: cmp.Or(it.Fault, errors.New(it.Result.Reason))}
	}
	return cmp.Or(l.enqueue(it, isContainer), refusal)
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
	place, err := l.archive.Captures.Append(&warc.Capture{URL: c.Document, Time: c.Time, Header: http.Header{"Content-Type": {c.MediaType}}, Body: body.kept})
	c.File, c.Offset = place.File, place.Offset
	return err
}

// isPackedOnce reports whether the bytes being read come straight out of the file's outermost packing.
func isPackedOnce(it *Item) bool {
	layers := 0
	for _, d := range it.Result.Decisions {
		if d.Operator == "unpack" {
			layers++
		}
	}
	return layers == 1
}

// enqueue hands an item to the writer. A container is recorded, but not counted.
func (l *Loader) enqueue(it *Item, isContainer bool) error {
	l.mu.Lock()
	switch {
	case isContainer:
	case it.Result.Outcome == outcome.Failed:
		l.result.Failed++
	case it.Result.Outcome == outcome.NotRDF:
		l.result.NotRDF++
	}
	l.result.Untidy += it.Untidy
	if it.KeptSourceLabels {
		l.result.KeptSourceLabels++
	}
	l.uncommitted[it.Capture.Document]++
	l.mu.Unlock()
	return l.writer.Add(&it.Write)
}

// count adds committed writes to the result.
func (l *Loader) count(writes []*archive.Write) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, w := range writes {
		l.uncommitted[w.Capture.Document]--
		if l.uncommitted[w.Capture.Document] == 0 {
			delete(l.uncommitted, w.Capture.Document)
		}
		l.result.Rejected += w.Result.Rejected
		l.result.Repaired += w.Result.Repaired
		if w.Result.Outcome.HasData() {
			l.result.Documents++
			l.result.Quads += w.Result.Quads
		}
		l.result.Refused, l.result.Epoch = l.result.Refused || w.Refused, cmp.Or(w.Epoch, l.result.Epoch)
		if w.Changed {
			l.result.Changed++
		}
	}
}

// commitDocument returns once the catalog has every capture of a document that was added.
func (l *Loader) commitDocument(name string) error {
	l.mu.Lock()
	waiting := l.uncommitted[name] > 0
	l.mu.Unlock()
	if !waiting {
		return nil
	}
	return l.writer.Flush()
}

// Close commits what is left, and returns the sum of all that was committed.
func (l *Loader) Close() (Result, error) {
	_ = l.files.wait() // Wait has the error
	err := l.writer.Close()
	return l.result, err
}
