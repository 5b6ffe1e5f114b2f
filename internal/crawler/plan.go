package crawler

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"time"

	"golang.org/x/time/rate"

	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/archive/destination"
	"github.com/lodestone/lodestone/internal/archive/httpcall"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/archive/recipe"
	"github.com/lodestone/lodestone/internal/crawler/discover"
	"github.com/lodestone/lodestone/internal/crawler/fetch"
	"github.com/lodestone/lodestone/internal/crawler/frontier"
	"github.com/lodestone/lodestone/internal/crawler/polite"
	"github.com/lodestone/lodestone/internal/crawler/process"
	"github.com/lodestone/lodestone/internal/crawler/render"
	"github.com/lodestone/lodestone/internal/crawler/worker"
)

// plan joins a job's stored request to the worker's options.
func (w *Worker) plan(ctx context.Context, job frontierdb.Job) (*worker.Plan, error) {
	var spec Spec
	var access Access
	err := cmp.Or(json.Unmarshal([]byte(job.Spec), &spec), json.Unmarshal([]byte(job.Access), &access))
	if err := cmp.Or(err, spec.Validate(), checkAccess(access.Proxy, access.Contact), checkGrants(spec, access)); err != nil {
		return nil, &frontier.PlanError{Err: err}
	}
	if spec.Render {
		if _, err := render.Find(); err != nil {
			return nil, &frontier.PlanError{Err: err}
		}
	}
	trusted := map[rowid.Host]bool{}
	if access.TrustSeeds {
		hosts, err := w.archive.Catalog.Frontier.SeedHosts(ctx, job.ID)
		if err != nil {
			return nil, err
		}
		for _, host := range hosts {
			trusted[host] = true
		}
	}
	parse := ParseOptions(spec)
	transport, err := w.opts.Transport(access)
	if err != nil {
		return nil, &frontier.PlanError{Err: err}
	}
	parse.Models, parse.Destinations = w.models(access, transport), spec.destinations(transport)
	p := &worker.Plan{
		Frontier: frontier.Plan{
			Budgets: frontier.Budgets{Job: spec.limits(), Host: spec.HostBudget.limits(), Domain: spec.DomainBudget.limits()},
			Focused: !spec.BreadthFirst, Delay: time.Duration(spec.Delay), Every: time.Duration(spec.Every), Prune: spec.Prune,
			ReadsEndpoints: spec.HasServices() || spec.FollowEndpoints, Destinations: parse.Destinations, ScopeByDomain: spec.rules().ByDomain,
		},
		Fetch:   w.policy(spec, access, trusted),
		Process: process.Plan{Rules: spec.rules(), Parse: parse, MaxBytes: spec.MaxDocumentBytes, FixedInterval: spec.FixedInterval, Refetch: spec.Refetch, Render: spec.Render},

		MaxDownloadTime: cmp.Or(time.Duration(spec.MaxDownloadTime), 6*time.Hour), ReadsJSON: len(spec.Context) > 0,
	}
	p.Process.Rules.Round = job.Round
	if job.Source() != 0 {
		run, err := w.archive.Catalog.Sources.Run(ctx, job.ID)
		if err != nil {
			return nil, err
		}
		p.Process.SourceLimits = &run.Limits
	}
	p.Process.Services, _ = spec.services()
	if job.Round == 1 || spec.Every == 0 {
		p.Fetch.Since = job.Since // later rounds use a copy of robots.txt until it expires
	}
	return p, nil
}

// ParseOptions returns how a job's captures are parsed, apart from its recipe and what needs the network.
func ParseOptions(spec Spec) ingest.ParseOptions {
	opts := ingest.ParseOptions{Strict: spec.Strict, KeepGraphs: spec.KeepGraphs, FoldSchema: spec.FoldSchema}
	_ = opts.Choose(spec.choices()) // they were checked when the job was submitted
	return opts
}

func (b Budget) limits() frontier.Budget {
	return frontier.Budget{Pages: b.MaxPages, Bytes: b.MaxBytes, Time: time.Duration(b.MaxTime)}
}

// rules returns the rules of a valid Spec.
func (s *Spec) rules() discover.Rules {
	set := func(iris []string) map[string]bool {
		m := map[string]bool{}
		for _, iri := range iris {
			m[iri] = true
		}
		return m
	}
	include, _ := compilePatterns(s.Include)
	exclude, _ := compilePatterns(s.Exclude)
	return discover.Rules{
		Depth: s.Depth, Anywhere: s.Scope == ScopeAny, ByDomain: s.Scope == ScopeDomain,
		Follow: set(s.Follow), NoFollow: set(s.NoFollow), Include: include, Exclude: exclude,
		AllSitemaps: s.Sitemaps == SitemapsAlways, NoSitemaps: s.Sitemaps == SitemapsNever,
		FollowEndpoints: s.FollowEndpoints, PageSize: s.PageSize, BreadthFirst: s.BreadthFirst,
	}
}

func (w *Worker) policy(spec Spec, access Access, trusted map[rowid.Host]bool) polite.Policy {
	p := polite.Policy{
		Client:    w.client(route{cmp.Or(access.Proxy, w.opts.Proxy), cmp.Or(access.CAFile, w.opts.CAFile)}),
		UserAgent: userAgent(cmp.Or(access.Contact, w.opts.Contact)),
		Delay:     time.Duration(spec.Delay), Timeout: time.Duration(spec.Timeout), MaxWait: time.Duration(spec.MaxWait),
		Secrets: map[string]http.Header{}, Cookies: new(fetch.Cookies),
		Exempt: func(host string) bool {
			return w.opts.AllowPrivate || access.AllowPrivate || trusted[rowid.HostOf(host)]
		},
	}
	for host, fields := range spec.Headers {
		p.Secrets[host] = http.Header{}
		for name, value := range fields {
			p.Secrets[host].Set(name, value)
		}
	}
	if spec.Bandwidth > 0 {
		const burst = 32 << 10 // the most that one read brings
		p.Received = rate.NewLimiter(rate.Limit(spec.Bandwidth), burst).WaitN
	}
	return p
}

// models returns the models that a job's recipe may call.
func (w *Worker) models(access Access, transport http.RoundTripper) *recipe.Models {
	urls := map[string]string{}
	maps.Copy(urls, w.opts.ModelURLs)
	maps.Copy(urls, access.Models)
	return &recipe.Models{URLs: urls, Client: httpcall.NewClient(transport), Catalog: w.archive.Catalog}
}

func (s *Spec) destinations(transport http.RoundTripper) ingest.Destinations {
	if len(s.Destinations) == 0 {
		return ingest.Destinations{}
	}
	to := ingest.Destinations{ByName: map[string]destination.Destination{}, Key: fmt.Sprint(s.Destinations)}
	for name, target := range s.Destinations {
		to.ByName[name] = destination.Open(target, transport)
	}
	return to
}
