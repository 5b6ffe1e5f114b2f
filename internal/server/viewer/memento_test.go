package viewer_test

import (
	"bytes"
	"compress/gzip"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/server/viewer"
)

// memento goes through the TimeGate.
func (s *crawledSite) memento(original string, headers ...string) reply {
	s.t.Helper()
	gate := s.do("GET", "/timegate/"+original, "", headers...)
	if gate.status != 302 || gate.header.Get("Vary") != "accept-datetime" || gate.header.Get("Memento-Datetime") != "" ||
		!strings.Contains(gate.header.Get("Link"), `rel="original"`) {
		s.t.Fatalf("the TimeGate of %s: %+v", original, gate)
	}
	return s.do("GET", strings.TrimPrefix(gate.header.Get("Location"), s.URL), "", "Accept-Encoding", "gzip")
}

func TestTimeGateAndTimeMap(t *testing.T) {
	t.Parallel()
	s := newCrawledSite(t, 1, viewer.Config{})
	s.putHistory()
	for at, want := range map[string]string{
		"Mon, 01 Jan 1990 00:00:00 GMT": "Wed, 01 Jan 2020 00:00:00 GMT",
		"Fri, 01 Jan 2021 00:00:00 GMT": "Fri, 01 Jan 2021 00:00:00 GMT",
		"Fri, 31 Dec 2021 23:59:59 GMT": "Fri, 01 Jan 2021 00:00:00 GMT",
	} {
		r := s.memento("http://a.test/g", "Accept-Datetime", at)
		same(t, at, []any{r.status, r.header.Get("Memento-Datetime")}, "[200 "+want+"]")
	}
	gone := s.memento("http://a.test/g")
	same(t, "a retraction", []any{gone.status, gone.header.Get("Memento-Datetime")}, "[404 Mon, 01 Jan 2024 00:00:00 GMT]")

	timeMap := s.do("GET", "/timemap/link/http://a.test/g", "")
	same(t, "the TimeMap", timeMap.header.Get("Content-Type")+"\n"+strings.ReplaceAll(timeMap.body, s.URL, ""), `application/link-format
<http://a.test/g>; rel="original",
</timegate/http://a.test/g>; rel="timegate",
</timemap/link/http://a.test/g>; rel="self"; type="application/link-format"; from="Wed, 01 Jan 2020 00:00:00 GMT"; until="Mon, 01 Jan 2024 00:00:00 GMT",
</memento/2>; rel="first memento"; datetime="Wed, 01 Jan 2020 00:00:00 GMT",
</memento/4>; rel="memento"; datetime="Fri, 01 Jan 2021 00:00:00 GMT",
</memento/3>; rel="memento"; datetime="Sat, 01 Jan 2022 00:00:00 GMT",
</memento/1>; rel="memento"; datetime="Sun, 01 Jan 2023 00:00:00 GMT",
</memento/6>; rel="last memento"; datetime="Mon, 01 Jan 2024 00:00:00 GMT"
`)
	s.expect(s.do("GET", "/timegate/http://a.test/g", "", "Accept-Datetime", "2020-01-01"), 400, "Accept-Datetime")
	s.expect(s.do("GET", "/timegate/http://a.test/none", ""), 404, "no capture")
	s.expect(s.do("GET", "/timemap/link/", ""), 400, "whole URL")
	s.expect(s.do("GET", "/memento/99", ""), 404, "capture 99")
}

func TestMementosAreTheOriginalBytes(t *testing.T) {
	t.Parallel()
	s := newCrawledSite(t, 1, viewer.Config{})
	s.publishVolcanoes()
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_, _ = zip.Write([]byte(etna))
	zip.Close()
	s.publish("/packed", 200, packed.String(), "Content-Type", "text/turtle", "Content-Encoding", "gzip")
	s.crawl("/packed", 0)
	s.crawl("/", 1)
	s.crawl("/", 1)

	unchanged := s.memento("http://a.test/doc/etna")
	same(t, "a 304", []any{unchanged.status, unchanged.header.Get("Content-Type"), unchanged.body}, "[200 text/turtle "+etna+"]")
	r := s.memento("http://a.test/packed")
	same(t, "a compressed body", []any{r.header.Get("Content-Encoding"), r.body == packed.String()}, "[gzip true]")
	for _, spelling := range []string{copyURL, url.QueryEscape(copyURL), strings.Replace(copyURL, "//", "/", 1)} {
		s.expect(s.memento(spelling), 200, "Sicily")
	}
	same(t, "an error", s.memento("http://a.test/lost").status, "404")
	moved := s.memento("http://a.test/id/etna")
	same(t, "a redirect", moved.status, "303")
	s.expect(s.do("GET", strings.TrimPrefix(moved.header.Get("Location"), s.URL), ""), 200, etna)

	s.publish("/doc/etna", 403, "not today")
	s.crawl("/doc/etna", 0)
	s.expect(s.memento("http://a.test/doc/etna"), 200, etna)
	same(t, "mementos", strings.Count(s.do("GET", "/timemap/link/http://a.test/doc/etna", "").body, "memento\""), "3")
}

func TestMementosAreSandboxed(t *testing.T) {
	t.Parallel()
	s := newCrawledSite(t, 1, viewer.Config{})
	s.publishVolcanoes()
	s.crawl("/", 0)
	r := s.memento("http://a.test/")
	s.expect(r, 200, homePage)
	if policy := r.header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "sandbox; default-src 'none';") || strings.Contains(policy, "allow-") {
		t.Errorf("the policy is %q", policy)
	}
	same(t, "headers that act", r.header.Get("Set-Cookie")+r.header.Get("Refresh"), "")
	same(t, "their record", r.header.Get("X-Archive-Orig-Refresh"), "0; url=http://b.test/")
	for declared, want := range map[string]string{
		"text/javascript": "text/plain", "text/CSS; charset=utf-8": "text/plain; charset=utf-8", "text/plain, text/javascript": "application/octet-stream",
	} {
		s.publish("/code", 200, "alert('"+declared+"')", "Content-Type", declared)
		s.crawl("/code", 0)
		r := s.memento("http://a.test/code")
		same(t, declared, r.header.Get("Content-Type")+" "+r.header.Get("X-Content-Type-Options"), want+" nosniff")
	}
}

func TestMementoOfALoadedFileIsItsStatements(t *testing.T) {
	t.Parallel()
	s := newCrawledSite(t, 3, viewer.Config{})
	for _, year := range []string{"2021", "2020"} {
		at, _ := time.Parse("2006", year)
		file := ingest.File{Document: "http://a.test/dump", Time: at, Body: strings.NewReader(prefix + ":a :year '" + year + "' .")}
		if _, err := ingest.Load(t.Context(), &s.archive.Archive, file, ingest.LoadOptions{}); err != nil {
			t.Fatal(err)
		}
	}
	r := s.memento("http://a.test/dump", "Accept-Datetime", "Mon, 01 Jun 2020 00:00:00 GMT")
	same(t, "the memento", r.header.Get("Lodestone-Reconstructed")+" "+r.body, "true <http://a.test/a> <http://a.test/year> \"2020\" <http://a.test/dump> .\n")
	s.expect(s.do("GET", "/api/captures/1/body", ""), 404, "not kept")
}
