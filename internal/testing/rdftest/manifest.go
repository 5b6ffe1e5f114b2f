// Package rdftest helps tests run the W3C suites: it reads their manifests and
// compares datasets up to the names of blank nodes.
package rdftest

import (
	"bytes"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/internal/base/rdfio"
	"github.com/lodestone/lodestone/rdf"
)

// MF is the namespace of test manifests.
const MF = "http://www.w3.org/2001/sw/DataAccess/tests/test-manifest#"

// A Suite is a folder of test files, and the IRI at which it is published.
type Suite struct {
	Dir  string
	Base string // ends in "/"
}

// Path returns the file for an IRI under Base, or for a reference relative to it.
func (s Suite) Path(iri string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(iri, s.Base), "#")
	if plain, err := url.PathUnescape(name); err == nil {
		name = plain
	}
	return filepath.Join(s.Dir, filepath.FromSlash(name))
}

// Bytes returns the content of a file of the suite.
func (s Suite) Bytes(t testing.TB, iri string) []byte {
	t.Helper()
	content, err := os.ReadFile(s.Path(iri))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

// Quads parses a file of the suite by its extension, with its IRI as the base.
// Repairs pass, but a rejected statement fails the test.
func (s Suite) Quads(t testing.TB, iri string) []rdf.Quad {
	t.Helper()
	syntax, _ := rdfio.ByExtension(iri)
	quads, err := Parse(syntax, s.Bytes(t, iri), rdf.ReadOptions{
		Base: rdf.Resolve(s.Base, iri),
		Report: func(p rdf.Problem) {
			if p.Rejected() {
				t.Errorf("%s: %s: %s", iri, p.Position, p.Reason)
			}
		},
	})
	if err != nil {
		t.Fatalf("%s: %v", iri, err)
	}
	return quads
}

// Parse returns the quads of a document: on an error, those read before it.
func Parse(syntax rdf.Syntax, document []byte, opts rdf.ReadOptions) ([]rdf.Quad, error) {
	var quads []rdf.Quad
	err := rdfio.Read(syntax, bytes.NewReader(document), opts, func(q rdf.Quad) error {
		quads = append(quads, q.Clone())
		return nil
	})
	return quads, err
}

// Entries returns the tests of a manifest and of those that it includes, in
// order, reading each manifest once. An included manifest that is not in the
// folder is passed over, so a runner should check how many tests it got.
func (s Suite) Entries(t testing.TB, manifest string) []Node {
	t.Helper()
	return s.entries(t, rdf.Resolve(s.Base, manifest), map[string]bool{})
}

func (s Suite) entries(t testing.TB, manifest string, seen map[string]bool) []Node {
	t.Helper()
	seen[manifest] = true
	var entries []Node
	quads := s.Quads(t, manifest)
	graph := NewGraph(quads)
	for _, q := range quads {
		switch {
		case q.Predicate.Is(MF + "entries"):
			entries = append(entries, graph.Node(q.Object).Items()...)
		case q.Predicate.Is(MF + "include"):
			for _, included := range graph.Node(q.Object).Items() {
				if _, err := os.Stat(s.Path(included.Text())); err == nil && !seen[included.Text()] {
					entries = append(entries, s.entries(t, included.Text(), seen)...)
				}
			}
		}
	}
	return entries
}
