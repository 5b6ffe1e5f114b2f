package exec

import (
	"bytes"
	"cmp"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
	"github.com/lodestone/lodestone/sparql/internal/value"
)

// An aggregate holds one set function's state for every group.
type aggregate struct {
	algebra.Aggregate
	*machine
	idOf func(*batch, int) index.ID // for DISTINCT
	// valueOf and quickly compute an argument that is not a variable.
	valueOf    expr
	quickly    inlineExpr
	ahead      readahead
	sums       bool // it is SUM or AVG
	wantsLeast bool

	// For DISTINCT, seen is given rows of a group's number and then a value or a solution.
	seen     *deduper
	distinct *batch

	// These are by group.
	counts   []int64
	integers []int64       // the part of a sum that came as small integers
	values   []value.Value // the rest of a sum, or the value that is best so far; it may be shorter
	last     []index.ID    // what MIN or MAX was given last
	best     []index.ID    // the id of their best value, if it came as one
	texts    [][]byte
}

func (m *machine) newAggregate(spec algebra.Aggregate, single bool) *aggregate {
	a := &aggregate{Aggregate: spec, machine: m, sums: spec.Func == "SUM" || spec.Func == "AVG", wantsLeast: spec.Func == "MIN"}
	a.Distinct = a.Distinct && a.Func != "MIN" && a.Func != "MAX" && a.Func != "SAMPLE"
	switch {
	case a.Arg == nil:
	case a.Distinct:
		a.idOf = m.compileID(a.Arg)
	case a.Arg.Var == 0:
		a.valueOf, a.quickly = m.compile(a.Arg), m.compileInline(a.Arg)
	}
	if a.Distinct {
		columns := make([]algebra.Var, 1+max(1, len(a.Star)))
		for i := range columns {
			columns[i] = algebra.Var(i)
		}
		keys := columns
		if single {
			keys = columns[1:]
		}
		a.seen, a.distinct = m.newDeduper(keys, columns), &batch{cols: make([][]index.ID, len(columns))}
	}
	return a
}

// lengthened returns a list of at least n items, and charges for its room.
func lengthened[T any](m *machine, list []T, n, itemBytes int) []T {
	if n <= len(list) {
		return list
	}
	room := cap(list)
	list = append(list, make([]T, n-len(list))...)
	m.charge((cap(list) - room) * itemBytes)
	return list
}

func (a *aggregate) grow(groups int) {
	a.counts = lengthened(a.machine, a.counts, groups, 8)
	switch a.Func {
	case "SUM", "AVG":
		a.integers = lengthened(a.machine, a.integers, groups, 8)
	case "GROUP_CONCAT":
		a.texts = lengthened(a.machine, a.texts, groups, 24)
	case "MIN", "MAX":
		a.last, a.best = lengthened(a.machine, a.last, groups, idBytes), lengthened(a.machine, a.best, groups, idBytes)
	}
}

func (a *aggregate) valueOfGroup(number int32) *value.Value {
	if int(number) >= len(a.values) {
		a.values = lengthened(a.machine, a.values, len(a.counts), value.Value{}.Size())
	}
	return &a.values[number]
}

func (a *aggregate) add(b *batch, groups []int32, weights []index.ID) {
	switch {
	case a.Distinct:
		a.addDistinct(b, groups)
	case a.valueOf != nil:
		ids := a.quickly(b)
		for row, number := range groups {
			if ids != nil && ids[row] != index.None {
				a.foldID(number, ids, row, weightAt(weights, row))
			} else {
				a.fold(number, a.valueOf(b, row), weightAt(weights, row))
			}
		}
	case a.Arg == nil && len(a.counts) == 1 && len(weights) == 0:
		a.counts[0] += int64(len(groups))
	case a.Arg == nil:
		for row, number := range groups {
			a.count(number, weightAt(weights, row))
		}
	case a.Func == "COUNT":
		for row, id := range b.cols[a.Arg.Var] {
			if id != index.None {
				a.count(groups[row], weightAt(weights, row))
			}
		}
	default:
		ids := b.cols[a.Arg.Var]
		for row, number := range groups {
			a.foldID(number, ids, row, weightAt(weights, row))
		}
	}
}

func (a *aggregate) count(number int32, rows int64) {
	a.counts[number] += rows
	if a.counts[number] > maxWeight {
		a.err = errTooManyRows
	}
}

func (a *aggregate) addDistinct(b *batch, groups []int32) {
	rows := a.distinct
	rows.n, rows.cols[0] = b.n, resized(rows.cols[0], b.n)
	for row, number := range groups {
		rows.cols[0][row] = index.ID(number)
	}
	switch {
	case a.Arg == nil:
		for i, v := range a.Star {
			rows.cols[1+i] = b.cols[v]
		}
	case a.Arg.Var != 0 && len(a.terms.streamed) == 0:
		rows.cols[1] = b.cols[a.Arg.Var]
	default:
		rows.cols[1] = make([]index.ID, b.n)
		for row := range b.n {
			rows.cols[1][row] = a.idOf(b, row)
		}
	}
	a.foldRows(rows, a.seen.add(rows))
}

func (a *aggregate) foldRows(b *batch, rows []int32) {
	counting := a.Func == "COUNT"
	for _, row := range rows {
		switch number, id := int32(b.cols[0][row]), b.at(1, int(row)); {
		case !counting:
			a.foldID(number, b.cols[1], int(row), 1)
		case a.Arg == nil || id != index.None:
			a.counts[number]++
		}
	}
}

// finish folds the distinct values that were put off.
func (a *aggregate) finish() error {
	if a.seen == nil {
		return nil
	}
	return a.seen.finish(func(b *batch, rows []int32) error {
		a.foldRows(b, rows)
		return nil
	})
}

