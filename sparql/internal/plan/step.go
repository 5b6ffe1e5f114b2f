// Package plan turns the algebra into pipelines of steps, choosing the order
// and the method of joins by their estimated cost.
//
// A pipeline is given rows, and each step joins the rows that reach it with
// something more. A whole query is given one empty row. Where the meaning of an
// operator would change if it saw the rows before it, it gets a pipeline of its
// own, and a hash join.
package plan

import "github.com/lodestone/lodestone/sparql/internal/algebra"

// Kind is what a Step does.
type Kind uint8

// The kinds of step, each with the fields of Step that it reads.
const (
	Match    Kind = iota // looks up Node.Pattern for each row, or merges with its scan
	Count                // binds Var to how many triples match Node.Pattern, for each predicate
	Graphs               // matches Node.Pattern[G] to the named graphs
	Table                // gives Node.Rows
	Unpack               // as Node says
	Closure              // from Ends[0] to Ends[1]; Subs[0] takes one step from Keys[0] to Keys[1]
	Reach                // keeps the rows whose Ends a Closure joins; Subs take one step forward and back
	Fragment             // sends Node and the values of Keys to the shards
	Service              // sends Node and the values of Keys to an endpoint
	Filter               // by Expr
	Extend               // binds Var to Expr
	Union                // passes the rows through each of Subs
	Optional             // passes the rows through Subs[0], and keeps those that it loses
	Exists               // keeps the rows whose Keys get through Subs[0]; see Negated and Var
	HashJoin             // on Keys, with all that Subs[0] gives for the Seed; see PassKeys and Equalities; the first Limit rows go through Subs[1] instead
	Each                 // joins with what Subs[0] gives, run afresh with each value of Keys as the seed
	Group                // as Node says; it binds the Seed again
	Order                // by Node.Keys; only the first Limit rows are needed
	Project              // onto Keys
	Distinct             // by Keys
	Slice                // as Node says
)

// A Pipeline is steps in the order in which rows pass them.
type Pipeline []*Step

// A Step is one operation of a Pipeline.
type Step struct {
	Kind Kind
	Node *algebra.Node
	Expr *algebra.Expr
	Subs []Pipeline
	Keys []algebra.Var
	// Var receives the step's value. An Exists that has one keeps every row.
	Var algebra.Var
	// Tag carries a row's number through Subs.
	Tag algebra.Var
	// Checks are the variables besides Keys that both sides of a join may bind.
	Checks []algebra.Var
	// Overlap, for MINUS, holds variables of which both sides must bind one.
	Overlap []algebra.Var
	// Seed holds the variables whose values the nearest Each has fixed.
	Seed  []algebra.Var
	Ends  [2]algebra.Slot
	Limit int64

	// Equalities, for a HashJoin, are conditions that a later filter will test, and that narrow its search.
	Equalities []Equality

	Negated bool
	// PassKeys makes a HashJoin run Subs[0] for each batch, giving it the distinct values of Keys.
	PassKeys bool
	// Ordered says that a Distinct must keep the order of its rows.
	Ordered bool
	// Sorted says that the rows come to a Match in the order of its key.
	Sorted bool
	// BlankSubjects says that a later filter accepts no other subjects of a Match.
	BlankSubjects bool
	// ByObject asks a Match to scan a predicate in the order of its objects. ByPredicate asks it
	// to scan one predicate after another, if its pattern has none.
	ByObject, ByPredicate bool
	// Ranges, if any, hold all the objects that a later filter will accept.
	Ranges []IDRange
	// DropLineage makes a Project drop the rows' lineage.
	DropLineage bool

	// Keep holds the variables that later steps read.
	Keep []algebra.Var
	// Reads holds the variables that this step and later ones read from the rows that reach it.
	Reads []algebra.Var
	// IgnoreDuplicates says that later steps do not care how often a row comes. FirstMatchOnly
	// says, too, that they read nothing that this step binds, so one match is enough.
	IgnoreDuplicates, FirstMatchOnly bool
	// Weight, unless 0, is a column that says how many equal rows each row stands for; unbound means one.
	// Rows have it on their way to a Group, which reads it.
	Weight algebra.Var
	// AnyOrder says that no later step looks the rows up in an index, which is faster if they are sorted.
	AnyOrder bool
	// MergesRows has a Match send one row, with its Weight, for matches that differ only in what no later step reads.
	MergesRows bool
	// Streamed holds the variables whose ids no later step compares or keeps,
	// so that their terms need last only while their rows are on the way.
	Streamed algebra.VarSet

	Estimated float64
	Actual    int64 // counted by the evaluator, atomically
}
