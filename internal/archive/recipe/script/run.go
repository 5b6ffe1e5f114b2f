package script

import (
	"errors"
	"fmt"
	"strings"

	"go.starlark.net/starlark"
)

const (
	// maxNotes is how many reasons a call may give, and how many printed lines of a task are kept.
	maxNotes = 100
	// noteBytes is the length of the longest reason, printed line or error.
	noteBytes = 2000
)

// A run is the state of one task.
type run struct {
	ask     func(Question) Answer // nil unless the task has a document
	reasons []string
	result  Result
}

func runOf(thread *starlark.Thread) *run { return thread.Local("run").(*run) }

func (r *run) question(q Question) (Answer, error) {
	if r.ask == nil {
		return Answer{}, errors.New("only filter, batch and route may do this")
	}
	a := r.ask(q)
	if a.Fault != "" {
		return a, errors.New(a.Fault)
	}
	return a, nil
}

func clip(text string) string {
	if len(text) > noteBytes {
		text = text[:noteBytes] + "…"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

func (p *program) newThread(r *run) *starlark.Thread {
	thread := &starlark.Thread{
		Print: func(_ *starlark.Thread, line string) {
			if printed := &r.result.Printed; len(*printed) < maxNotes {
				*printed = append(*printed, clip(line))
			} else if len(*printed) == maxNotes {
				*printed = append(*printed, "(further lines are not shown)")
			}
		},
		OnMaxSteps: func(t *starlark.Thread) {
			t.Cancel(fmt.Sprintf("the script took more than its limit of %d steps", p.limits.Steps))
		},
	}
	thread.SetLocal("run", r)
	thread.SetMaxExecutionSteps(p.limits.Steps)
	return thread
}

func (p *program) run(task Task, ask func(Question) Answer) Result {
	r := &run{}
	if len(task.Links) > 0 {
		for _, l := range task.Links {
			p.call(r, "visit", link(l), truth)
		}
		return r.result
	}
	r.ask = ask
	doc := &document{run: r, Facts: task.Doc, text: task.Text}
	if p.call(r, "filter", doc, truth) && p.call(r, "batch", doc, r.takeTriples) {
		p.call(r, "route", doc, r.takeDestinations)
	}
	return r.result
}

// call calls a function, if the script has it, and reports whether to go on.
func (p *program) call(r *run, name string, argument starlark.Value, take func(starlark.Value) (bool, error)) bool {
	f, ok := p.globals[name].(*starlark.Function)
	if !ok {
		return true
	}
	c := Call{Function: name}
	value, err := starlark.Call(p.newThread(r), f, starlark.Tuple{argument}, nil)
	if err != nil {
		c.Fault = locate(err).Error()
	} else if c.Yes, err = take(value); err != nil {
		c.Fault = faultAt(f.Position(), "what %s returned cannot be used: %s", name, clip(err.Error())).Error()
	}
	c.Reasons, r.reasons = r.reasons, nil
	r.result.Calls = append(r.result.Calls, c)
	return c.Yes && c.Fault == ""
}

func truth(value starlark.Value) (bool, error) { return bool(value.Truth()), nil }

func (r *run) takeTriples(value starlark.Value) (bool, error) {
	if value == starlark.None {
		return true, nil
	}
	triples, ok := value.(starlark.Iterable)
	if !ok {
		return false, fmt.Errorf("want a list of triples, not %s", value.Type())
	}
	for triple := range starlark.Elements(triples) {
		q, err := quadOf(triple)
		if err != nil {
			return false, fmt.Errorf("triple %d: %w", len(r.result.Triples)+1, err)
		}
		r.result.Triples = append(r.result.Triples, q)
	}
	return true, nil
}

func (r *run) takeDestinations(value starlark.Value) (_ bool, err error) {
	if value != starlark.None {
		r.result.Destinations, err = stringsIn(value)
	}
	return true, err
}
