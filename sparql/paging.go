package sparql

import (
	"slices"

	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

// NoLimit stands for the LIMIT of a query that has none.
const NoLimit = algebra.NoLimit

// A Page is the part of its rows that a query asks for.
type Page struct {
	Offset, Limit int64
	// Of is the query's text without that OFFSET and LIMIT. It is the same for all its pages.
	Of string
}

// Page returns the query's outermost OFFSET and LIMIT, if it has either.
func (q *Query) Page() (page Page, ok bool) {
	root := q.parsed.Root
	if root.Op != algebra.Slice || !q.parsed.Sliced {
		return Page{Limit: NoLimit}, false
	}
	return Page{root.Offset, root.Limit, q.parsed.Unsliced[0] + " " + q.parsed.Unsliced[1]}, true
}

// WithLimit returns the query with another outermost LIMIT, which may be NoLimit, and with no OFFSET.
func (q *Query) WithLimit(limit int64) *Query {
	parsed := *q.parsed
	parsed.Root, parsed.Sliced = q.unsliced(), limit != NoLimit
	if parsed.Sliced {
		parsed.Root = algebra.Node{Op: algebra.Slice, Limit: limit}.Over(parsed.Root)
	}
	return &Query{&parsed, q.searches}
}

func (q *Query) unsliced() *algebra.Node {
	if _, ok := q.Page(); ok {
		return q.parsed.Root.Input()
	}
	return q.parsed.Root
}

// Ordered reports whether the order of the rows may mean something: some part
// of the query has an ORDER BY, a search or a list of VALUES.
func (q *Query) Ordered() (ordered bool) {
	q.parsed.Root.Walk(func(n *algebra.Node) {
		ordered = ordered || n.Op == algebra.Order || n.Op == algebra.Values
	})
	return ordered || len(q.searches) > 0
}

// DependsOnPlan reports whether two runs on the same data may give different rows, even without the outermost
// OFFSET and LIMIT. A subquery's LIMIT, SAMPLE, GROUP_CONCAT, a sum of doubles and a template's blank nodes can do that.
func (q *Query) DependsOnPlan() (depends bool) {
	byOrder := func(a algebra.Aggregate) bool {
		return slices.Contains([]string{"SAMPLE", "GROUP_CONCAT", "SUM", "AVG"}, a.Func)
	}
	q.unsliced().Walk(func(n *algebra.Node) {
		depends = depends || n.Op == algebra.Slice || slices.ContainsFunc(n.Aggregates, byOrder)
	})
	return depends || !q.parsed.Blanks.Empty()
}
