package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/crawler/listing"
	"github.com/lodestone/lodestone/internal/crawler/polite"
	"github.com/lodestone/lodestone/rdf/jsonld"
)

// largeBody is the size from which a body waits for a reader of its own kind.
const largeBody = 1 << 20

// read decides what a reply holds, parses it if need be, and finds its links.
func (it *Item) read(r reply, mayRepeat bool) error {
	how := "linked as " + it.task.Relation.String()
	if it.task.Relation == frontierdb.BySeed {
		how = "a seed"
	}
	it.doc.Decide(capturedb.Decision{Operator: "visit", Input: "the URL", Output: "fetched", Reason: fmt.Sprintf("%s, at depth %d; robots.txt allows it", how, it.task.Depth)})
	if c := &it.doc.Capture; c.Note != "" {
		output := fmt.Sprint("HTTP ", c.Status)
		if c.Status == 0 { // a rendered page, or a record
			output = "a document of its own"
		}
		it.doc.Decide(capturedb.Decision{Operator: "fetch", Input: "the URL", Output: output, Reason: c.Note})
	}
	it.finder.RobotsSitemaps(it.Sitemaps)

	service := it.job.Service(it.task)
	notModified := r.status == http.StatusNotModified && it.doc.Capture.Original != 0
	switch {
	case polite.IsRedirect(r.status):
		it.redirect(r)
		return nil
	case service != nil && it.task.Flags&frontierdb.Released == 0: // a page that was held has had its turn
		return it.harvest(service, r, listing.Reply{})
	case r.status == http.StatusGone && it.task.Flags&frontierdb.Record != 0:
		it.doc.Retract(outcome.Gone, "the service says that the record is deleted")
		return nil
	case !notModified && it.doc.JudgeStatus(r.status):
		it.finder.Learn(false)
		return nil
	case r.truncated == polite.Unwanted:
		it.doc.Decline(outcome.NotRDF, it.doc.Capture.Note)
		it.finder.Headers(r.header.Values("Link"))
		return it.finder.Finish(false)
	case r.truncated != "":
		it.doc.Decline(outcome.Failed, it.doc.Capture.Note)
		return nil
	case cutShort(r.header) != "":
		it.doc.Decline(outcome.Failed, cutShort(r.header))
		return nil
	}

	header, why := r.header, "the same bytes"
	if notModified {
		header, why = nil, "not modified: the same"
	}
	repeats := mayRepeat && !it.job.plan.Render && it.options.Repeats(it.doc.Document, header)
	if repeats && !it.doc.Document.HasFreeLinks && !it.finder.CanGoDeeper() && len(r.header["Link"]) == 0 {
		it.doc.Repeat(it.doc.Document.CurrentDigest, it.doc.Capture.Original, why)
		it.noteBody(r)
		return nil
	}
	var err error
	if notModified {
		if r, err = it.archived(it.doc.Capture); err != nil {
			return err
		}
	}
	if repeats {
		it.doc.Repeat(it.doc.Document.CurrentDigest, it.doc.Capture.Original, why)
		err = it.scan(r)
	} else {
		err = it.parse(r)
	}
	if err == nil {
		err = it.renderIfEmpty(r)
	}
	it.doc.Document.HasFreeLinks = it.finder.HasFreeLinks || it.finder.Lists
	it.noteBody(r)
	it.finder.Learn(it.doc.Result.Outcome.HasData())
	return err
}

// noteBody remembers a whole body, for the next visit to compare with.
func (it *Item) noteBody(r reply) {
	d, c := &it.doc.Document, &it.doc.Capture
	d.Checked, d.Capture, d.Digest = c.Time, cmp.Or(c.Original, c.ID), c.Digest
	if it.task.Relation == frontierdb.BySitemapEntry {
		d.Lastmod = it.task.Hint
	}
	if c.Status != http.StatusNotModified {
		d.Immutable = it.finder.Immutable || it.finder.IsTree && strings.Contains(strings.Join(r.header.Values("Cache-Control"), ","), "immutable")
		d.ETag, d.Modified = r.header.Get("ETag"), reliableDate(r.header)
	}
}

// reliableDate returns Last-Modified, unless the document could have changed again within that second.
func reliableDate(h http.Header) string {
	if modified := h.Get("Last-Modified"); modified != h.Get("Date") {
		return modified
	}
	return ""
}

