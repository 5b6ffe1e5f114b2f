package exec

import (
	"github.com/lodestone/lodestone/internal/index"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

// count is the operator that counts a pattern's matches for each predicate,
// scanning only where the store cannot tell exactly.
type count struct{ outlet }

func (c *count) push(*batch) error {
	pattern := c.step.Node.Pattern
	object := c.terms.id(pattern[algebra.O].Term)
	var all []index.Statistics
	var err error
	if predicate := pattern[algebra.P]; predicate.Var != 0 {
		all, err = c.store.Predicates()
	} else if id := c.terms.id(predicate.Term); id.Tag() != index.TagLocal {
		all = make([]index.Statistics, 1)
		all[0], err = c.store.Predicate(id)
		all[0].Predicate = id
	}
	if err != nil {
		return err
	}
	out := c.newBatch()
	for _, stats := range all {
		n := stats.Triples
		if object != index.None {
			n, err = c.exactly(index.POS, index.Prefix(stats.Predicate, object))
		} else if !stats.Exact {
			n, err = c.exactly(index.PSO, index.Prefix(stats.Predicate))
		}
		if err != nil {
			return err
		}
		if total, _ := index.Integer(n); n > 0 {
			out.n, out.cols[c.step.Var] = out.n+1, append(out.cols[c.step.Var], total)
			if v := pattern[algebra.P].Var; v != 0 {
				out.cols[v] = append(out.cols[v], stats.Predicate)
			}
		}
	}
	return c.sendAll(out)
}

func (c *count) exactly(order index.Order, within index.Range) (int64, error) {
	n, exact, err := c.store.Count(order, within)
	if exact || err != nil {
		return n, err
	}
	cursor := c.store.Cursor(index.Scan{Order: order})
	cursor.Seek(within)
	var rows index.Batch
	n = 0
	for more := true; more && err == nil; n += int64(rows.Len()) {
		rows.Reset()
		if more, err = cursor.Next(&rows, batchRows); err == nil {
			err = c.check()
		}
	}
	return n, err
}
