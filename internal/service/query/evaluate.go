package query

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/lodestone/lodestone/cache"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/lineage"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
	"github.com/lodestone/lodestone/sparql"
)

// A Request is a query, and what to evaluate it on.
type Request struct {
	// Text is the query, and Base the IRI that its relative references are resolved against.
	Text, Base string
	At         api.Moment
	// Graphs, if set, replaces the dataset that the query names.
	Graphs *sparql.Graphs
	Limits Limits
	// Explain asks for the plan in place of the answer.
	Explain bool
	// Hints asks why the answer is empty, if it is. Such an answer is then not cached.
	Hints bool
	// Why, if set, asks for that page of each row's sources too.
	Why *lineage.Page
}

// Key returns all that an answer depends on, apart from the store. The variant says how the answer is written.
func (r Request) Key(variant ...string) string {
	fields := append([]string{r.Text, r.Base, r.At.Key(), strconv.FormatBool(r.Hints)}, variant...)
	if r.Graphs != nil {
		fields = slices.Concat(fields, r.Graphs.Default, []string{""}, r.Graphs.Named)
	}
	key := make([]byte, 0, len(r.Text)+128)
	for _, field := range fields {
		key = append(append(strconv.AppendInt(key, int64(len(field)), 10), ':'), field...)
	}
	return string(key)
}

// An Evaluation is a parsed query and the snapshot that it will run on.
type Evaluation struct {
	Query    *sparql.Query
	Snapshot *rdfstore.Snapshot
	// Reads says which part of the store the answer depends on.
	Reads rdfstore.ReadSet
	// Repeatable is set if the answer stays the same while that part does.
	Repeatable bool
	// Hints say why the answer is empty, once it has been written, if the request asked.
	Hints []string

	service *Service
	request Request
	ticket  *cache.Ticket // nil if the answer is not for the cache
	err     error         // of the last run
}

// Prepare parses a query and picks its snapshot, without looking in the cache.
func (s *Service) Prepare(r Request) (*Evaluation, error) {
	query, err := sparql.Parse(r.Text, r.Base)
	if err != nil {
		return nil, api.Errorf(http.StatusBadRequest, "%v", err)
	}
	e := &Evaluation{Query: query, Reads: rdfstore.ReadSet{AsOf: r.At.AsOf, Pinned: r.At.Pinned()}, service: s, request: r}
	e.Reads.Predicates, e.Reads.AllPredicates = query.Predicates()
	e.Repeatable = !query.Volatile() && !r.Explain && r.Why == nil && !lineage.Named(r.Text, r.Graphs)
	if r.At.Source != "" && r.At.SourceRevision == 0 { // its key would not change with the source's documents
		e.Repeatable = false
	}
	e.Snapshot, err = s.Snapshot(r.At)
	return e, err
}

// start runs the query, or a variant of it, and has read consume the result.
func (e *Evaluation) start(ctx context.Context, query *sparql.Query, options sparql.Options, read func(context.Context, *sparql.Result) error) error {
	dataset, err := e.dataset(ctx, e.Snapshot, e.request.At, &options)
	if err != nil {
		return err
	}
	result, err := query.Run(ctx, dataset, options)
	if err != nil {
		return err
	}
	if err = read(ctx, result); err == nil && e.request.Hints && !e.request.Explain {
		e.Hints = result.Hints()
	}
	return err
}

func (e *Evaluation) options(ctx context.Context) sparql.Options {
	s, r := e.service, &e.request
	return sparql.Options{
		Graphs: r.Graphs, Why: r.Why != nil, Memory: s.limitsFor(ctx, r.Limits).Memory, Services: s.config.Endpoints, Client: s.endpoints,
		TempDir: s.config.Archive.TempDir,
	}
}

// dataset returns a snapshot, with the lineage graph beside it if the query names that.
func (e *Evaluation) dataset(ctx context.Context, snapshot *rdfstore.Snapshot, at api.Moment, options *sparql.Options) (sparql.Dataset, error) {
	if !lineage.Named(e.request.Text, e.request.Graphs) {
		return snapshot, nil
	}
	return e.service.LineageGraph(snapshot, at).Dataset(ctx, e.Query, options)
}

// DiffRows compares the query's rows at two event times, both at the evaluation's epoch.
func (e *Evaluation) DiffRows(ctx context.Context, from, to time.Time) (diff api.RowDiff, err error) {
	err = e.service.Limit(ctx, e.request.Limits, func(ctx context.Context) error {
		options := e.options(ctx)
		var datasets [2]sparql.Dataset
		for i, asOf := range []time.Time{from, to} {
			snapshot, err := e.service.Snapshot(api.Moment{AsOf: asOf, Epoch: e.Snapshot.Epoch(), Source: e.request.At.Source})
			if err != nil {
				return err
			}
			if datasets[i], err = e.dataset(ctx, snapshot, api.Moment{AsOf: asOf, Epoch: e.request.At.Epoch}, &options); err != nil {
				return err
			}
		}
		diff, err = lineage.DiffRows(ctx, e.Query, datasets[0], datasets[1], options)
		return err
	})
	return diff, err
}

// Select runs one of the program's own queries, and passes each row to visit until that returns
// false. It takes no turn and has no time limit: the caller sees to both.
func Select(ctx context.Context, snapshot *rdfstore.Snapshot, text string, memory int64, visit func([]rdf.Term) bool) error {
	query, err := sparql.Parse(text, "")
	if err != nil {
		return err
	}
	result, err := query.Run(ctx, snapshot, sparql.Options{Memory: memory})
	if err != nil {
		return err
	}
	for row, err := range result.Rows() {
		if err != nil || !visit(row) {
			return err
		}
	}
	return nil
}
