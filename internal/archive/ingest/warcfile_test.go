package ingest_test

import (
	"fmt"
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
