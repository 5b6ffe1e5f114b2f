// Package crawl is the crawler: a Spec says what to crawl, Options how requests
// reach the web, and Jobs reports on such requests and steers them. A program
// runs a crawl with Archive.Crawl of package lodestone, whose example shows how.
// docs/crawling.md describes what a crawl does.
package crawl

import (
	"context"
	"io"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/crawler"
)

// What to crawl, and how. docs/crawling.md explains the settings.
type (
	// A Spec is one request to crawl: seeds, depth, scope, pace and budgets. Start
	// from DefaultSpec, since a depth and a delay of zero mean just that.
	Spec = crawler.Spec
	// A Budget bounds the pages, bytes and time of one round of a job.
	Budget = crawler.Budget
	// A Scope says to which hosts links are followed.
	Scope = crawler.Scope
	// Sitemaps says when the sitemaps that robots.txt names are read.
	Sitemaps = crawler.Sitemaps
	// A Duration is a length of time that JSON holds as text: "250ms", "24h", "7d".
	Duration = crawler.Duration
	// Access is what the one who submits a job may grant it, such as private addresses.
	Access = crawler.Access
	// Options are the operator's choices, such as a proxy, which hold for every job.
	Options = crawler.Options
	// A Resolver looks names up. *net.Resolver is one.
	Resolver = crawler.Resolver
	// A BadSeed is a line of a seed list that cannot be used.
	BadSeed = crawler.BadSeed
)

// Jobs, and the reports on them.
type (
	// Jobs records requests to crawl, reports on them and steers them. It runs none.
	Jobs = crawler.Jobs
	// A JobID names a job. Where one is asked for, 0 stands for the newest.
	JobID = crawler.JobID
	// A State is "queued", "running", "paused", "done", "failed" or "cancelled".
	State = crawler.State
	// Status is where a job stands.
	Status = crawler.Status
	// Counts sum up a job, or one of its hosts, over the present round.
	Counts = crawler.Counts
	// HostCounts are the Counts of one host.
	HostCounts = crawler.HostCounts
	// An Entry is one URL of a job: how it was found, and what became of it.
	Entry = crawler.Entry
	// An Outcome says what became of a URL.
	Outcome = crawler.Outcome
	// A LogFilter picks entries. The zero LogFilter picks all.
	LogFilter = crawler.LogFilter
)

// The scopes, and the choices for sitemaps.
const (
	ScopeSite   = crawler.ScopeSite   // the hosts of the seeds, and those that the seeds redirect to
	ScopeDomain = crawler.ScopeDomain // the registrable domains of those hosts
	ScopeAny    = crawler.ScopeAny    // every host

	SitemapsAuto   = crawler.SitemapsAuto   // if a seed is the site's root or its robots.txt
	SitemapsAlways = crawler.SitemapsAlways // those of every site in scope
	SitemapsNever  = crawler.SitemapsNever  // only a sitemap that is a seed, or is linked to
)

// The states of a job. One that repeats stays Running between its rounds.
const (
	Queued    = frontierdb.JobQueued
	Running   = frontierdb.JobRunning
	Paused    = frontierdb.JobPaused
	Done      = frontierdb.JobDone
	Failed    = frontierdb.JobFailed
	Cancelled = frontierdb.JobCancelled
)

// The errors to look for with errors.Is.
var (
	ErrInvalid  = crawler.ErrInvalid  // a Spec, an Access or Options cannot be used
	ErrNotFound = catalog.ErrNotFound // the job does not exist
	ErrState    = crawler.ErrState    // the job's state does not allow what was asked
)

// DefaultSpec returns a Spec with every default, and no seeds.
func DefaultSpec() Spec { return crawler.DefaultSpec() }

// Outcomes lists every outcome, the best first.
func Outcomes() []Outcome { return outcome.All() }

// ReadSeeds reads a list of seeds, which need not fit in memory: a URL on each
// line, or a CSV or TSV table, packed or not, in any common charset. It calls
// found for each URL, and bad for each line that it cannot use.
func ReadSeeds(ctx context.Context, r io.Reader, found func(url string) error, bad func(BadSeed)) error {
	return crawler.ReadSeeds(ctx, r, found, bad)
}
