package lineage

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
)

// GraphName names the graph that holds lineage as PROV-O. It is not stored:
// whoever asks for it has it made from the catalog and the store's versions.
const GraphName = base + "lineage"

// The namespaces of the graph.
const (
	base   = "urn:lodestone:"
	ours   = base + "vocab:"
	prov   = "http://www.w3.org/ns/prov#"
	httpNS = "http://www.w3.org/2011/http#"
)

// A Graph is the lineage of an archive at one moment.
type Graph struct {
	Catalog  *catalog.Catalog
	Snapshot *rdfstore.Snapshot
	// AsOf is the snapshot's event time, or zero for the present.
	AsOf time.Time
	// Pinned leaves out what was recorded after the snapshot's epoch.
	Pinned bool
}

// Quads passes the graph's quads to emit, in memory that does not grow with the archive.
func (g Graph) Quads(ctx context.Context, emit rdf.Handler) error {
	return g.write(ctx, nil, emit)
}

// write emits the quads that have one of some predicates, or all if that is nil.
func (g Graph) write(ctx context.Context, predicates map[string]bool, emit rdf.Handler) error {
	w := &provWriter{Graph: g, predicates: predicates, emit: emit, name: rdf.IRI(GraphName)}
	if g.Pinned {
		if err := w.findCutoff(ctx); err != nil {
			return err
		}
	}
	for _, part := range []func(context.Context) error{w.jobs, w.captures, w.versions} {
		if err := part(ctx); err != nil {
			return err
		}
	}
	return w.err
}

// A provWriter says things about one subject after another. It keeps the first error.
type provWriter struct {
	Graph
	predicates map[string]bool
	emit       rdf.Handler
	cutoff     time.Time // of the epoch's last commit, if the graph is pinned

	name, subject, predicate rdf.Term
	err                      error
}

func (w *provWriter) findCutoff(ctx context.Context) error {
	return w.Snapshot.Histories(ctx, func(history []rdfstore.StoredVersion) error {
		for _, v := range history {
			if v.Committed.After(w.cutoff) {
				w.cutoff = v.Committed
			}
		}
		return nil
	})
}

// shows reports whether something that happened at one time, and was recorded at another, is in the graph.
func (w *provWriter) shows(event, recorded time.Time) bool {
	return (w.AsOf.IsZero() || !event.After(w.AsOf)) && (!w.Pinned || !recorded.After(w.cutoff))
}

func node[T ~int64](kind string, id T) string {
	return base + kind + ":" + strconv.FormatInt(int64(id), 10)
}

func runNode(kind string, capture int64, run int) string {
	return node(kind, capture) + ":" + strconv.Itoa(run)
}

// versionNode goes by the epoch and the document for a version that has no capture.
func versionNode(v rdfstore.StoredVersion) string {
	if v.Capture == 0 {
		return fmt.Sprintf("%sversion:%s:%d:%s", base, v.Epoch, v.Time.UnixMicro(), weburl.Escape(v.Document))
	}
	return runNode("version", v.Capture, v.Run)
}

func (w *provWriter) about(subject string, classes ...string) {
	w.subject = rdf.AppendIRI(w.subject[:0], subject)
	for _, class := range classes {
		w.link(rdf.NS+"type", class)
	}
}

func (w *provWriter) wants(predicate string) bool {
	return w.err == nil && (w.predicates == nil || w.predicates[predicate])
}

func (w *provWriter) say(predicate string, object rdf.Term) {
	w.predicate = rdf.AppendIRI(w.predicate[:0], predicate)
	w.err = w.emit(rdf.Quad{Subject: w.subject, Predicate: w.predicate, Object: object, Graph: w.name})
}

func (w *provWriter) link(predicate, iri string) {
	if iri != "" && w.wants(predicate) {
		w.say(predicate, rdf.IRI(iri))
	}
}

// url links to a URL that a crawl met, which may be too broken to be an IRI.
func (w *provWriter) url(predicate, url string) {
	if w.wants(predicate) && rdf.IsAbsolute(url) {
		w.link(predicate, weburl.Escape(url))
	} else {
		w.text(predicate, url)
	}
}

func (w *provWriter) text(predicate, text string) {
	if text != "" && w.wants(predicate) {
		w.say(predicate, rdf.String(text))
	}
}

func (w *provWriter) number(predicate string, n int64) {
	if w.wants(predicate) {
		w.say(predicate, rdf.Typed(strconv.FormatInt(n, 10), rdf.XSD+"integer"))
	}
}

func (w *provWriter) time(predicate string, t time.Time) {
	if !t.IsZero() && w.wants(predicate) {
		w.say(predicate, rdf.Typed(t.UTC().Format(time.RFC3339Nano), rdf.XSD+"dateTime"))
	}
}
