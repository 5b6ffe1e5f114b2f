package sparqltest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pgregory.net/rapid"
)

// A generator draws a query's text together with its meaning.
type generator struct {
	*rapid.T
	// monotone leaves out negation. OPTIONAL and aggregates can express it too, when
	// they stand within OPTIONAL, EXISTS or an aggregate: nested is set there.
	monotone, nested bool
	// large keeps paths short, for data on which the obvious evaluator is slow.
	large    bool
	inExists bool
	names    int
}

type pattern struct {
	text  string // a group, with its braces
	solve func(world) []Row
}

type expression struct {
	text  string
	value func(world, Row) string
}

var (
	variables  = []string{"?a", "?b", "?c", "?d"}
	resources  = []string{"<x:0>", "<x:1>", "<x:2>", "<x:3>", "<x:4>"}
	predicates = []string{"<x:p>", "<x:q>", "<x:r>"}
	graphNames = []string{"<x:0>", "<x:1>", "<x:g>"}
	literals   = []string{
		typed("1", "integer"), typed("2", "integer"), typed("03", "integer"), typed("3.0", "decimal"), typed("1.5", "decimal"), typed("2.5e0", "double"), `"a"`, `"b"`,
	}
	objects = slices.Concat(resources, resources, literals)
)

func (g *generator) pick(options ...string) string { return rapid.SampledFrom(options).Draw(g.T, "") }
func (g *generator) below(n int) int               { return rapid.IntRange(0, n-1).Draw(g.T, "") }

func (g *generator) slot(terms []string) string {
	if g.below(4) == 3 {
		return g.pick(append(slices.Clone(terms), "<x:unused>")...)
	}
	return g.pick(variables...)
}

func (g *generator) fresh() string {
	g.names++
	return fmt.Sprint("?v", g.names)
}

func (g *generator) triple(subject string) pattern {
	slots := []string{subject, g.pick(predicates...), g.slot(objects)}
	if g.below(6) == 5 {
		slots[1] = g.pick(variables...)
	}
	return pattern{"{ " + strings.Join(slots, " ") + " }", func(w world) (rows []Row) {
		for _, t := range w.active {
			rows = append(rows, w.unify(slots, t[:])...)
		}
		return rows
	}}
}

func (g *generator) pattern(depth int) pattern {
	if depth == 0 {
		return g.triple(g.slot(resources))
	}
	kind := g.pick("join", "star", "filter", "optional", "union", "minus", "graph", "path", "bind", "values", "select", "group", "triple", "empty",
		"equated", "narrowed", "listed", "lateral")
	switch {
	case kind == "triple", g.monotone && (kind == "minus" || kind == "empty"), g.inExists && kind == "group",
		g.nested && (kind == "optional" || kind == "group"):
		return g.pattern(0)
	case kind == "empty":
		return pattern{"{}", func(world) []Row { return []Row{{}} }}
	case kind == "path":
		return g.pathPattern()
	case kind == "equated" && !g.nested:
		return g.equated(depth)
	case kind == "narrowed":
		return g.binary("join", g.triple(g.pick(resources...)), g.pattern(depth-1), depth)
	case kind == "values":
		return g.values()
	case kind == "star":
		subject := g.slot(resources)
		kind = g.pick("join", "join", "optional", "union")
		if g.nested && kind == "optional" {
			kind = "join"
		}
		return g.binary(kind, g.triple(subject), g.triple(subject), depth)
	case kind == "group":
		defer g.nest()()
	}
	inner := g.pattern(depth - 1)
	switch kind {
	case "filter":
		e := g.condition(depth - 1)
		return pattern{"{ " + inner.text + " FILTER(" + e.text + ") }", func(w world) []Row {
			return where(inner.solve(w), func(row Row) bool { return e.value(w, row) == truths[true] })
		}}
	case "listed":
		name, a, b := g.pick(variables...), g.pick(resources...), g.pick(resources...)
		return pattern{fmt.Sprintf("{ %s FILTER(%s = %s || STR(%[2]s) = %[4]q) }", inner.text, name, a, strings.Trim(b, "<>")), func(w world) []Row {
			return where(inner.solve(w), func(row Row) bool { return w.term(row, name) == a || w.term(row, name) == b })
		}}
	case "lateral":
		if g.monotone {
			return inner
		}
		outer := g.inExists
		g.inExists = true
		right := g.pattern(depth - 1)
		g.inExists = outer
		return pattern{"{ " + inner.text + " LATERAL " + right.text + " }", func(w world) (rows []Row) {
			for _, row := range inner.solve(w) {
				each := w
				each.fixed, _ = merged(row, w.fixed)
				rows = append(rows, join([]Row{row}, right.solve(each))...)
			}
			return rows
		}}
	case "bind":
		e, name := g.condition(depth-1), g.fresh()
		if g.below(2) == 0 || g.nested {
			e = g.operand()
		}
		if other := g.pick(variables...); !g.inExists && !strings.Contains(inner.text, other) {
			name = other
		}
		return pattern{"{ " + inner.text + " BIND(" + e.text + " AS " + name + ") }", func(w world) (rows []Row) {
			for _, row := range inner.solve(w) {
				row = maps.Clone(row)
				if e.value(w, row) != "" {
					row[name[1:]] = e.value(w, row)
				}
				rows = append(rows, row)
			}
			return rows
		}}
	case "graph":
		name := g.slot(graphNames)
		return pattern{"{ GRAPH " + name + " " + inner.text + " }", func(w world) (rows []Row) {
			for graph, triples := range w.named {
				w.active = triples
				rows = append(rows, join(w.unify([]string{name}, []string{graph}), inner.solve(w))...)
			}
			return rows
		}}
	case "select":
		return g.subquery(inner)
	case "group":
		return g.group(inner)
	}
	if kind == "optional" {
		defer g.nest()()
	}
	return g.binary(kind, inner, g.pattern(depth-1), depth)
}

