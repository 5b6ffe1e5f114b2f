package sparql

import (
	"slices"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

// Patterns returns patterns that cover every quad that the answer can depend on,
// and those of a CONSTRUCT's template. An empty term stands for any.
func (q *Query) Patterns() (reads, writes []rdf.Quad) {
	unnamed, named := []rdf.Term{nil}, []rdf.Term{nil}
	if d := q.parsed.Dataset; d != nil {
		unnamed, named = d.Default, d.Named
	}
	read := func(p algebra.Pattern, graphs []rdf.Term) {
		for _, graph := range graphs {
			reads = append(reads, constants(p, graph))
		}
	}
	var walk func(n *algebra.Node, graphs []rdf.Term)
	walk = func(n *algebra.Node, graphs []rdf.Term) {
		switch n.Op {
		case algebra.Triple:
			read(n.Pattern, graphs)
		case algebra.Closure:
			if n.MatchesEveryNode() {
				read(algebra.Pattern{}, graphs)
			}
		case algebra.Graph:
			graphs = named
			if n.Pattern[algebra.G].Var == 0 && !n.Pattern[algebra.G].IsUnion() {
				graphs = []rdf.Term{n.Pattern[algebra.G].Term}
			}
			if !n.Input().NeedsTriple() {
				read(algebra.Pattern{}, graphs)
			}
		}
		for _, input := range n.Inputs {
			walk(input, graphs)
		}
		for _, e := range n.Exprs() {
			e.Walk(func(e *algebra.Expr) {
				if e.Exists != nil {
					walk(e.Exists, graphs)
				}
			})
		}
	}
	walk(q.parsed.Root, unnamed)
	if q.parsed.Form == algebra.Describe {
		read(algebra.Pattern{}, unnamed)
	}
	for _, p := range q.parsed.Template {
		writes = append(writes, constants(p, nil))
	}
	return slices.Clip(reads), writes
}

func constants(p algebra.Pattern, graph rdf.Term) rdf.Quad {
	return rdf.Quad{Subject: p[algebra.S].Term, Predicate: p[algebra.P].Term, Object: p[algebra.O].Term, Graph: graph}.Clone()
}
