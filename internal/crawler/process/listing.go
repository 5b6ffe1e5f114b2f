package process

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/internal/crawler/listing"
	"github.com/lodestone/lodestone/internal/crawler/listing/linkset"
	"github.com/lodestone/lodestone/internal/crawler/listing/sitemap"
)

// A badListing is the fault of a listing, as opposed to one of ours.
type badListing struct{ error }

var sitemapTypes = []string{"application/xml", "text/xml", "application/rss+xml", "application/atom+xml"}

// readListing reads the body as a sitemap, a feed or a link set. The error is listing.ErrOther if it is none of them.
func (it *Item) readListing(r reply) (listing.Result, error) {
	known := listing.Reply{
		Expected: it.task.Flags&frontierdb.IsSitemap != 0,
		Named:    it.task.Flags&frontierdb.Seed != 0 || strings.Contains(strings.ToLower(it.task.URL), "sitemap"),
	}
	switch t := weburl.MediaType(r.header.Get("Content-Type")); {
	case it.task.Flags&(frontierdb.Record|frontierdb.IsEndpoint) != 0:
	case strings.HasPrefix(t, "application/linkset") || it.task.Relation == frontierdb.ByLinkset:
		return it.readAs(linkset.Kind{}, r, known)
	case known.Expected || known.Named || slices.Contains(sitemapTypes, t):
		return it.readAs(sitemap.Kind{}, r, known)
	}
	return listing.Result{}, listing.ErrOther
}

// readAs unpacks a reply for a kind of listing, and takes in what that yields. known holds what the reply itself does not say.
func (it *Item) readAs(kind listing.Kind, r reply, known listing.Reply) (result listing.Result, err error) {
	body, err := r.open()
	if err != nil {
		return result, err
	}
	defer body.Close()
	out, found := &sink{it: it, reply: r}, false
	known.URL, known.Header = it.task.URL, r.header
	fault := filters.Unpack(it.proc.ctx, ingest.Reply(it.task.URL, r.header, body), filters.Options{TempDir: it.proc.archive.TempDir}, func(f filters.File) (err error) {
		known.File = f
		result, err = kind.Read(known, out)
		found = found || !errors.Is(err, listing.ErrOther)
		return err
	})
	if _, isService := kind.(listing.Service); isService && !found { // it hears even of a body that cannot be unpacked
		known.Body, known.Failure, found = strings.NewReader(""), cmp.Or(known.Failure, fault), true
		result, fault = kind.Read(known, out)
	}
	switch err := cmp.Or(out.flush(), it.proc.ctx.Err()); {
	case err != nil:
		return result, err
	case !found:
		return result, listing.ErrOther
	case fault != nil:
		return result, badListing{fault}
	}
	return result, nil
}

// A sink is the listing.Sink of an item. It keeps the first failure that is ours.
type sink struct {
	it      *Item
	reply   reply
	records []listing.Record
	err     error
}

func (s *sink) keep(err error) error {
	s.err = cmp.Or(s.err, err)
	return s.err
}

func (s *sink) Entry(e listing.Entry) error { return s.keep(s.it.finder.Entry(e)) }

func (s *sink) Links(links []weburl.Link) error {
	s.it.finder.Typed(links)
	return s.keep(s.it.finder.Finish(false))
}

func (s *sink) Record(r listing.Record) error {
	if s.records = append(s.records, r); len(s.records) < recordsAtOnce {
		return nil
	}
	return s.flush()
}

func (s *sink) flush() error {
	if records := s.records; s.err == nil && len(records) > 0 {
		s.records = nil
		s.err = s.it.storeRecords(records)
	}
	return s.err
}

func (s *sink) Document() (statements int, err error) {
	it := s.it
	if err := it.parse(s.reply); err != nil {
		return 0, s.keep(err)
	}
	if o := it.doc.Result.Outcome; !it.doc.HasVersion() && (o == outcome.Failed || o == outcome.NotRDF) {
		return 0, errors.New(it.doc.Result.Reason)
	}
	it.noteBody(s.reply)
	return it.finder.Statements(), nil
}
