package process

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"regexp"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/internal/crawler/render"
)

// scriptMemory bounds the scripts that a job keeps for its other pages.
const scriptMemory = 64 << 20

func newScriptCache() *otter.Cache[string, render.Resource] {
	return otter.Must(&otter.Options[string, render.Resource]{
		MaximumWeight: scriptMemory,
		Weigher:       func(url string, r render.Resource) uint32 { return uint32(len(url) + len(r.Body) + 1024) },
	})
}

// resource fetches something that a page's scripts ask for, as politely as a page.
func (j *Job) resource(ctx context.Context, url, accept string, isScript bool) (render.Resource, error) {
	url, err := weburl.Normalize(url)
	if err != nil {
		return render.Resource{}, err
	}
	get := func(ctx context.Context, url string) (render.Resource, error) {
		r, body, err := j.proc.hosts.Resource(ctx, j.policy, url, accept, render.MaxBytes)
		if err != nil {
			return render.Resource{}, err
		}
		return render.Resource{Status: r.Status, Header: r.Header, Body: body}, nil
	}
	if isScript {
		return j.scripts.Get(ctx, url, otter.LoaderFunc[string, render.Resource](get))
	}
	return get(ctx, url)
}

// application matches an empty element for scripts to fill, or a plea for JavaScript.
var application = regexp.MustCompile(`(?i)<(div|main)[^>]* id=["']?(root|app|__next|__nuxt|main)["']?[^>]*>\s*</|<app-root|<noscript>[^>]*>?[^>]*(enable|requires?|needs?) javascript`)

// smallPage is the size up to which a page may be an application's empty shell.
const smallPage = 64 << 10

// scriptedPage returns the HTML of a page that was fetched, and has scripts.
func (it *Item) scriptedPage(r reply, limit int64) (html []byte, err error) {
	t := weburl.MediaType(r.header.Get("Content-Type"))
	if it.doc.Capture.Status == 0 || it.doc.Capture.Size > limit || t != "" && t != "text/html" && t != "application/xhtml+xml" {
		return nil, nil
	}
	body, err := r.open()
	if err != nil {
		return nil, err
	}
	defer body.Close()
	html, _ = warc.Decode(body, limit)                                            // it has been read whole once
	if t == "" && weburl.MediaType(http.DetectContentType(html)) != "text/html" { // as a browser decides
		return nil, nil
	}
	if !bytes.Contains(html, []byte("<script")) && !bytes.Contains(html, []byte("<SCRIPT")) {
		return nil, nil
	}
	return html, nil
}

// willRender reports whether a page is rendered if it has no data.
func (it *Item) willRender(r reply) bool {
	if !it.job.plan.Render {
		return false
	}
	html, _ := it.scriptedPage(r, render.MaxBytes) // renderIfEmpty meets the same error
	return html != nil
}

// renderIfEmpty runs the scripts of a page that has no data, and keeps the result in it.rendered.
func (it *Item) renderIfEmpty(r reply) error {
	if it.doc.Result.Outcome != outcome.NotRDF {
		return nil
	}
	if !it.job.plan.Render {
		html, err := it.scriptedPage(r, smallPage)
		if application.Match(html) {
			it.doc.Result.Reason += "; it looks like an application, which --render would run"
		}
		return err
	}
	html, err := it.scriptedPage(r, render.MaxBytes)
	if html == nil {
		return err
	}
	header := r.header.Clone()
	header.Set("Content-Type", cmp.Or(header.Get("Content-Type"), "text/html"))
	page := render.Page{URL: it.task.URL, Resource: render.Resource{Status: http.StatusOK, Header: header, Body: html}, Get: it.job.resource}
	result, err := it.proc.browsers.Render(it.proc.ctx, page)
	if err != nil {
		it.doc.Decline(outcome.Failed, "it cannot be rendered: "+err.Error())
		return it.proc.ctx.Err()
	}
	it.rendered = &result
	return nil
}

// commitRendered ends the capture of a page's HTML, and has the rendered page take its place as the URL's pending capture.
func (it *Item) commitRendered() error {
	html, page := []byte(it.rendered.HTML), it.job.NewItem(it.task, it.recipe)
	c, err := it.keepBytes(it.task.URL, "text/html; charset=utf-8", it.doc.Capture.Time.Add(time.Microsecond), html)
	if err = cmp.Or(err, it.proc.archive.Captures.Sync()); err != nil {
		return err
	}
	c.URL, c.Note = it.task.ID, fmt.Sprintf("rendered from capture %d; requests: %d", it.doc.Capture.ID, it.rendered.Requests)
	if it.rendered.Refused > 0 {
		c.Note += fmt.Sprintf("; not answered: %d, the first %s", it.rendered.Refused, it.rendered.FirstRefusal)
	}
	it.doc.Document = capturedb.Document{} // the catalog keeps what it knows until the rendered page is read
	it.doc.WithResult = func(tx *catalog.Tx) error {
		return cmp.Or(tx.Frontier.RemovePending(it.doc.Capture.ID), it.addLinks(tx),
			tx.Captures.AddCaptures([]*capturedb.Capture{&c}, time.Now()), tx.Frontier.AddPending(it.proc.worker, &c, it.recipe))
	}
	if err := it.proc.frontier.Writer.Commit(&it.doc.Write); err != nil {
		return err
	}
	page.doc.Capture, page.doc.Document = c, it.task.Before
	return page.process(replyOf(c, html), false)
}
