package rdf_test

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/internal/base/rdfio"
	"github.com/lodestone/lodestone/internal/testing/rdftest"
	"github.com/lodestone/lodestone/internal/testing/testenv"
	"github.com/lodestone/lodestone/rdf"
)

var streamingSyntaxes = []rdf.Syntax{rdf.NTriples, rdf.NQuads, rdf.Turtle, rdf.TriG, rdf.RDFXML}

func TestCorpus(t *testing.T) {
	files := slices.DeleteFunc(testenv.Corpus(t), func(f testenv.CorpusFile) bool {
		return !slices.Contains(streamingSyntaxes, rdf.Syntax(f.Format))
	})
	if len(files) != 1188 {
		t.Errorf("the corpus has %d files in these syntaxes, want 1188", len(files))
	}
	for _, file := range files {
		t.Run(file.Name, func(t *testing.T) {
			t.Parallel()
			document, err := os.ReadFile(file.Path)
			if err != nil {
				t.Fatal(err)
			}
			var problems []rdf.Problem
			quads, err := rdftest.Parse(rdf.Syntax(file.Format), document, rdf.ReadOptions{
				Base: file.Base, Report: func(p rdf.Problem) { problems = append(problems, p) },
			})
			if err != nil {
				t.Fatal(err)
			}
			want := file.Quads
			if count, _, ok := strings.Cut(file.Notes, " quads if rdf:nodeID"); ok {
				want, _ = strconv.Atoi(count)
			}
			if want > 0 {
				if got := rdftest.Distinct(quads); got != want {
					t.Errorf("got %d quads, want %d", got, want)
				}
				if i := slices.IndexFunc(problems, rdf.Problem.Rejected); i >= 0 {
					t.Errorf("rejected: %v", problems[i])
				}
			}
			// The reference parsers pass over DBpedia's untagged rdf:langString.
			problems = slices.DeleteFunc(problems, func(p rdf.Problem) bool { return p.Repair == "untagged-langstring" })
			if file.Status == "agreed" && len(problems) > 0 {
				t.Errorf("a sound file was repaired: %v", problems[0])
			}
			checkRoundTrips(t, quads, func(err error) { t.Log(err) })
		})
	}
}

// checkRoundTrips writes quads in each syntax, and reads them back strictly.
// It tells refused of each one that RDF/XML cannot hold.
func checkRoundTrips(t *testing.T, quads []rdf.Quad, refused func(error)) {
	t.Helper()
	var document bytes.Buffer
	want := make([]rdf.Quad, 0, len(quads))
	for _, syntax := range streamingSyntaxes {
		document.Reset()
		want = want[:0]
		w, err := rdfio.NewWriter(syntax, &document)
		if err != nil {
			t.Fatal(err)
		}
		for _, q := range quads {
			if err := w.Write(q); err != nil {
				if !strings.HasPrefix(err.Error(), "RDF/XML cannot hold") {
					t.Fatalf("%s: %v", syntax, err)
				}
				refused(err)
				continue
			}
			if !syntax.HoldsGraphs() {
				q.Graph = nil
			}
			want = append(want, q)
		}
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		// Quads are compared as they are read, since keeping them takes longer than reading them.
		same, read, equal := sameInOrder(), 0, true
		err = rdfio.Read(syntax, bytes.NewReader(document.Bytes()), rdf.ReadOptions{Strict: true}, func(q rdf.Quad) error {
			equal = equal && read < len(want) && same(q, want[read])
			read++
			return nil
		})
		if err != nil {
			t.Fatalf("reading our own %s: %v", syntax, err)
		}
		if !equal || read != len(want) {
			got, _ := rdftest.Parse(syntax, document.Bytes(), rdf.ReadOptions{Strict: true})
			t.Errorf("through %s: the quads differ in order or content\n%s", syntax, rdftest.Diff(got, want))
		}
	}
}

// sameInOrder returns a quick test of isomorphism for two series of quads that keep their order.
// It is called with each pair in turn.
func sameInOrder() func(p, q rdf.Quad) bool {
	forth, back := map[string]string{}, map[string]string{}
	var same func(x, y rdf.Term) bool
	same = func(x, y rdf.Term) bool {
		switch {
		case x.Kind() == rdf.KindTriple && y.Kind() == rdf.KindTriple:
			xs, xp, xo := x.Triple()
			ys, yp, yo := y.Triple()
			return same(xs, ys) && same(xp, yp) && same(xo, yo)
		case x.Kind() == rdf.KindBlank && y.Kind() == rdf.KindBlank:
			if forth[string(x)] == "" && back[string(y)] == "" {
				forth[string(x)], back[string(y)] = string(y), string(x)
			}
			return forth[string(x)] == string(y)
		default:
			return x.Equal(y)
		}
	}
	return func(p, q rdf.Quad) bool {
		return same(p.Subject, q.Subject) && same(p.Predicate, q.Predicate) && same(p.Object, q.Object) && same(p.Graph, q.Graph)
	}
}
