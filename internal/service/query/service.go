// Package query answers SPARQL queries for the HTTP API and the web pages alike. It picks
// the snapshot, admits the query, applies its limits, keeps the cache, evaluates, and
// traces rows to their sources. Reading requests and sending replies is the server's job.
package query

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/lodestone/lodestone/cache"
	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/base/memory"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/lineage"
	"github.com/lodestone/lodestone/internal/service/query/kept"
	"github.com/lodestone/lodestone/internal/service/sources"
	"github.com/lodestone/lodestone/internal/service/watch/trend"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
	"github.com/lodestone/lodestone/sparql"
)

// Config says what a Service reads, and within which limits.
type Config struct {
	Archive *archive.Archive
	// CacheSize is in bytes; 0 turns the cache off.
	CacheSize int64
	// Limits are the most that a query may use, unless it is the owner's.
	Limits Limits
	// MaxReads is how many queries and other long reads run at once.
	MaxReads int
	// Endpoints are those that SERVICE may call, and Network says how they are reached.
	Endpoints []string
	Network   crawl.Options
	// Observe, if set, is told of each query that the cache did not answer.
	Observe func(took time.Duration, err error)
}

// Limits bound one query. In a Request, zero takes the service's.
type Limits struct {
	Timeout time.Duration
	Memory  int64
}

// A Service answers queries on one archive. Goroutines may share it.
type Service struct {
	// Reads admits queries. Exports and other long reads take their turns here too.
	Reads *Gate

	config    Config
	cache     *cache.Cache // nil if it is off
	endpoints *http.Client
	members   sources.Members
	results   *kept.Store[*Result]
	paged     *kept.Store[*pagedAnswer]

	trendsMu sync.Mutex
	trends   *trend.Counter // for the size of window that was last asked for
}

// New returns a Service.
func New(config Config) *Service {
	s := &Service{Reads: NewGate(config.MaxReads), config: config, endpoints: newEndpointClient(config.Network)}
	s.results, s.paged = kept.NewStore[*Result](keptLimits), kept.NewStore[*pagedAnswer](keptLimits)
	if config.CacheSize > 0 {
		s.cache = cache.New(config.Archive.Store, min(config.CacheSize, memory.ForCache()))
	}
	return s
}

type ownerKey struct{}

// AsOwner marks ctx as that of the data folder's own user, whom the service's limits do not bind.
func AsOwner(ctx context.Context) context.Context { return context.WithValue(ctx, ownerKey{}, true) }

// IsOwner reports whether AsOwner has marked ctx.
func IsOwner(ctx context.Context) bool { return ctx.Value(ownerKey{}) != nil }

// Snapshot returns the store as it was at a moment.
func (s *Service) Snapshot(at api.Moment) (*rdfstore.Snapshot, error) {
	whole, err := s.config.Archive.Store.At(at.AsOf, at.Epoch)
	if err != nil || at.Source == "" {
		return whole, err
	}
	return s.members.Restrict(context.Background(), s.config.Archive.Catalog, whole, at.Source, at.AsOf)
}

// Diff emits the quads that came or went between two event times, in one document or,
// if that is empty, in all. The caller takes the turn.
func (s *Service) Diff(ctx context.Context, epoch rdfstore.Epoch, from, to time.Time, document string, emit func(q rdf.Quad, added bool) error) error {
	before, err := s.Snapshot(api.Moment{AsOf: from, Epoch: epoch})
	if err != nil {
		return err
	}
	after, err := s.Snapshot(api.Moment{AsOf: to, Epoch: epoch})
	if err != nil {
		return err
	}
	return after.Diff(ctx, before, document, emit)
}

// LineageGraph returns the PROV graph of the snapshot that was taken for a moment.
func (s *Service) LineageGraph(snapshot *rdfstore.Snapshot, at api.Moment) lineage.Graph {
	return lineage.Graph{Catalog: s.config.Archive.Catalog, Snapshot: snapshot, AsOf: at.AsOf, Pinned: at.Pinned()}
}

// limitsFor returns the limits that were asked for, capped by the service's unless the owner asked.
func (s *Service) limitsFor(ctx context.Context, asked Limits) Limits {
	most := s.config.Limits
	asked.Memory = cmp.Or(asked.Memory, most.Memory)
	if IsOwner(ctx) {
		return asked
	}
	return Limits{min(cmp.Or(asked.Timeout, most.Timeout), most.Timeout), min(asked.Memory, most.Memory)}
}

// Limit waits for a turn among the reads, and runs read under a query's time limit.
func (s *Service) Limit(ctx context.Context, asked Limits, read func(context.Context) error) error {
	if err := s.Reads.Enter(ctx); err != nil {
		return err
	}
	defer s.Reads.Leave()
	return s.timed(ctx, asked, read)
}

// timed runs read under a query's time limit.
func (s *Service) timed(ctx context.Context, asked Limits, read func(context.Context) error) error {
	if timeout := s.limitsFor(ctx, asked).Timeout; timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout,
			api.Errorf(http.StatusGatewayTimeout, "the query timed out: it passed its time limit of %s", timeout))
		defer cancel()
	}
	err := read(ctx)
	switch {
	case err != nil && ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, sparql.ErrBadQuery):
		return api.Errorf(http.StatusBadRequest, "%v", err)
	case errors.Is(err, sparql.ErrServiceNotAllowed):
		return api.Errorf(http.StatusForbidden, "%v: add it with --allow-service", err)
	}
	return err
}

// CacheStats returns the cache's counts, which are zero if it is off.
func (s *Service) CacheStats() cache.Stats {
	if s.cache == nil {
		return cache.Stats{}
	}
	return s.cache.Stats()
}

// ClearCaches drops the cached and the kept answers and the trend counts, which may hold data that has been erased.
func (s *Service) ClearCaches() {
	if s.cache != nil {
		s.cache.Clear()
	}
	s.results.Drop(func(*Result) bool { return true })
	s.paged.Drop(func(*pagedAnswer) bool { return true })
	s.trendsMu.Lock()
	defer s.trendsMu.Unlock()
	s.trends = nil
}
