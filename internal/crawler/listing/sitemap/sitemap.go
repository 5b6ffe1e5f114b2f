// Package sitemap reads sitemaps and their indexes, as XML or as text, and RSS and Atom feeds, which may stand in for them.
package sitemap

import (
	"bufio"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/internal/crawler/listing"
)

// Kind is the listing.Kind of all these forms.
type Kind struct{}

// Read implements listing.Kind.
func (Kind) Read(r listing.Reply, out listing.Sink) (_ listing.Result, err error) {
	entries := 0
	each := func(e listing.Entry) error {
		entries++
		return out.Entry(e)
	}
	switch {
	case r.Kind == filters.KindXML && slices.Contains([]string{"urlset", "sitemapindex", "rss", "feed"}, r.Root):
		err = ReadXML(r.Body, each)
	case r.Kind == filters.KindHTML && r.Expected:
		err = errors.New("it is an HTML page")
	case r.Kind == filters.KindText && (r.Expected || r.Named):
		if err = ReadText(r.Body, each); entries == 0 {
			return listing.Result{}, listing.ErrOther
		}
	default:
		return listing.Result{}, listing.ErrOther
	}
	if err != nil {
		err = fmt.Errorf("a sitemap that cannot be read: %w", err)
	}
	return listing.Result{Summary: fmt.Sprintf("a sitemap; entries: %d", entries)}, err
}

// ReadXML reads a sitemap, an index or a feed in UTF-8. Prefixes and namespaces are ignored,
// as are a bare ampersand and space before the declaration. HTML's entities are undone.
func ReadXML(r io.Reader, each func(listing.Entry) error) error {
	d := xml.NewDecoder(r)
	d.Strict, d.Entity = false, xml.HTMLEntity
	d.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	var e listing.Entry
	var text []byte
	var open []xml.StartElement
	entryDepth := 2
	for {
		token, err := d.Token()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		switch t := token.(type) {
		case xml.StartElement:
			open, text = append(open, t.Copy()), text[:0]
			if len(open) == 1 && t.Name.Local == "rss" {
				entryDepth = 3 // within the channel
			}
		case xml.CharData:
			text = append(text, t...)
		case xml.EndElement:
			// An image or a video has a loc of its own, one level further down.
			switch name := strings.ToLower(t.Name.Local); len(open) {
			case entryDepth + 1:
				set(&e, open[entryDepth], strings.TrimSpace(string(text)))
			case entryDepth:
				e.Nested, e.Recent = name == "sitemap", name == "item" || name == "entry"
				if isFeed := open[0].Name.Local == "rss" || open[0].Name.Local == "feed"; e.URL != "" && e.Recent == isFeed {
					if err := each(e); err != nil {
						return err
					}
				}
				e = listing.Entry{}
			}
			open = open[:len(open)-1]
		}
	}
}

// set takes one element of an entry. RSS's pubDate is not among them, since an edit does not move it.
func set(e *listing.Entry, element xml.StartElement, text string) {
	attribute := func(name string) string {
		for _, a := range element.Attr {
			if a.Name.Local == name {
				return strings.TrimSpace(a.Value)
			}
		}
		return ""
	}
	switch strings.ToLower(element.Name.Local) {
	case "loc":
		e.URL = text
	case "link":
		if rel := attribute("rel"); text != "" || e.URL == "" && (rel == "" || rel == "alternate") {
			e.URL = cmp.Or(text, attribute("href"))
		}
	case "guid":
		if e.URL == "" && attribute("isPermaLink") != "false" && strings.HasPrefix(text, "http") {
			e.URL = text
		}
	case "lastmod", "updated":
		e.Modified = parseLastmod(text)
	}
}

// parseLastmod returns the end of the period that a W3C date stands for. Where
// the zone is not given, that is its end in the last zone to reach it.
func parseLastmod(text string) time.Time {
	const anyZone = 12 * time.Hour
	for _, form := range []struct {
		layout string
		length time.Duration
	}{
		{time.RFC3339, time.Second},
		{"2006-01-02T15:04:05Z0700", time.Second},
		{"2006-01-02T15:04Z07:00", time.Minute},
		{"2006-01-02T15:04:05", anyZone},
		{time.DateTime, anyZone},
		{time.DateOnly, 24*time.Hour + anyZone},
	} {
		if t, err := time.Parse(form.layout, text); err == nil {
			return t.Add(form.length)
		}
	}
	return time.Time{}
}

// ErrNotList says that a text is not a list of URLs.
var ErrNotList = errors.New("it is not a list of URLs")

// ReadText reads a sitemap that has a URL on each line. It returns ErrNotList
// if the first line is something else, and passes over any later one that is.
func ReadText(r io.Reader, each func(listing.Entry) error) error {
	lines := bufio.NewScanner(r)
	found := false
	for lines.Scan() {
		for line := range strings.SplitSeq(lines.Text(), "\r") {
			line = strings.TrimSpace(line)
			if line == "" || line[0] == '#' {
				continue
			}
			if _, err := weburl.Normalize(line); err == nil {
				found = true
				if err := each(listing.Entry{URL: line}); err != nil {
					return err
				}
			} else if !found {
				return ErrNotList
			}
		}
	}
	if err := lines.Err(); err != nil && (found || !errors.Is(err, bufio.ErrTooLong)) {
		return fmt.Errorf("read the list: %w", err)
	}
	if !found {
		return ErrNotList
	}
	return nil
}
