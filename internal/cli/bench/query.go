package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/cli/bench/dataset"
	"github.com/lodestone/lodestone/internal/cli/bench/report"
	"github.com/lodestone/lodestone/internal/roles/node"
	"github.com/lodestone/lodestone/internal/server/viewer"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/api/route"
)

// Query loads an archive, and times queries over HTTP with the cache off and on.
type Query struct {
	// Quads is the size of the generated data, unless From is set, which is loaded as it is.
	Quads int64
	From  []dataset.File
	// Queries, if set, replace the built-in ones.
	Queries []dataset.Query
	Shards  int
	Runs    int64
}

// A QueryResult has the queries in the order in which they were asked.
type QueryResult struct {
	Quads       int64         `json:"quads"`
	Shards      int           `json:"shards"`
	LoadSeconds float64       `json:"load_seconds"`
	DiskBytes   int64         `json:"disk_bytes"`
	Queries     []QueryTiming `json:"queries"`
	OneShot     OneShot       `json:"one_shot,omitzero"`
}

// A QueryTiming is one query's figures, or why it has none.
type QueryTiming struct {
	Name     string `json:"name"`
	CacheOff Answer `json:"cache_off,omitzero"`
	CacheOn  Answer `json:"cache_on,omitzero"`
	Error    string `json:"error,omitempty"`
}

// files are a source that sends the user's files as they are.
type files []dataset.File

func (f files) Name(n int64) string { return f[n].Document }

// Write counts no statements, and so takes a line's usual length for one.
func (f files) Write(w io.Writer, n int64) (quads int64, err error) {
	const lineBytes = 150
	file, err := os.Open(f[n].Path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	size, err := io.Copy(w, file)
	return size / lineBytes, err
}

func (q Query) run(ctx context.Context, b *Bench, r *Result) error {
	const name = "query"
	result := &QueryResult{Shards: q.Shards}
	r.Query = result
	subject, queries, err := q.load(ctx, b, name, result)
	if err != nil {
		return err
	}
	if q.Queries != nil {
		queries = q.Queries
	}
	if len(queries) == 0 {
		return errors.New("no subject in the data is an IRI, which the built-in queries need: give --queries")
	}
	var failures []error
	for _, cacheSize := range []int64{0, viewer.DefaultCacheSize} {
		if _, err := b.withServer(ctx, name, cacheSize, func(c *api.Client) error {
			for i, query := range queries {
				b.show("asking "+query.Name, int64(i), int64(len(queries)), "request")
				if cacheSize > 0 && result.Queries[i].Error != "" {
					continue
				}
				answer, err := sparqlRequest(query, nil).measure(ctx, c, q.Runs)
				if ctx.Err() != nil {
					return context.Cause(ctx)
				}
				if cacheSize == 0 {
					result.Queries = append(result.Queries, QueryTiming{Name: query.Name, CacheOff: answer})
				} else {
					result.Queries[i].CacheOn = answer
				}
				if err != nil {
					result.Queries[i].Error, failures = err.Error(), append(failures, fmt.Errorf("the query %s failed: %w", query.Name, err))
				}
			}
			return nil
		}); err != nil {
			return err
		}
	}
	if subject != "" {
		result.OneShot, err = b.oneShot(ctx, name, subject)
	}
	return errors.Join(append(failures, err)...)
}

// load fills the archive, and returns one of its subjects and the queries that suit it.
func (q Query) load(ctx context.Context, b *Bench, name string, result *QueryResult) (subject string, queries []dataset.Query, err error) {
	const documentQuads = 10_000
	world := b.world("query", dataset.Entities(q.Quads), dataset.Entities(min(documentQuads, q.Quads)))
	f, documents := &feed{source: world}, world.Documents()
	if q.From != nil {
		f.source, documents = files(q.From), int64(len(q.From))
		f.skip = func(failure api.LoadFailure) { b.Note("%s: skipped: %s", failure.Document, failure.Reason) }
	}
	result.DiskBytes, err = b.withArchive(ctx, name, sharded(q.Shards), func(n *node.Node) error {
		f.client = n.Client()
		cost, err := costOf(func() error { return f.sendAll(ctx, b, "loading", documents) })
		result.Quads, result.LoadSeconds = f.stored.Quads, cost.Seconds
		if f.stored.Rejected > 0 {
			b.Note("%s rejected; 'lodestone convert' shows which.", units.Count(f.stored.Rejected, "statement"))
		}
		switch {
		case err != nil:
		case result.Quads == 0:
			err = errors.New("no RDF was found")
		case q.From == nil:
			subject, queries = world.IRI(world.Entities/2), world.Queries()
		default:
			subject, err = someSubject(ctx, f.client)
			if subject != "" {
				queries = dataset.GeneralQueries(subject)
			}
		}
		return err
	})
	return subject, queries, err
}

// someSubject returns the first IRI in order that is a subject, or "".
func someSubject(ctx context.Context, c *api.Client) (string, error) {
	var table strings.Builder
	_, err := timedRequest{path: route.Query.Path, query: "SELECT ?s { ?s ?p ?o FILTER isIRI(?s) } ORDER BY ?s LIMIT 1"}.copy(ctx, c, &table)
	_, row, _ := strings.Cut(table.String(), "\n")
	return strings.Trim(row, "<>\r\n"), err
}

func (r *QueryResult) sections() []report.Section {
	archive := units.Count(r.Quads, "quad") + " in " + units.Count(int64(r.Shards), "shard")
	queries := report.Section{Title: "Queries over HTTP on " + archive + ", median ms", Headings: []string{"QUERY", "ROWS", "CACHE OFF", "SLOWEST", "CACHE ON", "FROM CACHE"}}
	chart := report.NewChart("Median ms, on a logarithmic scale", report.LogBars, "cache off", "cache on")
	for _, q := range r.Queries {
		if q.Error != "" {
			queries.Row(q.Name, "failed", "-", "-", "-", "-")
			continue
		}
		cached := "no"
		if q.CacheOn.Cached {
			cached = "yes"
		}
		queries.Row(q.Name, units.Number(q.CacheOff.Rows), report.Figure(q.CacheOff.Median), report.Figure(q.CacheOff.Max), report.Figure(q.CacheOn.Median), cached)
		chart.Add(q.Name, q.CacheOff.Median, q.CacheOn.Median)
	}
	queries.Charts = []report.Chart{chart}
	queries.Notes = []string{
		fmt.Sprintf("Geometric mean: %s ms with the cache off, %s ms with it on.", report.Figure(geometricMean(chart.Series[0].Values)), report.Figure(geometricMean(chart.Series[1].Values))),
		fmt.Sprintf("The load took %s s, and left %s.", report.Figure(r.LoadSeconds), units.Bytes(r.DiskBytes)),
	}
	oneShot := oneShotSection()
	r.OneShot.addTo(&oneShot, archive)
	return []report.Section{queries, oneShot}
}