// parse reads a body as a sitemap or as data.
func (it *Item) parse(r reply) error {
	return it.withReader(func(opts ingest.ParseOptions) error {
		it.doc.Document.ParseFingerprint = 0
		result, err := it.readListing(r)
		switch {
		case err == nil:
			it.doc.Decline(outcome.Sitemap, result.Summary)
			return nil
		case errors.As(err, new(badListing)):
			it.doc.Decline(outcome.Failed, err.Error())
			return nil
		case !errors.Is(err, listing.ErrOther):
			return err
		}
		err = it.withSource(r, func(src ingest.Source) error {
			src.MayBeEmpty = it.task.Flags&frontierdb.IsEndpoint != 0 // the data has shrunk to before this page
			src.WillBeRendered = it.willRender(r)
			src.Reopen = func() (filters.Input, io.Closer, error) {
				body, err := r.open()
				return ingest.Reply(it.task.URL, r.header, body), body, err
			}
			err := ingest.Read(it.proc.ctx, it.proc.archive, &it.doc, src, opts)
			if isOutage(it.doc.Fault) {
				return it.doc.Fault
			}
			return err
		})
		if err != nil {
			return err
		}
		if it.task.Flags&frontierdb.IsSitemap != 0 && it.doc.Result.Outcome == outcome.NotRDF {
			it.doc.Decline(outcome.Failed, "not a sitemap: "+it.doc.Result.Reason)
		}
		if it.doc.Result.Outcome == outcome.NotRDF && it.refresh(r) {
			it.doc.Decline(outcome.Redirect, "a refresh to "+it.target)
		}
		return it.finder.Finish(it.doc.Result.Outcome.HasData())
	})
}

// scan finds the links of a reply, and stores nothing.
func (it *Item) scan(r reply) error {
	it.finder.RobotsSitemaps(it.Sitemaps)
	if polite.IsRedirect(r.status) {
		it.target, _ = it.finder.Redirect(r.header.Get("Location")) // the first reading reported any fault
		return nil
	}
	if r.status != http.StatusOK && r.status != http.StatusNonAuthoritativeInfo || r.truncated != "" || it.task.Flags&frontierdb.Harvested != 0 {
		return nil
	}
	return it.withReader(func(opts ingest.ParseOptions) error {
		_, err := it.readListing(r)
		if errors.As(err, new(badListing)) {
			return nil // the first reading reported it
		}
		if !errors.Is(err, listing.ErrOther) {
			return err
		}
		hasData := false
		err = it.withSource(r, func(src ingest.Source) (err error) {
			hasData, err = ingest.Scan(it.proc.ctx, it.proc.archive, src, opts)
			return err
		})
		if !hasData {
			it.refresh(r)
		}
		return cmp.Or(err, it.finder.Finish(hasData))
	})
}

// withReader runs f when a reader is free. The reader is given up while
// a remote context is fetched or the recipe runs, so that a slow host holds up no other.
func (it *Item) withReader(f func(ingest.ParseOptions) error) error {
	turn := it.proc.smallReaders
	if it.doc.Capture.Size >= largeBody {
		turn = it.proc.largeReaders
	}
	turn <- struct{}{}
	defer func() { <-turn }()
	if err := it.proc.ctx.Err(); err != nil {
		return err
	}
	opts := it.options
	opts.AroundRecipe = func() (back func()) {
		<-turn
		return func() { turn <- struct{}{} }
	}
	opts.Contexts = func(ctx context.Context, url string) (jsonld.Remote, error) {
		defer opts.AroundRecipe()()
		return it.job.contexts(ctx, url)
	}
	return f(opts)
}

func (it *Item) withSource(r reply, f func(ingest.Source) error) error {
	body, err := r.open()
	if err != nil {
		return err
	}
	defer body.Close()
	it.finder.Headers(r.header.Values("Link"))
	return f(ingest.Source{Input: ingest.Reply(it.task.URL, r.header, body), Base: it.task.URL, Quad: it.finder.Quad, Link: it.finder.HTML})
}

// cutShort returns the words with which Virtuoso marks a reply that it gave up on, or "".
func cutShort(h http.Header) string {
	if state := h.Get("X-SQL-State"); state != "" {
		return strings.TrimSpace("the endpoint says that its reply is cut short: " + state + " " + h.Get("X-SQL-Message"))
	}
	return ""
}
