package filters_test

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/rdf"
)

// bzipped is triple and a line end, since Go has no bzip2 compressor.
var bzipped = string(must(hex.DecodeString(
	"425a6839314159265359ad13680800000959940010500180152b404c00002008002000314d3231313104a81a64032556d3743030c39e13347439a531c2821d14e961c88f8bb9229c28485689b40400")))

func packings() map[string]string {
	const line = triple + "\n"
	return map[string]string{
		"gzip": gzipped(line), "bzip2": bzipped, "xz": xzipped(line), "zstd": zstded(line),
		"zip": zipped("a.nt", line), "tar.gz": gzipped(tarred("a.nt", line)),
		"gzip twice": gzipped(gzipped(line)), "all": zstded(zipped("a.tar.xz", xzipped(tarred("a.bz2", bzipped)))),
	}
}

func TestPackingIsUndoneByMagicBytes(t *testing.T) {
	all := packings()
	all["plain"], all["tar"], all["padded gzip"] = triple, tarred("a", triple), all["gzip"]+"\x00\x00\n"
	for name, body := range all {
		t.Run(name, func(t *testing.T) {
			in := filters.Input{Body: iotest.OneByteReader(strings.NewReader(body)), Name: "dump.rdf.gz", MediaType: "application/gzip"}
			readInput(in, filters.Options{}).want(t, triple)
		})
	}
}

func TestJoinedStreamsAreAllRead(t *testing.T) {
	for _, name := range []string{"gzip", "bzip2", "xz", "zstd"} {
		t.Run(name, func(t *testing.T) { read(strings.Repeat(packings()[name], 2), "").want(t, triple, triple) })
	}
}

func TestCutOffStreamIsAFailure(t *testing.T) {
	for name, body := range packings() {
		for cut := 8; cut < len(body); cut++ {
			if r := read(body[:cut], ""); r.err == nil {
				t.Fatalf("%s, cut at %d of %d: outcome %s with no error", name, cut, len(body), r.Outcome)
			}
		}
		if r := read(body[:len(body)/2], ""); !errors.Is(r.err, filters.ErrCutOff) {
			t.Errorf("%s: %v", name, r.err)
		}
	}
	if r := read(tarred("a.nt", triple)[:520], ""); !errors.Is(r.err, filters.ErrCutOff) {
		t.Errorf("tar: %v", r.err)
	}
	long := strings.NewReader(strings.Repeat(triple+"\n", 5000))
	r := readInput(filters.Input{Body: io.MultiReader(long, iotest.ErrReader(io.ErrUnexpectedEOF))}, filters.Options{})
	if !errors.Is(r.err, filters.ErrCutOff) {
		t.Errorf("a body that ends early: %v", r.err)
	}
}

func TestArchiveMembers(t *testing.T) {
	const blank = "_:b0 <http://a.test/p> <<( _:b0 <http://a.test/p> \"x\" )>> .\n"
	files := []string{"README", "About this dump.", "a.nt", blank, "logo.png", "\x89PNG\r\n\x1a\n\x00\x00\x00\x00", "d/b.nt", blank + "broken\n", "a.nt", blank, "empty", ""}
	for _, body := range []string{zipped(files...), tarred(files...)} {
		r := read(body, "")
		if r.Outcome != filters.RDF || r.Members != 6 || r.Skipped != 3 || !slices.Equal(r.members, []string{"a.nt", "d/b.nt", "a.nt"}) {
			t.Fatalf("%+v", r)
		}
		labels := map[string]bool{}
		for _, q := range r.quads {
			words := strings.Fields(q)
			if labels[words[0]] = true; words[0] != words[3] {
				t.Errorf("one node became two: %s", q)
			}
		}
		if len(labels) != 3 {
			t.Errorf("blank nodes of different members were merged: %v", r.quads)
		}
		if len(r.problems) != 1 || r.problems[0].Member != "d/b.nt" || r.problems[0].Line != 2 {
			t.Errorf("problems: %v", r.problems)
		}
		if d := r.decision("skip"); d.Input != "README" {
			t.Errorf("skip: %v", d)
		}
	}
	if r := read(zipped("README", "Nothing here."), ""); r.Outcome != filters.NotRDF {
		t.Errorf("%+v", r)
	}
}

