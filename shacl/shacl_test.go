package shacl_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/testing/rdftest"
	"github.com/lodestone/lodestone/internal/testing/testenv"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/shacl"
	"github.com/lodestone/lodestone/sparql"
)

type sharded []index.Shard

func (s sharded) Shards() []index.Shard { return s }

func inShards(quads []rdf.Quad, n int) sparql.Dataset {
	var all sharded
	for i := range n {
		part := slices.DeleteFunc(slices.Clone(quads), func(q rdf.Quad) bool { return index.ShardOf(q.Subject, n) != i })
		all = append(all, shacl.NewDataset(part).Shards()...)
	}
	return all
}

func reportOf(ctx context.Context, shapesGraph []rdf.Quad, data sparql.Dataset) (rdftest.Node, error) {
	shapes, err := shacl.Compile(shapesGraph)
	if err != nil {
		return rdftest.Node{}, err
	}
	var quads []rdf.Quad
	report := shacl.NewReport(func(q rdf.Quad) error {
		quads = append(quads, q.Clone())
		return nil
	})
	err = shapes.Validate(ctx, data, shacl.Options{}, func(r shacl.Result) error { return report.Add(r, "") })
	err = errors.Join(err, report.Close())
	return rdftest.NewGraph(quads).OfType(shacl.NS + "ValidationReport")[0], err
}

// spell writes a term, or the structure of a path, without the labels of blank nodes.
func spell(n rdftest.Node, deep bool) string {
	if n.Term.Kind() != rdf.KindBlank {
		return n.Term.String()
	}
	text := "["
	for _, property := range []string{
		rdf.NS + "first", rdf.NS + "rest", shacl.NS + "inversePath", shacl.NS + "alternativePath",
		shacl.NS + "zeroOrMorePath", shacl.NS + "oneOrMorePath", shacl.NS + "zeroOrOnePath",
	} {
		if value := n.Get(property); deep && value.Exists() {
			text += property + " " + spell(value, true)
		}
	}
	return text + "]"
}

