package worker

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
	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/internal/crawler/polite"
	"github.com/lodestone/lodestone/internal/crawler/sitemap"
	"github.com/lodestone/lodestone/rdf/jsonld"
)

// largeBody is the size from which a body waits for a reader of its own kind.
const largeBody = 1 << 20

// read gives the item its reading, and finds its links.
func (it *item) read(r reply, mayRepeat bool) error {
	how := "linked as " + it.task.Relation.String()
	if it.task.Relation == frontierdb.BySeed {
		how = "a seed"
	}
	it.Decide(capturedb.Decision{Operator: "visit", Input: "the URL", Output: "fetched", Reason: fmt.Sprintf("%s, at depth %d; robots.txt allows it", how, it.task.Depth)})
	if it.Capture.Note != "" {
		it.Decide(capturedb.Decision{Operator: "fetch", Input: "the URL", Output: fmt.Sprint("HTTP ", it.Capture.Status), Reason: it.Capture.Note})
	}
	it.finder.RobotsSitemaps(it.sitemaps)

	notModified := r.status == http.StatusNotModified && it.Capture.Original != 0
	switch {
	case polite.IsRedirect(r.status):
		it.redirect(r)
		return nil
	case !notModified && it.JudgeStatus(r.status):
		it.finder.Learn(false)
		return nil
	case r.truncated == polite.Unwanted:
		it.Decline(outcome.NotRDF, it.Capture.Note)
		it.finder.Headers(r.header.Values("Link"))
		return it.finder.Finish(false)
	case r.truncated != "":
		it.Decline(outcome.Failed, it.Capture.Note)
		return nil
	}

	header, why := r.header, "the same bytes"
	if notModified {
		header, why = nil, "not modified: the same"
	}
	repeats := mayRepeat && it.reading.Repeats(it.Document, header)
	if repeats && !it.Document.HasFreeLinks && !it.finder.Deeper() && len(r.header["Link"]) == 0 {
		it.Repeat(it.Document.CurrentDigest, it.Capture.Original, why)
		it.noteBody(r)
		return nil
	}
	var err error
	if notModified {
		if r, err = it.archived(it.Capture); err != nil {
			return err
		}
	}
	if repeats {
		it.Repeat(it.Document.CurrentDigest, it.Capture.Original, why)
		err = it.scan(r)
	} else {
		err = it.parse(r)
	}
	it.Document.HasFreeLinks = it.finder.Leads || it.finder.Lists
	it.noteBody(r)
	it.finder.Learn(it.Result.Outcome.HasData())
	return err
}

