package watch

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql"
)

// A row is terms packed into a map key, each after its length.
type row string

func pack(terms ...rdf.Term) row {
	var packed []byte
	for _, t := range terms {
		packed = append(binary.BigEndian.AppendUint32(packed, uint32(len(t))), t...)
	}
	return row(packed)
}

func (r row) terms() (terms []rdf.Term) {
	for rest := []byte(r); len(rest) > 0; {
		end := 4 + binary.BigEndian.Uint32(rest)
		terms, rest = append(terms, rest[4:end]), rest[end:]
	}
	return terms
}

func tripleKey(q rdf.Quad) row { return pack(q.Subject, q.Predicate, q.Object) }

// An answer is a bag of rows.
type answer struct {
	variables []string
	rows      map[row]int
	bytes     int64
}

// rowOverhead is about the bytes that a row takes in an answer, besides its own.
const rowOverhead = 64

func (a *answer) add(found row, copies int) {
	a.rows[found] += copies
	a.bytes += int64(copies) * (rowOverhead + int64(len(found)))
	if a.rows[found] <= 0 {
		delete(a.rows, found)
	}
}

// replace swaps one part of the answer for another.
func (a *answer) replace(old, next *answer) {
	for found, copies := range old.rows {
		a.add(found, -copies)
	}
	for found, copies := range next.rows {
		a.add(found, copies)
	}
}

// timeLimit bounds one evaluation of a watch's query.
func (r reader) timeLimit() (context.Context, context.CancelFunc) {
	const limit = 10 * time.Minute
	return context.WithTimeoutCause(r.ctx, limit, fmt.Errorf("its query took longer than %v", limit))
}

// run evaluates the query in a view, and visits each row. With why, sources are the triples behind it.
func (r reader) run(v view, why bool, visit func(found row, sources []rdf.Quad) error) (variables []string, err error) {
	dataset, err := r.dataset(v)
	if err != nil {
		return nil, err
	}
	ctx, cancel := r.timeLimit()
	defer cancel()
	result, err := r.query.Run(ctx, dataset, sparql.Options{Memory: r.memory, Why: why})
	if err != nil {
		return nil, err
	}
	found := func(terms ...rdf.Term) error {
		if why {
			return visit(pack(terms...), result.Sources())
		}
		return visit(pack(terms...), nil)
	}
	switch r.query.Form() {
	case sparql.Ask:
		if holds, err := result.Boolean(); err != nil || !holds {
			return nil, err
		}
		return nil, found()
	case sparql.Select:
		for terms, err := range result.Rows() {
			if err == nil {
				err = found(terms...)
			}
			if err != nil {
				return nil, err
			}
		}
		return result.Variables(), nil
	}
	for q, err := range result.Triples() {
		if err == nil {
			err = found(q.Subject, q.Predicate, q.Object)
		}
		if err != nil {
			return nil, err
		}
	}
	return []string{"subject", "predicate", "object"}, nil
}

func (r reader) evaluate(v view) (a *answer, err error) {
	a = &answer{rows: map[row]int{}}
	a.variables, err = r.run(v, false, func(found row, _ []rdf.Quad) error {
		a.add(found, 1)
		if a.bytes > r.memory {
			return fmt.Errorf("its answer takes more than %s", units.Bytes(r.memory))
		}
		return nil
	})
	return a, err
}

// A delta is a row that an answer has more or less often than another.
type delta struct {
	row    row
	op     Op
	copies int
	causes []int // as places among a step's edits
}

// since returns what turns an earlier answer into this one, the removals first.
func (a *answer) since(earlier *answer) []delta {
	surplus := func(op Op, in, over *answer) (deltas []delta) {
		for found, n := range in.rows {
			if n > over.rows[found] {
				deltas = append(deltas, delta{row: found, op: op, copies: n - over.rows[found]})
			}
		}
		slices.SortFunc(deltas, func(a, b delta) int { return cmp.Compare(a.row, b.row) })
		return deltas
	}
	return append(surplus(Removed, earlier, a), surplus(Added, a, earlier)...)
}
