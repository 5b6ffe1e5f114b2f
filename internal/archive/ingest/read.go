package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/base/memgraph"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/jsonld"
	"github.com/lodestone/lodestone/rdfstore"
)

const (
	// problemsInMemory is how many problems wait for the commit. More go to the catalog at once.
	problemsInMemory = 2000
	// Every rejection is listed. Repairs, and the decisions about an archive's
	// members, are listed up to these numbers and counted after that.
	listedRepairs   = 1000
	listedDecisions = 1000
)

// A Source is the bytes of a capture, and who else wants to hear what is in them.
type Source struct {
	filters.Input
	// Base is what relative references are resolved against. The default is the document.
	Base string
	// MayBeEmpty makes sound RDF with no statement an empty version. Otherwise
	// the last good version stands.
	MayBeEmpty bool
	// Reopen gives a recipe the same bytes.
	Reopen Opener

	Quad    rdf.Handler
	Link    func(filters.Link)
	Problem func(catalog.Problem)
	WARC    func(io.Reader) error
}

// Read runs the filter and batch stages on an item, and gives it a Reading.
//
// If the bytes are at fault, the reading's outcome says so, and fault is the
// cause. err is a failure of our own, after which the item is worth nothing.
func (p *Pipeline) Read(ctx context.Context, it *Item, src Source, opts ParseOptions) (fault, err error) {
	r := &reader{Pipeline: p, ctx: ctx, it: it, src: src, opts: opts}
	it.Document.ParseFingerprint, it.Result.Recipe = 0, opts.Recipe.Version()
	if opts.Recipe.Queries() {
		r.graph = &boundedGraph{memgraph.New(it.Capture.Document)}
	}
	if len(opts.Destinations.ByName) > 0 {
		it.delivery = newDelivery(p.TempDir, &it.Capture)
	}
	var missed error
	if load := opts.Contexts; load != nil {
		opts.Contexts = func(ctx context.Context, url string) (jsonld.Remote, error) {
			r.remote = true
			remote, err := load(ctx, url)
			if errors.As(err, new(TemporaryError)) && r.wouldLose() {
				missed = fmt.Errorf("the JSON-LD context %s cannot be had for now: %w", url, err)
			}
			return remote, err
		}
	}
	summary, fault := filters.Read(ctx, src.Input, p.filterOptions(cmp.Or(src.Base, it.Capture.Document), opts), filters.Sink{
		Member: r.member, Quad: r.quad, Link: src.Link, Problem: r.problem, Decision: r.decision, WARC: src.WARC,
	})
	fault = cmp.Or(fault, missed)
	it.Result.Syntax, it.Result.Rejected, it.Result.Repaired = summary.Syntax, summary.Rejected, summary.Repaired
	if n := r.decisions - listedDecisions; n > 0 {
		it.Decide(catalog.Decision{Operator: "unpack", Input: "further members", Output: "not listed", Reason: fmt.Sprintf("%d more decisions were made", n)})
	}
	rejection := ""
	if r.err == nil && fault == nil && meetsRecipe(opts.Recipe, summary) {
		rejection, fault = r.applyRecipe(&summary)
	}
	err = cmp.Or(r.err, ctx.Err())
	if r.draft != nil && (err != nil || fault != nil || rejection != "" || summary.Quads == 0) {
		r.draft.Discard()
	}
	switch {
	case err != nil:
		return nil, err
	case fault != nil:
		it.Decline(catalog.Failed, fault.Error())
	case rejection != "":
		it.Retract(catalog.Filtered, rejection)
	case summary.Quads > 0:
		return nil, r.keep(summary)
	case summary.Outcome == filters.Unreadable:
		it.Decline(catalog.Failed, summary.Reason)
	case summary.Outcome == filters.RDF && src.MayBeEmpty && summary.Rejected == 0:
		it.Retract(catalog.Stored, string(summary.Syntax)+" with no statements")
	case summary.Outcome == filters.WARC:
		it.Decline(catalog.NotRDF, "a WARC file, whose records are documents of their own")
	default:
		it.Decline(catalog.NotRDF, cmp.Or(summary.Reason, "it holds no statements"))
	}
	return fault, nil
}

