package algebra

import "slices"

// NeedsTriple reports whether n has no solution in an empty graph. Otherwise a
// graph's mere existence is part of the answer.
func (n *Node) NeedsTriple() bool {
	switch n.Op {
	case Triple:
		return true
	case Join:
		return slices.ContainsFunc(n.Inputs, (*Node).NeedsTriple)
	case Union:
		return !slices.ContainsFunc(n.Inputs, func(n *Node) bool { return !n.NeedsTriple() })
	case Closure:
		return !n.Path.Zero
	case Values, Service, Graph:
		return false
	}
	return (n.Op != Group || len(n.Vars) > 0) && n.Input().NeedsTriple()
}

// MatchesEveryNode reports whether a Closure leads from each node of the graph to itself, so that any triple can change it.
func (n *Node) MatchesEveryNode() bool {
	return n.Path.Zero && !n.Path.Nested && n.Pattern[S].Var != 0 && n.Pattern[O].Var != 0
}
