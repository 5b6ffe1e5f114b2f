package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/internal/base/spool"
	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/rdf"
)

// addWARC loads the records of a WARC file, and keeps each in our own files.
// The records before a fault stay loaded: each is a document of its own.
func (l *Loader) addWARC(ctx context.Context, stream io.Reader) (fault, err error) {
	records := warc.NewReader(stream)
	for n := 1; ; n++ {
		record, fault := records.Next()
		if errors.Is(fault, io.EOF) {
			return nil, nil
		}
		if fault != nil {
			return fault, nil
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
		if fault, err := l.addRecord(ctx, record); fault != nil || err != nil {
			return fmt.Errorf("record %d, %s: %w", n, record.URL, fault), err
		}
	}
}

// isToolLog recognises the manifest, arguments and log that wget adds to its files.
func isToolLog(url string) bool { return strings.HasPrefix(url, "metadata:") }

func (l *Loader) addRecord(ctx context.Context, record *warc.Record) (fault, err error) {
	if record.Time.IsZero() {
		return l.skipRecord(record.URL, "the record has no WARC-Date that can be read"), nil
	}
	if record.Fault != "" {
		return l.skipRecord(record.URL, record.Fault), nil
	}
	c := &warc.Capture{URL: record.URL, Time: record.Time, Status: record.Status, Header: record.Header, Body: spool.New(l.p.TempDir), Truncated: record.Truncated}
	defer c.Body.Release()
	_, cut := io.Copy(c.Body, record.Body)
	if disk := (*spool.Error)(nil); errors.As(cut, &disk) {
		return nil, cut
	}
	if cut != nil || record.Repeats == nil && isShort(c) {
		c.Truncated = "unspecified"
	}
	it := &Item{}
	if record.Repeats != nil {
		err = l.readRevisit(ctx, it, c, *record.Repeats)
	} else if it.Capture, err = l.p.Keep(catalog.Imported, c); err == nil {
		err = l.readRecord(ctx, it, c)
	}
	if err != nil {
		return nil, err
	}
	it.Document.ParseFingerprint = 0
	if it.Result.Outcome == catalog.Failed && c.Status < http.StatusMultipleChoices {
		fault = l.complain(record.URL, it.Result.Reason)
	}
	return fault, l.enqueue(ctx, it, false)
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
	return l.complain(url, reason)
}

// complain reports a record that cannot be read. In a strict load, that is a fault of the file.
func (l *Loader) complain(url, reason string) error {
	if l.opts.Strict {
		return errors.New(reason)
	}
	l.reporter(url)(catalog.Problem{Problem: rdf.Problem{Reason: reason}})
	return nil
}

// readRecord judges a record as a crawl would have judged the reply.
func (l *Loader) readRecord(ctx context.Context, it *Item, c *warc.Capture) error {
	if c.Status != 0 && it.JudgeStatus(c.Status) {
		return nil
	}
	if c.Truncated != "" {
		it.Decline(catalog.Failed, "the record's body is cut off ("+c.Truncated+")")
		return nil
	}
	opts := l.opts.ParseOptions
	// No site writes into another's graph, whoever fetched it.
	opts.KeepGraphs = opts.KeepGraphs && c.Status == 0
	_, err := l.p.Read(ctx, it, Source{Input: Reply(c.URL, c.Header, c.Body.Reader()), Problem: l.reporter(c.URL)}, opts)
	return err
}

// JudgeStatus ends an item whose HTTP status says that its body is not the
// document, and reports whether it did.
func (it *Item) JudgeStatus(status int) bool {
	reason := fmt.Sprintf("HTTP %d %s", status, http.StatusText(status))
	switch {
	case status == http.StatusNotFound || status == http.StatusGone:
		it.Retract(catalog.Gone, reason)
	case status == http.StatusOK || status == http.StatusNonAuthoritativeInfo:
		return false
	case status/100 == 2 && status != http.StatusPartialContent:
		it.Decline(catalog.NotRDF, reason)
	case status/100 == 3 && status != http.StatusNotModified:
		it.Decline(catalog.Redirect, reason)
	default:
		it.Decline(catalog.Failed, reason)
	}
	return true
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
		it.Capture = catalog.Capture{Kind: catalog.Imported, Document: c.URL, Time: eventTime(c.Time), Status: c.Status}
		if c.Status == http.StatusNotModified || !it.JudgeStatus(c.Status) {
			it.Decline(catalog.Failed, "a revisit record whose original has not been loaded")
		}
		return nil
	}
	if it.Capture, err = l.p.Keep(catalog.Imported, c); err != nil {
		return err
	}
	it.Capture.Original, it.Capture.Size, it.Capture.Digest = original.ID, original.Size, original.Digest
	if c.Status != http.StatusNotModified && it.JudgeStatus(c.Status) {
		return nil
	}
	record, err := l.p.Original(ctx, original)
	if err != nil {
		return err
	}
	defer record.Close()
	opts := l.opts.ParseOptions
	opts.KeepGraphs = false
	_, err = l.p.Read(ctx, it, Source{Input: Reply(c.URL, record.Header, record.Body)}, opts)
	return err
}

// findOriginal returns the capture that a revisit record repeats, or the zero Capture.
func (l *Loader) findOriginal(ctx context.Context, c *warc.Capture, of warc.Original) (catalog.Capture, error) {
	url, bad := weburl.Normalize(of.URL)
	if bad != nil {
		url = c.URL
	}
	l.mu.Lock()
	if slices.ContainsFunc(l.batch, func(it *Item) bool { return it.Capture.Document == url }) {
		l.flush(ctx)
	}
	err := l.err
	l.mu.Unlock()
	if err != nil {
		return catalog.Capture{}, err
	}
	captures, err := l.p.Catalog.CapturesOf(ctx, url)
	for _, earlier := range slices.Backward(captures) {
		named := earlier.Time.Unix() == of.Time.Unix() || of.Time.IsZero() && !earlier.Time.After(c.Time)
		if named && earlier.File != "" && earlier.Original == 0 && earlier.Status == http.StatusOK {
			return earlier, nil
		}
	}
	return catalog.Capture{}, err
}
