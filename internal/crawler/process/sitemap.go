package process

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/internal/crawler/linkset"
	"github.com/lodestone/lodestone/internal/crawler/sitemap"
)

var (
	errNoSitemap  = errors.New("no sitemap")
	errBadSitemap = errors.New("a sitemap that cannot be read")
)

var sitemapTypes = []string{"application/xml", "text/xml", "application/rss+xml", "application/atom+xml"}

// readSitemap reads the body as a sitemap, a feed or a link set. Errors other than the two above are not the body's fault.
func (it *Item) readSitemap(r reply) (entries int, err error) {
	expected := it.task.Flags&frontierdb.IsSitemap != 0
	named := it.task.Flags&frontierdb.Seed != 0 || strings.Contains(strings.ToLower(it.task.URL), "sitemap")
	t := weburl.MediaType(r.header.Get("Content-Type"))
	isLinkset := strings.HasPrefix(t, "application/linkset") || it.task.Relation == frontierdb.ByLinkset
	if !expected && !named && !isLinkset && !slices.Contains(sitemapTypes, t) {
		return 0, errNoSitemap
	}
	body, err := r.open()
	if err != nil {
		return 0, err
	}
	defer body.Close()
	each := func(e sitemap.Entry) error {
		entries++
		err = it.finder.Entry(e)
		return err
	}
	found := false
	fault := filters.Unpack(it.proc.ctx, ingest.Reply(it.task.URL, r.header, body), filters.Options{TempDir: it.proc.archive.TempDir}, func(f filters.File) error {
		switch {
		case isLinkset && f.Kind != filters.KindHTML:
			links, err := linkset.Read(it.task.URL, f.Body)
			found, entries = true, len(links)
			it.finder.Typed(links)
			return cmp.Or(err, it.finder.Finish(false))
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
	switch err := cmp.Or(err, it.proc.ctx.Err()); {
	case err != nil:
		return 0, err
	case !found:
		return 0, errNoSitemap
	case fault != nil:
		return 0, fmt.Errorf("%w: %w", errBadSitemap, fault)
	}
	return entries, nil
}
