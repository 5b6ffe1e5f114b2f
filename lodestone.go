// Package lodestone opens a Lodestone archive from Go: crawl into it, add documents
// to it, and query any moment of it with SPARQL. It works on the same data folder
// as the lodestone command, which can go on using the folder while it is open here.
//
// OpenReader and Connect read an archive that another process holds.
//
// The packages below it can be used alone: rdf and its syntaxes, filters, sparql
// and rdfstore.
package lodestone

import (
	"context"
	"io"
	"time"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/crawler"
	"github.com/lodestone/lodestone/internal/roles/node"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
	"github.com/lodestone/lodestone/sparql"
)

// An Archive is an open data folder. Goroutines may share it.
type Archive struct{ node *node.Node }

// Open opens the archive in dir; a missing or empty folder becomes a new one.
// If another process holds it, the error is rdfstore.ErrInUse.
func Open(ctx context.Context, dir string) (*Archive, error) {
	n, err := node.Open(ctx, dir, node.Options{})
	if err != nil {
		return nil, err
	}
	return &Archive{n}, nil
}

// Close writes out what is in memory and lets go of the folder.
func (a *Archive) Close() error { return a.node.Close(context.Background()) }

// A Document is a version of a document to add.
type Document struct {
	// Name is the absolute IRI under which it is versioned, and that of its default graph.
	Name string
	// Body may be in any syntax and packing that the archive reads.
	Body io.Reader
	// Time is its event time. The default is now.
	Time time.Time
	// Syntax, if set, is used in place of the one that the bytes suggest.
	Syntax rdf.Syntax
	// Strict stores nothing if the body has a fault. Otherwise a bad statement is rejected alone.
	Strict bool
}

// Added says what Add stored.
type Added struct {
	// Changed reports whether the version differs from the one before it.
	Changed bool
	Quads   int64
	// Rejected counts the bad statements, and Problems holds the first hundred rejections and repairs.
	Rejected int64
	Problems []rdf.Problem
}

// Add stores a new version of a document, which is durable when it returns.
// After an error the earlier version stands.
func (a *Archive) Add(ctx context.Context, d Document) (Added, error) {
	file := ingest.File{Body: d.Body, Document: d.Name, Time: d.Time}
	opts := ingest.ParseOptions{Syntax: d.Syntax, Strict: d.Strict, KeepGraphs: true}
	result, err := ingest.Load(ctx, &a.node.Folder.Archive, file, ingest.LoadOptions{ParseOptions: opts})
	added := Added{Changed: result.Changed > 0, Quads: result.Quads, Rejected: result.Rejected}
	for _, p := range result.Problems {
		added.Problems = append(added.Problems, p.Problem.Problem)
	}
	return added, err
}

// Crawl runs a job to its end, as lodestone crawl does: it resumes an unfinished
// job that asks the same, and otherwise visits the URLs again and stores what has
// changed. The hosts of the seeds are exempt from the address guard.
//
// URLs that fail are no error: the Status counts them, and its State is
// crawl.Failed if every seed did. If ctx ends first, the error is its cause, and
// what was fetched is kept. That is how a job that repeats, or is paused, returns.
func (a *Archive) Crawl(ctx context.Context, spec crawl.Spec, opts crawl.Options) (crawl.Status, error) {
	return a.node.Crawl(ctx, spec, opts)
}

// Jobs returns the archive's jobs, to read their logs or steer them.
func (a *Archive) Jobs() *crawl.Jobs { return crawler.NewJobs(a.node.Folder.Catalog) }

// Query answers a SPARQL query from the latest version of every document.
func (a *Archive) Query(ctx context.Context, query string) (*sparql.Result, error) {
	return a.QueryAsOf(ctx, query, time.Time{})
}

// QueryAsOf answers a SPARQL query from the versions that stood at an event time.
func (a *Archive) QueryAsOf(ctx context.Context, query string, asOf time.Time) (*sparql.Result, error) {
	parsed, err := sparql.Parse(query, "")
	if err != nil {
		return nil, err
	}
	snapshot, err := a.Snapshot(asOf, rdfstore.Epoch{})
	if err != nil {
		return nil, err
	}
	return parsed.Run(ctx, snapshot, sparql.Options{})
}

// Snapshot returns the archive as of an event time and an epoch, either of which
// may be zero, for histories, diffs, exports and queries with options.
func (a *Archive) Snapshot(asOf time.Time, epoch rdfstore.Epoch) (*rdfstore.Snapshot, error) {
	return a.node.Folder.Store.At(asOf, epoch)
}
