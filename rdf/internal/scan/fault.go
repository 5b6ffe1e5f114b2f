package scan

import (
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/lodestone/lodestone/rdf"
)

// The repairs, by the names that docs/syntaxes.md gives them.
const (
	RepairEncoding        = "encoding"
	RepairIRI             = "iri"
	RepairLanguage        = "language-tag"
	RepairLanguageDropped = "language-dropped"
	RepairLangString      = "untagged-langstring"
	RepairLabel           = "blank-label"
	RepairSurrogates      = "surrogate-pair"
	RepairDot             = "dot"
	RepairDirective       = "directive"
	RepairXML             = "xml"
	RepairRDFXML          = "rdfxml"
	RepairRDFName         = "rdf-name"
	RepairName            = "prefixed-name"
	RepairN3              = "n3"
)

// A Fault is something wrong at a place in the document. It costs a statement
// in lenient mode, and the document in strict mode.
type Fault = rdf.SyntaxError

// Faultf returns a fault at an offset.
func (in *Input) Faultf(at int, format string, args ...any) *Fault {
	return &Fault{Position: in.Position(at), Reason: fmt.Sprintf(format, args...)}
}

// Repair reports that the caller is about to repair something. In strict mode
// it returns the fault instead.
func (in *Input) Repair(at int, name, reason string) *Fault {
	if in.Strict {
		return &Fault{Position: in.Position(at), Reason: reason}
	}
	in.Report(rdf.Problem{Position: in.Position(at), Repair: name, Reason: reason})
	return nil
}

// Tidy reports whether to make a repair that goes against a specification. If so it
// reports the problem, and if not it has the repair counted. opts has its Report set.
func Tidy(opts *rdf.ReadOptions, problem func() rdf.Problem) bool {
	switch {
	case opts.Strict:
	case opts.Tidy:
		opts.Report(problem())
		return true
	case opts.Untidy != nil:
		opts.Untidy()
	}
	return false
}

// Reject reports that a fault has cost a statement. In strict mode it returns
// the fault instead.
func (in *Input) Reject(fault *Fault) error {
	if in.Strict {
		return fault
	}
	in.Report(rdf.Problem{Position: fault.Position, Reason: fault.Reason})
	return nil
}

// RejectSkipped is Reject for a reader that has skipped ahead to Pos. It says how far that was.
func (in *Input) RejectSkipped(fault *Fault) error {
	reason := fault.Reason
	if end := in.Position(0); end.Line > fault.Line {
		reason += "; skipped to " + end.String()
	}
	return in.Reject(&Fault{Position: fault.Position, Reason: reason})
}

// AsError returns a fault as an error, which is nil if the fault is.
func AsError(fault *Fault) error {
	if fault == nil {
		return nil
	}
	return fault
}

// Report passes a problem to the caller's Report function.
func (in *Input) Report(problem rdf.Problem) {
	in.Position(0) // stray bytes before Pos come first, wherever the window last moved
	in.report(problem)
}

// ReportInnerBOM reports a byte order mark that is passed over at Pos.
func (in *Input) ReportInnerBOM() {
	in.Report(rdf.Problem{Position: in.Position(0), Repair: RepairEncoding, Reason: "a byte order mark stands inside the document, as if files were joined"})
}

// CutOff returns the error for an input that ended inside something.
func (in *Input) CutOff(inside string) error {
	if err := in.Err(); err != nil {
		return err
	}
	return in.Faultf(len(in.Rest()), "the document ends in the middle of %s: it may have been cut off", inside)
}

// TooLong returns the fault for passing the limit on a term's length.
func (in *Input) TooLong(at int) *Fault {
	return in.Faultf(at, "a term is longer than the term length limit of %d bytes", in.Limits.TermBytes)
}

// TooDeep returns the fault for passing the limit on nesting.
func (in *Input) TooDeep(at int) *Fault {
	return in.Faultf(at, "nesting is deeper than the nesting limit of %d", in.Limits.Nesting)
}

// Quote returns the start of some text, quoted for a message.
func Quote[T rdf.Text](text T) string {
	n := 80
	if len(text) <= n {
		return strconv.Quote(string(text))
	}
	for n > 0 && !utf8.RuneStart(text[n]) {
		n--
	}
	return strconv.Quote(string(text[:n]) + "…")
}

// QuoteFirst returns the first character of some text, quoted for a message.
func QuoteFirst(text []byte) string {
	_, size := utf8.DecodeRune(text)
	return Quote(text[:size])
}

// CheckMemory returns a fault if the latest term, or all the terms and names that
// a reader has in memory at once, are over the limits. Both sizes are in bytes.
func (in *Input) CheckMemory(latest, all int) error {
	switch {
	case latest > in.Limits.TermBytes:
		return in.TooLong(0)
	case all > max(in.Limits.TreeBytes, in.Limits.TermBytes):
		return in.Faultf(0, "the prefixes and open terms pass the in-memory size limit of %d bytes", in.Limits.TreeBytes)
	default:
		return nil
	}
}