// noteBody remembers a whole body, for the next visit to compare with.
func (it *item) noteBody(r reply) {
	d, c := &it.Document, &it.Capture
	d.Checked, d.Capture, d.Digest = c.Time, cmp.Or(c.Original, c.ID), c.Digest
	if c.Status != http.StatusNotModified {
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

func (it *item) redirect(r reply) {
	var err error
	if it.target, err = it.finder.Redirect(r.header.Get("Location")); err != nil {
		it.Decline(outcome.Failed, err.Error())
		return
	}
	it.Decline(outcome.Redirect, fmt.Sprintf("HTTP %d to %s", r.status, it.target))
}

// parse reads a body as a sitemap or as data.
func (it *item) parse(r reply) error {
	return it.withReader(func(opts ingest.ParseOptions) error {
		it.Document.ParseFingerprint = 0
		entries, fault, err := it.readSitemap(r)
		switch {
		case err != nil:
			return err
		case fault == nil:
			it.Decline(outcome.Sitemap, fmt.Sprintf("a sitemap; entries: %d", entries))
			return nil
		case !errors.Is(fault, errNoSitemap):
			it.Decline(outcome.Failed, "a sitemap that cannot be read: "+fault.Error())
			return nil
		}
		err = it.withSource(r, func(src ingest.Source) error {
			src.MayBeEmpty = it.task.Flags&frontierdb.IsEndpoint != 0 // the data has shrunk to before this page
			src.Reopen = func() (filters.Input, io.Closer, error) {
				body, err := r.open()
				return ingest.Reply(it.task.URL, r.header, body), body, err
			}
			err := ingest.Read(it.ctx, it.Archive, &it.Item, src, opts)
			if isOutage(it.Fault) {
				return it.Fault
			}
			return err
		})
		if err != nil {
			return err
		}
		if it.task.Flags&frontierdb.IsSitemap != 0 && it.Result.Outcome == outcome.NotRDF {
			it.Decline(outcome.Failed, "not a sitemap: "+it.Result.Reason)
		}
		return it.finder.Finish(it.Result.Outcome.HasData())
	})
}

// scan finds the links of a reply, and stores nothing.
func (it *item) scan(r reply) error {
	it.finder.RobotsSitemaps(it.sitemaps)
	if polite.IsRedirect(r.status) {
		it.target, _ = it.finder.Redirect(r.header.Get("Location")) // the first reading reported any fault
		return nil
	}
	if r.status != http.StatusOK && r.status != http.StatusNonAuthoritativeInfo || r.truncated != "" {
		return nil
	}
	return it.withReader(func(opts ingest.ParseOptions) error {
		if _, fault, err := it.readSitemap(r); err != nil || !errors.Is(fault, errNoSitemap) {
			return err
		}
		hasData := false
		err := it.withSource(r, func(src ingest.Source) (err error) {
			hasData, err = ingest.Scan(it.ctx, it.Archive, src, opts)
			return err
		})
		return cmp.Or(err, it.finder.Finish(hasData))
	})
}

// withReader runs f in its turn for the processors. The turn is given up while
// a remote context is fetched or the recipe runs, so that a slow host holds up no other.
func (it *item) withReader(f func(ingest.ParseOptions) error) error {
	turn := it.readers[0]
	if it.Capture.Size >= largeBody {
		turn = it.readers[1]
	}
	turn <- struct{}{}
	defer func() { <-turn }()
	if err := it.ctx.Err(); err != nil {
		return err
	}
	opts := it.reading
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

func (it *item) withSource(r reply, f func(ingest.Source) error) error {
	body, err := r.open()
	if err != nil {
		return err
	}
	defer body.Close()
	it.finder.Headers(r.header.Values("Link"))
	return f(ingest.Source{Input: ingest.Reply(it.task.URL, r.header, body), Base: it.task.URL, Quad: it.finder.Quad, Link: it.finder.HTML})
}

var errNoSitemap = errors.New("no sitemap")

// readSitemap reads the body as a sitemap. The fault is errNoSitemap if it is something else.
func (it *item) readSitemap(r reply) (entries int, fault, err error) {
	expected := it.task.Flags&frontierdb.IsSitemap != 0
	named := it.task.Flags&frontierdb.Seed != 0 || strings.Contains(strings.ToLower(it.task.URL), "sitemap")
	if t := weburl.MediaType(r.header.Get("Content-Type")); !expected && !named && t != "application/xml" && t != "text/xml" {
		return 0, errNoSitemap, nil
	}
	body, err := r.open()
	if err != nil {
		return 0, nil, err
	}
	defer body.Close()
	each := func(e sitemap.Entry) error {
		entries++
		err = it.finder.Entry(e)
		return err
	}
	found := false
	fault = filters.Unpack(it.ctx, ingest.Reply(it.task.URL, r.header, body), filters.Options{TempDir: it.TempDir}, func(f filters.File) error {
		switch {
		case f.Kind == filters.KindXML && sitemap.IsRoot(f.Root):
			found = true
			return sitemap.ReadXML(f.Body, each)
		case f.Kind == filters.KindHTML && expected:
			found = true
			return errors.New("it is an HTML page")
		case f.Kind == filters.KindText && (expected || named):
			err := sitemap.ReadText(f.Body, each)
			found = entries > 0
			return err
		}
		return errNoSitemap
	})
	if !found {
		fault = errNoSitemap
	}
	return entries, fault, cmp.Or(err, it.ctx.Err())
}
