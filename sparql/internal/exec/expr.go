package exec

import (
	"fmt"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
	"github.com/lodestone/lodestone/sparql/internal/value"
)

// An expr computes an expression's value for a row; a test, its effective boolean value.
type (
	expr func(b *batch, row int) value.Value
	test func(b *batch, row int) truth
)

type truth uint8

const (
	unknown truth = iota // an error
	no
	yes
)

func truthOf(holds, ok bool) truth {
	switch {
	case !ok:
		return unknown
	case holds:
		return yes
	}
	return no
}

// compileID compiles an expression whose value is wanted as an id.
func (m *machine) compileID(e *algebra.Expr) func(b *batch, row int) index.ID {
	if e.Var != 0 {
		return func(b *batch, row int) index.ID { return m.terms.keep(b.at(e.Var, row)) }
	}
	if e.Func == "" {
		id := m.terms.id(e.Term)
		return func(*batch, int) index.ID { return id }
	}
	compute := m.compile(e)
	return memoized(e, func(b *batch, row int) index.ID { return m.terms.idOf(compute(b, row)) })
}

// compilePassingID is compileID for a caller that allows for streamed ids.
func (m *machine) compilePassingID(e *algebra.Expr) func(b *batch, row int) index.ID {
	if e.Var != 0 {
		return func(b *batch, row int) index.ID { return b.at(e.Var, row) }
	}
	return m.compileID(e)
}

// memoSize is how many results are remembered for an expression of one variable.
const memoSize = 1 << 10

// memoized makes an expression of one variable compute once for an id that recurs.
func memoized[T any](e *algebra.Expr, compute func(*batch, int) T) func(*batch, int) T {
	vars := e.Vars().List()
	if len(vars) != 1 || e.Volatile() {
		return compute
	}
	type entry struct {
		id     index.ID
		result T
	}
	var memo []entry
	calls := 0
	return func(b *batch, row int) T {
		id := b.at(vars[0], row)
		if memo == nil || id == index.None {
			calls++
			if calls == memoSize/16 {
				memo = make([]entry, memoSize)
			}
			return compute(b, row)
		}
		slot := &memo[(id^id>>10)%memoSize]
		if slot.id != id {
			*slot = entry{id, compute(b, row)}
		}
		return slot.result
	}
}

func (m *machine) compile(e *algebra.Expr) expr {
	switch {
	case e.Var != 0:
		return func(b *batch, row int) value.Value { return m.valueAt(b, e.Var, row) }
	case e.Func == "":
		constant := value.Of(e.Term)
		return func(*batch, int) value.Value { return constant }
	}
	if holds := m.compileLogic(e); holds != nil {
		return func(b *batch, row int) value.Value {
			if t := holds(b, row); t != unknown {
				return value.NewBoolean(t == yes)
			}
			return value.Value{}
		}
	}
	if e.Func == "IF" {
		condition, branches := m.compileTest(e.Args[0]), [...]expr{yes: m.compile(e.Args[1]), no: m.compile(e.Args[2])}
		return func(b *batch, row int) value.Value {
			if t := condition(b, row); t != unknown {
				return branches[t](b, row)
			}
			return value.Value{}
		}
	}
	args := make([]expr, len(e.Args))
	for i, arg := range e.Args {
		args[i] = m.compile(arg)
	}
	switch e.Func {
	case "COALESCE":
		return func(b *batch, row int) (v value.Value) {
			for i := 0; i < len(args) && v.Kind() == value.Error; i++ {
				v = args[i](b, row)
			}
			return v
		}
	case "BNODE":
		return m.compileBlank(args)
	}
	return m.compileCall(e, args)
}

func (m *machine) compileCall(e *algebra.Expr, args []expr) expr {
	f, _ := value.Lookup(e.Func)
	if len(args) < f.MinArgs || len(args) > f.MaxArgs {
		return func(*batch, int) value.Value { return value.Value{} }
	}
	values := make([]value.Value, len(args))
	var varying []int
	for i, arg := range e.Args {
		values[i] = value.Of(arg.Term)
		if len(arg.Term) == 0 {
			varying = append(varying, i)
		}
	}
	return func(b *batch, row int) value.Value {
		for _, i := range varying {
			values[i] = args[i](b, row)
			if values[i].Kind() == value.Error {
				return value.Value{}
			}
		}
		return f.Call(&m.calls, values)
	}
}

// compileBlank compiles BNODE. A label has a dash, which those of the store lack.
func (m *machine) compileBlank(args []expr) expr {
	return func(b *batch, row int) value.Value {
		if len(args) == 0 {
			return value.Of(m.newBlank(nil))
		}
		name := args[0](b, row)
		if name.Kind() != value.String {
			return value.Value{}
		}
		if b.serial == 0 {
			b.serial, m.serials = m.serials+1, m.serials+int64(b.n)
		}
		return value.Of(rdf.Blank(fmt.Sprintf("new-%d-%xn", b.serial+int64(row), name.Lexical())))
	}
}

func (m *machine) newBlank(dst []byte) rdf.Term {
	m.serials++
	return fmt.Append(rdf.AppendBlank(dst, "new-"), m.serials)
}