func TestMemberThatBreaksOff(t *testing.T) {
	const broken = triple + "\n<http://a.test/s> <http://a."
	r := read(zipped("a.nt", broken, "b.nt", other), "")
	if r.want(t, triple, other); r.Rejected != 1 {
		t.Errorf("%+v", r.Summary)
	}
	if r := read(zipped("README", "Prose.", "a.nt", broken), ""); r.err == nil || !strings.HasPrefix(r.err.Error(), "a.nt: line 2") {
		t.Errorf("the only document: %v", r.err)
	}
}

func TestLargeZipFromStreamAndFile(t *testing.T) {
	var text strings.Builder
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		fmt.Fprintf(&text, "<http://a.test/%x> <http://a.test/p> \"x\" .\n", random.Uint64())
	}
	body, dir := zipped("a.nt", text.String()), t.TempDir()
	r := readInput(filters.Input{Body: strings.NewReader(body)}, filters.Options{TempDir: dir})
	if left := must(os.ReadDir(dir)); r.err != nil || r.Quads != 20000 || len(left) != 0 {
		t.Fatalf("%d quads, %v, left behind: %v", r.Quads, r.err, left)
	}
	path := filepath.Join(dir, "a.zip")
	must(0, os.WriteFile(path, []byte(body), 0o644))
	file := must(os.Open(path))
	defer file.Close()
	if r := readInput(filters.Input{Body: file}, filters.Options{TempDir: filepath.Join(dir, "absent")}); r.err != nil || r.Quads != 20000 {
		t.Fatalf("%d quads, %v", r.Quads, r.err)
	}
}

func TestUnpackingLimits(t *testing.T) {
	for name, c := range map[string]struct {
		body   string
		limits filters.UnpackLimits
	}{
		"1000 bytes":        {gzipped(strings.Repeat(triple+"\n", 100)), filters.UnpackLimits{Bytes: 1000}},
		"1000 times":        {gzipped(strings.Repeat(gzipped(strings.Repeat("# a comment that goes on and on, and then some\n", 1<<15)), 60)), filters.UnpackLimits{}},
		"1 archive members": {zipped("a", triple, "b", triple), filters.UnpackLimits{Members: 1}},
		"2 layers":          {gzipped(gzipped(gzipped(triple))), filters.UnpackLimits{Layers: 2}},
	} {
		r := readInput(filters.Input{Body: strings.NewReader(c.body)}, filters.Options{Unpacking: c.limits})
		if !errors.Is(r.err, filters.ErrLimit) || !strings.Contains(r.err.Error(), name) {
			t.Errorf("%s: %v", name, r.err)
		}
	}
}

func TestWARCIsHandedOver(t *testing.T) {
	const record = "WARC/1.1\r\nWARC-Type: warcinfo\r\nContent-Length: 0\r\n\r\n\r\n\r\n"
	var got []byte
	sum, err := filters.Read(t.Context(), filters.Input{Body: strings.NewReader(gzipped(record) + gzipped(record))}, filters.Options{},
		filters.Sink{WARC: func(r io.Reader) (err error) { got, err = io.ReadAll(r); return err }})
	if err != nil || sum.Outcome != filters.WARC || string(got) != record+record {
		t.Fatalf("%+v, %v, %q", sum, err, got)
	}
}

func TestUnpackGivesTextAndKind(t *testing.T) {
	const sitemap = "\n<?xml version='1.0' encoding='ISO-8859-1'?><s:urlset xmlns:s='x'>caf\xe9</s:urlset>"
	calls := 0
	err := filters.Unpack(t.Context(), filters.Input{Body: strings.NewReader(gzipped(sitemap))}, filters.Options{}, func(f filters.File) error {
		calls++
		if text := string(must(io.ReadAll(f.Body))); f.Kind != filters.KindXML || f.Root != "urlset" || !strings.Contains(text, "café") {
			t.Errorf("%+v: %q", f, text)
		}
		return nil
	})
	if err != nil || calls != 1 {
		t.Fatal(calls, err)
	}
}

func TestSinkErrorAndCancellationStopReading(t *testing.T) {
	full := errors.New("full")
	_, err := filters.Read(t.Context(), filters.Input{Body: strings.NewReader(zipped("a", triple))}, filters.Options{},
		filters.Sink{Quad: func(rdf.Quad) error { return full }})
	if !errors.Is(err, full) {
		t.Errorf("sink: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := filters.Read(ctx, filters.Input{Body: strings.NewReader(triple)}, filters.Options{}, filters.Sink{}); !errors.Is(err, context.Canceled) {
		t.Errorf("context: %v", err)
	}
}
