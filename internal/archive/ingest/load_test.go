package ingest_test

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/internal/testing/storetest"
	"github.com/lodestone/lodestone/rdf"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func newPipeline(t *testing.T) (p *archive.Archive, captures string) {
	dir := t.TempDir()
	c, err := catalog.Open(t.Context(), filepath.Join(dir, "catalog.db"))
	check(t, err)
	captures = filepath.Join(dir, "captures")
	p = &archive.Archive{Store: storetest.New(t, 1), Catalog: c, Captures: warc.New(warc.Folder(captures)), TempDir: dir}
	t.Cleanup(func() { check(t, errors.Join(p.Captures.Close(), c.Close())) })
	return p, captures
}

func file(document, text string) ingest.File {
	return ingest.File{Document: document, Body: strings.NewReader(text)}
}

func counts(r ingest.Result) string {
	return fmt.Sprint(r.Documents, r.Changed, r.Quads, r.Rejected, r.NotRDF, r.Failed)
}

func gzipped(text string) string {
	var b bytes.Buffer
	z := gzip.NewWriter(&b)
	_, _ = io.WriteString(z, text)
	z.Close()
	return b.String()
}

func stored(t *testing.T, p *archive.Archive) string {
	return strings.Join(storetest.Lines(t, p.Store.Now()), "\n")
}

func TestLoad(t *testing.T) {
	p, _ := newPipeline(t)
	ctx := t.Context()
	text := gzipped("<urn:s> <urn:p> \"1\" .\n<urn:s> <urn:p> oops .\n<urn:s> <urn:p> \"2\" <urn:g> .\n<urn:s> <urn:p> \"1\" .\n")
	opts := ingest.LoadOptions{ParseOptions: ingest.ParseOptions{KeepGraphs: true}}
	r, err := ingest.Load(ctx, p, file("urn:doc", text), opts)
	check(t, err)
	equal(t, "the first load", counts(r), "1 1 2 1 0 0")
	equal(t, "the problem", fmt.Sprint(r.Problems[0].Document, r.Problems[0].Line), "urn:doc2")
	const want = "<urn:s> <urn:p> \"1\" <urn:doc> .\n<urn:s> <urn:p> \"2\" <urn:g> ."
	equal(t, "the store", stored(t, p), want)

	opts.KeepRaw = true
	r, err = ingest.Load(ctx, p, file("urn:doc", text), opts)
	check(t, err)
	equal(t, "the second", counts(r), "1 0 2 1 0 0")
	captures, err := p.Catalog.Captures.CapturesOf(ctx, "urn:doc")
	check(t, err)
	equal(t, "the digest", captures[0].Digest.String(), fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(text))))
	_, err = p.Original(ctx, captures[0])
	equal(t, "bytes that were not kept", errors.Is(err, catalog.ErrNotFound), true)
	record, err := p.Original(ctx, captures[1])
	check(t, err)
	defer record.Close()
	kept, err := io.ReadAll(record.Body)
	check(t, err)
	equal(t, "bytes that were", string(kept), text)

	var input *ingest.InputError
	var syntax *rdf.SyntaxError
	_, err = ingest.Load(ctx, p, file("urn:doc", text), ingest.LoadOptions{ParseOptions: ingest.ParseOptions{Strict: true}})
	equal(t, "a strict load fails with a position", errors.As(err, &input) && errors.As(err, &syntax) && syntax.Line == 2, true)
	_, err = ingest.Load(ctx, p, file("urn:doc", text[:len(text)-5]), opts)
	equal(t, "a cut-off file fails", errors.As(err, &input) && !input.NotRDF, true)
	_, err = ingest.Load(ctx, p, file("urn:doc", "Dear reader, this is prose."), opts)
	equal(t, "prose is not RDF", errors.As(err, &input) && input.NotRDF, true)
	_, err = ingest.Load(ctx, p, file("doc.ttl", text), opts)
	equal(t, "a relative name fails", errors.As(err, &input), true)
	old := file("urn:doc", `<urn:s> <urn:p> "old" .`)
	old.Time = time.Date(1999, 1, 1, 0, 0, 0, 0, time.UTC)
	_, err = ingest.Load(ctx, p, old, opts)
	check(t, err)
	equal(t, "the store after all that", stored(t, p), want)

	r, err = ingest.Retract(ctx, p, ingest.File{Document: "urn:doc", Time: time.Time{}}, "deleted")
	check(t, err)
	account, err := p.Catalog.Explain(ctx, "urn:doc")
	check(t, err)
	equal(t, "a retraction", fmt.Sprint(r.Changed, stored(t, p), account.Present, strings.HasSuffix(account.Summary, "deleted")), "1false true")
}