func (g *generator) nest() (leave func()) {
	outer := g.nested
	g.nested = g.monotone
	return func() { g.nested = outer }
}

func (g *generator) binary(kind string, a, b pattern, depth int) pattern {
	switch kind {
	case "union":
		return pattern{"{ " + a.text + " UNION " + b.text + " }", func(w world) []Row { return slices.Concat(a.solve(w), b.solve(w)) }}
	case "minus":
		return pattern{"{ " + a.text + " MINUS " + b.text + " }", func(w world) []Row { return minus(a.solve(w), b.solve(w)) }}
	case "optional":
		e := expression{"true", func(world, Row) string { return truths[true] }}
		if g.below(2) == 1 {
			e = g.condition(depth - 1)
		}
		return pattern{"{ " + a.text + " OPTIONAL { " + b.text + " FILTER(" + e.text + ") } }", func(w world) []Row {
			return leftJoin(a.solve(w), b.solve(w), func(row Row) bool { return e.value(w, row) == truths[true] })
		}}
	}
	return pattern{"{ " + a.text + " " + b.text + " }", func(w world) []Row { return join(a.solve(w), b.solve(w)) }}
}

// equated draws two patterns that an equality joins, in a filter or under OPTIONAL.
func (g *generator) equated(depth int) pattern {
	names := []string{g.pick(variables...), g.fresh(), g.fresh()}
	slots := []string{names[1], g.pick(predicates...), names[2]}
	right := pattern{"{ " + strings.Join(slots, " ") + " }", func(w world) (rows []Row) {
		for _, t := range w.active {
			rows = append(rows, w.unify(slots, t[:])...)
		}
		return rows
	}}
	left, own, function := g.pattern(depth-1), g.pick(names[1:]...), g.pick("%s = %s", "sameTerm(%s, %s)")
	condition := "FILTER(" + fmt.Sprintf(function, names[0], own) + ")"
	holds := func(w world) func(Row) bool {
		return func(row Row) bool {
			a, b := w.term(row, names[0]), w.term(row, own)
			return a == b || function == "%s = %s" && compare("=", a, b) == truths[true]
		}
	}
	if g.below(2) == 0 {
		return pattern{"{ " + left.text + " OPTIONAL { " + right.text + condition + " } }", func(w world) []Row {
			return leftJoin(left.solve(w), right.solve(w), holds(w))
		}}
	}
	return pattern{"{ " + left.text + right.text + condition + " }", func(w world) []Row { return where(join(left.solve(w), right.solve(w)), holds(w)) }}
}

