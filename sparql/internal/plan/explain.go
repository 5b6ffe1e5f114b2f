package plan

import (
	"fmt"
	"strings"

	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

// Explain lists a pipeline's steps in the order in which rows pass them, each
// with the rows that it was expected to give and those that it has given.
func (steps Pipeline) Explain(names algebra.Names) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%11s %11s  %s\n", "estimated", "actual", "step")
	steps.explain(&text, names, "")
	return text.String()
}

func (steps Pipeline) explain(text *strings.Builder, names algebra.Names, indent string) {
	for _, s := range steps {
		estimated := fmt.Sprintf("%.0f", s.Estimated)
		if len(estimated) > 11 {
			estimated = fmt.Sprintf("%.1e", s.Estimated)
		}
		fmt.Fprintf(text, "%11s %11d  %s%s\n", estimated, s.Actual, indent, strings.TrimSpace(s.describe(names)))
		for i, sub := range s.Subs {
			if i > 0 {
				fmt.Fprintf(text, "%25s%sor\n", "", indent)
			}
			sub.explain(text, names, indent+"  ")
		}
	}
}

func (s *Step) describe(names algebra.Names) string {
	on := ""
	if len(s.Keys) > 0 {
		on = " on " + names.List(s.Keys)
	}
	switch s.Kind {
	case Match:
		if s.MergesRows {
			on += ", merging equal rows"
		}
		return s.matchMethod() + on + ": " + names.Pattern(s.Node.Pattern)
	case Count:
		return "count from statistics: " + names.Pattern(s.Node.Pattern)
	case Graphs:
		return "named graphs: " + names.Slot(s.Node.Pattern[algebra.G])
	case Table:
		return "values " + names.List(s.Node.Vars)
	case Unpack:
		return "unpack " + names.Of(s.Node.Var) + " as " + names.Pattern(s.Node.Pattern)
	case Closure:
		return "path from " + names.Slot(s.Ends[0]) + " to " + names.Slot(s.Ends[1])
	case Reach:
		return "path between " + names.Slot(s.Ends[0]) + " and " + names.Slot(s.Ends[1])
	case Fragment:
		return "in shards" + on + ": " + describeFragment(s.Node, names)
	case Service:
		return "service " + names.Slot(s.Node.Pattern[algebra.S]) + on
	case Filter:
		return "filter " + names.Expr(s.Expr)
	case Extend:
		return "bind " + names.Of(s.Var) + " to " + names.Expr(s.Expr)
	case Exists:
		if s.Negated {
			return "anti-join" + on
		}
		return "semi-join" + on
	case Group:
		return describeGroup(s.Node, names)
	case Order:
		return s.describeOrder(names)
	case Slice:
		if s.Node.Limit == algebra.NoLimit {
			return fmt.Sprintf("offset %d", s.Node.Offset)
		}
		return fmt.Sprintf("offset %d, limit %d", s.Node.Offset, s.Node.Limit)
	case HashJoin:
		for _, e := range s.Equalities {
			on += " where " + names.Expr(e.Other) + " = " + names.Expr(e.Own)
		}
		if s.PassKeys {
			return "subquery for each batch" + on
		}
		if len(s.Checks) > 0 {
			on += ", if bound " + names.List(s.Checks)
		}
		if len(s.Subs) > 1 {
			on += fmt.Sprintf(", or lookups for up to %d rows", s.Limit)
		}
		return "hash join" + on
	}
	return map[Kind]string{Union: "union", Optional: "optional", Each: "for each", Project: "project", Distinct: "distinct"}[s.Kind] +
		" " + names.List(s.Keys)
}

func (s *Step) matchMethod() string {
	switch {
	case len(s.Keys) > 0:
		return "lookup or merge join"
	case s.Ranges != nil || s.BlankSubjects:
		return "range scan"
	case s.ByObject:
		return "scan by object"
	case s.ByPredicate:
		return "scan by predicate"
	}
	return "scan"
}

func (s *Step) describeOrder(names algebra.Names) string {
	text := "sort by"
	if s.Limit != algebra.NoLimit {
		text = fmt.Sprintf("top %d by", s.Limit)
	}
	for _, key := range s.Node.Keys {
		text += " " + names.Of(key.Var)
		if key.Descending {
			text += " descending"
		}
	}
	return text
}

func describeGroup(n *algebra.Node, names algebra.Names) string {
	text := "aggregate"
	for _, a := range n.Aggregates {
		text += " " + a.Func
	}
	if len(n.Vars) > 0 {
		text += " by " + names.List(n.Vars)
	}
	return text
}

func describeFragment(n *algebra.Node, names algebra.Names) string {
	var parts []string
	for _, input := range n.Inputs {
		parts = append(parts, describeFragment(input, names))
	}
	switch n.Op {
	case algebra.Triple:
		return names.Pattern(n.Pattern)
	case algebra.Union:
		return "{ " + strings.Join(parts, " } union { ") + " }"
	case algebra.LeftJoin:
		return parts[0] + " optional { " + parts[1] + " }"
	case algebra.Minus:
		return parts[0] + " minus { " + parts[1] + " }"
	case algebra.Filter:
		parts = append(parts, "filter "+names.Expr(n.Expr))
	case algebra.Extend:
		parts = append(parts, "bind "+names.Of(n.Var))
	case algebra.Group:
		parts = append(parts, describeGroup(n, names))
	case algebra.Slice:
		parts = append(parts, fmt.Sprintf("top %d", n.Limit))
	}
	return strings.Join(parts, " . ")
}
