package crawl_test

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/testing/storetest"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql"
	"github.com/lodestone/lodestone/sparql/results"
)

// An engine is a SPARQL endpoint over quads in memory.
type engine struct {
	quads []rdf.Quad
	// Without union, the default graph has only the quads that name no graph.
	union bool
	// maxRows, if set, caps the statements in a reply, and slowFrom is the limit from which a request for them times out.
	maxRows, slowFrom int
}

func (e *engine) Match(context.Context, rdf.Quad) iter.Seq2[rdf.Quad, error] {
	return func(yield func(rdf.Quad, error) bool) {
		for _, q := range e.quads {
			if len(q.Graph) == 0 {
				q.Graph = rdf.IRI("urn:default")
			}
			if !yield(q, nil) {
				return
			}
		}
	}
}

var limitClause = regexp.MustCompile(`LIMIT (\d+)`)

func (e *engine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	text := r.FormValue("query")
	if match := limitClause.FindStringSubmatch(text); match != nil {
		limit, _ := strconv.Atoi(match[1])
		if e.slowFrom > 0 && limit >= e.slowFrom && !strings.Contains(text, "COUNT") {
			<-r.Context().Done()
			return
		}
		if e.maxRows > 0 && limit > e.maxRows {
			text = strings.Replace(text, match[0], fmt.Sprint("LIMIT ", e.maxRows), 1)
		}
	}
	graphs := &sparql.Graphs{Default: []string{"urn:default"}}
	for _, q := range e.quads {
		if len(q.Graph) > 0 && !slices.Contains(graphs.Named, string(q.Graph.Value())) {
			graphs.Named = append(graphs.Named, string(q.Graph.Value()))
		}
	}
	if e.union {
		graphs.Default = graphs.Named
	}
	var result *sparql.Result
	query, err := sparql.Parse(text, "")
	if err == nil {
		result, err = query.Run(r.Context(), sparql.NewDataset(e), sparql.Options{Graphs: graphs})
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	_ = results.Write(w, result, results.For(query.Form())[0])
}

// someGraphs returns N-Quads of three graphs, of which the last has 62 statements, 2 of them with a blank node.
func someGraphs() (text string) {
	for i := range 66 {
		text += fmt.Sprintf("<urn:s%d> <urn:p%d> \"v%d\"@en <urn:g%d> .\n", i, min(i%9, 1), i, min(i/3, 2))
	}
	return text + "<urn:a> <urn:link> _:b <urn:g2> .\n_:b <urn:value> \"joined\" <urn:g2> .\n"
}

func endpointSpec(url string) crawl.Spec {
	s := spec(0)
	s.Endpoints, s.PageSize, s.KeepGraphs = []string{url}, 40, true
	return s
}

var blankLabel = regexp.MustCompile(`_:\S+`)

// hasExactly checks the quads of the graphs whose names start with urn:g, and that they have one blank node.
func (a *fixture) hasExactly(want string) {
	a.t.Helper()
	got := strings.Join(slices.DeleteFunc(a.quads(), func(q string) bool { return !strings.Contains(q, " <urn:g") }), "\n")
	equal(a.t, "blank nodes", len(slices.Compact(blankLabel.FindAllString(got, -1))), 1)
	sorted := func(text string) string {
		return strings.Join(slices.Sorted(strings.SplitSeq(blankLabel.ReplaceAllString(strings.TrimSpace(text), "_:b"), "\n")), "\n")
	}
	equal(a.t, "the copy", sorted(got), sorted(want))
}

func TestAnEndpointIsCopiedWithItsGraphs(t *testing.T) {
	for name, e := range map[string]*engine{"apart": {}, "union": {union: true}, "capped": {maxRows: 2}, "slow": {slowFrom: 20}} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T) {
				a, text, inDefault := newArchive(t), someGraphs(), ""
				if !e.union {
					inDefault = "<urn:s0> <urn:p0> \"v0\"@en .\n<urn:s0> <urn:p0> \"only here\" .\n"
				}
				a.handle("http://a.test/sparql?*", e.ServeHTTP)
				for range 2 {
					e.quads = storetest.Parse(t, text+inDefault)
					status := a.crawl(endpointSpec("http://a.test/sparql"))
					equal(t, "the state and the quads", fmt.Sprintln(status.State, len(a.quads()), status.Reason), fmt.Sprintln("done", len(e.quads), ""))
					a.hasExactly(text)
					_, rest, _ := strings.Cut(text, "<urn:s30>")
					text = "<urn:s30>" + rest
				}
			})
		})
	}
}

