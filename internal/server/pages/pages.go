// Package pages is the viewer's web pages. They are made on the server, by
// templates that escape everything; the scripts only edit queries and swap in
// parts of newer pages. docs/web.md describes them.
package pages

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/crawler"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/query"
	"github.com/lodestone/lodestone/internal/service/sources"
	"github.com/lodestone/lodestone/internal/service/summary"
	"github.com/lodestone/lodestone/internal/service/watch"
)

// Config is what the pages need of the viewer that serves them.
type Config struct {
	Archive *archive.Archive
	Queries *query.Service
	Sources *sources.Service
	// SendFile streams a download. It returns an error only if it has sent nothing.
	SendFile func(w http.ResponseWriter, r *http.Request, name, mediaType string, write func(io.Writer) error) error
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
		{"GET /sources", false, s.sourceList},
		{"GET /add-source", false, s.showSourceForm},
		{"POST /add-source", true, s.saveSource},
		{"GET /sources/{name}", false, s.source},
		{"POST /sources/{name}", true, s.steerSource},
		{"GET /sources/{name}/edit", false, s.showSourceForm},
		{"POST /sources/{name}/edit", true, s.saveSource},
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
		{"GET /query/download", false, s.download},
		{"POST /query/download", false, s.download},
		{"GET /browse", false, s.browse},
		{"GET /vocabularies", false, s.vocabularies},
		{"GET /changes", false, s.changes},
		{"GET /validate", false, s.validate},
		{"POST /validate", false, s.validate},
		{"GET /resource", false, s.resource},
		{"GET /document", false, s.document},
		{"GET /document/diff", false, s.diff},
		{"GET /captures/{id}", false, s.capture},
		{"GET /watches", false, s.watchList},
		{"POST /watches", true, s.addWatch},
		{"GET /watches/{name}", false, s.watch},
		{"GET /watches/{name}/events/{id}", false, s.event},
		{"POST /watches/{name}/remove", true, s.removeWatch},
		{"GET /trends", false, s.showTrends},
		{"GET /trends/subject", false, s.finding},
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
	return withParams(r, name, value).URL.RequestURI()
}

func redirect(w http.ResponseWriter, r *http.Request, to string) error {
	http.Redirect(w, r, to, http.StatusSeeOther)
	return nil
}

// formField reads a field without the space around it, and with the line ends that were typed.
func formField(r *http.Request, name string) string {
	return strings.TrimSpace(unixLines(r.FormValue(name)))
}

func unixLines(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

func pathID(r *http.Request, what string) (int64, error) {
	id, err := strconv.ParseInt(r.PathValue("id"), 10, 64)
	if err != nil || id <= 0 {
		return 0, api.Errorf(http.StatusNotFound, "there is no %s %q: they are named by number", what, r.PathValue("id"))
	}
	return id, nil
}

// intParam reads a parameter that is a whole number, or returns 0 if it is none.
func intParam(r *http.Request, name string) int {
	n, err := strconv.ParseUint(r.FormValue(name), 10, 31)
	if err != nil {
		return 0
	}
	return int(n)
}
