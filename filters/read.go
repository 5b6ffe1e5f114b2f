package filters

import (
	"context"
	"fmt"
	"slices"

	"github.com/lodestone/lodestone/filters/internal/charset"
	"github.com/lodestone/lodestone/filters/internal/sniff"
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
	r.rewriter = rewriter{foldTo: opts.schemaNamespace(), scopes: map[string]int{}}
	defer func() { r.members.held.Release() }()
	unpacking := opts.unpacking(in, r.recordUnpacking)
	if sink.GzipMember != nil {
		unpacking.GzipMember = func(m unpack.GzipMember) { sink.GzipMember(GzipMember(m)) }
	}
	err := unpack.Walk(ctx, in.Body, unpacking, r.file)
	if err == nil {
		err = r.finishMembers()
	}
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
		r.recordDecision("fold", "other spellings of schema.org", r.rewriter.foldTo, fmt.Sprintf("schema.org folding is on; IRIs rewritten: %d", n))
	}
	return r.sum, nil
}

func (o Options) unpacking(in Input, layer func(member, packing string)) unpack.Options {
	return unpack.Options{Limits: unpack.Limits(o.Unpacking), TempDir: o.TempDir, Encoding: in.Encoding, Layer: layer}
}

// readState is the state of one call of Read.
type readState struct {
	ctx      context.Context
	in       Input
	opts     Options
	sink     Sink
	sum      Summary
	rewriter rewriter
	members  members
	hasData  bool // some statement is not incidental
	// brokenMember is the latest fault that ended a member early.
	brokenMember error

	// Of the file that is being read:
	member         string
	firstRejection string
	namedGraphs    bool
	plainJSON      bool // some JSON was left out for want of a context
}

// A fileResult is what one file turned out to be.
type fileResult struct {
	outcome Outcome
	reason  string
	syntax  rdf.Syntax
}

// file reads the input's one unpacked file, or one member.
func (r *readState) file(f unpack.File) error {
	r.enter(f.Member)
	if f.Member != "" {
		r.sum.Members++
	}
	if sniff.IsWARC(f.Body.Head()) {
		return r.end(r.warc(f.Body))
	}
	text := charset.Unicode(f.Body, r.recordCharset)
	if text != f.Body {
		defer text.Release()
	}
	s := r.sniff(text, text != f.Body)
	switch {
	case text.Err() != nil:
		return r.end(fileResult{}, text.Err())
	case s.found.Syntax == "":
		if r.member == "" {
			r.recordDecision("syntax", s.hint.String(), string(NotRDF), s.found.Reason)
		}
		return r.end(fileResult{outcome: NotRDF, reason: s.found.Reason}, nil)
	case f.Member != "":
		return r.offer(f.Member, s)
	default:
		return r.end(r.readText(s))
	}
}

// enter starts a file.
func (r *readState) enter(member string) {
	r.member, r.firstRejection, r.namedGraphs, r.plainJSON = member, "", false, false
}

// end records what a file turned out to be.
func (r *readState) end(v fileResult, err error) error {
	if r.member != "" {
		return r.endMember(v, err)
	}
	r.recordResult(v)
	return err
}

// classify returns the result of a file that was read as RDF.
func (r *readState) classify(syntax rdf.Syntax, quads int64) fileResult {
	switch {
	case quads > 0:
	case r.firstRejection != "" && !r.opts.Strict: // strict reading rejects only what a specification leaves out
		return fileResult{Unreadable, "no statement could be recovered: " + r.firstRejection, syntax}
	case r.plainJSON && syntax == rdf.HTML:
		return fileResult{NotRDF, "HTML, no data found: a script has no JSON-LD context", syntax}
	case r.plainJSON:
		return fileResult{NotRDF, sniff.PlainJSON, ""}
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
	reason := "the bytes start with the signature of " + packing
	if unpack.IsDeclared(packing) {
		reason = "the Content-Encoding says so"
	}
	r.recordDecision("unpack", packing, "unpacked bytes", reason)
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
