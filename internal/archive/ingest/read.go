package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/base/memgraph"
	"github.com/lodestone/lodestone/internal/store/writer"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/jsonld"
	"github.com/lodestone/lodestone/rdfstore"
)

const (
	// Every rejection is listed. Repairs, and the decisions about an archive's
	// members, are listed up to these numbers and counted after that.
	listedRepairs   = 1000
	listedDecisions = 1000
)

// LeftToRendering is the reason for a page whose few statements are taken from its rendered form instead.
const LeftToRendering = "HTML with only Open Graph or the like, which is to be rendered"

// A Source is the bytes of a capture, and who else wants to hear what is in them.
type Source struct {
	filters.Input
	// Base is what relative references are resolved against. The default is the document.
	Base string
	// BaseIsExplicit says that a user gave Base.
	BaseIsExplicit bool
	// MayBeEmpty makes sound RDF with no statement an empty version. Otherwise
	// the last good version stands.
	MayBeEmpty bool
	// AwaitEarlier, if set, returns once the document's earlier captures are in the store.
	AwaitEarlier func() error
	// WillBeRendered is set for a page whose scripts are run if it has no data. Open Graph and the like then count as none.
	WillBeRendered bool
	// Reopen gives a recipe the same bytes.
	Reopen Opener

	Quad       rdf.Handler
	Link       func(filters.Link)
	Problem    func(capturedb.Problem)
	WARC       func(io.Reader) error
	GzipMember func(filters.GzipMember)
}

// Read parses a capture, applies the recipe, and gives the item its Result.
//
// If the bytes are at fault, the outcome says so, and Item.Fault is the cause.
// An error is a failure of our own, after which the item is worth nothing.
func Read(ctx context.Context, a *archive.Archive, it *Item, src Source, opts ParseOptions) error {
	r := &reader{archive: a, ctx: ctx, it: it, src: src, opts: opts}
	it.Document.ParseFingerprint, it.Result.Recipe = 0, opts.Recipe.Version()
	if opts.Recipe.NeedsGraph() {
		r.graph = &boundedGraph{memgraph.New(it.Capture.Document)}
	}
	if len(opts.Destinations.ByName) > 0 {
		it.delivery = newDelivery(a.TempDir, &it.Capture)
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
	options := filterOptions(a, cmp.Or(src.Base, it.Capture.Document), opts)
	options.BaseIsExplicit = src.BaseIsExplicit
	summary, fault := filters.Read(ctx, src.Input, options, filters.Sink{
		Member: r.member, Quad: r.quad, Link: src.Link, Problem: r.problem, Decision: r.decision, WARC: src.WARC, GzipMember: src.GzipMember,
	})
	fault = cmp.Or(fault, missed)
	it.Result.Syntax, it.Result.Rejected, it.Result.Repaired = summary.Syntax, summary.Rejected, summary.Repaired
	it.Untidy = summary.Untidy
	if n := r.decisions - listedDecisions; n > 0 {
		it.Decide(capturedb.Decision{Operator: "unpack", Input: "further members", Output: "not listed", Reason: fmt.Sprintf("%d more decisions were made", n)})
	}
	if src.WillBeRendered && summary.Incidental {
		summary.Quads, summary.Outcome, summary.Reason = 0, filters.NotRDF, LeftToRendering
	} else if r.err == nil && fault == nil {
		it.Holding, r.err = r.isHoldingPage(summary)
	}
	if it.Holding {
		summary.Quads, summary.Outcome, summary.Reason = 0, filters.NotRDF, "HTML with only Open Graph or the like, where there was data"
	}
	rejection := ""
	if r.err == nil && fault == nil && recipeApplies(opts.Recipe, summary) {
		rejection, fault = r.applyRecipe(&summary)
	}
	err := cmp.Or(r.err, ctx.Err())
	if r.draft != nil && (err != nil || fault != nil || rejection != "" || summary.Quads == 0) {
		r.draft.Discard()
	}
	switch {
	case err != nil:
		return err
	case fault != nil:
		it.Fault = fault
		it.Decline(outcome.Failed, fault.Error())
	case rejection != "":
		it.Retract(outcome.Filtered, rejection)
	case summary.Quads > 0:
		return r.keep(summary)
	case summary.Outcome == filters.Unreadable:
		it.Decline(outcome.Failed, summary.Reason)
	case summary.Outcome == filters.RDF && src.MayBeEmpty && summary.Rejected == 0:
		it.Retract(outcome.Stored, string(summary.Syntax)+" with no statements")
	case summary.Outcome == filters.WARC:
		it.Decline(outcome.NotRDF, "a WARC file, whose records are documents of their own")
	default:
		it.Decline(outcome.NotRDF, cmp.Or(summary.Reason, "it holds no statements"))
	}
	return nil
}

// Scan reads a source for the sake of its Quad and Link alone. It stops at a
// fault as Read did, and does not report it again.
func Scan(ctx context.Context, a *archive.Archive, src Source, opts ParseOptions) (hasData bool, err error) {
	summary, fault := filters.Read(ctx, src.Input, filterOptions(a, src.Base, opts), filters.Sink{Quad: src.Quad, Link: src.Link})
	return fault == nil && summary.Quads > 0, ctx.Err()
}

func filterOptions(a *archive.Archive, base string, o ParseOptions) filters.Options {
	opts := o.Filters(base)
	opts.TempDir = a.TempDir
	return opts
}

// A reader is the state of one call of Read.
type reader struct {
	archive *archive.Archive
	ctx     context.Context
	it      *Item
	src     Source
	opts    ParseOptions

	draft              *rdfstore.Draft // nil until there is something to put in it
	graph              *boundedGraph   // nil unless the recipe needs it
	repairs, decisions int
	remote             bool // a remote context was used, or missed
	err                error
}

func (r *reader) begin() *rdfstore.Draft {
	if r.draft == nil {
		r.draft = r.archive.Store.NewDraft(r.ctx, r.it.Capture.Document)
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
	r.graph.add(q)
	if !r.opts.Recipe.Reshapes() {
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
	r.decisions++
	if r.decisions <= listedDecisions {
		r.it.Decide(capturedb.Decision(d))
	}
}

func (r *reader) problem(found filters.Problem) {
	p := capturedb.Problem{Member: found.Member, Problem: found.Problem}
	if r.src.Problem != nil {
		r.src.Problem(p)
	}
	if !p.Rejected() {
		r.repairs++
	}
	if r.err != nil || !p.Rejected() && r.repairs > listedRepairs {
		return
	}
	r.err = r.archive.AddProblem(r.ctx, &r.it.Write, p)
}

// keep makes the draft the item's content.
func (r *reader) keep(summary filters.Summary) error {
	content, err := r.draft.Finish()
	if err != nil {
		return err
	}
	r.it.Result.Quads = summary.Quads
	if !r.remote {
		r.it.Document.ParseFingerprint = r.opts.fingerprint(r.src.MediaType)
	}
	reason := "read as " + cmp.Or(string(summary.Syntax), "text")
	if summary.Rejected > 0 {
		reason += fmt.Sprintf("; statements rejected: %d", summary.Rejected)
	}
	if p, ok := r.it.FirstRejection(); ok {
		reason += fmt.Sprintf(", the first at %v", &rdf.SyntaxError{Position: p.Position, Reason: p.Reason})
	}
	if r.it.KeptSourceLabels = writer.KeptSourceLabels(r.draft); r.it.KeptSourceLabels {
		reason += "; too many blank nodes to label by their statements"
	}
	r.it.SetContent(content, "filter", reason)
	return nil
}
