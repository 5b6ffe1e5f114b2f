package crawler

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"time"

	"golang.org/x/time/rate"

	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/crawler/discover"
	"github.com/lodestone/lodestone/internal/crawler/fetch"
	"github.com/lodestone/lodestone/internal/crawler/polite"
	"github.com/lodestone/lodestone/internal/crawler/worker"
)

// plan joins a job's stored request to the worker's options.
func (w *Worker) plan(ctx context.Context, job frontierdb.Job) (*worker.Plan, error) {
	var spec Spec
	var access Access
	err := cmp.Or(json.Unmarshal([]byte(job.Spec), &spec), json.Unmarshal([]byte(job.Access), &access))
	if err = cmp.Or(err, spec.Validate(), checkAccess(access.Proxy, access.Contact), checkGrants(spec, access)); err != nil {
		return nil, &worker.PlanError{Err: err}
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
	p := &worker.Plan{
		Rules:    spec.rules(),
		Policy:   w.policy(spec, access, trusted),
		Reading:  ingest.ParseOptions{Strict: spec.Strict, KeepGraphs: spec.KeepGraphs, FoldSchema: spec.FoldSchema},
		Budgets:  worker.Budgets{Job: spec.limits(), Host: spec.HostBudget.limits(), Domain: spec.DomainBudget.limits()},
		MaxBytes: spec.MaxDocumentBytes, Every: time.Duration(spec.Every), FixedInterval: spec.FixedInterval, Prune: spec.Prune,
		ReadsEndpoints: len(spec.Endpoints) > 0 || spec.FollowEndpoints,
	}
	if p.Reading.Models, err = w.opts.models(w.archive.Catalog, access); err == nil {
		p.Reading.Destinations, err = w.opts.destinations(spec, access)
	}
	if err != nil {
		return nil, &worker.PlanError{Err: err}
	}
	p.Rules.Round = job.Round
	if job.Round == 1 || spec.Every == 0 {
		p.Policy.Since = job.Since // later rounds use a copy of robots.txt until it expires
	}
	return p, nil
}

func (b Budget) limits() worker.Budget {
	return worker.Budget{Pages: b.MaxPages, Bytes: b.MaxBytes, Time: time.Duration(b.MaxTime)}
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
		Client: w.client(cmp.Or(access.Proxy, w.opts.Proxy)), UserAgent: userAgent(cmp.Or(access.Contact, w.opts.Contact)),
		Delay: time.Duration(spec.Delay), Timeout: time.Duration(spec.Timeout), MaxWait: time.Duration(spec.MaxWait),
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
