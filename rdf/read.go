package rdf

import (
	"fmt"
	"math"
)

// ReadOptions configure a reader of any syntax.
type ReadOptions struct {
	// Base is the IRI that relative references are resolved against.
	Base string
	// BaseIsExplicit says that a user gave Base. Lenient reading then applies it to
	// N-Triples and N-Quads too, which have no relative references of their own.
	BaseIsExplicit bool
	// Strict stops at the first departure from the syntax's specification and
	// returns it as a *SyntaxError. Otherwise a reader repairs what it can,
	// rejects each statement that it cannot, and reads on.
	Strict bool
	// Tidy has lenient reading also make the repairs that go against a specification,
	// to get what the publisher meant. Without it, Untidy, if set, is called for each.
	Tidy   bool
	Untidy func()
	// LinesBefore is added to every line number, for text that is a part of a file.
	LinesBefore int
	// Report, if set, is called for every rejection and repair.
	Report func(Problem)
	// Limits bound what one document can make a reader hold.
	Limits Limits
}

// A Position is a place in a document. Lines and columns count from 1, columns
// in characters; 0 means that it is not known.
type Position struct {
	Line   int `json:"line"`
	Column int `json:"column"`
}

// String returns "line 3, column 14".
func (p Position) String() string {
	if p.Column == 0 {
		return fmt.Sprintf("line %d", p.Line)
	}
	return fmt.Sprintf("line %d, column %d", p.Line, p.Column)
}

// A Problem is a fault that a reader got past.
type Problem struct {
	Position
	// Repair names the repair that was made, as docs/syntaxes.md and
	// docs/reading.md list them.
	// If it is empty, the statement was rejected.
	Repair string `json:"repair,omitempty"`
	// Reason says what was wrong.
	Reason string `json:"reason"`
}

// Rejected reports whether the problem cost a statement.
func (p Problem) Rejected() bool { return p.Repair == "" }

// String returns "line 3, column 14: rejected: " and the reason, or the same
// with the name of the repair.
func (p Problem) String() string {
	if p.Rejected() {
		return fmt.Sprintf("%s: rejected: %s", p.Position, p.Reason)
	}
	return fmt.Sprintf("%s: repaired (%s): %s", p.Position, p.Repair, p.Reason)
}

// A SyntaxError is a fault that ended the reading of a document.
type SyntaxError struct {
	Position
	Reason string
}

func (e *SyntaxError) Error() string {
	if e.Line == 0 {
		return e.Reason
	}
	return fmt.Sprintf("%s: %s", e.Position, e.Reason)
}

// Limits bound the work and memory that one document can ask for.
// A zero field takes its default.
type Limits struct {
	// Nesting is how deep brackets, elements and triple terms may nest.
	Nesting int
	// TermBytes is the length of the longest term.
	TermBytes int
	// EntityBytes is how much text one XML entity may expand to.
	EntityBytes int
	// TreeBytes is the size of the largest document, or part of one, that is
	// parsed as a whole in memory, as HTML and JSON-LD are.
	TreeBytes int
}

// WithDefaults returns l with each zero field set to its default.
func (l Limits) WithDefaults() Limits {
	orDefault := func(n, fallback int) int {
		if n > 0 {
			return min(n, math.MaxInt/16) // room for a reader to add to it, or multiply it
		}
		return fallback
	}
	return Limits{
		Nesting:     orDefault(l.Nesting, 1000),
		TermBytes:   orDefault(l.TermBytes, 64<<20),
		EntityBytes: orDefault(l.EntityBytes, 1<<20),
		TreeBytes:   orDefault(l.TreeBytes, 256<<20),
	}
}
