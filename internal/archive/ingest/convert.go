package ingest

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/rdf"
)

// Convert reads a file as a Loader does, and passes its statements to emit instead
// of storing them. Those of a WARC record are in the graph of the record's URL,
// which report is given too. Of the Source, it uses the Input and the base.
func Convert(ctx context.Context, src Source, opts ParseOptions, emit rdf.Handler, report func(url string, p filters.Problem)) (filters.Summary, error) {
	c := &conversion{opts: opts, emit: emit, report: report}
	options := opts.Filters(src.Base)
	options.BaseIsExplicit = src.BaseIsExplicit
	summary, err := filters.Read(ctx, src.Input, options, filters.Sink{
		Quad:    emit,
		Problem: func(p filters.Problem) { report("", p) },
		WARC:    func(r io.Reader) error { return eachEntry(r, "", func(e *entry) error { return c.record(ctx, e) }) },
	})
	summary.Quads += c.total.Quads
	summary.Rejected += c.total.Rejected
	summary.Repaired += c.total.Repaired
	summary.Untidy += c.total.Untidy
	return summary, err
}

type conversion struct {
	opts   ParseOptions
	emit   rdf.Handler
	report func(string, filters.Problem)
	read   int
	total  filters.Summary
}

// record converts one record. Its fault costs the others nothing, unless reading is strict.
func (c *conversion) record(ctx context.Context, record *entry) error {
	defer record.release()
	if !rdf.IsAbsolute(record.URL) || record.Type != "resource" && (record.Type != "response" || record.Status != http.StatusOK) {
		return nil
	}
	if record.cut {
		record.Truncated = "unspecified"
	}
	c.read++
	graph, prefix := rdf.IRI(record.URL), fmt.Sprintf("r%d.", c.read)
	var ours error
	summary, fault := filters.Read(ctx, Reply(record.URL, record.Header, record.body().Reader()), c.opts.Filters(record.URL), filters.Sink{
		Quad: func(q rdf.Quad) error {
			ours = c.emit(rdf.Quad{Subject: PrefixBlanks(prefix, q.Subject), Predicate: q.Predicate, Object: PrefixBlanks(prefix, q.Object), Graph: graph})
			return ours
		},
		Problem: func(p filters.Problem) { c.report(record.URL, p) },
	})
	c.total.Quads += summary.Quads
	c.total.Rejected += summary.Rejected
	c.total.Repaired += summary.Repaired
	c.total.Untidy += summary.Untidy
	if fault == nil && record.Truncated != "" && summary.Quads > 0 {
		fault = fmt.Errorf("the record was truncated (%s)", record.Truncated)
	}
	if fault == nil || ours != nil || c.opts.Strict || ctx.Err() != nil {
		return fault
	}
	c.total.Rejected++
	c.report(record.URL, filters.Problem{Problem: rdf.Problem{Reason: "the rest of the record: " + fault.Error()}})
	return nil
}

// PrefixBlanks puts a prefix on the labels of a term's blank nodes, to keep them apart from another source's.
func PrefixBlanks(prefix string, t rdf.Term) rdf.Term {
	switch t.Kind() {
	case rdf.KindBlank:
		return rdf.Blank(prefix + string(t.Value()))
	case rdf.KindTriple:
		s, p, o := t.Triple()
		return rdf.Triple(PrefixBlanks(prefix, s), p, PrefixBlanks(prefix, o))
	default:
		return t
	}
}
