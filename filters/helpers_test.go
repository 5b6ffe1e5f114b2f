package filters_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/rdf"
)

const (
	base   = "http://site.test/doc"
	triple = `<http://a.test/s> <http://a.test/p> "café" .`
	other  = `<http://a.test/s> <http://a.test/p> "other" .`
)

type result struct {
	filters.Summary
	err       error
	quads     []string
	members   []string
	links     []filters.Link
	problems  []filters.Problem
	decisions []filters.Decision
}

func readInput(in filters.Input, opts filters.Options) *result {
	r := &result{}
	if opts.Base == "" {
		opts.Base = base
	}
	r.Summary, r.err = filters.Read(context.Background(), in, opts, filters.Sink{
		Member:   func(name string) { r.members = append(r.members, name) },
		Quad:     func(q rdf.Quad) error { r.quads = append(r.quads, q.String()); return nil },
		Link:     func(l filters.Link) { r.links = append(r.links, l) },
		Problem:  func(p filters.Problem) { r.problems = append(r.problems, p) },
		Decision: func(d filters.Decision) { r.decisions = append(r.decisions, d) },
	})
	return r
}

func read(body, mediaType string) *result {
	return readInput(filters.Input{Body: strings.NewReader(body), MediaType: mediaType}, filters.Options{})
}

func (r *result) want(t *testing.T, quads ...string) {
	t.Helper()
	if r.err != nil || r.Outcome != filters.RDF {
		t.Fatalf("outcome %q (%s), error %v", r.Outcome, r.Reason, r.err)
	}
	if !slices.Equal(slices.Sorted(slices.Values(r.quads)), slices.Sorted(slices.Values(quads))) {
		t.Fatalf("got\n%s\nwant\n%s\nproblems: %v", strings.Join(r.quads, "\n"), strings.Join(quads, "\n"), r.problems)
	}
}

func (r *result) decision(operator string) filters.Decision {
	for _, d := range r.decisions {
		if d.Operator == operator {
			return d
		}
	}
	return filters.Decision{}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func through(text string, open func(io.Writer) io.WriteCloser) string {
	var b bytes.Buffer
	w := open(&b)
	must(io.WriteString(w, text))
	must(0, w.Close())
	return b.String()
}

func gzipped(text string) string {
	return through(text, func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) })
}

func xzipped(text string) string {
	return through(text, func(w io.Writer) io.WriteCloser { return must(xz.NewWriter(w)) })
}

func zstded(text string) string {
	return through(text, func(w io.Writer) io.WriteCloser { return must(zstd.NewWriter(w)) })
}

// zipped and tarred take names and contents in turn.
func zipped(files ...string) string {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for file := range slices.Chunk(files, 2) {
		must(io.WriteString(must(w.Create(file[0])), file[1]))
	}
	must(0, w.Close())
	return b.String()
}

func tarred(files ...string) string {
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	for file := range slices.Chunk(files, 2) {
		must(0, w.WriteHeader(&tar.Header{Name: file[0], Size: int64(len(file[1])), Mode: 0o644}))
		must(io.WriteString(w, file[1]))
	}
	must(0, w.Close())
	return b.String()
}
