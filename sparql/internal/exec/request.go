package exec

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"io"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
	"github.com/lodestone/lodestone/sparql/internal/plan"
	"github.com/lodestone/lodestone/sparql/internal/value"
)

// A question is what a coordinator asks of a shard. It and its answers are plain data,
// with terms as text, and go between processes in gob.
type question struct {
	Method method
	// Memory and TempSpace are the budget that the query has anew in another process.
	Memory, TempSpace int64
	Dataset           *algebra.Dataset
	Pattern           algebra.Pattern
	Spans             []plan.IDRange // of the object; the name is part of the protocol
	Graph             rdf.Term
	Fragment          *Fragment
	Bindings          [][]rdf.Term
}

type method uint8

const (
	askSize      method = iota // estimates the matches of Pattern, within Spans and Dataset; gives Size
	askGraphs                  // lists the graphs that have a quad in the shard; gives Graphs
	askHasGraph                // tells whether Graph is one of them; gives Has
	askEvaluate                // joins Bindings with Fragment; gives any number of answers with Rows first, and Notes
	askSpellings               // lists the Spellings that the shard has of Pattern's one term, in its position
)

// An answer is the end of the reply to a question or, if it has Rows, one batch before that.
type answer struct {
	Size       plan.Size
	Graphs     []rdf.Term
	Has        bool
	Rows       *Rows
	OverBudget bool
	Fault      value.Fault
	Spellings  []rdf.Term
	Notes      Notes
}

// A request is a question, and the place for its answer. It implements index.Request.
type request struct {
	question question
	budget   *Budget
	emit     func(*Rows) error // which may keep them
	answer   answer
}

// askShard puts a question to a shard, wherever that is. Only askEvaluate needs emit.
func (m *machine) askShard(ctx context.Context, shard index.Shard, q question, emit func(*Rows) error) (answer, error) {
	q.Memory, q.TempSpace = m.budget.Limit, m.budget.TempLimit
	r := &request{question: q, budget: m.budget, emit: emit}
	err := shard.Do(ctx, r)
	return r.answer, err
}

func (r *request) Run(ctx context.Context, source index.Source) (err error) {
	switch q := &r.question; q.Method {
	case askSize:
		m := newMachine(ctx, source, q.Dataset, false, r.budget)
		defer m.close()
		r.answer.Size, err = m.store.Size(q.Pattern, q.Spans)
	case askGraphs:
		r.answer.Graphs, err = graphNames(source)
	case askHasGraph:
		r.answer.Has, err = hasGraphNamed(source, q.Graph)
	case askEvaluate:
		err = q.Fragment.evaluate(ctx, source, r.budget, q.Bindings, &r.answer.Notes, r.emit)
	case askSpellings:
		r.answer.Spellings, err = spellings(source, q.Pattern)
	default:
		err = errors.New("the request is from a newer Lodestone")
	}
	return err
}

func (r *request) Encode() ([]byte, error) {
	var encoded bytes.Buffer
	err := gob.NewEncoder(&encoded).Encode(r.question)
	return encoded.Bytes(), err
}

func (r *request) ReadReply(reply io.Reader) error {
	for answers := gob.NewDecoder(reply); ; {
		r.answer = answer{}
		if err := answers.Decode(&r.answer); err != nil {
			return err
		}
		if r.answer.OverBudget {
			return r.budget.Exceeded
		}
		if r.answer.Fault != "" {
			return r.answer.Fault
		}
		if r.answer.Rows == nil {
			return nil
		}
		if err := r.emit(r.answer.Rows); err != nil {
			return err
		}
	}
}

var errOverBudget = errors.New("over the memory budget")

// Answer runs a request that was encoded in another process, and writes the reply.
func Answer(ctx context.Context, source index.Source, encoded []byte, reply io.Writer) error {
	answers := gob.NewEncoder(reply)
	r := &request{emit: func(rows *Rows) error { return answers.Encode(answer{Rows: rows}) }}
	if err := gob.NewDecoder(bytes.NewReader(encoded)).Decode(&r.question); err != nil {
		return err
	}
	r.budget = &Budget{Limit: r.question.Memory, Exceeded: errOverBudget, TempLimit: r.question.TempSpace, TempExceeded: errOverBudget}
	err := r.Run(ctx, source)
	r.answer.OverBudget = errors.Is(err, errOverBudget)
	if err != nil && !r.answer.OverBudget && !errors.As(err, &r.answer.Fault) {
		return err
	}
	return answers.Encode(r.answer)
}
