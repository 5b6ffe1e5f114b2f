package bench

import (
	"bytes"
	"context"
	"io"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/lodestone/lodestone/internal/cli/bench/dataset"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/api/route"
)

// A Latency sums up the times of some runs, in milliseconds.
type Latency struct {
	Runs   int     `json:"runs"`
	Median float64 `json:"median_ms"`
	P95    float64 `json:"p95_ms"`
	Max    float64 `json:"max_ms"`
}

// samples are times in milliseconds.
type samples []float64

func (s *samples) time(work func() error) error {
	start := time.Now()
	err := work()
	*s = append(*s, time.Since(start).Seconds()*1000)
	return err
}

func (s samples) latency() Latency {
	n := len(s)
	if n == 0 {
		return Latency{}
	}
	slices.Sort(s)
	return Latency{Runs: n, Median: (s[(n-1)/2] + s[n/2]) / 2, P95: s[(n*95+99)/100-1], Max: s[n-1]}
}

// geometricMean leaves out values that were not measured, and is 0 if none was.
func geometricMean(values []float64) float64 {
	var sum, n float64
	for _, value := range values {
		if value > 0 && !math.IsInf(value, 0) {
			sum, n = sum+math.Log(value), n+1
		}
	}
	if n == 0 {
		return 0
	}
	return math.Exp(sum / n)
}

// A timedRequest is a request that can be made again and again.
type timedRequest struct {
	path   string
	params url.Values
	query  string // is posted, if set
}

func sparqlRequest(q dataset.Query, params url.Values) timedRequest {
	return timedRequest{route.Query.Path, params, q.Text}
}

// An Answer is how long a request takes until the last byte of its reply.
type Answer struct {
	Latency
	// Rows counts the rows of a table, or else the lines of the reply.
	Rows  int64 `json:"rows"`
	Bytes int64 `json:"bytes"`
	// Cached says that the last reply came from the cache.
	Cached bool `json:"cached,omitempty"`
}

// Write counts a reply.
func (a *Answer) Write(p []byte) (int, error) {
	a.Rows, a.Bytes = a.Rows+int64(bytes.Count(p, []byte{'\n'})), a.Bytes+int64(len(p))
	return len(p), nil
}

const tsv = "text/tab-separated-values"

func (q timedRequest) copy(ctx context.Context, c *api.Client, w io.Writer) (http.Header, error) {
	call := api.Request{Path: q.path, Params: q.params}
	if q.query != "" {
		call.Method, call.Body = http.MethodPost, strings.NewReader(q.query)
		call.Header = http.Header{"Content-Type": {"application/sparql-query"}, "Accept": {tsv + ", application/n-triples;q=0.9, */*;q=0.1"}}
	}
	return c.Copy(ctx, w, call)
}

func (q timedRequest) ask(ctx context.Context, c *api.Client) (a Answer, err error) {
	header, err := q.copy(ctx, c, &a)
	if strings.HasPrefix(header.Get("Content-Type"), tsv) {
		a.Rows-- // the heading
	}
	a.Cached = strings.Contains(header.Get("Cache-Status"), "; hit")
	return a, err
}

// measure asks once to warm up, and then times some runs.
func (q timedRequest) measure(ctx context.Context, c *api.Client, runs int64) (Answer, error) {
	a, err := q.ask(ctx, c)
	var times samples
	for ; runs > 0 && err == nil; runs-- {
		err = times.time(func() (err error) {
			a, err = q.ask(ctx, c)
			return err
		})
	}
	if err != nil {
		return Answer{}, err
	}
	a.Latency = times.latency()
	return a, nil
}
