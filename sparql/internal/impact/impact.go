// Package impact narrows a query to the part of its answer that some changed quads can alter.
//
// A query's key is those variables that every solution binds, and that its DISTINCT, GROUP BY or template keeps
// apart. Solutions with different keys then add to the answer independently. So one query finds the keys that a
// change can reach, and the original query is joined with just those.
package impact

import (
	"slices"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

// A Keyed is a query whose answer is divided by a key.
type Keyed struct {
	query *algebra.Query
	where *algebra.Node // the pattern, below the grouping and the modifiers
	key   []algebra.Var
}

// Analyse returns nil for a query that has no key, or an operator through which changes cannot be followed.
func Analyse(q *algebra.Query) *Keyed {
	where, kept, ok := split(q)
	if !ok || !canFollow(where) {
		return nil
	}
	key := loosen(where, algebra.Slot{}).bound
	for _, vars := range kept {
		key = key.Intersect(vars)
	}
	if key.Empty() {
		return nil
	}
	return &Keyed{q, where, key.List()}
}

// split returns a query's pattern, and the sets of variables that the operators above it keep apart.
func split(q *algebra.Query) (where *algebra.Node, kept []algebra.VarSet, ok bool) {
	where = q.Root
	switch q.Form {
	case algebra.Select:
		if where.Op == algebra.Distinct {
			where, kept = where.Input(), append(kept, algebra.SetOf(q.Columns...))
		}
		if where.Op != algebra.Project {
			return nil, nil, false
		}
		where = where.Input()
	case algebra.Construct:
		if !q.Blanks.Empty() {
			return nil, nil, false
		}
		kept = append(kept, templateKey(q.Template))
	default:
		return nil, nil, false
	}
	if where.Op == algebra.Order {
		where = where.Input()
	}
	group := where
	for (group.Op == algebra.Extend || group.Op == algebra.Filter) && !group.Expr.HasExists() {
		group = group.Input()
	}
	if group.Op != algebra.Group {
		return where, kept, true
	}
	dependsOnOrder := func(a algebra.Aggregate) bool { return a.Func == "SAMPLE" || a.Func == "GROUP_CONCAT" }
	ok = !slices.ContainsFunc(group.Aggregates, dependsOnOrder) && !slices.ContainsFunc(group.Exprs(), (*algebra.Expr).HasExists)
	return group.Input(), append(kept, algebra.SetOf(group.Vars...)), ok
}

// templateKey returns the variables that stand at one position in all triples of a template.
func templateKey(template []algebra.Pattern) (key algebra.VarSet) {
	for position := 0; len(template) > 0 && position < algebra.G; position++ {
		v := template[0][position].Var
		if !slices.ContainsFunc(template, func(p algebra.Pattern) bool { return p[position].Var != v }) {
			key = key.With(v)
		}
	}
	return key
}

// Keys returns a SELECT for up to limit keys that the changed quads can reach, to be asked both before
// and after the change. It returns nil if the change lies on a path, and so may reach any.
func (k *Keyed) Keys(changed []rdf.Quad, limit int) *algebra.Query {
	f := follower{changed: changed}
	reached := f.follow(k.where, algebra.Slot{})
	if f.onPath {
		return nil
	}
	if reached == nil {
		reached = &algebra.Node{Op: algebra.Values, Vars: k.key}
	}
	root := algebra.Node{Op: algebra.Slice, Limit: int64(limit)}.Over(distinctOn(k.key, reached))
	return &algebra.Query{Form: algebra.Select, Base: k.query.Base, Names: k.query.Names, Root: root, Columns: k.key, Dataset: k.query.Dataset}
}

// Only returns the query for just some keys, which must be distinct.
func (k *Keyed) Only(keys [][]rdf.Term) *algebra.Query {
	var rebuild func(n *algebra.Node) *algebra.Node
	rebuild = func(n *algebra.Node) *algebra.Node {
		if n == k.where {
			return algebra.NewJoin(&algebra.Node{Op: algebra.Values, Vars: k.key, Rows: keys}, n)
		}
		return n.Over(rebuild(n.Input()))
	}
	narrowed := *k.query
	narrowed.Root = rebuild(narrowed.Root)
	return &narrowed
}

func distinctOn(vars []algebra.Var, n *algebra.Node) *algebra.Node {
	return algebra.Node{Op: algebra.Distinct}.Over(algebra.Node{Op: algebra.Project, Vars: vars}.Over(n))
}
