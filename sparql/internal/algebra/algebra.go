// Package algebra holds a parsed query as a tree of SPARQL's algebra operators.
// The tree is plain data without interfaces, so any part of it can be encoded
// and sent to a shard. Nothing changes a tree once it is built.
package algebra

import (
	"slices"

	"github.com/lodestone/lodestone/rdf"
)

// Form is the kind of answer that a query asks for.
type Form uint8

// The query forms.
const (
	Select Form = iota
	Ask
	Construct
	Describe
)

// A Query is a whole parsed query.
type Query struct {
	Form  Form
	Base  string
	Names Names
	Root  *Node
	// Columns are the variables that a SELECT returns.
	Columns []Var
	// Template is what a CONSTRUCT builds. Its Blanks are new nodes in each row.
	Template []Pattern
	Blanks   VarSet
	// Resources are what a DESCRIBE asks about.
	Resources []Slot
	// Dataset is nil unless the query has FROM or FROM NAMED.
	Dataset *Dataset
	// Sliced is set if the outermost query has an OFFSET or a LIMIT. Unsliced is the text before and after those.
	Sliced   bool
	Unsliced [2]string
}

// CopiesPattern reports whether a CONSTRUCT's one triple has all the variables of its one pattern. It then never makes a triple twice.
func (q *Query) CopiesPattern() bool {
	root := q.Root
	for root.Op == Slice || root.Op == Order || root.Op == Filter {
		root = root.Input()
	}
	return len(q.Template) == 1 && root.Op == Triple && root.Pattern.Vars().Within(q.Template[0].Vars())
}

// A Dataset names the graphs that are merged into the default graph, and those
// that GRAPH can reach.
type Dataset struct{ Default, Named []rdf.Term }

// unionGraph is Jena's name for the union of the named graphs.
var unionGraph = rdf.IRI("urn:x-arq:UnionGraph")

// ResolveUnion returns the dataset that d stands for if its default graph includes the union. Nil stands for all graphs.
func (d *Dataset) ResolveUnion() *Dataset {
	switch {
	case d == nil || !slices.ContainsFunc(d.Default, unionGraph.Equal):
		return d
	case len(d.Named) == 0:
		return nil
	}
	return &Dataset{Default: slices.Concat(d.Default, d.Named), Named: d.Named}
}

// IsUnion reports whether the slot names the union of the named graphs.
func (s Slot) IsUnion() bool { return s.Term.Equal(unionGraph) }

// A Slot is one position of a pattern: a variable, a term, or a triple term
// that has variables in it. The zero Slot, as a graph, is the default graph.
type Slot struct {
	Var    Var
	Term   rdf.Term
	Triple *Pattern
}

// IsZero reports whether the slot is empty.
func (s Slot) IsZero() bool { return s.Var == 0 && len(s.Term) == 0 && s.Triple == nil }

// Equal reports whether two slots hold the same variable or term.
func (s Slot) Equal(t Slot) bool {
	return s.Var == t.Var && s.Term.Equal(t.Term) && s.Triple == t.Triple
}

// A Pattern is a quad of slots, indexed by S, P, O and G.
type Pattern [4]Slot

// The positions of a Pattern.
const (
	S = iota
	P
	O
	G
)

// Vars returns the pattern's variables.
func (p Pattern) Vars() VarSet {
	var vars VarSet
	for _, slot := range p {
		vars = vars.With(slot.Var)
		if slot.Triple != nil {
			vars = vars.Union(slot.Triple.Vars())
		}
	}
	return vars
}

// Op is an operator of the algebra.
type Op uint8

