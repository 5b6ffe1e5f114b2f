package filters

import (
	"context"
	"errors"
	"fmt"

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
	r := &reading{ctx: ctx, in: in, opts: opts, sink: sink}
	r.rewriter.fold = opts.FoldSchema
	err := unpack.Walk(ctx, in.Body, opts.unpacking(r.unpacked), r.file)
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
	if n := r.rewriter.folded; n > 0 {
		r.decide("fold", secureSchema, plainSchema, fmt.Sprintf("schema.org folding is on; IRIs rewritten: %d", n))
	}
	return r.sum, nil
}

func (o Options) unpacking(layer func(member, packing string)) unpack.Options {
	return unpack.Options{Limits: unpack.Limits(o.Unpacking), TempDir: o.TempDir, Layer: layer}
}

// reading is the state of one call of Read.
type reading struct {
	ctx      context.Context
	in       Input
	opts     Options
	sink     Sink
	sum      Summary
	rewriter rewriter
	// brokenMember is the latest fault that ended a member early.
	brokenMember error

	// Of the file that is being read:
	member         string
	firstRejection string
	namedGraphs    bool
}

// A verdict is what one file turned out to be.
type verdict struct {
	outcome Outcome
	reason  string
	syntax  rdf.Syntax
}

// file reads the input's one unpacked file, or one member.
func (r *reading) file(f unpack.File) error {
	r.member, r.firstRejection, r.namedGraphs = f.Member, "", false
	if f.Member == "" {
		v, err := r.document(f.Body)
		r.record(v)
		return err
	}
	r.sum.Members++
	before := r.sum.Quads
	v, err := r.document(f.Body)
	if fault := (*rdf.SyntaxError)(nil); errors.As(err, &fault) && !r.opts.Strict && f.Body.Err() == nil {
		// The archive is whole, so one broken file does not cost the others.
		r.brokenMember = fmt.Errorf("%s: %w", f.Member, err)
		r.problem(rdf.Problem{Position: fault.Position, Reason: fault.Reason + "; the rest of this member was not read"})
		v, err = r.judge(v.syntax, r.sum.Quads-before), nil
	}
	if err != nil {
		return fmt.Errorf("%s: %w", f.Member, err)
	}
	if v.outcome == NotRDF {
		r.sum.Skipped++
		r.decide("skip", "", string(NotRDF), v.reason)
	}
	r.record(v)
	return nil
}

// judge gives the verdict on a file that was read as RDF.
func (r *reading) judge(syntax rdf.Syntax, quads int64) verdict {
	switch {
	case quads > 0:
	case r.firstRejection != "" && !r.opts.Strict: // strict reading rejects only what a specification leaves out
		return verdict{Unreadable, "no statement could be recovered: " + r.firstRejection, syntax}
	case syntax == rdf.HTML:
		return verdict{NotRDF, "HTML, no data found", syntax}
	}
	return verdict{RDF, "", syntax}
}

func (r *reading) record(v verdict) {
	if v.outcome.rank() > r.sum.Outcome.rank() {
		r.sum.Outcome, r.sum.Reason, r.sum.Syntax = v.outcome, v.reason, v.syntax
	}
}

func (o Outcome) rank() int {
	switch o {
	case NotRDF:
		return 1
	case Unreadable:
		return 2
	case WARC:
		return 3
	case RDF:
		return 4
	default:
		return 0
	}
}

func (r *reading) quad(q rdf.Quad) error {
	r.sum.Quads++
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

func (r *reading) problem(p rdf.Problem) {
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

func (r *reading) unpacked(member, packing string) {
	r.member = member
	r.decide("unpack", packing, "unpacked bytes", "the bytes start with the signature of "+packing)
}

// decide records a decision about the file that is being read.
func (r *reading) decide(operator, input, output, reason string) {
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
