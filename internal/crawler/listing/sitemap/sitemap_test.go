package sitemap

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/crawler/listing"
)

func TestRead(t *testing.T) {
	for _, c := range []struct {
		name       string
		read       func(io.Reader, func(listing.Entry) error) error
		text, want string
	}{
		{"a bare ampersand", ReadXML, ` <?xml version="1.0"?><urlset><url><loc> /a?x&y </loc></url></urlset>`, "/a?x&y"},
		{"an index with prefixes", ReadXML, `<s:sitemapindex><s:sitemap><s:loc>/m</s:loc></s:sitemap></s:sitemapindex>`, "/m nested"},
		{"an image's loc", ReadXML, `<urlset><url><loc>/a</loc><image><loc>/i</loc></image></url><url/></urlset>`, "/a"},
		{"a time", ReadXML, `<urlset><url><lastmod>2020-01-02T03:04+01:00</lastmod><loc>/a</loc></url></urlset>`, "/a 2020-01-02 02:05:00"},
		{"a day ends in the last zone", ReadXML, `<urlset><url><loc>/a</loc><lastmod>2020-01-02</lastmod></url></urlset>`, "/a 2020-01-03 12:00:00"},
		{"no date", ReadXML, `<urlset><url><loc>/a</loc><lastmod>soon</lastmod></url></urlset>`, "/a"},
		{"cut short", ReadXML, `<urlset><url><loc>/a</loc></url><url><loc`, "/a, XML syntax error on line 1: unexpected EOF"},
		{"text", ReadText, "# ours\nhttp://a.test/1\rprose\r\n\nhttp://a.test/2", "http://a.test/1, http://a.test/2"},
		{"prose", ReadText, "Hello\nhttp://a.test/1", ErrNotList.Error()},
		{"nothing", ReadText, "", ErrNotList.Error()},
	} {
		var got []string
		err := c.read(strings.NewReader(c.text), func(e listing.Entry) error {
			if e.Nested {
				e.URL += " nested"
			}
			if !e.Modified.IsZero() {
				e.URL += " " + e.Modified.UTC().Format(time.DateTime)
			}
			got = append(got, e.URL)
			return nil
		})
		if err != nil {
			got = append(got, fmt.Sprint(err))
		}
		if got := strings.Join(got, ", "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
