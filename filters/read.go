package filters

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lodestone/lodestone/filters/internal/unpack"
	"github.com/lodestone/lodestone/rdf"
)

// Read reads one input to its end, in bounded memory, and tells sink what it finds.
//
// An error is a failure: a cut-off stream, a limit, a fault that reading cannot
// get past (any fault, if strict), or the sink's own error. The quads delivered
// until then are not the whole document and must not be stored as if they were.
func Read(ctx context.Context, in Input, opts Options, sink Sink) (Summary, error) {
	opts.Limits = opts.Limits.WithDefaults()
	r := &readState{ctx: ctx, in: in, opts: opts, sink: sink}
	r.rewriter = rewriter{fold: opts.FoldSchema, scopes: map[string]int{}}
	err := unpack.Walk(ctx, in.Body, opts.unpacking(r.recordUnpacking), r.file)
	if err == nil && r.sum.Members-r.sum.Skipped == 1 { // an archive of one document fails as that document would
		err = r.brokenMember
	}
	if err != nil {
		r.sum.Outcome, r.sum.Reason = "", ""
		return r.sum, err
	}
	switch {
	case r.sum.Outcome == "":
		r.sum.Outcome, r.sum.Reason = NotRDF, "an empty archive"
	case r.sum.Outcome == NotRDF && r.sum.Members > 0:
		r.sum.Reason = "an archive with no RDF in it"
	}
	r.sum.Incidental = r.sum.Syntax == rdf.HTML && r.sum.Quads > 0 && !r.hasData
	if n := r.rewriter.folded; n > 0 {
		r.recordDecision("fold", secureSchema, plainSchema, fmt.Sprintf("schema.org folding is on; IRIs rewritten: %d", n))
	}
	return r.sum, nil
}

func (o Options) unpacking(layer func(member, packing string)) unpack.Options {
	return unpack.Options{Limits: unpack.Limits(o.Unpacking), TempDir: o.TempDir, Layer: layer}
}

// readState is the state of one call of Read.
type readState struct {
	ctx      context.Context
	in       Input
	opts     Options
	sink     Sink
	sum      Summary
	rewriter rewriter
	hasData  bool // some statement is not incidental
	// brokenMember is the latest fault that ended a member early.
	brokenMember error

	// Of the file that is being read:
	member         string
	firstRejection string
	namedGraphs    bool
}

// A fileResult is what one file turned out to be.
type fileResult struct {
	outcome Outcome
	reason  string
	syntax  rdf.Syntax
}

// file reads the input's one unpacked file, or one member.
func (r *readState) file(f unpack.File) error {
	r.member, r.firstRejection, r.namedGraphs = f.Member, "", false
	if f.Member == "" {
		v, err := r.document(f.Body)
		r.recordResult(v)
		return err
	}
	r.sum.Members++
	before := r.sum.Quads
	v, err := r.document(f.Body)
	if fault, ok := errors.AsType[*rdf.SyntaxError](err); ok && !r.opts.Strict && f.Body.Err() == nil {
		// The archive is whole, so one broken file does not cost the others.
		r.brokenMember = fmt.Errorf("%s: %w", f.Member, err)
		r.problem(rdf.Problem{Position: fault.Position, Reason: fault.Reason + "; the rest of this member was not read"})
		v, err = r.classify(v.syntax, r.sum.Quads-before), nil
	}
	if err != nil {
		return fmt.Errorf("%s: %w", f.Member, err)
	}
	if v.outcome == NotRDF {
		r.sum.Skipped++
		r.recordDecision("skip", "", string(NotRDF), v.reason)
	}
	r.recordResult(v)
	return nil
}

// classify returns the result of a file that was read as RDF.
func (r *readState) classify(syntax rdf.Syntax, quads int64) fileResult {
	switch {
	case quads > 0:
	case r.firstRejection != "" && !r.opts.Strict: // strict reading rejects only what a specification leaves out
		return fileResult{Unreadable, "no statement could be recovered: " + r.firstRejection, syntax}
	case syntax == rdf.HTML:
		return fileResult{NotRDF, "HTML, no data found", syntax}
	}
	return fileResult{RDF, "", syntax}
}

func (r *readState) recordResult(v fileResult) {
	if v.outcome.rank() > r.sum.Outcome.rank() {
		r.sum.Outcome, r.sum.Reason, r.sum.Syntax = v.outcome, v.reason, v.syntax
	}
}

// rank orders outcomes from the worst to the best.
func (o Outcome) rank() int { return slices.Index([]Outcome{NotRDF, Unreadable, WARC, RDF}, o) }

func (r *readState) quad(q rdf.Quad) error {
	r.sum.Quads++
	r.hasData = r.hasData || !IsIncidental(q.Predicate)
	if len(q.Graph) > 0 {
		r.namedGraphs = true
	}
	if r.sink.Quad == nil {
		return nil
	}
	if r.rewriter.active() {
		q = r.rewriter.quad(q)
	}
	return r.sink.Quad(q)
}

func (r *readState) problem(p rdf.Problem) {
	if p.Rejected() {
		r.sum.Rejected++
		if r.firstRejection == "" {
			r.firstRejection = (&rdf.SyntaxError{Position: p.Position, Reason: p.Reason}).Error()
		}
	} else {
		r.sum.Repaired++
	}
	if r.opts.Report != nil {
		r.opts.Report(p)
	}
	if r.sink.Problem != nil {
		r.sink.Problem(Problem{Problem: p, Member: r.member})
	}
}

func (r *readState) recordUnpacking(member, packing string) {
	r.member = member
	r.recordDecision("unpack", packing, "unpacked bytes", "the bytes start with the signature of "+packing)
}

// recordDecision records a decision about the file that is being read.
func (r *readState) recordDecision(operator, input, output, reason string) {
	if r.sink.Decision == nil {
		return
	}
	switch {
	case r.member == "" || operator == "fold":
	case input == "":
		input = r.member
	default:
		input = r.member + ": " + input
	}
	r.sink.Decision(Decision{operator, input, output, reason})
}
