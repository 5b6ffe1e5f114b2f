package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/cli/bench/dataset"
	"github.com/lodestone/lodestone/internal/cli/bench/report"
	"github.com/lodestone/lodestone/internal/roles/node"
	"github.com/lodestone/lodestone/internal/service/api"
)

// Crawl crawls a web of small documents on loopback, has plain fetchers fetch the
// same, and then times queries during a second crawl.
type Crawl struct {
	Documents, Hosts int64
	// Runs is how often each query is timed at rest.
	Runs int64
	// Server, if set, does the one crawl, and keeps the data. Its workers reach the web by having WebAddress as their proxy.
	Server     *api.Client
	WebAddress string
}

// A CrawlResult has Lodestone first among its Fetchers.
type CrawlResult struct {
	Documents int64 `json:"documents"`
	Hosts     int64 `json:"hosts"`
	Quads     int64 `json:"quads"`
	DiskBytes int64 `json:"disk_bytes"`
	// Server says that a server did the crawl. Its disk and its processor time are not known.
	Server   bool        `json:"server,omitempty"`
	Fetchers []Fetcher   `json:"fetchers"`
	Queries  []BusyQuery `json:"queries"`
}

// A Fetcher is one client's pass over the web. Its processor time includes the web server's.
type Fetcher struct {
	Name string `json:"name"`
	Cost
	Rate float64 `json:"documents_per_second"`
}

func (c Crawl) world(b *Bench, purpose string) dataset.World {
	w := b.world(purpose, c.Documents, 1)
	w.Hosts = c.Hosts
	return w
}

func (c Crawl) run(ctx context.Context, b *Bench, r *Result) (err error) {
	result, world := &CrawlResult{Documents: c.Documents, Hosts: c.Hosts, Server: c.Server != nil}, c.world(b, "crawl")
	r.Crawl = result
	var childSeconds float64
	pass := func(name string, fetch func(*web) error) error {
		var cost Cost
		err := b.visitingAt(ctx, cmp.Or(c.WebAddress, anyLoopbackPort), world, name, func(w *web) (err error) {
			cost, err = costOf(func() error { return fetch(w) })
			return err
		})
		cost.CPUSeconds += childSeconds
		if err == nil {
			result.Fetchers = append(result.Fetchers, Fetcher{name, cost, float64(c.Documents) / cost.Seconds})
		}
		return err
	}
	withColly := func(w *web) error { return w.fetchWithColly(ctx) }
	if c.Server != nil {
		if err := pass("Lodestone", func(w *web) error { return c.crawlOnServer(ctx, w, result) }); err != nil {
			return err
		}
		return pass("bare colly", withColly)
	}
	result.DiskBytes, err = b.withArchive(ctx, "crawl", node.Options{}, func(n *node.Node) error {
		return pass("Lodestone", func(w *web) error {
			job, err := n.Crawl(ctx, w.spec(), crawl.Options{Proxy: w.proxy})
			result.Quads = job.Quads
			return cmp.Or(err, w.checkStored(job))
		})
	})
	if err != nil {
		return err
	}
	if err := pass("bare colly", withColly); err != nil {
		return err
	}
	if wget, err := exec.LookPath("wget"); err != nil {
		b.Note("wget is not installed, so it is left out.")
	} else if err := pass("wget --warc-file", func(w *web) (err error) {
		childSeconds, err = w.fetchWithWget(ctx, wget, b.scratch)
		return err
	}); err != nil {
		b.Note("wget is left out: %v", err)
	}
	return b.visiting(ctx, c.world(b, "second"), "a crawl beside queries", func(w *web) error {
		return b.withServerProcess(ctx, "crawl", w.proxy, func(client *api.Client) (err error) {
			result.Queries, err = queryLoop{client, world.Queries()}.aroundCrawl(ctx, b, w, c.Runs)
			return err
		})
	})
}

func (c Crawl) crawlOnServer(ctx context.Context, w *web, result *CrawlResult) error {
	job, err := w.crawlOn(ctx, c.Server)
	result.Quads = job.Quads
	switch {
	case job.State.Ended() && w.served.Load() == 0:
		return fmt.Errorf("the server's workers never asked the benchmark's web: start them with --proxy %s", w.proxy)
	case err == nil && job.Changed < job.Documents:
		return errors.New("the server holds this benchmark's data already, and has only compared it: choose another --seed")
	}
	return err
}

// spec asks for the whole web, by links from one seed.
func (w *web) spec() crawl.Spec {
	spec := crawl.DefaultSpec()
	spec.Seeds, spec.Depth, spec.Scope, spec.Delay = []string{w.Name(0)}, int(w.Entities), crawl.ScopeDomain, 0
	return spec
}

func (w *web) checkStored(job crawl.Status) error {
	if job.Documents != w.Entities {
		return fmt.Errorf("the crawl stored %d of %d documents (%s) %s", job.Documents, w.Entities, job.State, job.Reason)
	}
	return nil
}

func (r *CrawlResult) sections() []report.Section {
	fetchers := report.Section{
		Title:    fmt.Sprintf("%s with %s on %s", units.Count(r.Documents, "document"), units.Count(r.Quads, "quad"), units.Count(r.Hosts, "host")),
		Headings: []string{"CLIENT", "SECONDS", "CPU S", "DOCUMENTS/S", "LODESTONE/CLIENT"},
		Notes: []string{
			"Lodestone follows links from one seed, and stores WARC, quads and lineage durably, in " + units.Bytes(r.DiskBytes) + ".",
			"The others are given the URLs and parse nothing: colly keeps nothing, and wget fetches one at a time.",
		},
	}
	if r.Server {
		fetchers.Notes = []string{
			"The server follows links from one seed, and stores WARC, quads and lineage durably. Its own CPU time is not counted here.",
			"colly is given the URLs, and parses and keeps nothing.",
		}
	}
	rates := report.NewChart("Documents a second", report.Bars, "")
	for _, f := range r.Fetchers {
		fetchers.Row(f.Name, report.Figure(f.Seconds), report.Figure(f.CPUSeconds), report.Figure(f.Rate), report.Ratio(r.Fetchers[0].Rate, f.Rate))
		rates.Add(f.Name, f.Rate)
	}
	fetchers.Charts = []report.Chart{rates}

	queries := report.Section{Title: "Queries while a second crawl runs, median ms", Headings: []string{"QUERY", "BEFORE", "AFTER", "DURING", "P95", "RUNS", "DURING/AT REST"}}
	latency := report.NewChart("Median ms, on a logarithmic scale", report.LogBars, "at rest", "during a crawl")
	var ratios []float64
	for _, q := range r.Queries {
		rest := (q.Before.Median + q.After.Median) / 2
		queries.Row(q.Name, report.Figure(q.Before.Median), report.Figure(q.After.Median), report.Figure(q.During.Median),
			report.Figure(q.During.P95), units.Number(int64(q.During.Runs)), report.Ratio(q.During.Median, rest))
		latency.Add(q.Name, rest, q.During.Median)
		ratios = append(ratios, q.During.Median/rest)
	}
	queries.Charts = []report.Chart{latency}
	queries.Notes = []string{"Geometric mean: " + report.Ratio(geometricMean(ratios), 1) + ". The crawl doubles the archive, so at rest is the mean of before and after."}
	return []report.Section{fetchers, queries}
}
