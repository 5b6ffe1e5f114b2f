package rdf_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/lodestone/lodestone/internal/base/rdfio"
	"github.com/lodestone/lodestone/internal/testing/rdftest"
	"github.com/lodestone/lodestone/rdf"
)

// FuzzLines covers N-Triples and N-Quads, which are one reader.
func FuzzLines(f *testing.F) { fuzzReader(f, rdf.NTriples, rdf.NQuads) }

// FuzzTurtle covers Turtle and TriG, which are one reader.
func FuzzTurtle(f *testing.F) { fuzzReader(f, rdf.Turtle, rdf.TriG) }

func FuzzRDFXML(f *testing.F) { fuzzReader(f, rdf.RDFXML) }

const rdf12Seed = `VERSION "1.2" BASE <x:/> PREFIX : <a#> GRAPH _:g { << :s a 1.5e3 ~ :r >> :p <<( [] :p "a"@en--ltr )>> ~ {| :q ( true """b""" :c\.d ) |} }`

func fuzzReader(f *testing.F, syntaxes ...rdf.Syntax) {
	for _, c := range untidyCases() {
		if slices.Contains(syntaxes, c.syntax) {
			f.Add([]byte(c.document), uint64(len(c.name)))
		}
	}
	quads, err := rdftest.Parse(rdf.TriG, []byte(rdf12Seed), rdf.ReadOptions{Strict: true})
	var written bytes.Buffer
	if err != nil || write(syntaxes[len(syntaxes)-1], &written, quads...) != nil {
		f.Fatal("the seed is unsound:", err)
	}
	f.Add(written.Bytes(), uint64(0))
	f.Add([]byte(rdf12Seed), uint64(0))
	f.Add([]byte(about(`<rdf:li rdf:ID="i" rdf:annotation="r" rdf:parseType="Collection"><T xml:base="b/" rdf:ID="j" rdf:type="U"/><T/></rdf:li>`)), uint64(0))
	f.Fuzz(func(t *testing.T, document []byte, seed uint64) {
		for _, syntax := range syntaxes {
			checkReader(t, syntax, document, seed)
		}
	})
}

// The suites' documents, the malformed ones too, hold to what the fuzzers check.
func TestSuiteDocumentsSplitAnywhere(t *testing.T) {
	suite := w3cSuite(t)
	for i, entry := range suite.Entries(t, "rdf12/manifest.ttl") {
		syntax, _ := kindOf(entry)
		checkReader(t, syntax, suite.Bytes(t, entry.Get(rdftest.MF+"action").Text()), uint64(i))
	}
}

// A reading is all that can be observed of reading a document.
type reading struct {
	quads    []rdf.Quad
	problems []rdf.Problem
	err      error
}

func (r reading) String() string { return fmt.Sprint(r.quads, r.problems, r.err) }

func observe(syntax rdf.Syntax, source io.Reader, strict bool) (r reading) {
	r.err = rdfio.Read(syntax, source, rdf.ReadOptions{
		Base: base, Strict: strict, Limits: rdf.Limits{Nesting: 30, TermBytes: 4096, EntityBytes: 1024},
		Report: func(p rdf.Problem) { r.problems = append(r.problems, p) },
	}, func(q rdf.Quad) error {
		r.quads = append(r.quads, q.Clone())
		return nil
	})
	return r
}

func checkReader(t *testing.T, syntax rdf.Syntax, document []byte, seed uint64) {
	t.Helper()
	lenient, strict := observe(syntax, bytes.NewReader(document), false), observe(syntax, bytes.NewReader(document), true)
	for isStrict, whole := range map[bool]reading{false: lenient, true: strict} {
		pieces := &splitter{document, rand.New(rand.NewPCG(seed, 0)), 1 << (seed % 6)}
		if split := observe(syntax, pieces, isStrict); split.String() != whole.String() {
			t.Fatalf("%s, strict %t, seed %d: %q\nwhole: %s\nsplit: %s", syntax, isStrict, seed, document, whole, split)
		}
	}
	if strict.err == nil && strict.String() != lenient.String() {
		t.Fatalf("%s: %q\nstrict:  %s\nlenient: %s", syntax, document, strict, lenient)
	}
	for _, q := range lenient.quads {
		if !utf8.ValidString(q.String()) {
			t.Fatalf("%s: %q gives invalid UTF-8: %q", syntax, document, q)
		}
	}
	checkRoundTrips(t, lenient.quads, func(error) {})
}

// A splitter hands out a document in pieces of random length.
type splitter struct {
	rest    []byte
	random  *rand.Rand
	longest int
}

func (s *splitter) Read(b []byte) (int, error) {
	if len(s.rest) == 0 {
		return 0, io.EOF
	}
	n := copy(b, s.rest[:min(len(s.rest), 1+s.random.IntN(s.longest))])
	s.rest = s.rest[n:]
	return n, nil
}
