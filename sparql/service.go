package sparql

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/decode"
)

// ErrServiceNotAllowed is the cause of a query's failure when SERVICE names an
// endpoint that Options.Services does not list.
var ErrServiceNotAllowed = errors.New("this endpoint is not among those that SERVICE may call")

// endpoints is the client side of the SPARQL Protocol, for SERVICE.
type endpoints struct {
	allowed []string
	client  *http.Client
}

const (
	maxRedirects = 5
	// decodedSize is about how many bytes of memory a byte of results takes while it is decoded.
	decodedSize = 6
)

func (e endpoints) Select(ctx context.Context, endpoint, query string, variables []string, hold func(int) error) ([][]rdf.Term, error) {
	table, err := e.post(ctx, endpoint, query, hold)
	if err != nil {
		return nil, fmt.Errorf("SERVICE <%s>: %w", endpoint, err)
	}
	rows := make([][]rdf.Term, len(table.Rows))
	for k, row := range table.Rows {
		rows[k] = make([]rdf.Term, len(variables))
		for i, name := range variables {
			if column := slices.Index(table.Variables, name); column >= 0 {
				rows[k][i] = row[column]
			}
		}
	}
	return rows, nil
}

func (e endpoints) post(ctx context.Context, endpoint, query string, hold func(int) error) (*decode.Table, error) {
	if !slices.Contains(e.allowed, endpoint) {
		return nil, ErrServiceNotAllowed
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint, strings.NewReader(url.Values{"query": {query}}.Encode()))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set("Accept", "application/sparql-results+json, application/sparql-results+xml;q=0.9")
	client := *e.client
	client.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		if !slices.Contains(e.allowed, next.URL.String()) {
			return ErrServiceNotAllowed
		}
		if len(via) > maxRedirects {
			return errors.New("too many redirects")
		}
		return nil
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		excerpt, _ := io.ReadAll(io.LimitReader(response.Body, 200))
		return nil, fmt.Errorf("the endpoint answered %d: %q", response.StatusCode, excerpt)
	}
	read := decode.JSON
	if strings.Contains(response.Header.Get("Content-Type"), "xml") {
		read = decode.XML
	}
	table, err := read(meteredReader{response.Body, hold})
	if err != nil {
		return nil, fmt.Errorf("reading its results: %w", err)
	}
	if table.Boolean != nil {
		return nil, errors.New("the endpoint answered with a boolean, not with rows")
	}
	return table, nil
}

// A meteredReader charges what it reads to the query's memory budget.
type meteredReader struct {
	io.Reader
	hold func(bytes int) error
}

func (r meteredReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if over := r.hold(n * decodedSize); over != nil {
		return 0, over
	}
	return n, err
}
