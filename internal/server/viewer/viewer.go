// Package viewer is Lodestone's HTTP interface: SPARQL behind its cache, the
// Graph Store Protocol, and the API that every command is a client of.
package viewer

import (
	"cmp"
	"context"
	"net/http"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/crawler"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/query"
	"github.com/lodestone/lodestone/internal/service/sources"
)

// Defaults of a server's Config.
const (
	DefaultCacheSize    = 256 << 20
	DefaultQueryTimeout = time.Minute
	DefaultQueryMemory  = 1 << 30
	DefaultMaxUpload    = 4 << 30
)

// Config says what a Viewer serves, and to whom.
type Config struct {
	// Archive is where things are kept.
	Archive *archive.Archive
	// DiskUsage, if set, measures the data folder.
	DiskUsage func() int64
	// Attend is set if this process runs only the jobs that a command waits for.
	// It sees to it that one is running, or says why it cannot.
	Attend func(crawl.JobID) error
	// RunSources is set if Attend is. It runs the sources that a command waits for.
	RunSources sources.Work
	// FetchContext fetches the remote JSON-LD contexts of a load that asks for them.
	FetchContext ingest.ContextFetcher
	// Network says how SERVICE reaches endpoints, and a recipe that is tried out reaches models.
	Network crawl.Options

	// Cluster, Health and Metrics, if set, add to /api/status, /healthz and /metrics.
	Cluster func(context.Context) (*api.Cluster, error)
	Health  func(context.Context) error
	Metrics prometheus.Collector

	// CacheSize is in bytes; 0 turns the cache off.
	CacheSize int64
	// QueryTimeout and QueryMemory bound a query from the network; 0 takes the default.
	QueryTimeout time.Duration
	QueryMemory  int64
	// MaxQueries is how many queries and exports run at once; 0 takes the default.
	MaxQueries int
	// MaxUpload is the size of the largest request body from the network; 0 takes the default.
	MaxUpload int64
	// Services are the endpoints that SERVICE may call.
	Services []string

	Access Access
}

// A Viewer serves one archive.
type Viewer struct {
	Config
	mux         *http.ServeMux
	patterns    []string // of every route
	queries     *query.Service
	jobs        *crawl.Jobs
	sources     *sources.Service
	metrics     *metrics
	writes      *query.Gate
	large       *query.Gate // for readers' large requests
	pushing     graphLocks
	feeds       feeds
	description atomic.Pointer[description]
}

// New returns a Viewer.
func New(config Config) *Viewer {
	config.QueryTimeout = cmp.Or(config.QueryTimeout, DefaultQueryTimeout)
	config.QueryMemory = cmp.Or(config.QueryMemory, DefaultQueryMemory)
	config.MaxUpload = cmp.Or(config.MaxUpload, DefaultMaxUpload)
	config.MaxQueries = cmp.Or(config.MaxQueries, max(8, 2*runtime.GOMAXPROCS(0)))
	v := &Viewer{Config: config, mux: http.NewServeMux(), jobs: crawler.NewJobs(config.Archive.Catalog)}
	v.writes, v.large = query.NewGate(config.MaxQueries), query.NewGate(config.MaxQueries)
	v.queries = query.New(query.Config{
		Archive: config.Archive, CacheSize: config.CacheSize, MaxReads: config.MaxQueries, Endpoints: config.Services, Network: config.Network,
		Limits:  query.Limits{Timeout: config.QueryTimeout, Memory: config.QueryMemory},
		Observe: func(took time.Duration, err error) { v.metrics.observeQuery(took, err) },
	})
	v.sources = sources.New(config.Archive, config.RunSources)
	v.metrics = newMetrics(v)
	v.mountAPI()
	v.mountPages()
	return v
}
