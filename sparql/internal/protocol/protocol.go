// Package protocol is what a query's coordinator and its shards say to each other, and the bytes
// that they say it in between processes. docs/formats/plans.md describes those.
package protocol

import (
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
	"github.com/lodestone/lodestone/sparql/internal/plan"
	"github.com/lodestone/lodestone/sparql/internal/value"
)

// A Question is what a coordinator asks of a shard. Its Method says which fields count.
type Question struct {
	Method Method
	// Memory and TempSpace are the budget that the query has anew in another process.
	Memory, TempSpace int64
	Dataset           *algebra.Dataset
	Pattern           algebra.Pattern
	Ranges            []plan.IDRange // of the object
	Graph             rdf.Term
	Fragment          *Fragment
	// Bindings are the first rows to join with the Fragment. More may follow its Answer.
	Bindings *Rows
}

// A Method is a kind of Question.
type Method uint8

// The methods.
const (
	Size      Method = iota // estimates the matches of Pattern, within Ranges and Dataset; gives Size
	Graphs                  // lists the graphs that have a quad in the shard; gives Terms
	HasGraph                // tells whether Graph is one of them; gives Has
	Evaluate                // joins Bindings with Fragment; gives any number of answers with Rows first, and Notes
	Spellings               // lists the Terms that the shard has for Pattern's one term, in its position
)

// An Answer is the end of the reply to a question or, if it has Rows, one batch before that.
type Answer struct {
	Rows       *Rows
	Size       plan.Size
	Terms      []rdf.Term
	Has        bool
	Notes      Notes
	OverBudget bool
	Fault      value.Fault
}

// A Fragment is a part of a query that a shard can answer from its own subjects.
type Fragment struct {
	Names algebra.Names // of all the query's variables
	Node  *algebra.Node
	Base  string
	// Inputs are the columns of the bindings. With none, there is one empty binding.
	Inputs  []algebra.Var
	Outputs []algebra.Var
	// Passing are the outputs that the coordinator only writes out, so that their terms are not worth numbering.
	Passing []algebra.Var
	// Weight, unless 0, is the output that lets one row stand for several.
	Weight algebra.Var
	// Set says that duplicate rows are of no use; Why, that their sources are wanted. NoRanges is as in plan.Options.
	Set, Why, NoRanges bool
}

// Rows are bindings for a fragment, or its solutions. In each direction, a term goes once and is known by its number from then on.
type Rows struct {
	N int
	// A cell of Columns is None, an inline id, or an id with one of the two tags below.
	Columns [][]index.ID
	// Numbered are the terms that take the next numbers. With Restart, those start at 1 again.
	Numbered, Passing Terms
	Restart           bool
	// Extends says which binding each solution belongs to. It is empty if there is only one.
	Extends []int32
	// Sources has the quads that each solution came from, if they were wanted.
	Sources [][]rdf.Quad
}

// The tags of cells that refer to text.
const (
	TagNumbered = index.TagIRI   // the payload is a term's number
	TagPassing  = index.TagBlank // the payload is a place in Rows.Passing
)

// Terms holds terms end to end.
type Terms struct {
	Text []byte
	Ends []int
}

// Add appends a term.
func (t *Terms) Add(term rdf.Term) {
	t.Text = append(t.Text, term...)
	t.Ends = append(t.Ends, len(t.Text))
}

// At returns the term at a place.
func (t *Terms) At(i int) rdf.Term {
	if i == 0 {
		return t.Text[:t.Ends[0]:t.Ends[0]]
	}
	return t.Text[t.Ends[i-1]:t.Ends[i]:t.Ends[i]]
}

// Notes are what an evaluation has seen that could explain an empty answer.
type Notes struct {
	TypeErrors []TypeError
	// UsedRanges is set if a scan passed over rows that a filter would have dropped, perhaps for a type error.
	UsedRanges bool
}

// A TypeError counts the rows that a condition failed for, and gives the cause for the first.
type TypeError struct {
	Condition, Cause string
	Rows             int64
}

// Find returns the place of a condition among the type errors, or -1.
func (n *Notes) Find(condition string) int {
	return slices.IndexFunc(n.TypeErrors, func(e TypeError) bool { return e.Condition == condition })
}

// Add adds what another evaluation has seen.
func (n *Notes) Add(other Notes) {
	n.UsedRanges = n.UsedRanges || other.UsedRanges
	for _, e := range other.TypeErrors {
		if i := n.Find(e.Condition); i >= 0 {
			n.TypeErrors[i].Rows += e.Rows
		} else {
			n.TypeErrors = append(n.TypeErrors, e)
		}
	}
}
