package ingest

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/internal/base/weburl"
)

// readRevisit reads, for a revisit record, the body that it points at.
func (r *recordLoad) readRevisit() error {
	c, it := r.capture, r.item
	c.Status = cmp.Or(c.Status, http.StatusOK)
	it.Capture.Status = c.Status
	original, err := r.findOriginal()
	if err != nil {
		return err
	}
	if original.ID == 0 {
		if c.Status == http.StatusNotModified || !it.JudgeStatus(c.Status) {
			it.Decline(outcome.Failed, "a revisit record whose original has not been loaded whole")
		}
		return nil
	}
	c.Repeats = &warc.Original{URL: original.Document, Time: original.Time, Digest: original.Digest}
	if err := r.keep(); err != nil {
		return err
	}
	it.Capture.Original, it.Capture.Size, it.Capture.Digest = original.ID, original.Size, original.Digest
	if c.Status != http.StatusNotModified && it.JudgeStatus(c.Status) {
		return nil
	}
	record, err := r.archive.Original(r.ctx, original)
	if err != nil {
		return err
	}
	defer record.Close()
	return r.parse(record.Header, record.Body)
}

// findOriginal returns the whole capture that a revisit record repeats, or the zero Capture.
// It goes by the record's id or the payload's digest, and by date only if the record gives no digest.
func (r *recordLoad) findOriginal() (capturedb.Capture, error) {
	e := r.entry
	url, bad := weburl.Normalize(e.Repeats.URL)
	if bad != nil {
		url = e.document
	}
	if err := r.awaitCommitted(url); err != nil {
		return capturedb.Capture{}, err
	}
	captures, err := r.archive.Catalog.Captures.CapturesOf(r.ctx, url)
	if err != nil {
		return capturedb.Capture{}, err
	}
	captures = slices.DeleteFunc(captures, func(c capturedb.Capture) bool { return c.File == "" || c.Original != 0 || c.Status != http.StatusOK })
	slices.Reverse(captures)
	hasDate := func(c capturedb.Capture) bool { return c.Time.Unix() == e.Repeats.Time.Unix() }
	if i := slices.IndexFunc(captures, hasDate); i > 0 { // the likeliest first
		captures = slices.Concat(captures[i:i+1], captures[:i], captures[i+1:])
	}
	digest := e.PayloadDigest
	if e.Status == http.StatusNotModified && e.IsPayloadEmpty() {
		digest = "" // that of the 304's own body
	}
	for _, c := range captures {
		record, err := r.archive.Original(r.ctx, c)
		if err != nil {
			return capturedb.Capture{}, err
		}
		var named bool
		switch {
		case e.RefersTo != "" && e.RefersTo == record.ID:
			named = true
		case digest != "":
			named, err = record.HasPayload(digest)
		case !e.Repeats.Time.IsZero():
			named = hasDate(c)
		default:
			named = e.RefersTo == "" && !c.Time.After(e.Time)
		}
		record.Close()
		switch {
		case err != nil:
			return capturedb.Capture{}, err
		case named && record.Truncated == "":
			return c, nil
		case named && digest == "": // no other can be known to be the same
			return capturedb.Capture{}, nil
		}
	}
	return capturedb.Capture{}, nil
}