// Scan reads a source for the sake of its Quad and Link alone. It stops at a
// fault as Read did, and does not report it again.
func (p *Pipeline) Scan(ctx context.Context, src Source, opts ParseOptions) (hasData bool, err error) {
	summary, fault := filters.Read(ctx, src.Input, p.filterOptions(src.Base, opts), filters.Sink{Quad: src.Quad, Link: src.Link})
	return fault == nil && summary.Quads > 0, ctx.Err()
}

func (p *Pipeline) filterOptions(base string, o ParseOptions) filters.Options {
	return filters.Options{
		ReadOptions: rdf.ReadOptions{Base: base, Strict: o.Strict, Limits: o.Limits},
		Syntax:      o.Syntax, Contexts: o.Contexts, FoldSchema: o.FoldSchema, Unpacking: o.Unpacking, TempDir: p.TempDir,
	}
}

// A reader is the state of one call of Read.
type reader struct {
	*Pipeline
	ctx  context.Context
	it   *Item
	src  Source
	opts ParseOptions

	draft              *rdfstore.Draft // nil until there is something to put in it
	graph              *boundedGraph   // nil unless the recipe needs it
	repairs, decisions int
	remote             bool // a remote context was used, or missed
	err                error
}

func (r *reader) begin() *rdfstore.Draft {
	if r.draft == nil {
		r.draft = r.Store.NewDraft(r.ctx, r.it.Capture.Document)
	}
	return r.draft
}

// wouldLose reports whether a partial version would replace a whole one.
func (r *reader) wouldLose() bool {
	return r.it.Document.CurrentDigest != nil && r.it.Document.Rejected == 0
}

func (r *reader) member(name string) { r.err = cmp.Or(r.err, r.begin().Member(name)) }

func (r *reader) quad(q rdf.Quad) error {
	if r.err == nil && r.src.Quad != nil {
		r.err = r.src.Quad(q)
	}
	if !r.opts.KeepGraphs {
		q.Graph = nil
	}
	if r.graph.add(q); !r.opts.Recipe.Reshapes() {
		r.add(q)
	}
	return r.err
}

// add makes a statement part of the version.
func (r *reader) add(q rdf.Quad) {
	if r.err == nil {
		r.err = r.begin().Add(q)
	}
	if r.err == nil && r.it.delivery != nil {
		r.err = r.it.delivery.add(q)
	}
}

func (r *reader) decision(d filters.Decision) {
	if r.decisions++; r.decisions <= listedDecisions {
		r.it.Decide(catalog.Decision(d))
	}
}

func (r *reader) problem(found filters.Problem) {
	p := catalog.Problem{Member: found.Member, Problem: found.Problem}
	if r.src.Problem != nil {
		r.src.Problem(p)
	}
	if !p.Rejected() {
		r.repairs++
	}
	if r.err != nil || !p.Rejected() && r.repairs > listedRepairs {
		return
	}
	if r.it.problems = append(r.it.problems, p); len(r.it.problems) >= problemsInMemory {
		r.err = r.Catalog.Update(r.ctx, r.it.recordProblems)
	}
}

func (it *Item) recordProblems(tx *catalog.Tx) (err error) {
	if len(it.problems) == 0 {
		return nil
	}
	if it.Capture.ID == 0 {
		if it.Capture.ID, err = tx.NewCaptureID(); err != nil {
			return err
		}
	}
	err = tx.AddProblems(it.Capture.ID, it.Result.Run, it.recorded, it.problems)
	it.recorded, it.problems = it.recorded+int64(len(it.problems)), it.problems[:0]
	return err
}

// keep makes the draft the item's content.
func (r *reader) keep(summary filters.Summary) error {
	content, err := r.draft.Finish()
	if err != nil {
		return err
	}
	r.it.stand(content, content.Digest[:])
	r.it.Result.Quads = summary.Quads
	if !r.remote {
		r.it.Document.ParseFingerprint = r.opts.fingerprint(r.src.MediaType)
	}
	reason := "read as " + cmp.Or(string(summary.Syntax), "text")
	if summary.Rejected > 0 {
		reason += fmt.Sprintf("; statements rejected: %d", summary.Rejected)
	}
	if i := slices.IndexFunc(r.it.problems, catalog.Problem.Rejected); i >= 0 && r.it.recorded == 0 {
		p := r.it.problems[i]
		reason += fmt.Sprintf(", the first at %v", &rdf.SyntaxError{Position: p.Position, Reason: p.Reason})
	}
	r.it.conclude("filter", catalog.Stored, reason)
	return nil
}
