package exec

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
	"github.com/lodestone/lodestone/sparql/internal/protocol"
	"github.com/lodestone/lodestone/sparql/internal/value"
)

// noteTypeError returns the place in the notes for a condition that has failed for a row.
func (m *machine) noteTypeError(e *algebra.Expr, b *batch, row int) int {
	condition := fmt.Sprintf("%.200s", m.names.Expr(e))
	if len(e.Args) > 1 && condition[0] == '(' {
		condition = strings.TrimSuffix(condition[1:], ")")
	}
	if m.notes.Find(condition) < 0 {
		m.notes.TypeErrors = append(m.notes.TypeErrors, protocol.TypeError{Condition: condition, Cause: m.causeOfError(e, b, row)})
	}
	return m.notes.Find(condition)
}

// causeOfError describes the innermost part of an expression that fails for a row, and what to write instead.
func (m *machine) causeOfError(e *algebra.Expr, b *batch, row int) string {
	if v := m.compile(e)(b, row); v.Kind() != value.Error {
		return fmt.Sprintf("%.80s is %s, which is neither true nor false", m.names.Expr(e), v.Describe())
	}
	if e.Var != 0 {
		return fmt.Sprintf("%[1]s is unbound. Check its spelling and its group, or test BOUND(%[1]s) first", m.names.Of(e.Var))
	}
	var described []string
	values := make([]value.Value, len(e.Args))
	for i, arg := range e.Args {
		values[i] = m.compile(arg)(b, row)
		if values[i].Kind() == value.Error {
			return m.causeOfError(arg, b, row)
		}
		if i < 3 {
			described = append(described, fmt.Sprintf("%.80s is %s", m.names.Expr(arg), values[i].Describe()))
		}
	}
	cause := strings.Join(described, ", and ")
	for i, arg := range e.Args {
		if cast := helpfulCast(e.Func, values, i); cast != "" && len(arg.Term) == 0 {
			return fmt.Sprintf("%s. Write "+cast+" in place of %s", cause, m.names.Expr(arg), m.names.Expr(arg))
		}
	}
	if (e.Func == "REGEX" || e.Func == "REPLACE") && values[0].Kind() >= value.String && values[0].Kind() <= value.LangString {
		return "its pattern, flags or replacement are not valid"
	}
	return cause
}

// helpfulCast returns a format that converts one argument of a failed call to what the call needs, or "".
func helpfulCast(function string, args []value.Value, i int) string {
	kind, other := args[i].Kind(), args[len(args)-1-i]
	_, comparison := value.Comparisons[function]
	operator := comparison || len(function) == 1 && strings.ContainsAny(function, "+-*/")
	isText := kind == value.String || kind == value.LangString || kind == value.Other
	switch {
	case operator && kind == value.Date && other.Kind() == value.DateTime:
		return "xsd:dateTime(%s)"
	case operator && kind == value.DateTime && other.Kind() == value.Date:
		return "xsd:date(%s)"
	case comparison && (kind == value.Year || kind == value.Date || kind == value.DateTime) && other.IsNumeric():
		return "YEAR(%s)"
	case operator && isText && other.IsNumeric():
		return "xsd:decimal(STR(%s))"
	case operator && isText && (other.Kind() == value.Date || other.Kind() == value.DateTime):
		return strings.TrimPrefix(other.Describe(), "an ") + "(STR(%s))"
	case isText && slices.Contains([]string{"YEAR", "MONTH", "DAY"}, function):
		return "xsd:date(SUBSTR(STR(%s), 1, 10))"
	case kind == value.String || kind == value.Blank:
		return ""
	case comparison && other.Kind() == value.String,
		i == 0 && kind != value.LangString && slices.Contains([]string{"REGEX", "REPLACE", "CONTAINS", "STRSTARTS", "STRENDS", "STRLEN", "LCASE", "UCASE", "SUBSTR"}, function):
		return "STR(%s)"
	}
	return ""
}

// countsNothing reports whether rows are the one row of a query whose COUNT over everything is 0.
func (r *Run) countsNothing(b *batch) bool {
	zero, _ := index.Integer(0)
	counts := false
	if b.n == 1 && slices.ContainsFunc(r.query.Columns, func(v algebra.Var) bool { return b.at(v, 0) == zero }) {
		r.query.Root.Walk(func(n *algebra.Node) {
			counts = counts || len(n.Vars) == 0 && slices.ContainsFunc(n.Aggregates, func(a algebra.Aggregate) bool { return a.Func == "COUNT" })
		})
	}
	return counts
}

// hintTime is how long the search for hints may take.
const hintTime = time.Second

// Hints explains an answer that has been read, if it is empty. They are a courtesy, so a failure only means fewer.
func (r *Run) Hints() (hints []string) {
	if !r.started || r.found {
		return nil
	}
	ctx, cancel := context.WithTimeout(r.ctx, hintTime)
	defer cancel()
	hints = r.spellingHints(ctx)
	notes, about, callsOut := r.notes, "", false
	r.query.Root.Walk(func(n *algebra.Node) { callsOut = callsOut || n.Op == algebra.Service })
	if notes.UsedRanges && !callsOut {
		options := r.options
		options.noRanges, options.Why = true, false
		if again, err := Prepare(ctx, r.query, r.over, options); err == nil {
			defer again.begin()()
			if again.evaluate(func(*batch) error { return nil }) != nil {
				about = "at least "
			}
			notes = again.notes
		}
	}
	for _, e := range notes.TypeErrors {
		rows := "rows"
		if e.Rows == 1 {
			rows = "row"
		}
		hints = append(hints, fmt.Sprintf("FILTER(%s) dropped %s%d %s for a type error: %s.", e.Condition, about, e.Rows, rows, e.Cause))
	}
	return hints
}