func TestABlankNodeInATripleTermStaysTheSameNode(t *testing.T) {
	simulate(t, func(t *testing.T) {
		const text = "<urn:a> <urn:link> _:x <urn:g1> .\n<urn:a> <urn:says> <<( <urn:s> <urn:p> _:x )>> <urn:g1> .\n"
		a, e := newArchive(t), &engine{quads: storetest.Parse(t, text)}
		a.handle("http://a.test/sparql?*", e.ServeHTTP)
		a.crawl(endpointSpec("http://a.test/sparql"))
		a.hasExactly(text)
	})
}

func TestAnEndpointThatGivesLessThanItCountsFails(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a, e := newArchive(t), &engine{quads: storetest.Parse(t, someGraphs())}
		a.handle("http://a.test/sparql?*", e.ServeHTTP)
		a.crawl(endpointSpec("http://a.test/sparql"))
		a.handle("http://a.test/sparql?*", inTurn("OFFSET+40", e, (&engine{}).ServeHTTP))
		equal(t, "the reason", strings.Contains(a.crawl(endpointSpec("http://a.test/sparql")).Reason, "but gave 40"), true)
		a.hasExactly(someGraphs())
	})
}

func TestPlainPagesAreReplacedNotDoubled(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a, e := newArchive(t), &engine{quads: storetest.Parse(t, someGraphs()), union: true}
		a.handle("http://a.test/sparql?*", inTurn("COUNT", e, reply(400, ""), reply(400, "")))
		for range 3 {
			a.crawl(endpointSpec("http://a.test/sparql"))
			equal(t, "quads", len(a.quads()), len(e.quads))
		}
		a.hasExactly(someGraphs())
	})
}

func TestAUsersOwnConstruct(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a, e := newArchive(t), &engine{quads: storetest.Parse(t, someGraphs()), union: true, slowFrom: 20}
		a.handle("http://a.test/sparql?*", e.ServeHTTP)
		s := endpointSpec("http://a.test/sparql")
		s.Construct = "CONSTRUCT { ?s a <urn:T?x> ; <urn:q> ?o } WHERE { ?s <urn:p1> ?o } # no LIMIT"
		equal(t, "the state and the quads", fmt.Sprintln(a.crawl(s).State, len(a.quads())), "done 116\n")
	})
}

func TestAWebPageIsNoEndpoint(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		const data = `<script type="application/ld+json">{"@id": "http://a.test/x", "http://a.test/p": "v"}</script>`
		for _, body := range []string{"<p>Ask here", data} {
			a.handle("http://a.test/form?*", reply(200, "<!doctype html><html><body>"+body, "Content-Type", "text/html"))
			for _, construct := range []string{"", "CONSTRUCT WHERE { ?s ?p ?o }"} {
				s := spec(0)
				s.Endpoints, s.Construct = []string{"http://a.test/form"}, construct
				status := a.crawl(s)
				if status.State != crawl.Failed || !strings.Contains(status.Reason, "does not answer as a SPARQL endpoint") || len(a.quads()) > 0 {
					t.Errorf("%s, with %q: %s (%s), with %d quads", body, construct, status.State, status.Reason, len(a.quads()))
				}
			}
		}
	})
}
