package process

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/internal/crawler/sitemap"
)

var (
	errNoSitemap  = errors.New("no sitemap")
	errBadSitemap = errors.New("a sitemap that cannot be read")
)

// readSitemap reads the body as a sitemap. Errors other than the two above are not the body's fault.
func (it *Item) readSitemap(r reply) (entries int, err error) {
	expected := it.task.Flags&frontierdb.IsSitemap != 0
	named := it.task.Flags&frontierdb.Seed != 0 || strings.Contains(strings.ToLower(it.task.URL), "sitemap")
	if t := weburl.MediaType(r.header.Get("Content-Type")); !expected && !named && t != "application/xml" && t != "text/xml" {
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