// foldID gives a group the id that a column, which may be empty, has in a row.
func (a *aggregate) foldID(number int32, ids []index.ID, row int, weight int64) {
	if len(ids) == 0 {
		a.fold(number, value.Value{}, weight)
		return
	}
	id := ids[row]
	switch {
	case a.sums && id.Tag() == index.TagInteger && (weight == 1 || weight < 1<<30 && max(id.Integer(), -id.Integer()) < 1<<30):
		a.addInteger(number, id.Integer()*weight)
		a.count(number, weight)
	case a.counts[number] > 0 && a.Func == "SAMPLE":
	case a.best == nil:
		a.fold(number, a.ahead.value(a.terms, ids, row), weight)
	case id != a.last[number] && id != index.None:
		a.last[number] = id
		a.foldExtreme(number, ids, row)
	}
}

// foldExtreme gives MIN or MAX an id. Inline ids of one sort are compared without making values of them.
func (a *aggregate) foldExtreme(number int32, ids []index.ID, row int) {
	id := ids[row]
	sign, ok := compareInline(id, a.best[number])
	switch {
	case ok && sign != 0 && sign < 0 == a.wantsLeast:
		a.values[number], a.best[number] = value.OfInline(id), id
	case ok && sign != 0:
	case a.improve(number, a.ahead.value(a.terms, ids, row)):
		a.best[number] = id
	}
}

// improve makes v the value of MIN, MAX or SAMPLE if it is the first or the best so far, and reports whether it is.
func (a *aggregate) improve(number int32, v value.Value) bool {
	best := a.valueOfGroup(number)
	if a.counts[number] > 0 {
		if a.best == nil {
			return false
		}
		if sign := strictOrder(&v, best); sign == 0 || sign < 0 != a.wantsLeast {
			return false
		}
	}
	a.charge(v.Size() - best.Size())
	*best, a.counts[number] = v.Clone(), 1
	if a.best != nil {
		a.best[number] = index.None
	}
	return true
}

// addInteger adds a number below 2^62 in size to a sum, and keeps that as small.
func (a *aggregate) addInteger(number int32, n int64) {
	sum := a.integers[number] + n
	if sum >= 1<<62 || sum <= -1<<62 {
		a.addValue(number, value.NewInteger(sum))
		sum = 0
	}
	a.integers[number] = sum
}

// spoiled stands for a sum that has met an error. The zero Value is a sum of nothing.
var spoiled = value.NewBoolean(false)

func (a *aggregate) addValue(number int32, v value.Value) {
	sum := a.valueOfGroup(number)
	if sum.Kind() == value.Error {
		*sum = value.NewInteger(0)
	}
	*sum = value.Add(*sum, v)
	if sum.Kind() == value.Error {
		*sum = spoiled
	}
}

// fold adds a value to a group. An error spoils a sum or a mean; the other functions pass over it.
func (a *aggregate) fold(number int32, v value.Value, weight int64) {
	switch {
	case a.sums:
		if weight != 1 {
			v = value.Multiply(v, value.NewInteger(weight))
		}
		if id, ok := v.Inline(); ok && id.Tag() == index.TagInteger {
			a.addInteger(number, id.Integer())
		} else {
			a.addValue(number, v)
		}
	case v.Kind() == value.Error:
		return
	case a.Func == "COUNT":
	case a.Func == "GROUP_CONCAT":
		v = value.Str(v)
		if v.Kind() == value.Error {
			return
		}
		text := a.texts[number]
		if a.counts[number] > 0 {
			text = append(text, a.Separator...)
		}
		text = append(text, v.Lexical()...)
		if grown := cap(text) - cap(a.texts[number]); grown > 0 {
			a.charge(grown)
		}
		a.texts[number] = text
	default:
		a.improve(number, v)
		return
	}
	a.count(number, weight)
}

// mergeable reports whether an aggregate can be computed in parts, in any order.
func mergeable(a algebra.Aggregate) bool { return !a.Distinct && a.Func != "GROUP_CONCAT" }

// merge adds to a group what another aggregate has for it.
func (a *aggregate) merge(number int32, part *aggregate, theirs int32) {
	switch {
	case int(theirs) >= len(part.counts) || part.counts[theirs] == 0: // a worker may have had no row
	case a.sums:
		a.addValue(number, part.sum(int(theirs)))
		fallthrough
	case a.Func == "COUNT":
		a.count(number, part.counts[theirs])
	default:
		a.improve(number, part.values[theirs])
	}
}

// strictOrder also orders the spellings of one value, so that which is least
// does not depend on which came first.
func strictOrder(a, b *value.Value) int {
	if c := value.OrderOf(a, b); c != 0 || value.SameTerm(*a, *b) {
		return c
	}
	return cmp.Compare(bytes.Compare(a.AppendTerm(nil), b.AppendTerm(nil)), 0)
}

func (a *aggregate) sum(number int) value.Value {
	sum := value.NewInteger(a.integers[number])
	if number < len(a.values) && a.values[number].Kind() != value.Error {
		return value.Add(sum, a.values[number])
	}
	return sum
}

func (a *aggregate) result(number int) value.Value {
	count := value.NewInteger(a.counts[number])
	switch {
	case a.Func == "COUNT" || a.counts[number] == 0 && a.sums:
		return count
	case a.Func == "GROUP_CONCAT":
		return value.NewString(a.texts[number])
	case a.Func == "AVG":
		return value.Divide(a.sum(number), count)
	case a.sums:
		return a.sum(number)
	case a.counts[number] == 0:
		return value.Value{}
	}
	return a.values[number]
}
