package shard

import (
	"context"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/store/segment"
	"github.com/lodestone/lodestone/internal/store/wire"
	"github.com/lodestone/lodestone/rdf"
)

// A Reader is all that is asked of a shard at one moment.
// Terms go in and out as text, and contents have the same numbers on every
// shard, so the answers of several shards can be put together. What a visitor
// is given is valid during the call.
type Reader interface {
	index.Shard

	// Only returns the shard at the same moment, with nothing of any document outside a set.
	Only(documents *DocumentSet) Reader
	// Versions returns each document's versions at any event time, oldest first.
	Versions(ctx context.Context, documents []string) ([][]segment.Version, error)
	// Current returns the version that the moment shows of each document, or the zero Version. It reads no history.
	Current(ctx context.Context, documents []string) ([]segment.Version, error)
	// Since visits the versions that were committed after a position, in the order of the log.
	Since(ctx context.Context, position uint64, visit func(document string, version segment.Version) error) error
	// Related returns, by document and oldest first, the few stored versions that bear on some that are
	// being added: those versions themselves and the one before each, one with the same content, and the
	// document's last in event time, in the log and by the number of its content.
	Related(ctx context.Context, versions []wire.Version) (map[string][]segment.Version, error)
	// Histories visits the Versions of every document.
	Histories(ctx context.Context, visit func(document string, versions []segment.Version) error) error
	// Usage measures the shard. Every shard has all documents, so one is asked to count them.
	Usage(ctx context.Context, countDocuments bool) (Usage, error)
	// DocumentsInGraph returns the documents that have visible quads in a graph.
	DocumentsInGraph(ctx context.Context, graph rdf.Term) ([]string, error)
	// Export emits the visible quads, or triples, of one graph or of all.
	Export(ctx context.Context, graph rdf.Term, quads bool, emit rdf.Handler) error

	// Facts visits each quad that matches a pattern, visible or not, once for each
	// document that has stated it. An empty term in the pattern matches any.
	Facts(ctx context.Context, pattern rdf.Quad, visit func(Fact) error) error
	// Diff emits what changed from an earlier moment, in one document or, given "", in all.
	Diff(ctx context.Context, from Moment, document string, emit func(q rdf.Quad, added bool) error) error
	// Additions counts the quads that each step from one content of a document to another adds.
	Additions(ctx context.Context, document string, steps []Step) ([]int64, error)
	// Tallies counts what each step, of the document at the same place, added and removed.
	Tallies(ctx context.Context, documents []string, steps []Step) ([]Tally, error)
}

// Usage says how much a shard holds.
type Usage struct {
	Documents, Quads, Versions int64 // as of the moment
	Segments                   int
	Terms, Rows, Bytes         int64
}

// A Fact is a quad, a document, and the contents of that document that have the quad.
type Fact struct {
	Quad     rdf.Quad
	Document string
	Runs     Runs
}

// Runs is a set of contents, as ascending runs with gaps between them.
type Runs []Run

// A Run is the contents from First to Last.
type Run struct{ First, Last segment.Content }

// Hold reports whether the set has a content.
func (runs Runs) Hold(c segment.Content) bool {
	for _, run := range runs {
		if run.First <= c && c <= run.Last {
			return true
		}
	}
	return false
}

// A Step leads from one content of a document to another.
type Step struct{ From, To segment.Content }