func (g *generator) values() pattern {
	names := variables[g.below(3):][:2]
	var table [][2]string
	text := "{ VALUES (" + strings.Join(names, " ") + ") {"
	for range 1 + g.below(3) {
		cells := append([]string{"UNDEF", "<x:unused>"}, objects...)
		table = append(table, [2]string{g.pick(cells...), g.pick(cells...)})
		text += " (" + strings.Join(table[len(table)-1][:], " ") + ")"
	}
	return pattern{text + " } }", func(w world) (rows []Row) {
		for _, cells := range table {
			row := []Row{{}}
			for i, cell := range cells {
				if cell != "UNDEF" {
					row = join(row, w.unify(names[i:i+1], cells[i:i+1]))
				}
			}
			rows = append(rows, row...)
		}
		return rows
	}}
}

func (g *generator) subquery(inner pattern) pattern {
	names := variables[g.below(3):][:1+g.below(2)]
	modifier, limit, ending := g.pick("", "DISTINCT"), g.below(6)-2, ""
	if limit >= 0 && !g.monotone {
		ending = fmt.Sprintf("ORDER BY DESC(%s) %s LIMIT %d", names[0], names[len(names)-1], limit)
	}
	text := fmt.Sprintf("{ SELECT %s %s %s %s }", modifier, strings.Join(names, " "), inner.text, ending)
	return pattern{text, func(w world) (rows []Row) {
		w.fixed = projected(w.fixed, names)
		for _, row := range inner.solve(w) {
			rows = append(rows, projected(row, names))
		}
		if modifier != "" {
			rows = distinct(rows)
		}
		if ending == "" {
			return rows
		}
		first, last := names[0][1:], names[len(names)-1][1:]
		compare := func(a, b Row) int { return cmp.Or(order(b[first], a[first]), order(a[last], b[last])) }
		slices.SortFunc(rows, compare)
		if 0 < limit && limit < len(rows) && compare(rows[limit-1], rows[limit]) == 0 {
			if cut := rows[limit]; slices.ContainsFunc(rows, func(r Row) bool { return compare(r, cut) == 0 && !maps.Equal(r, cut) }) {
				panic(undecided{})
			}
		}
		return rows[:min(limit, len(rows))]
	}}
}

func (g *generator) group(inner pattern) pattern {
	keys, arg, name := variables[g.below(3):][:g.below(3)], g.pick(variables...), g.fresh()
	function, ending := g.pick("COUNT(*)", "COUNT(%s)", "COUNT(DISTINCT %s)", "MIN(%s)", "MAX(%s)"), ""
	if len(keys) > 0 {
		ending = "GROUP BY " + strings.Join(keys, " ")
	}
	text := fmt.Sprintf("{ SELECT %s (%s AS %s) %s %s }", strings.Join(keys, " "), strings.Replace(function, "%s", arg, 1), name, inner.text, ending)
	return pattern{text, func(w world) (rows []Row) {
		all := inner.solve(w)
		if len(keys) == 0 {
			rows = []Row{{}}
		}
		for _, row := range all {
			rows = append(rows, projected(row, keys))
		}
		rows = distinct(rows)
		for _, key := range rows {
			var terms []string
			for _, row := range all {
				if maps.Equal(projected(row, keys), key) && (function == "COUNT(*)" || row[arg[1:]] != "") {
					terms = append(terms, row[arg[1:]])
				}
			}
			slices.SortFunc(terms, func(a, b string) int { return cmp.Or(order(a, b), strings.Compare(a, b)) })
			if strings.Contains(function, "DISTINCT") {
				terms = slices.Compact(terms)
			}
			switch {
			case strings.HasPrefix(function, "COUNT"):
				key[name[1:]] = typed(fmt.Sprint(len(terms)), "integer")
			case len(terms) > 0 && function == "MIN(%s)":
				key[name[1:]] = terms[0]
			case len(terms) > 0:
				key[name[1:]] = terms[len(terms)-1]
			}
		}
		return rows
	}}
}

