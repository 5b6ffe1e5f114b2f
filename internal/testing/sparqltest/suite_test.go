package sparqltest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/testing/rdftest"
	"github.com/lodestone/lodestone/internal/testing/storetest"
	"github.com/lodestone/lodestone/internal/testing/testenv"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
	"github.com/lodestone/lodestone/sparql"
	"github.com/lodestone/lodestone/sparql/results"
)

const (
	mf = rdftest.MF
	qt = "http://www.w3.org/2001/sw/DataAccess/tests/test-query#"
)

func TestSuites(t *testing.T) {
	t.Parallel()
	dir := testenv.Unpack(t, "suites/sparql10.tar.gz", "suites/sparql11.tar.gz", "suites/sparql12.tar.gz")
	for _, s := range []struct {
		name      string
		manifests []string
		want      tally
	}{
		{"sparql10", []string{"manifest.ttl"}, tally{199, 283, 6}},
		{"sparql11", []string{"manifest-sparql11-query.ttl", "manifest-sparql11-results.ttl", "manifest-sparql11-fed.ttl"}, tally{106, 242, 11}},
		{"sparql12", []string{"manifest.ttl"}, tally{183, 63, 0}},
	} {
		suite := rdftest.Suite{Dir: filepath.Join(dir, s.name), Base: "https://w3c.github.io/rdf-tests/sparql/" + s.name + "/"}
		for _, on := range []struct {
			name   string
			open   func(testing.TB, int) *rdfstore.Store
			shards int
		}{{"1 shard", storetest.New, 1}, {"3 shards", storetest.New, 3}, {"2 remote shards", storetest.NewRemote, 2}} {
			t.Run(fmt.Sprintf("%s on %s", s.name, on.name), func(t *testing.T) {
				t.Parallel()
				r := &runner{T: t, suite: suite, store: on.open(t, on.shards), loaded: map[string][]string{}}
				for _, manifest := range s.manifests {
					for _, entry := range suite.Entries(t, manifest) {
						r.run(entry)
					}
				}
				if r.tally != s.want {
					t.Errorf("ran %+v, want %+v", r.tally, s.want)
				}
			})
		}
	}
}

// A tally counts the tests that passed, and those of them that did so only with numbers compared by value.
type tally struct{ syntax, evaluation, byValue int }

type runner struct {
	*testing.T
	tally
	suite  rdftest.Suite
	store  *rdfstore.Store
	loaded map[string][]string // for each file in the store, the graphs that it declares
	graphs []string            // those files that declare any
}

func (r *runner) run(entry rdftest.Node) {
	var err error
	passed := &r.syntax
	switch kind := strings.TrimSuffix(entry.Type(), "11"); kind {
	case "PositiveSyntaxTest", "NegativeSyntaxTest":
		file := entry.Get(mf + "action").Text()
		_, err = sparql.Parse(string(r.suite.Bytes(r.T, file)), file)
		if syntaxError := new(*rdf.SyntaxError); kind == "NegativeSyntaxTest" {
			if errors.As(err, syntaxError) {
				err = nil
			} else {
				err = fmt.Errorf("want a syntax error, got %v", fmt.Sprint(err))
			}
		}
	case "QueryEvaluationTest", "CSVResultFormatTest":
		passed, err = &r.evaluation, r.evaluate(entry)
	default:
		if !strings.Contains(kind, "Update") {
			r.Errorf("%s: unknown kind of test %s", entry.Name(), kind)
		}
		return
	}
	if err != nil {
		r.Errorf("%s: %v", entry.Text(), err)
	} else {
		*passed++
	}
}

// load stores a file as the graph of its own name, and returns the graphs that it declares.
// Files may declare the same names, so only one such file is in the store at a time.
func (r *runner) load(file string) []string {
	if declared, ok := r.loaded[file]; ok {
		return declared
	}
	quads := r.suite.Quads(r.T, file)
	var declared []string
	for _, q := range quads {
		if q.Graph.Kind() == rdf.KindIRI && !slices.Contains(declared, string(q.Graph.Value())) {
			declared = append(declared, string(q.Graph.Value()))
		}
	}
	if declared != nil {
		for _, other := range r.graphs {
			storetest.Put(r.T, r.store, other, time.Now(), nil)
			delete(r.loaded, other)
		}
		r.graphs = []string{file}
	}
	storetest.Put(r.T, r.store, file, time.Now(), quads)
	r.loaded[file] = declared
	return declared
}

func (r *runner) dataset(action rdftest.Node) *sparql.Graphs {
	graphs := &sparql.Graphs{}
	for _, data := range action.All(qt + "data") {
		graphs.Default, graphs.Named = append(graphs.Default, data.Text()), append(graphs.Named, r.load(data.Text())...)
	}
	for _, data := range action.All(qt + "graphData") {
		r.load(data.Text())
		graphs.Named = append(graphs.Named, data.Text())
	}
	return graphs
}

var fromClause = regexp.MustCompile(`(?i)FROM\s+(?:NAMED\s+)?<([^>]*)>`)

func (r *runner) evaluate(entry rdftest.Node) error {
	action := entry.Get(mf + "action")
	file := action.Get(qt + "query").Text()
	text := string(r.suite.Bytes(r.T, file))
	options := sparql.Options{Graphs: r.dataset(action)}
	for _, from := range fromClause.FindAllStringSubmatch(text, -1) {
		r.load(rdf.Resolve(file, from[1]))
		options.Graphs = nil
	}
	if services := action.All(qt + "serviceData"); services != nil {
		defer r.serve(services, &options)()
	}
	expected := entry.Get(mf + "result").Text()
	result, err := Run(r.Context(), r.store.Now(), text, file, options)
	if err != nil {
		return err
	}
	format := map[string]results.Format{".srx": results.XML, ".csv": results.CSV, ".tsv": results.TSV}[path.Ext(expected)]
	if form := result.Form(); form == sparql.Construct || form == sparql.Describe {
		format = results.Format(rdf.NTriples)
	} else if format == "" {
		format = results.JSON
	}
	var written bytes.Buffer
	if err := results.Write(&written, result, format); err != nil {
		return err
	}
	c := comparison{ordered: orderedQuery(text), lax: entry.Get(mf + "resultCardinality").Exists()}
	got, want := c.read(r.T, written.Bytes(), format), c.expected(r.T, r.suite, expected, format)
	if rdftest.Isomorphic(got, want) {
		return nil
	}
	if diff := rdftest.Diff(byValue(got), byValue(want)); diff != "" {
		return errors.New(diff)
	}
	r.byValue++
	r.Logf("%s agrees by value", entry.Name())
	return nil
}

// serve answers for a test's endpoints from one loopback server, which is all that the client can dial.
func (r *runner) serve(services []rdftest.Node, options *sparql.Options) (stop func()) {
	datasets := map[string]*sparql.Graphs{}
	for _, service := range services {
		datasets[service.Get(qt+"endpoint").Text()] = r.dataset(service)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		remote := *options
		remote.Graphs = datasets["http://"+request.Host+request.URL.Path]
		result, err := Run(request.Context(), r.store.Now(), request.FormValue("query"), "", remote)
		if err == nil {
			err = results.Write(w, result, results.JSON)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	}))
	options.Services = slices.Collect(maps.Keys(datasets))
	options.Client = &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
		},
	}}
	return server.Close
}
