// Package endpoint copies a SPARQL endpoint. It counts what each graph holds, and reads a small graph
// in one request and a large one by predicate, so that no request sorts the store. An endpoint that
// cannot count its graphs, and a user's own CONSTRUCT, are read in plain pages instead.
package endpoint

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/crawler/fetch"
	"github.com/lodestone/lodestone/internal/crawler/listing"
)

// smallestPage is the size below which a page that times out is not made smaller.
const smallestPage = 10

type endpoint struct {
	base, construct string
	pageSize        int
}

// New returns the endpoint at a URL. If construct is set, only that query's answer is read.
func New(address, construct string, pageSize int) listing.Service {
	address, _, _ = strings.Cut(address, "#")
	base, _ := listing.CutQuery(address, "query")
	return &endpoint{base, construct, pageSize}
}

func (e *endpoint) request(query string) string { return listing.WithQuery(e.base, "query", query) }

func (e *endpoint) First() string {
	if e.construct != "" {
		return e.plainPage(e.pageSize, 0)
	}
	return e.request(part{Step: listGraphs}.query(0))
}

func isSelect(url string) bool { return strings.Contains(url, "query=SELECT") }

func (e *endpoint) Accept(url string) string {
	if isSelect(url) {
		return "application/sparql-results+json, application/sparql-results+xml;q=0.9"
	}
	return "text/turtle, application/n-triples, application/rdf+xml;q=0.9, application/ld+json;q=0.8, */*;q=0.1"
}

// A run is the state from one request to the next.
type run struct {
	// Base is the endpoint's URL before any redirect.
	Base     string `json:"base"`
	PageSize int    `json:"page_size"`
	// Todo is what is left to read, starting with the request that is under way. It is empty for plain pages.
	Todo []part `json:"todo"`
	// Named counts the statements in named graphs.
	Named int `json:"named"`
	// Page is the digest of the page before.
	Page []byte `json:"page"`
	// Counts is set once the endpoint has counted its graphs, in any run.
	Counts bool `json:"counts"`
}

func (e *endpoint) Read(reply listing.Reply, out listing.Sink) (result listing.Result, err error) {
	var s run
	_ = json.Unmarshal(reply.State, &s) // the first run has none
	if reply.First {
		s = run{Base: e.base, PageSize: e.pageSize, Counts: s.Counts}
		if e.construct == "" && !strings.Contains(reply.URL, "query=CONSTRUCT") {
			s.Todo = []part{{Step: listGraphs}}
		}
	}
	at := &endpoint{cmp.Or(s.Base, e.base), e.construct, e.pageSize}
	if isWebPage(reply) && len(s.Todo) == 0 {
		return result, errWebPage
	}
	reply.Failure = withOwnWords(reply)
	if len(s.Todo) == 0 {
		result, err = at.readPlainPage(&s, reply, out)
	} else {
		result, err = at.readPart(&s, reply, out)
	}
	result.State, _ = json.Marshal(s) // it has nothing that JSON cannot hold
	return result, err
}

// isWebPage reports whether a query was answered with a page for people, whose own data is not the answer.
func isWebPage(r listing.Reply) bool { return r.Failure == nil && r.Kind == filters.KindHTML }

// withOwnWords returns a reply's failure, if it has one, with the start of what the endpoint said.
func withOwnWords(r listing.Reply) error {
	if r.Failure == nil || r.Status < http.StatusBadRequest {
		return r.Failure
	}
	words, _ := io.ReadAll(io.LimitReader(r.Body, 300)) // what can be read will do
	return fmt.Errorf("%w: %s", r.Failure, strings.Join(strings.Fields(string(words)), " "))
}

// isTooMuch reports whether a request failed in a way that a smaller one might not.
func isTooMuch(r listing.Reply) bool {
	switch r.Status {
	case 0:
		return errors.As(r.Failure, new(*fetch.Timeout))
	case http.StatusOK, http.StatusPartialContent, http.StatusRequestTimeout, http.StatusInternalServerError, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return r.Failure != nil
	}
	return false
}

func shrunk(size int, cause error, next string) listing.Result {
	return listing.Result{Summary: fmt.Sprintf("to be asked again in pages of %d, after: %v", size, cause), Next: next}
}

var (
	errIgnoresOffset = errors.New("endless paging: the endpoint ignores OFFSET")
	errWebPage       = errors.New("it does not answer as a SPARQL endpoint: the reply to a query is a web page")
)
