package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/internal/base/spool"
	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/rdf"
)

// A warcFault is a fault of a WARC file, and not of the archive that it is loaded into.
type warcFault struct{ error }

// addWARC loads the records of a WARC file, and keeps each in our own files.
// The records before a fault stay loaded: each is a document of its own.
func (l *Loader) addWARC(ctx context.Context, stream io.Reader) error {
	records := warc.NewReader(stream)
	for n := 1; ; n++ {
		record, err := records.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return warcFault{err}
		}
		url, bad := weburl.Normalize(record.URL)
		switch {
		case bad == nil:
			record.URL = url
		case record.Type == "resource" && rdf.IsAbsolute(record.URL) && utf8.ValidString(record.URL) && !isToolLog(record.URL):
		default:
			continue // such as Heritrix's dns: records
		}
		if record.Type != "response" && record.Type != "resource" && record.Type != "revisit" {
			continue
		}
		err = l.addRecord(ctx, record)
		if fault, ok := errors.AsType[warcFault](err); ok {
			return warcFault{fmt.Errorf("record %d, %s: %w", n, record.URL, fault.error)}
		} else if err != nil {
			return err
		}
	}
}

// isToolLog recognises the manifest, arguments and log that wget adds to its files.
func isToolLog(url string) bool { return strings.HasPrefix(url, "metadata:") }

func (l *Loader) addRecord(ctx context.Context, record *warc.Record) error {
	if record.Time.IsZero() {
		return l.skipRecord(record.URL, "the record has no WARC-Date that can be read")
	}
	if record.Fault != "" {
		return l.skipRecord(record.URL, record.Fault)
	}
	c := &warc.Capture{URL: record.URL, Time: record.Time, Status: record.Status, Header: record.Header, Body: spool.New(l.archive.TempDir), Truncated: record.Truncated}
	defer c.Body.Release()
	_, cut := io.Copy(c.Body, record.Body)
	if disk := (*spool.Error)(nil); errors.As(cut, &disk) {
		return cut
	}
	if cut != nil || record.Repeats == nil && isShort(c) {
		c.Truncated = "unspecified"
	}
	it := &Item{}
	var err, fault error
	if record.Repeats != nil {
		err = l.readRevisit(ctx, it, c, *record.Repeats)
	} else if it.Capture, err = l.archive.Keep(capturedb.Imported, c); err == nil {
		err = l.readRecord(ctx, it, c)
	}
	if err != nil {
		return err
	}
	it.Document.ParseFingerprint = 0
	if it.Result.Outcome == outcome.Failed && c.Status < http.StatusMultipleChoices {
		fault = l.reportRecord(record.URL, it.Result.Reason)
	}
	return cmp.Or(l.enqueue(it, false), fault)
}

// isShort reports whether a body ends before its Content-Length.
func isShort(c *warc.Capture) bool {
	declared, err := strconv.ParseInt(c.Header.Get("Content-Length"), 10, 64)
	return err == nil && c.Body.Size() < declared && c.Header.Get("Transfer-Encoding") == "" && c.Header.Get("Content-Encoding") == ""
}

func (l *Loader) skipRecord(url, reason string) error {
	l.mu.Lock()
	l.result.Failed++
	l.mu.Unlock()
	return l.reportRecord(url, reason)
}

// reportRecord reports a record that cannot be read. In a strict load, that is a fault of the file.
func (l *Loader) reportRecord(url, reason string) error {
	if l.opts.Strict {
		return warcFault{errors.New(reason)}
	}
	l.reporter(url)(capturedb.Problem{Problem: rdf.Problem{Reason: reason}})
	return nil
}

// readRecord judges a record as a crawl would have judged the reply.
func (l *Loader) readRecord(ctx context.Context, it *Item, c *warc.Capture) error {
	if c.Status != 0 && it.JudgeStatus(c.Status) {
		return nil
	}
	if c.Truncated != "" {
		it.Decline(outcome.Failed, "the record's body is cut off ("+c.Truncated+")")
		return nil
	}
	opts := l.opts.ParseOptions
	// No site writes into another's graph, whoever fetched it.
	opts.KeepGraphs = opts.KeepGraphs && c.Status == 0
	return Read(ctx, l.archive, it, l.recordSource(c.URL, c.Header, c.Body.Reader()), opts)
}

func (l *Loader) recordSource(url string, header http.Header, body io.Reader) Source {
	return Source{Input: Reply(url, header, body), Problem: l.reporter(url), AwaitEarlier: func() error { return l.commitDocument(url) }}
}

// readRevisit reads, for a revisit record, the body that it points at.
func (l *Loader) readRevisit(ctx context.Context, it *Item, c *warc.Capture, of warc.Original) error {
	original, err := l.findOriginal(ctx, c, of)
	if err != nil {
		return err
	}
	if c.Status == 0 {
		c.Status = http.StatusOK
	}
	c.Repeats = &warc.Original{URL: original.Document, Time: original.Time, Digest: original.Digest}
	if original.ID == 0 {
		it.Capture = capturedb.Capture{Kind: capturedb.Imported, Document: c.URL, Time: archive.EventTime(c.Time), Status: c.Status}
		if c.Status == http.StatusNotModified || !it.JudgeStatus(c.Status) {
			it.Decline(outcome.Failed, "a revisit record whose original has not been loaded")
		}
		return nil
	}
	if it.Capture, err = l.archive.Keep(capturedb.Imported, c); err != nil {
		return err
	}
	it.Capture.Original, it.Capture.Size, it.Capture.Digest = original.ID, original.Size, original.Digest
	if c.Status != http.StatusNotModified && it.JudgeStatus(c.Status) {
		return nil
	}
	record, err := l.archive.Original(ctx, original)
	if err != nil {
		return err
	}
	defer record.Close()
	opts := l.opts.ParseOptions
	opts.KeepGraphs = false
	return Read(ctx, l.archive, it, l.recordSource(c.URL, record.Header, record.Body), opts)
}

// findOriginal returns the capture that a revisit record repeats, or the zero Capture.
func (l *Loader) findOriginal(ctx context.Context, c *warc.Capture, of warc.Original) (capturedb.Capture, error) {
	url, bad := weburl.Normalize(of.URL)
	if bad != nil {
		url = c.URL
	}
	if err := l.commitDocument(url); err != nil {
		return capturedb.Capture{}, err
	}
	captures, err := l.archive.Catalog.Captures.CapturesOf(ctx, url)
	for _, earlier := range slices.Backward(captures) {
		named := earlier.Time.Unix() == of.Time.Unix() || of.Time.IsZero() && !earlier.Time.After(c.Time)
		if named && earlier.File != "" && earlier.Original == 0 && earlier.Status == http.StatusOK {
			return earlier, nil
		}
	}
	return capturedb.Capture{}, err
}
