// Package pages is the viewer's web pages. They are made on the server, by
// templates that escape everything; the scripts only edit queries and swap in
// parts of newer pages. docs/web.md describes them.
package pages

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/crawler"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/query"
	"github.com/lodestone/lodestone/internal/service/summary"
	"github.com/lodestone/lodestone/internal/service/watch"
)

// Config is what the pages need of the viewer that serves them.
type Config struct {
	Archive *archive.Archive
	Queries *query.Service
	// Cluster describes the cluster; it is nil on one machine.
	Cluster func(context.Context) (*api.Cluster, error)
	// AskToken puts a field for the server's token in forms; ReadOnly says that it takes no writes.
	AskToken, ReadOnly bool
}

// A Site is the pages of one archive.
type Site struct {
	Config
	jobs    *crawl.Jobs
	views   *summary.Views
	watches watch.Watches
	trends  map[string]*summary.View[api.Trends] // by window
}

// New returns a Site. It starts no work until a page is asked for.
func New(config Config) *Site {
	return &Site{
		Config: config, jobs: crawler.NewJobs(config.Archive.Catalog), views: summary.New(config.Archive.Store),
		watches: watch.Watches{Archive: config.Archive}, trends: trendViews(config),
	}
}

// A Route is a page or a form's target.
type Route struct {
	Pattern string
	Writes  bool
	// Serve returns an error only if it has written nothing.
	Serve func(http.ResponseWriter, *http.Request) error
}

// Routes lists the site's routes, all but that of Static.
func (s *Site) Routes() []Route {
	return []Route{
		{"GET /{$}", false, s.home},
		{"GET /jobs", false, s.jobList},
		{"POST /jobs", true, s.submitJob},
		{"GET /jobs/{id}", false, s.job},
		{"POST /jobs/{id}", true, s.steerJob},
		{"GET /query", false, s.query},
		{"POST /query", false, s.query},
		{"POST /query/check", false, checkQuery},
		{"GET /query/vocabulary", false, s.vocabulary},
		{"GET /query/why", false, s.why},
		{"POST /query/why", false, s.why},
		{"GET /browse", false, s.browse},
		{"GET /resource", false, s.resource},
		{"GET /document", false, s.document},
		{"GET /document/diff", false, s.diff},
		{"GET /captures/{id}", false, s.capture},
		{"GET /watches", false, s.watchList},
		{"POST /watches", true, s.addWatch},
		{"GET /watches/{name}", false, s.watch},
		{"POST /watches/{name}/remove", true, s.removeWatch},
		{"GET /trends", false, s.showTrends},
		{"GET /status", false, s.status},
	}
}

// link returns a path with parameters, which are names and values in turn. Empty ones are left out.
func link(path string, params ...string) string {
	separator := "?"
	for i := 0; i+1 < len(params); i += 2 {
		if params[i+1] != "" {
			path, separator = path+separator+params[i]+"="+url.QueryEscape(params[i+1]), "&"
		}
	}
	return path
}

// linkWithParam returns the address of a request with one parameter changed, or dropped if value is empty.
func linkWithParam(r *http.Request, name, value string) string {
	params := r.URL.Query()
	params.Set(name, value)
	if value == "" {
		params.Del(name)
	}
	return r.URL.Path + "?" + params.Encode()
}

// intParam reads a parameter that is a whole number, or returns 0 if it is none.
func intParam(r *http.Request, name string) int {
	n, err := strconv.ParseUint(r.FormValue(name), 10, 31)
	if err != nil {
		return 0
	}
	return int(n)
}

// A pager holds the addresses of the neighbouring pages, where there are any.
type pager struct{ Previous, Next string }

func pagerFor(r *http.Request, name string, size int, more bool) (p pager) {
	skip := intParam(r, name)
	if skip > 0 {
		p.Previous = linkWithParam(r, name, strconv.Itoa(max(0, skip-size)))
	}
	if more {
		p.Next = linkWithParam(r, name, strconv.Itoa(skip+size))
	}
	return p
}
