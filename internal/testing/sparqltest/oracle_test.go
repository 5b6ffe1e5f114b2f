package sparqltest

import (
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/rdf"
)

// This file is the slow, obvious evaluator: the specification's definitions over
// lists of rows. It shares no code with package sparql. Terms are N-Triples text.

type triple [3]string

// A world is what a pattern is evaluated in.
type world struct {
	active []triple
	named  map[string][]triple
	// fixed holds the variables that EXISTS has replaced with terms.
	fixed Row
}

// term returns what a variable or a term stands for, or "".
func (w world) term(row Row, text string) string {
	name, ok := strings.CutPrefix(text, "?")
	if !ok {
		return text
	}
	if term, ok := w.fixed[name]; ok {
		return term
	}
	return row[name]
}

// unify returns the one row that makes slots equal terms, or none.
func (w world) unify(slots, terms []string) []Row {
	spend(1)
	row := Row{}
	for i, slot := range slots {
		if known := w.term(row, slot); known == "" {
			row[slot[1:]] = terms[i]
		} else if known != terms[i] {
			return nil
		}
	}
	return []Row{row}
}

func merged(a, b Row) (Row, bool) {
	spend(1)
	for name, term := range b {
		if other, ok := a[name]; ok && other != term {
			return nil, false
		}
	}
	spend(10)
	row := maps.Clone(a)
	maps.Copy(row, b)
	return row, true
}

// A tooSlow is what the evaluator panics with when it has done all the work that it may.
type tooSlow struct{}

// work is how many more rows and triples the evaluator may look at.
var work int

func spend(n int) {
	work -= n
	if work < 0 {
		panic(tooSlow{})
	}
}

func join(left, right []Row) (rows []Row) {
	for _, a := range left {
		for _, b := range right {
			if row, ok := merged(a, b); ok {
				rows = append(rows, row)
			}
		}
	}
	return rows
}

func where(rows []Row, keep func(Row) bool) []Row {
	return slices.DeleteFunc(slices.Clone(rows), func(row Row) bool { return !keep(row) })
}

func leftJoin(left, right []Row, condition func(Row) bool) (rows []Row) {
	for _, a := range left {
		matches := where(join([]Row{a}, right), condition)
		if len(matches) == 0 {
			matches = []Row{a}
		}
		rows = append(rows, matches...)
	}
	return rows
}

func minus(left, right []Row) []Row {
	return where(left, func(a Row) bool {
		return !slices.ContainsFunc(right, func(b Row) bool {
			row, ok := merged(a, b)
			return ok && len(row) < len(a)+len(b)
		})
	})
}

func projected(row Row, names []string) Row {
	spend(1)
	row = maps.Clone(row)
	maps.DeleteFunc(row, func(name, _ string) bool { return !slices.Contains(names, "?"+name) })
	return row
}

func distinct(rows []Row) []Row {
	seen := map[string]bool{}
	return where(rows, func(row Row) bool {
		fresh := !seen[row.String()]
		seen[row.String()] = true
		return fresh
	})
}

func (w world) nodes() []string {
	var nodes []string
	for _, t := range w.active {
		nodes = append(nodes, t[0], t[2])
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}

// reach returns the nodes that repeating a step leads to.
func reach(start string, step func(string) []string, zero, many bool) []string {
	var found []string
	if zero {
		found = append(found, start)
	}
	for queue := []string{start}; len(queue) > 0; queue = queue[1:] {
		for _, node := range step(queue[0]) {
			if !slices.Contains(found, node) {
				found = append(found, node)
				if many {
					queue = append(queue, node)
				}
			}
		}
	}
	return found
}

func typed(lexical, name string) string { return rdf.Typed(lexical, rdf.XSD+name).String() }

var truths = map[bool]string{true: typed("true", "boolean"), false: typed("false", "boolean")}

// number returns the value of a numeric literal, or nil.
func number(term string) *big.Rat {
	for _, name := range []string{"integer", "decimal", "double"} {
		if lexical, ok := strings.CutSuffix(term, `"^^<`+rdf.XSD+name+">"); ok {
			n, _ := new(big.Rat).SetString(lexical[1:])
			return n
		}
	}
	return nil
}

func isString(term string) bool { return strings.HasSuffix(term, `"`) }

// compare gives "" for a type error.
func compare(op, a, b string) string {
	var sign int
	switch x, y := number(a), number(b); {
	case a == "" || b == "":
		return ""
	case x != nil && y != nil:
		sign = x.Cmp(y)
	case isString(a) && isString(b), op == "=" || op == "!=", strings.HasSuffix(a, "boolean>") && strings.HasSuffix(b, "boolean>"):
		sign = strings.Compare(a, b)
	default:
		return ""
	}
	return truths[map[string]bool{"=": sign == 0, "!=": sign != 0, "<": sign < 0, ">=": sign >= 0}[op]]
}

// undecided is the panic of a query that has several right answers, since its LIMIT cuts between 03 and 3.0.
type undecided struct{}

// order sorts unbound, IRIs, numbers, booleans and strings. Numbers of equal value tie.
func order(a, b string) int {
	rank := func(term string) int {
		return slices.Index([]bool{term == "", strings.HasPrefix(term, "<"), number(term) != nil, !isString(term), true}, true)
	}
	if rank(a) != rank(b) {
		return rank(a) - rank(b)
	}
	if x, y := number(a), number(b); x != nil {
		return x.Cmp(y)
	}
	return strings.Compare(strings.TrimSuffix(a, ">"), strings.TrimSuffix(b, ">"))
}
