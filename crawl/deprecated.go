package crawl

import (
	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/crawler"
)

// A Worker runs jobs.
//
// Deprecated: Call Archive.Crawl of package lodestone.
type Worker = crawler.Worker

// NewWorker returns a Worker that stores in an archive.
//
// Deprecated: Call Archive.Crawl of package lodestone.
func NewWorker(a *archive.Archive, opts Options) (*Worker, error) { return crawler.NewWorker(a, opts) }

// NewJobs returns the jobs of a catalog.
//
// Deprecated: Call Archive.Jobs of package lodestone.
func NewJobs(c *catalog.Catalog) *Jobs { return crawler.NewJobs(c) }
