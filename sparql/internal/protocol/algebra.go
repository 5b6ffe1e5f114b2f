package protocol

import (
	"fmt"
	"slices"

	"github.com/lodestone/lodestone/sparql/internal/algebra"
	"github.com/lodestone/lodestone/sparql/internal/value"
)

// An operator is one that a fragment can have, with the inputs that it takes; 0 stands for any number.
type operator struct {
	name   string
	op     algebra.Op
	inputs int
}

var operators = []operator{
	{"triple", algebra.Triple, 0}, {"join", algebra.Join, 0}, {"union", algebra.Union, 0}, {"leftjoin", algebra.LeftJoin, 2},
	{"minus", algebra.Minus, 2}, {"unpack", algebra.Unpack, 1}, {"filter", algebra.Filter, 1}, {"extend", algebra.Extend, 1},
	{"group", algebra.Group, 1}, {"order", algebra.Order, 1}, {"slice", algebra.Slice, 1},
}

var aggregates = []string{"COUNT", "SUM", "AVG", "MIN", "MAX", "SAMPLE", "GROUP_CONCAT"}

func (c *coder) unknown(kind, name string) {
	c.fail(fmt.Errorf("the query's plan has the %s %q, which the shard does not know: run the same Lodestone on stores and viewers", kind, name))
}

func fragment(c *coder, f *Fragment) {
	list(c, &f.Names, text)
	c.variables = len(f.Names)
	required(node)(c, &f.Node)
	text(c, &f.Base)
	list(c, &f.Inputs, variable)
	list(c, &f.Outputs, variable)
	list(c, &f.Passing, variable)
	variable(c, &f.Weight)
	flag(c, &f.Set)
	flag(c, &f.Why)
	flag(c, &f.NoRanges)
}

func variable(c *coder, v *algebra.Var) {
	number(c, v)
	c.require(*v == 0 || *v > 0 && (c.variables == 0 || int(*v) < c.variables))
}

func pattern(c *coder, p *algebra.Pattern) {
	for i := range p {
		variable(c, &p[i].Var)
		text(c, &p[i].Term)
		optional(c, &p[i].Triple, pattern)
	}
}

// nodeOperator codes a node's operator by name, and returns how many inputs it takes.
func nodeOperator(c *coder, n *algebra.Node) (inputs int) {
	name := fmt.Sprint(n.Op)
	if i := slices.IndexFunc(operators, func(o operator) bool { return o.op == n.Op }); i >= 0 {
		name = operators[i].name
	}
	text(c, &name)
	i := slices.IndexFunc(operators, func(o operator) bool { return o.name == name })
	if i < 0 {
		c.unknown("operator", name)
		return 0
	}
	if c.reading {
		n.Op = operators[i].op
	}
	return operators[i].inputs
}

func node(c *coder, n *algebra.Node) {
	inputs := nodeOperator(c, n)
	list(c, &n.Inputs, required(node))
	pattern(c, &n.Pattern)
	variable(c, &n.Var)
	list(c, &n.Vars, variable)
	optional(c, &n.Expr, expression)
	list(c, &n.Aggregates, aggregate)
	list(c, &n.Keys, func(c *coder, key *algebra.SortKey) {
		variable(c, &key.Var)
		flag(c, &key.Descending)
	})
	number(c, &n.Offset)
	number(c, &n.Limit)
	c.require((inputs == 0 || inputs == len(n.Inputs)) && (n.Expr != nil || n.Op != algebra.Filter && n.Op != algebra.Extend))
}

func aggregate(c *coder, a *algebra.Aggregate) {
	variable(c, &a.Var)
	text(c, &a.Func)
	if !slices.Contains(aggregates, a.Func) {
		c.unknown("aggregate", a.Func)
	}
	optional(c, &a.Arg, expression)
	flag(c, &a.Distinct)
	list(c, &a.Star, variable)
	text(c, &a.Separator)
}

func expression(c *coder, e *algebra.Expr) {
	variable(c, &e.Var)
	text(c, &e.Term)
	optional(c, &e.Exists, node)
	text(c, &e.Func)
	list(c, &e.Args, required(expression))
	if c.reading && e.Func != "" && !value.Takes(e.Func, len(e.Args)) {
		c.unknown("function", e.Func)
	}
}
