package viewer_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/lodestone/lodestone/internal/base/rdfio"
	"github.com/lodestone/lodestone/internal/server/viewer"
	"github.com/lodestone/lodestone/internal/testing/rdftest"
	"github.com/lodestone/lodestone/internal/testing/testenv"
	"github.com/lodestone/lodestone/rdf"
)

const (
	ht  = "http://www.w3.org/2011/http#"
	cnt = "http://www.w3.org/2011/content#"
	ut  = "http://www.w3.org/2009/sparql/tests/test-update#"
)

// The tests that need Update, the default graph of the Graph Store Protocol, or
// direct graph identification do not apply.
func TestW3CProtocols(t *testing.T) {
	t.Parallel()
	suite := rdftest.Suite{Dir: filepath.Join(testenv.Unpack(t, "suites/sparql11.tar.gz"), "sparql11"), Base: "https://w3c.github.io/rdf-tests/sparql/sparql11/"}
	ran := 0
	for _, test := range slices.Concat(suite.Entries(t, "protocol/manifest.ttl"), suite.Entries(t, "graph-store-protocol/manifest-indirect.ttl")) {
		if strings.HasPrefix(test.Name(), "update_") || test.Name() == "put_get_default" {
			continue
		}
		ran++
		t.Run(test.Name(), func(t *testing.T) {
			s := newSite(t, viewer.Config{CacheSize: 1 << 20})
			for _, data := range test.All(ut + "graphData") {
				name := url.QueryEscape(data.Get("http://www.w3.org/2000/01/rdf-schema#label").Text())
				s.expect(s.do("PUT", "/store?graph="+name, string(suite.Bytes(t, data.Get(ut+"graph").Text()))), http.StatusCreated, "")
			}
			location := ""
			for _, request := range test.Get(rdftest.MF + "action").Get(ht + "requests").Items() {
				path := strings.NewReplacer("/sparql/", "/sparql", "/gsp?", "/store?", "$LOCATION$", location).Replace(request.Get(ht + "absolutePath").Text())
				if path == "/gsp" {
					path = "/store"
				}
				got := s.do(request.Get(ht+"methodName").Text(), path, bodyOf(request), headersOf(request)...)
				location = got.header.Get("Location")
				checkResponse(t, got, request.Get(ht+"resp"))
			}
		})
	}
	if ran != 27+8 {
		t.Errorf("ran %d tests", ran)
	}
}

func bodyOf(message rdftest.Node) string {
	body := message.Get(ht + "body")
	text := body.Get(cnt + "chars").Text()
	if body.Get(cnt+"characterEncoding").Text() == "UTF-16" {
		text, _ = unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)
	}
	return text
}

func headersOf(message rdftest.Node) (headers []string) {
	for _, header := range message.Get(ht + "headers").Items() {
		headers = append(headers, header.Get(ht+"fieldName").Text(), header.Get(ht+"fieldValue").Text())
	}
	return headers
}

func checkResponse(t *testing.T, got reply, want rdftest.Node) {
	t.Helper()
	names := []string{fmt.Sprintf("StatusCode%dxx", got.status/100), strings.ReplaceAll(http.StatusText(got.status), " ", "")}
	if !slices.ContainsFunc(want.All(rdftest.MF+"expectedStatus"), func(n rdftest.Node) bool { return slices.Contains(names, n.Name()) }) {
		t.Fatalf("got %d %s", got.status, got.body)
	}
	for pair := range slices.Chunk(headersOf(want), 2) {
		if got.header.Get(pair[0]) != pair[1] {
			t.Errorf("%s is %q, want %q", pair[0], got.header.Get(pair[0]), pair[1])
		}
	}
	var answer struct {
		Boolean *bool
		Results *struct{}
	}
	switch format := want.Get(rdftest.MF + "expectedFormat").Text(); {
	case format == "boolean" || format == "tabular":
		expected := want.Get(rdftest.MF + "expectedBoolean")
		err := json.Unmarshal([]byte(got.body), &answer)
		if err != nil || (answer.Boolean != nil) != (format == "boolean") || (answer.Results != nil) != (format == "tabular") ||
			expected.Exists() && fmt.Sprint(*answer.Boolean) != expected.Text() {
			t.Errorf("got %s, want a %s result %s", got.body, format, expected.Text())
		}
	case format == "RDF" || bodyOf(want) != "":
		syntax, _ := rdfio.ByMediaType(got.header.Get("Content-Type"))
		quads, err := rdftest.Parse(syntax, []byte(got.body), rdf.ReadOptions{Strict: true})
		expected, _ := rdftest.Parse(rdf.Turtle, []byte(bodyOf(want)), rdf.ReadOptions{})
		if err != nil || format == "" && !rdftest.Isomorphic(quads, expected) {
			t.Errorf("%v\n%s", err, rdftest.Diff(quads, expected))
		}
	}
}
