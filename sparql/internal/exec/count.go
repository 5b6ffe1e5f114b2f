package exec

import (
	"cmp"
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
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
		all = slices.Clone(all)
	} else if id := c.terms.id(predicate.Term); id.Tag() != index.TagLocal {
		all = make([]index.Statistics, 1)
		all[0], err = c.store.Predicate(id)
		all[0].Predicate = id
	}
	if err == nil && object == index.None && isMostlyInexact(all) {
		err = c.countHarder(all)
	}
	if err == nil && object == index.None && isMostlyInexact(all) {
		all, err = c.countByScan(all)
	}
	if err != nil {
		return err
	}
	out := c.newBatch()
	for _, stats := range all {
		n := stats.Triples
		if object != index.None {
			n, err = c.countExactly(index.POS, index.Prefix(stats.Predicate, object))
		} else if !stats.Exact {
			n, err = c.countExactly(index.PSO, index.Prefix(stats.Predicate))
		}
		if err != nil {
			return err
		}
		if n > 0 {
			total, _ := index.Integer(n)
			out.n, out.cols[c.step.Var] = out.n+1, append(out.cols[c.step.Var], total)
			if v := pattern[algebra.P].Var; v != 0 {
				out.cols[v] = append(out.cols[v], stats.Predicate)
			}
		}
	}
	return c.sendAll(out)
}

// countHarder makes exact the statistics that can be without a scan.
func (c *count) countHarder(all []index.Statistics) error {
	_, _, err := c.store.countHarder(index.SPO, index.Prefix()) // what it finds out for all serves each
	for i := 0; i < len(all) && err == nil; i++ {
		if !all[i].Exact {
			all[i].Triples, all[i].Exact, err = c.store.countHarder(index.PSO, index.Prefix(all[i].Predicate))
		}
	}
	return err
}

func (c *count) countExactly(order index.Order, within index.Range) (int64, error) {
	n, exact, err := c.store.countHarder(order, within)
	if exact || err != nil {
		return n, err
	}
	var counted int64
	err = c.scan(order, within, n, func(rows *index.Batch) { counted += int64(rows.Len()) })
	return counted, err
}

func isMostlyInexact(all []index.Statistics) bool {
	var balance int64
	for _, stats := range all {
		if stats.Exact {
			balance -= stats.Triples
		} else {
			balance += stats.Triples
		}
	}
	return len(all) > 1 && balance > 0
}

// countByScan counts the triples of all predicates in one scan. In the order of subjects,
// segments take turns far less often than within each predicate.
func (c *count) countByScan(all []index.Statistics) ([]index.Statistics, error) {
	counted := make([]index.Statistics, len(all))
	var most int64
	for i, stats := range all {
		most += stats.Triples
		counted[i] = index.Statistics{Predicate: stats.Predicate, Exact: true}
	}
	var recent [1024]int32 // places in counted, by a hash of the predicate
	err := c.scan(index.SPO, index.Prefix(), most, func(rows *index.Batch) {
		for _, predicate := range rows.Keys[1] {
			place := &recent[uint64(predicate)*0x9E3779B97F4A7C15>>54]
			if counted[*place].Predicate != predicate {
				i, _ := slices.BinarySearchFunc(counted, predicate, func(s index.Statistics, id index.ID) int { return cmp.Compare(s.Predicate, id) })
				*place = int32(i)
			}
			counted[*place].Triples++
		}
	})
	return counted, err
}

func (c *count) scan(order index.Order, within index.Range, most int64, visit func(*index.Batch)) (err error) {
	cursor := c.store.Cursor(index.Scan{Order: order, AnyOrder: true, Rows: most})
	cursor.Seek(within)
	var rows index.Batch
	for more := true; more && err == nil; rows.Reset() {
		if more, err = cursor.Next(&rows, batchRows); err == nil {
			visit(&rows)
			err = c.check()
		}
	}
	return err
}
