package sparql

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lodestone/lodestone/internal/base/retry"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/decode"
	"github.com/lodestone/lodestone/sparql/internal/exec"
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
	// A busy endpoint is asked again this often, if it wants no longer a wait than this.
	maxRetries  = 4
	longestWait = time.Minute
	// decodedSize is about how many bytes of memory a byte of results takes while it is decoded.
	decodedSize = 6
)

func (e endpoints) Select(ctx context.Context, call exec.Call, hold func(int) error) (rows [][]rdf.Term, err error) {
	collect := func(table *decode.Table) {
		for _, found := range table.Rows {
			row := make([]rdf.Term, len(call.Variables))
			for i, name := range call.Variables {
				if column := slices.Index(table.Variables, name); column >= 0 {
					row[i] = found[column]
				}
			}
			rows = append(rows, row)
		}
	}
	table, capped, err := e.ask(ctx, call.Endpoint, call.Prologue+"SELECT * WHERE "+call.Group, hold)
	switch {
	case err == nil && capped:
		err = e.page(ctx, call, table, hold, collect)
	case err == nil:
		collect(table)
	}
	if err != nil {
		return nil, fmt.Errorf("SERVICE <%s>: %w", call.Endpoint, err)
	}
	return rows, nil
}

// page reads an answer that the endpoint has cut short, in sorted pages as long as that first part.
// The sort is in a subquery because Virtuoso refuses a sorted OFFSET beyond 10,000 rows.
func (e endpoints) page(ctx context.Context, call exec.Call, first *decode.Table, hold func(int) error, collect func(*decode.Table)) error {
	size, read := len(first.Rows), 0
	cutShort := fmt.Sprintf("the endpoint cut its answer short at %d rows", size)
	if size == 0 || len(first.Variables) == 0 {
		return errors.New(cutShort)
	}
	sorted := fmt.Sprintf("%sSELECT * WHERE { { SELECT * WHERE %s ORDER BY ?%s } }", call.Prologue, call.Group, strings.Join(first.Variables, " ?"))
	for {
		table, capped, err := e.ask(ctx, call.Endpoint, fmt.Sprintf("%s LIMIT %d OFFSET %d", sorted, size, read), hold)
		if err != nil {
			return fmt.Errorf("%s, and asking for it in pages failed: %w", cutShort, err)
		}
		collect(table)
		read += len(table.Rows)
		switch {
		case len(table.Rows) == size || capped && len(table.Rows) > 0:
		case read < size:
			return fmt.Errorf("%s, and its pages hold only %d", cutShort, read)
		default:
			return nil
		}
	}
}

// ask returns the answer to a query, and whether the endpoint says that it reached its cap on rows.
func (e endpoints) ask(ctx context.Context, endpoint, query string, hold func(int) error) (table *decode.Table, capped bool, err error) {
	response, err := e.send(ctx, endpoint, query)
	if err != nil {
		return nil, false, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		excerpt, _ := io.ReadAll(io.LimitReader(response.Body, 200))
		return nil, false, fmt.Errorf("the endpoint answered %d: %q", response.StatusCode, excerpt)
	}
	if state := response.Header.Get("X-SQL-State"); state != "" {
		return nil, false, fmt.Errorf("the endpoint gave up before its answer was whole: %q, %.200q", state, response.Header.Get("X-SQL-Message"))
	}
	read := decode.JSON
	if strings.Contains(response.Header.Get("Content-Type"), "xml") {
		read = decode.XML
	}
	table, err = read(meteredReader{response.Body, hold})
	if err != nil {
		return nil, false, fmt.Errorf("reading its results: %w", err)
	}
	if table.Boolean != nil {
		return nil, false, errors.New("the endpoint answered with a boolean, not with rows")
	}
	return table, response.Header.Get("X-SPARQL-MaxRows") != "", nil
}

// send posts a query, and posts it again where a redirect leads or when a busy endpoint says to.
// Package http would follow most redirects with a GET, and so without the query.
func (e endpoints) send(ctx context.Context, endpoint, query string) (*http.Response, error) {
	client, backoff := *e.client, retry.Backoff{First: time.Second, Max: longestWait}
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	for redirects, retries := 0, 0; redirects <= maxRedirects; {
		if !slices.Contains(e.allowed, endpoint) {
			if redirects > 0 {
				return nil, fmt.Errorf("it redirects to <%s>: %w", endpoint, ErrServiceNotAllowed)
			}
			return nil, ErrServiceNotAllowed
		}
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint, strings.NewReader(url.Values{"query": {query}}.Encode()))
		if err != nil {
			return nil, err
		}
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		request.Header.Set("Accept", "application/sparql-results+json, application/sparql-results+xml;q=0.9")
		response, err := client.Do(request)
		if err != nil {
			return nil, err
		}
		wait, told := retryAfter(response.Header)
		busy := response.StatusCode == http.StatusTooManyRequests || response.StatusCode == http.StatusServiceUnavailable && told
		if next, err := response.Location(); err == nil && response.StatusCode/100 == 3 {
			response.Body.Close()
			endpoint, redirects = next.String(), redirects+1
			continue
		}
		if !busy || retries == maxRetries {
			return response, nil
		}
		response.Body.Close()
		if !told {
			wait = backoff.Next()
		}
		if wait > longestWait {
			return nil, fmt.Errorf("the endpoint answered %d, and asks for a wait of %s", response.StatusCode, wait.Round(time.Second))
		}
		if err := retry.Sleep(ctx, wait); err != nil {
			return nil, err
		}
		retries++
	}
	return nil, errors.New("too many redirects")
}

func retryAfter(header http.Header) (wait time.Duration, ok bool) {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	until, err := http.ParseTime(text)
	return time.Until(until), err == nil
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
