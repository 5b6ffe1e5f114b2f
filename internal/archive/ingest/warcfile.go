package ingest

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"

	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/rdf"
)

// addWARC loads the records of a WARC file on all cores, and keeps each in our own files.
// They take effect in the file's order. Those before a fault stay loaded: each is a document of its own.
func (l *Loader) addWARC(ctx context.Context, stream io.Reader, members *gzipMembers) error {
	options, err := l.keptOptions()
	if err != nil {
		return err
	}
	records := newSequence()
	err = eachEntry(stream, l.archive.TempDir, func(e *entry) error {
		packed := members.take(e.Offset, e.end)
		return records.start(func(await turn) error {
			r := recordLoad{Loader: l, ctx: ctx, entry: e, await: await, problems: &problemQueue{loader: l, document: e.document, await: await}}
			return r.run(packed, options)
		})
	})
	return cmp.Or(records.wait(), err)
}

// A recordLoad is one record on its way into the archive.
type recordLoad struct {
	*Loader
	ctx      context.Context
	entry    *entry
	await    turn
	problems *problemQueue
	capture  *warc.Capture
	item     *Item
}

// run loads the record. packed is its gzip member, if it has one to itself.
func (r *recordLoad) run(packed []byte, options []capturedb.Decision) error {
	e, body := r.entry, r.entry.body()
	defer e.release()
	if e.Time.IsZero() {
		return r.skip("the record has no WARC-Date that can be read")
	}
	if e.Fault != "" {
		return r.skip(e.Fault)
	}
	c := &warc.Capture{
		URL: e.document, Time: e.Time, Status: e.Status, Header: e.Header, Body: body, Truncated: e.Truncated, SourceID: e.ID, SourceDigest: e.PayloadDigest,
	}
	if e.cut || e.Repeats == nil && isShort(c) {
		c.Truncated = "unspecified"
	}
	// A member is copied if, read again, it says just what the catalog will.
	if e.Type == "response" && !e.FromARC && c.Truncated == "" && e.URL == e.document && archive.EventTime(e.Time).Equal(e.Time) {
		c.Packed = packed
	}
	r.capture = c
	r.item = NewItem(capturedb.Capture{Kind: capturedb.Imported, Document: c.URL, Time: archive.EventTime(c.Time), Status: c.Status})
	for _, d := range options {
		r.item.Decide(d)
	}
	read := r.readRecord
	if e.Repeats != nil {
		read = r.readRevisit
	}
	if err := cmp.Or(read(), r.await()); err != nil {
		r.item.Discard()
		return err
	}
	r.problems.flush()
	r.item.Document.ParseFingerprint = 0
	var fault error
	if r.item.Result.Outcome == outcome.Failed && c.Status < http.StatusMultipleChoices {
		fault = r.report(r.item.Result.Reason)
	}
	return cmp.Or(r.enqueue(r.item, false), fault)
}

// isShort reports whether a body ends before its Content-Length.
func isShort(c *warc.Capture) bool {
	declared, err := strconv.ParseInt(c.Header.Get("Content-Length"), 10, 64)
	return err == nil && c.Body.Size() < declared && c.Header.Get("Transfer-Encoding") == "" && c.Header.Get("Content-Encoding") == ""
}

func (r *recordLoad) skip(reason string) error {
	if err := r.await(); err != nil {
		return err
	}
	r.mu.Lock()
	r.result.Failed++
	r.mu.Unlock()
	return r.report(reason)
}

// report reports a record that cannot be read. In a strict load, that is a fault of the file.
func (r *recordLoad) report(reason string) error {
	if r.opts.Strict {
		return r.entry.fault(errors.New(reason))
	}
	r.reportProblem(r.entry.document, capturedb.Problem{Problem: rdf.Problem{Reason: reason}})
	return nil
}

// readRecord judges a record as a crawl would have judged the reply.
func (r *recordLoad) readRecord() (err error) {
	switch c := r.capture; {
	case c.Status != 0 && r.item.JudgeStatus(c.Status):
	case c.Truncated != "":
		r.item.Decline(outcome.Failed, "the record's body is cut off ("+c.Truncated+")")
	default:
		err = r.parse(c.Header, c.Body.Reader())
	}
	if err != nil {
		return err
	}
	return cmp.Or(r.capture.Pack(), r.keep())
}

func (r *recordLoad) parse(header http.Header, body io.Reader) error {
	opts := r.opts.ParseOptions
	// No site writes into another's graph, whoever fetched it.
	opts.KeepGraphs = opts.KeepGraphs && r.capture.Status == 0
	src := Source{Input: Reply(r.capture.URL, header, body), Problem: r.problems.add, AwaitEarlier: func() error { return r.awaitCommitted(r.capture.URL) }}
	return Read(r.ctx, r.archive, r.item, src, opts)
}

// awaitCommitted returns once the archive has every record of a document that comes before this one.
func (r *recordLoad) awaitCommitted(document string) error {
	if err := r.await(); err != nil {
		return err
	}
	return r.commitDocument(document)
}

// keep writes the record to our own files, in its turn.
func (r *recordLoad) keep() error {
	if err := r.await(); err != nil {
		return err
	}
	kept, err := r.archive.Keep(capturedb.Imported, r.capture)
	kept.ID = r.item.Capture.ID // it has one already if it has many problems
	r.item.Capture = kept
	return err
}