// path draws a path, and the function that follows it from a node, either way.
func (g *generator) path(depth int) (string, func(w world, node string, forward bool) []string) {
	kind := g.pick("", "!", "/", "|", "^", "*", "+", "?")
	if depth == 0 && kind != "!" || kind == "" || kind == "!" {
		predicate, negated := g.pick(predicates...), kind == "!"
		return map[bool]string{true: "!"}[negated] + predicate, func(w world, node string, forward bool) (ends []string) {
			for _, t := range w.active {
				if !forward {
					t[0], t[2] = t[2], t[0]
				}
				if t[0] == node && (t[1] == predicate) != negated {
					ends = append(ends, t[2])
				}
			}
			return ends
		}
	}
	text, a := g.path(depth - 1)
	switch kind {
	case "^":
		return "(^" + text + ")", func(w world, node string, forward bool) []string { return a(w, node, !forward) }
	case "*", "+", "?":
		return "(" + text + kind + ")", func(w world, node string, forward bool) []string {
			return reach(node, func(from string) []string { return a(w, from, forward) }, kind != "+", kind != "?")
		}
	}
	other, b := g.path(depth - 1)
	return "(" + text + kind + other + ")", func(w world, node string, forward bool) (ends []string) {
		if kind == "|" {
			return slices.Concat(a(w, node, forward), b(w, node, forward))
		}
		first, second := a, b
		if !forward {
			first, second = b, a
		}
		for _, middle := range first(w, node, forward) {
			ends = append(ends, second(w, middle, forward)...)
		}
		return ends
	}
}

func (g *generator) pathPattern() pattern {
	slots, op := []string{g.slot(resources), g.slot(resources)}, g.pick("+", "*", "?")
	text, step := g.path(2)
	if g.large {
		text, step = g.path(0)
	}
	return pattern{fmt.Sprintf("{ %s %s%s %s }", slots[0], text, op, slots[1]), func(w world) (rows []Row) {
		starts, forward := w.nodes(), true
		if start, end := w.term(nil, slots[0]), w.term(nil, slots[1]); start != "" {
			starts = []string{start}
		} else if end != "" {
			starts, forward = []string{end}, false
		}
		for _, start := range starts {
			for _, end := range reach(start, func(from string) []string { return step(w, from, forward) }, op != "+", op != "?") {
				ends := []string{start, end}
				if !forward {
					slices.Reverse(ends)
				}
				rows = append(rows, w.unify(slots, ends)...)
			}
		}
		return rows
	}}
}

func (g *generator) operand() expression {
	text := g.pick(variables...)
	if g.below(2) == 1 {
		text = g.pick(objects...)
	}
	return expression{text, func(w world, row Row) string { return w.term(row, text) }}
}

func (g *generator) condition(depth int) expression {
	kind := g.pick("=", "!=", "<", ">=", "BOUND", "EXISTS", "EXISTS", "!", "&&", "||")
	if depth == 0 && slices.Contains([]string{"!", "&&", "||"}, kind) || g.monotone && kind == "!" {
		kind = "<"
	}
	switch name := g.pick(variables...); kind {
	case "BOUND":
		return expression{"BOUND(" + name + ")", func(w world, row Row) string { return truths[w.term(row, name) != ""] }}
	case "EXISTS":
		outer, wanted := g.inExists, g.monotone || g.below(2) == 0
		g.inExists = true
		defer g.nest()()
		inner := g.pattern(depth)
		g.inExists = outer
		return expression{map[bool]string{false: "NOT "}[wanted] + "EXISTS " + inner.text, func(w world, row Row) string {
			w.fixed, _ = merged(row, w.fixed)
			return truths[len(inner.solve(w)) > 0 == wanted]
		}}
	case "!":
		e := g.condition(depth - 1)
		return expression{"!(" + e.text + ")", func(w world, row Row) string {
			return map[string]string{truths[true]: truths[false], truths[false]: truths[true]}[e.value(w, row)]
		}}
	case "&&", "||":
		a, b, decisive := g.condition(depth-1), g.condition(depth-1), truths[kind == "||"]
		return expression{"(" + a.text + " " + kind + " " + b.text + ")", func(w world, row Row) string {
			x, y := a.value(w, row), b.value(w, row)
			if x == decisive || y == decisive {
				return decisive
			}
			return min(x, y)
		}}
	default:
		other := g.operand()
		return expression{name + " " + kind + " " + other.text, func(w world, row Row) string {
			return compare(kind, w.term(row, name), other.value(w, row))
		}}
	}
}