func linesOf(report rdftest.Node) []string {
	lines := []string{report.Get(shacl.NS + "conforms").Text()}
	for _, result := range report.All(shacl.NS + "result") {
		var line string
		for _, name := range []string{"focusNode", "resultPath", "value", "resultSeverity", "sourceShape", "sourceConstraint", "sourceConstraintComponent"} {
			if value := result.Get(shacl.NS + name); value.Exists() {
				line += name + " " + spell(value, name == "resultPath") + " "
			}
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return lines
}

func messagesOf(report rdftest.Node) (messages []string) {
	for _, result := range report.All(shacl.NS + "result") {
		for _, message := range result.All(shacl.NS + "resultMessage") {
			messages = append(messages, message.Term.String())
		}
	}
	return messages
}

func TestW3CSuite(t *testing.T) {
	const sht = "http://www.w3.org/ns/shacl-test#"
	suite := rdftest.Suite{Dir: filepath.Join(testenv.Unpack(t, "suites/shacl.tar.gz"), "shacl"), Base: "http://suite.test/"}
	entries := suite.Entries(t, suite.Base+"manifest.ttl")
	entries = append(entries, suite.Entries(t, suite.Base+"sparql/component/nodeValidator-001.ttl")...) // which no manifest includes
	if len(entries) != 121 {
		t.Errorf("the suite has %d tests", len(entries))
	}
	for _, entry := range entries {
		t.Run(strings.TrimPrefix(entry.Text(), suite.Base), func(t *testing.T) {
			action, want := entry.Get(rdftest.MF+"action"), entry.Get(rdftest.MF+"result")
			shapes, data := suite.Quads(t, action.Get(sht+"shapesGraph").Text()), suite.Quads(t, action.Get(sht+"dataGraph").Text())
			// $shapesGraph is optional, and a processor without it must report a failure (section 5.3.1).
			mustFail := want.Term.Is(sht+"Failure") || entry.Name() == "shapesGraph-001"
			for _, shards := range []int{1, 3} {
				got, err := reportOf(t.Context(), shapes, inShards(data, shards))
				if mustFail != (err != nil) {
					t.Fatalf("on %d shards, the error is %v", shards, err)
				}
				if mustFail {
					continue
				}
				if !slices.Equal(linesOf(got), linesOf(want)) {
					t.Fatalf("on %d shards, got\n%s\nwant\n%s", shards, strings.Join(linesOf(got), "\n"), strings.Join(linesOf(want), "\n"))
				}
				for _, message := range messagesOf(want) {
					if !slices.Contains(messagesOf(got), message) {
						t.Errorf("%s is not among %s", message, messagesOf(got))
					}
				}
			}
		})
	}
}

func turtle(t *testing.T, text string) []rdf.Quad {
	quads, err := rdftest.Parse(rdf.Turtle, []byte("@prefix : <http://a.test/> . @prefix sh: <"+shacl.NS+"> . @prefix rdf: <"+rdf.NS+"> . "+text), rdf.ReadOptions{Strict: true})
	if err != nil {
		t.Fatal(err)
	}
	return quads
}

func TestIllFormedShapesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		`sh:property [ sh:path :p ; sh:minCount "1" ]`:   `[ sh:path <http://a.test/p> ] in <http://a.test/S> is ill-formed: sh:minCount must be a whole number`,
		`sh:property [ sh:minCount 1 ]`:                  "needs a sh:path",
		`sh:datatype :a, :b`:                             "one sh:datatype, and has 2",
		`sh:pattern "("`:                                 "sh:pattern",
		`sh:nodeKind sh:Iri`:                             "not sh:Iri",
		`sh:node "x"`:                                    "literal where a shape must be",
		`sh:in _:l . _:l rdf:first 1 ; rdf:rest _:l`:     "well-formed list",
		`sh:path _:p . _:p sh:inversePath _:p`:           "contains itself",
		`sh:path _:p . _:p sh:alternativePath (_:p _:p)`: "contains itself",
		`sh:sparql [ sh:select "SELECT $this {" ]`:       "its SPARQL query: line 1",
		`sh:target [ a sh:SPARQLTarget ]`:                "sh:target is not supported",
	} {
		_, err := shacl.Compile(turtle(t, ":S sh:targetNode :x ; "+text+" ."))
		if !errors.As(err, new(*shacl.ShapeError)) || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "<http://a.test/S>") {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestRecursiveShapes(t *testing.T) {
	shapes := turtle(t, `:S sh:targetSubjectsOf :knows ; sh:property [ sh:path :knows ; sh:node :S ], [ sh:path :name ; sh:minCount 1 ] .`)
	var clique, chain strings.Builder
	for i := range 30 {
		for j := range 30 {
			fmt.Fprintf(&clique, ":n%d :name 1 ; :knows :n%d . ", i, j)
		}
	}
	for i := range 6000 {
		fmt.Fprintf(&chain, ":n%d :name 1 ; :knows :n%d . ", i, i+1)
	}
	for data, want := range map[string]int{
		clique.String(): 0,
		// :b has no name, so every link in the ring is at fault, wherever the validation starts.
		`:a :name 1 ; :knows :b . :b :knows :c . :c :name 1 ; :knows :a .`: 4,
	} {
		report, err := reportOf(t.Context(), shapes, shacl.NewDataset(turtle(t, data)))
		if got := len(report.All(shacl.NS + "result")); err != nil || got != want {
			t.Errorf("%d results, want %d: %v", got, want, err)
		}
	}
	if _, err := reportOf(t.Context(), shapes, shacl.NewDataset(turtle(t, chain.String()))); err == nil || !strings.Contains(err.Error(), "steps deep") {
		t.Errorf("a long chain: %v", err)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := reportOf(ended, shapes, shacl.NewDataset(turtle(t, clique.String()))); !errors.Is(err, context.Canceled) {
		t.Errorf("after the context has ended: %v", err)
	}
}