func TestManyFilesShareCommits(t *testing.T) {
	p, _ := newPipeline(t)
	l := ingest.NewLoader(t.Context(), p, ingest.LoadOptions{})
	var adding sync.WaitGroup
	for g := range 4 {
		adding.Go(func() {
			for i := range 300 {
				if err := l.Add(t.Context(), file(fmt.Sprintf("urn:doc:%d:%d", g, i), `_:b <urn:p> "x" .`)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	adding.Wait()
	r, err := l.Close()
	check(t, err)
	equal(t, "the result", counts(r), "1200 1200 1200 0 0 0")
	if position := p.Store.Now().Epoch().Position; position > 10 {
		t.Errorf("%d entries in the log", position)
	}
}

func TestEveryRejectionIsRecorded(t *testing.T) {
	p, _ := newPipeline(t)
	r, err := ingest.Load(t.Context(), p, file("urn:doc", strings.Repeat("<urn:s> <urn:p> <urn:o> .\n<urn:s> <urn:p> .\n", 4500)), ingest.LoadOptions{})
	check(t, err)
	captures, err := p.Catalog.Captures.CapturesOf(t.Context(), "urn:doc")
	check(t, err)
	last, err := p.Catalog.Captures.Problems(t.Context(), captures[0].ID, 0, 4499, 10)
	check(t, err)
	equal(t, "counted, shown and recorded", fmt.Sprint(r.Rejected, len(r.Problems), len(last), last[0].Line), "4500 100 1 9000")
}

func record(kind, url string, year int, block string) string {
	return fmt.Sprintf("WARC/1.0\r\nWARC-Type: %s\r\nWARC-Target-URI: <%s>\r\nWARC-Date: %d-01-01T00:00:00Z\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n",
		kind, url, year, len(block), block)
}

func TestWARC(t *testing.T) {
	const ok = "HTTP/1.1 200 OK\r\nContent-Type: text/turtle\r\n\r\n"
	records := []string{
		record("request", "http://a.test/x", 2010, "GET /x HTTP/1.1\r\n\r\n"),
		record("response", "http://a.test/x", 2010, ok+`<#it> <p> "new" .`),
		record("response", "http://a.test/x", 2005, ok+`<#it> <p> "old" .`),
		record("revisit", "http://a.test/x", 2012, "HTTP/1.1 304 Not Modified\r\n\r\n"),
		record("response", "http://a.test/gone", 2011, "HTTP/1.1 404 Not Found\r\n\r\n"),
		record("response", "http://a.test/gone", 2010, ok+`<#it> <p> "gone" .`),
		record("response", "http://a.test/zipped", 2010, "HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n"+gzipped("<urn:s> <urn:p> <urn:o> <http://b.test/> .")),
		record("response", "http://a.test/short", 2010, "HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\n<urn:s> <urn:p> <urn:short> ."),
		record("response", "http://a.test/page", 2010, "HTTP/1.1 200 OK\r\n\r\n<html><p>Hello</html>"),
		record("response", "dns:a.test", 2010, "a.test. 1 IN A 192.0.2.1"),
		record("resource", "metadata://tool/log.txt", 2010, "a log"),
	}
	const want = "<http://a.test/x#it> <http://a.test/p> \"new\" <http://a.test/x> .\n<urn:s> <urn:p> <urn:o> <http://a.test/zipped> ."
	whole, members := strings.Join(records, ""), ""
	for _, r := range records {
		members += gzipped(r)
	}
	opts := ingest.LoadOptions{ParseOptions: ingest.ParseOptions{KeepGraphs: true}}
	var ours []byte
	for _, text := range []*string{&whole, new(gzipped(whole)), &members, nil} {
		if text == nil {
			text = new(string(ours)) // our own files load as well
		}
		p, captures := newPipeline(t)
		r, err := ingest.Load(t.Context(), p, file("file:///crawl.warc", *text), opts)
		check(t, err)
		equal(t, "the result", fmt.Sprint(r.Documents, r.Quads, r.NotRDF, r.Failed, len(r.Problems)), "5 5 1 1 1")
		equal(t, "the store", stored(t, p), want)
		history, err := p.Store.Now().History(t.Context(), "http://a.test/x")
		check(t, err)
		equal(t, "the history", fmt.Sprint(len(history), history[0].Time.Year(), history[2].Time.Year()), "3 2005 2012")
		kept, _ := filepath.Glob(filepath.Join(captures, "*.warc.gz"))
		ours, err = os.ReadFile(kept[0])
		check(t, err)
	}

	p, _ := newPipeline(t)
	r, err := ingest.Load(t.Context(), p, file("file:///torn.warc", records[1]+records[5][:len(records[5])-10]), opts)
	equal(t, "a torn file", fmt.Sprint(errors.Is(err, warc.ErrCutOff), r.Documents), "true 1")
	_, err = ingest.Load(t.Context(), p, file("urn:graph", whole), ingest.LoadOptions{Push: true})
	equal(t, "a push cannot write other documents", fmt.Sprint(err != nil, strings.Contains(stored(t, p), "zipped")), "true false")
}

func TestALoadSaysWhenBlankNodesAreTooManyToLabelByTheirStatements(t *testing.T) {
	p, _ := newPipeline(t)
	for statements, want := range map[int]int64{200_000: 0, 200_001: 1} {
		r, err := ingest.Load(t.Context(), p, file("urn:doc", strings.Repeat("_:a <urn:p> <urn:o> .\n", statements)), ingest.LoadOptions{})
		check(t, err)
		equal(t, "documents that kept their labels", r.KeptSourceLabels, want)
	}
}