// The operators, each with the fields of Node that it reads.
const (
	Join     Op = iota // of all Inputs; with none, the one empty solution
	Triple             // matches Pattern
	Unpack             // matches the triple term in Var of each input solution to Pattern
	Closure            // repeats the input, as Path says, from Pattern[S] to Pattern[O]
	Union              // of all Inputs
	LeftJoin           // of two Inputs, on the condition Expr if there is one
	Minus              // of two Inputs; sharing Pattern[G] does not count as sharing a variable
	Filter             // by Expr
	Extend             // binds Var to Expr; if Var is bound already, they must agree
	Values             // Rows, whose columns are Vars
	Graph              // evaluates the input in the graph Pattern[G]
	Service            // asks the endpoint Pattern[S] as Remote says, for Vars
	Group              // by Vars, computing Aggregates
	Order              // by Keys
	Project            // onto Vars
	Distinct           // of the input's solutions
	Slice              // from Offset, at most Limit

	// The planner's rewriting makes the next three.

	Graphs   // matches Pattern[G] to each named graph
	PerGraph // evaluates the input once for each named graph, which it has in Var
	Fragment // is evaluated by each shard alone; all its patterns have the subject Pattern[S]

	Lateral // evaluates the second input for each solution of the first, with its values in place
)

// NoLimit is the Limit of a Slice that has only an Offset.
const NoLimit = -1

// A Node is an operator applied to its inputs.
type Node struct {
	Op            Op
	Inputs        []*Node
	Pattern       Pattern
	Var           Var
	Vars          []Var
	Expr          *Expr
	Rows          [][]rdf.Term
	Aggregates    []Aggregate
	Keys          []SortKey
	Offset, Limit int64
	Path          *Path
	Remote        *Remote
}

// Input returns the first input.
func (n *Node) Input() *Node { return n.Inputs[0] }

// Over returns a copy of n that has other inputs.
func (n Node) Over(inputs ...*Node) *Node {
	n.Inputs = inputs
	return &n
}

// NewJoin returns the join of nodes, without needless nesting.
func NewJoin(nodes ...*Node) *Node {
	var inputs []*Node
	for _, n := range nodes {
		if n.Op == Join {
			inputs = append(inputs, n.Inputs...)
		} else {
			inputs = append(inputs, n)
		}
	}
	if len(inputs) == 1 {
		return inputs[0]
	}
	return &Node{Op: Join, Inputs: inputs}
}

// Exprs returns the expressions that n itself holds.
func (n *Node) Exprs() []*Expr {
	var exprs []*Expr
	if n.Expr != nil {
		exprs = append(exprs, n.Expr)
	}
	for _, a := range n.Aggregates {
		if a.Arg != nil {
			exprs = append(exprs, a.Arg)
		}
	}
	return exprs
}

// Walk visits n and all below it, the patterns of EXISTS included.
func (n *Node) Walk(visit func(*Node)) {
	visit(n)
	for _, input := range n.Inputs {
		input.Walk(visit)
	}
	for _, e := range n.Exprs() {
		e.Walk(func(e *Expr) {
			if e.Exists != nil {
				e.Exists.Walk(visit)
			}
		})
	}
}

// A Path says how a Closure repeats its input, which leads From one node To the next.
type Path struct {
	From, To Var
	Zero     bool // the path matches in zero steps, as with * and ?
	Many     bool // the path matches in more than one step, as with * and +
	// Nested is set within another Closure, where a node reaches itself
	// whether or not the graph has it.
	Nested bool
}

// Remote is the part of a query that another endpoint evaluates.
type Remote struct {
	Prologue string // the BASE and PREFIX lines that Group needs
	Group    string // as it was written, braces included
	Certain  VarSet // the variables that every solution binds
	Silent   bool
}

// An Aggregate binds Var to a set function of Arg over each group.
type Aggregate struct {
	Var       Var
	Func      string // COUNT, SUM, AVG, MIN, MAX, SAMPLE or GROUP_CONCAT
	Arg       *Expr  // nil for COUNT(*)
	Distinct  bool
	Star      []Var // what COUNT(DISTINCT *) tells solutions apart by
	Separator string
}

// A SortKey is one condition of ORDER BY.
type SortKey struct {
	Var        Var
	Descending bool
}
