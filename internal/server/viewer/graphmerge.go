package viewer

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/base/spool"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/ntriples"
)

// graphLocks have the writes to a graph in this process take turns, so that they do not overtake each other.
type graphLocks [64]sync.Mutex

func (l *graphLocks) lock(graph string) (unlock func()) {
	mu := &l[xxh3.HashString(graph)%uint64(len(l))]
	mu.Lock()
	return mu.Unlock
}

// mergeIntoGraph returns, as N-Triples, a graph's triples and those that a request posts to it.
func (v *Viewer) mergeIntoGraph(r *http.Request, p *push) (_ *spool.Buffer, err error) {
	merged := spool.New(v.Archive.TempDir)
	defer func() {
		if err != nil {
			merged.Release()
		}
	}()
	writer, sources := ntriples.NewWriter(merged), 0
	nextSource := func() rdf.Handler {
		sources++
		prefix := fmt.Sprintf("s%d.", sources)
		return func(q rdf.Quad) error {
			q.Subject, q.Object = ingest.PrefixBlanks(prefix, q.Subject), ingest.PrefixBlanks(prefix, q.Object)
			return writer.Write(q)
		}
	}
	snapshot, err := v.Archive.Store.At(p.file.Time, p.seen.Epoch())
	if err != nil {
		return nil, err
	}
	if err := snapshot.Triples(r.Context(), rdf.IRI(p.file.Document), nextSource()); err != nil {
		return nil, err
	}
	opts := p.opts.Filters(p.file.Document)
	opts.Strict, opts.Contexts, opts.TempDir = true, nil, v.Archive.TempDir
	err = eachFile(r, func(body io.Reader, name string, header http.Header) error {
		in := filters.Input{Body: body, Name: name, MediaType: header.Get("Content-Type")}
		summary, err := filters.Read(r.Context(), in, opts, filters.Sink{Quad: nextSource()})
		if err == nil && summary.Outcome != filters.RDF {
			err = errors.New(summary.Reason)
		}
		if err != nil {
			return pushError(p, &ingest.InputError{NotRDF: summary.Outcome == filters.NotRDF, Err: err})
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return merged, writer.Close()
}
