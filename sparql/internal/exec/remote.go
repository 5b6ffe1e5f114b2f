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
)

// shardOf returns the Shard for a source, near or far.
func shardOf(source index.Source, budget *Budget) Shard {
	if remote, ok := source.(index.Remote); ok {
		return remoteShard{remote, budget}
	}
	return localShard{source, budget}
}

func isRemote(source index.Source) bool {
	_, ok := source.(index.Remote)
	return ok
}

// A question is a call of one of Shard's methods, with the fields that it takes.
type question struct {
	Method   method
	Memory   int64
	Dataset  *algebra.Dataset
	Pattern  algebra.Pattern
	Spans    []plan.Span
	Graph    rdf.Term
	Fragment *Fragment
	Bindings [][]rdf.Term
}

type method uint8

const (
	askSize method = iota
	askGraphs
	askHasGraph
	askEvaluate
)

// An answer is what a method returned, or one batch of Evaluate's rows.
type answer struct {
	Size       plan.Size
	Graphs     []rdf.Term
	Has        bool
	Rows       *Rows
	OverBudget bool
}

// remoteShard is a Shard in another process, where a query has its budget anew.
type remoteShard struct {
	send   index.Remote
	budget *Budget
}

func (s remoteShard) ask(ctx context.Context, q question, emit func(*Rows) error) (last answer, err error) {
	var request bytes.Buffer
	q.Memory = s.budget.Limit
	if err := gob.NewEncoder(&request).Encode(q); err != nil {
		return last, err
	}
	err = s.send(ctx, request.Bytes(), func(reply io.Reader) error {
		for answers := gob.NewDecoder(reply); ; {
			last = answer{}
			if err := answers.Decode(&last); err != nil {
				return err
			}
			if last.OverBudget {
				return s.budget.Exceeded
			}
			if last.Rows == nil {
				return nil
			}
			if err := emit(last.Rows); err != nil {
				return err
			}
		}
	})
	return last, err
}

func (s remoteShard) Size(ctx context.Context, dataset *algebra.Dataset, pattern algebra.Pattern, spans []plan.Span) (plan.Size, error) {
	a, err := s.ask(ctx, question{Method: askSize, Dataset: dataset, Pattern: pattern, Spans: spans}, nil)
	return a.Size, err
}

func (s remoteShard) Graphs(ctx context.Context) ([]rdf.Term, error) {
	a, err := s.ask(ctx, question{Method: askGraphs}, nil)
	return a.Graphs, err
}

func (s remoteShard) HasGraph(ctx context.Context, graph rdf.Term) (bool, error) {
	a, err := s.ask(ctx, question{Method: askHasGraph, Graph: graph}, nil)
	return a.Has, err
}

func (s remoteShard) Evaluate(ctx context.Context, f *Fragment, bindings [][]rdf.Term, emit func(*Rows) error) error {
	_, err := s.ask(ctx, question{Method: askEvaluate, Fragment: f, Bindings: bindings}, emit)
	return err
}

var errOverBudget = errors.New("over the memory budget")

// Answer answers what a coordinator sent to an index.Remote, from the source that it stands for.
func Answer(ctx context.Context, source index.Source, request []byte, reply io.Writer) error {
	var q question
	err := gob.NewDecoder(bytes.NewReader(request)).Decode(&q)
	if err != nil {
		return err
	}
	shard, answers := localShard{source, &Budget{Limit: q.Memory, Exceeded: errOverBudget}}, gob.NewEncoder(reply)
	var last answer
	switch q.Method {
	case askSize:
		last.Size, err = shard.Size(ctx, q.Dataset, q.Pattern, q.Spans)
	case askGraphs:
		last.Graphs, err = shard.Graphs(ctx)
	case askHasGraph:
		last.Has, err = shard.HasGraph(ctx, q.Graph)
	case askEvaluate:
		err = shard.Evaluate(ctx, q.Fragment, q.Bindings, func(rows *Rows) error { return answers.Encode(answer{Rows: rows}) })
	default:
		err = errors.New("the request is from a newer Lodestone")
	}
	if last.OverBudget = errors.Is(err, errOverBudget); err != nil && !last.OverBudget {
		return err
	}
	return answers.Encode(last)
}
