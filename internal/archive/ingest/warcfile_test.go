package ingest_test

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/internal/archive/ingest"
)

// warcRecord returns a record of http://a.test/d, from a month of 2020.
func warcRecord(kind string, month int, block string, fields ...string) string {
	return fmt.Sprintf("WARC/1.1\r\nWARC-Type: %s\r\nWARC-Record-ID: <urn:%[1]s:%d>\r\nWARC-Date: 2020-%02[2]d-01T00:00:00Z\r\n"+
		"WARC-Target-URI: http://a.test/d\r\n%sContent-Length: %d\r\n\r\n%s\r\n\r\n", kind, month, strings.Join(append(fields, ""), "\r\n"), len(block), block)
}

func okReply(mediaType, body string) string {
	return "HTTP/1.1 200 OK\r\nContent-Type: " + mediaType + "\r\n\r\n" + body
}

// loadText loads files in turn into a new archive, and returns what it then holds.
func loadText(t *testing.T, files ...string) string {
	t.Helper()
	a, _ := newPipeline(t)
	for _, text := range files {
		_, err := ingest.Load(t.Context(), a, file("urn:file", text), ingest.LoadOptions{})
		check(t, err)
	}
	return stored(t, a)
}

func TestHoldingPage(t *testing.T) {
	page := func(month int, title string) string {
		return warcRecord("response", month, okReply("text/html", `<html><meta property="og:title" content="`+title+`"><meta property="twitter:card" content="c">`))
	}
	data := warcRecord("response", 2, okReply("text/turtle", `<#it> <urn:p> "data" .`))
	for name, c := range map[string]struct{ records, want string }{
		"it does not replace data":     {data + page(3, "soon") + page(4, "very soon"), `"data"`},
		"data replaces it":             {page(1, "soon") + data, `"data"`},
		"it replaces one of its kind":  {page(1, "old") + page(3, "new"), `"new"`},
		"it follows a deletion anyway": {data + warcRecord("response", 3, "HTTP/1.1 410 Gone\r\n\r\n") + page(4, "new"), `"new"`},
	} {
		if got := loadText(t, c.records); !strings.Contains(got, c.want) {
			t.Errorf("%s: the archive holds %s", name, got)
		}
	}
}

func turtleReply(value string) string { return okReply("text/turtle", `<#it> <urn:p> "`+value+`" .`) }

func TestWhichRecordIsAVersion(t *testing.T) {
	const gone, post = "HTTP/1.1 404 Not Found\r\n\r\n", "POST /d HTTP/1.1\r\n\r\n"
	sum := sha1.Sum([]byte(`<#it> <urn:p> "A" .`))
	digestA := "WARC-Payload-Digest: sha1:" + base32.StdEncoding.EncodeToString(sum[:])
	a, b := warcRecord("response", 1, turtleReply("A")), warcRecord("response", 2, turtleReply("B"))
	revisit := func(fields ...string) string { return warcRecord("revisit", 3, okReply("text/turtle", ""), fields...) }
	for name, c := range map[string]struct {
		files []string
		want  string
	}{
		"a POST before its reply":  {[]string{a + warcRecord("request", 2, post) + warcRecord("response", 2, gone, "WARC-Concurrent-To: <urn:request:2>")}, "A"},
		"a POST after its reply":   {[]string{a + warcRecord("response", 2, gone) + warcRecord("request", 2, post, "WARC-Concurrent-To: <urn:response:2>")}, "A"},
		"a HEAD that names none":   {[]string{a + warcRecord("request", 2, "HEAD /d HTTP/1.1\r\n\r\n") + b}, "A"},
		"a GET after a lone POST":  {[]string{a + warcRecord("request", 1, post, "WARC-Concurrent-To: <urn:lost>") + b}, "B"},
		"a revisit by id":          {[]string{a + b + revisit("WARC-Refers-To: <urn:response:1>")}, "A"},
		"the same, in gzip":        {[]string{gzipped(a) + gzipped(b), revisit("WARC-Refers-To: <urn:response:1>")}, "A"},
		"a revisit by digest":      {[]string{a + b, revisit(digestA)}, "A"},
		"a revisit by date":        {[]string{a + b + revisit("WARC-Refers-To-Date: 2020-01-01T00:00:00Z")}, "A"},
		"a revisit of a cut reply": {[]string{warcRecord("response", 1, turtleReply("A"), "WARC-Truncated: length") + b + revisit(digestA)}, "B"},
		"ARC": {[]string{"filedesc://x.arc 0.0.0.0 20080101000000 text/plain 4\n1 0\n\ndns:a.test 0.0.0.0 20080101000000 text/dns 1\nx\n" +
			fmt.Sprintf("http://a.test/d 0.0.0.0 20080101000000 text/turtle 200 - - 0 x.arc %d\n%s\n", len(turtleReply("A")), turtleReply("A"))}, "A"},
	} {
		if got := loadText(t, c.files...); !strings.Contains(got, `"`+c.want+`"`) {
			t.Errorf("%s: the archive holds %q", name, got)
		}
	}
	a1, _ := newPipeline(t)
	result, err := ingest.Load(t.Context(), a1, file("urn:file", b+revisit(digestA)), ingest.LoadOptions{})
	check(t, err)
	equal(t, "revisits of a payload that is not there, which fail", result.Failed, 1)
}

func TestAnARCRecordThatIsTooLongDoesNotRenameTheNext(t *testing.T) {
	a, _ := newPipeline(t)
	record := func(url string, extra int) string {
		return fmt.Sprintf("%s 0.0.0.0 20080101000000 text/turtle %d\n%s\n", url, len(turtleReply("A"))+extra, turtleReply("A"))
	}
	text := "filedesc://x.arc 0.0.0.0 20080101000000 text/plain 4\n1 0\n" + record("http://a.test/1", 3) + record("http://a.test/2", 0)
	if _, err := ingest.Load(t.Context(), a, file("urn:file", text), ingest.LoadOptions{}); err == nil || !strings.Contains(err.Error(), "the length of the record before it") {
		t.Errorf("got %v", err)
	}
}

// Records of very different sizes finish out of order, and must be recorded in order.
func TestRecordsKeepTheirOrderAndTheirMembers(t *testing.T) {
	a, captures := newPipeline(t)
	var members, documents, reported []string
	for i := range 60 {
		body := strings.Repeat("<#it> <urn:p> 1 .\n", 1+i%4*i%5*2000) + "<#it> <urn:p> oops .\n"
		documents = append(documents, fmt.Sprint("http://a.test/", i))
		members = append(members, gzipped(strings.Replace(warcRecord("response", 1, okReply("text/turtle", body), fmt.Sprintf("X: %x", sha256.Sum256([]byte(body)))), "http://a.test/d", documents[i], 1)))
	}
	_, err := ingest.Load(t.Context(), a, file("urn:file", strings.Join(members, "")), ingest.LoadOptions{Report: func(p ingest.Problem) { reported = append(reported, p.Document) }})
	check(t, err)
	equal(t, "the order of the problems", fmt.Sprint(reported), fmt.Sprint(documents))
	all, err := a.Catalog.Captures.CapturesAfter(t.Context(), 0, 100)
	check(t, err)
	for i, member := range members {
		equal(t, "the order of the captures", all[i].Document, documents[i])
		kept, err := os.ReadFile(filepath.Join(captures, all[i].File))
		check(t, err)
		equal(t, "the member is copied", strings.HasPrefix(string(kept[all[i].Offset:]), member), true)
	}
}
