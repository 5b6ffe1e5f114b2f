package exec

import (
	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

// A deduper finds the first row with each key. When its table may grow no more, the rows with
// keys that it lacks go to the disk, and are dealt with at the end, a partition at a time.
// If the rows must keep their order, it is given a table that pages instead.
type deduper struct {
	*machine
	columns  []algebra.Var // the keys, and whatever else a row must keep
	table    *keyTable
	dense    idSet // holds a single key instead, if it is from the dictionary
	level    int
	overflow *partitions

	fresh, later []int32
}

func (m *machine) newDeduper(keys, columns []algebra.Var) *deduper {
	return &deduper{machine: m, columns: columns, table: m.newKeyTable(keys), dense: idSet{machine: m}}
}

// add returns the rows that are known to be the first with their keys. The list is valid until the next call.
func (d *deduper) add(b *batch) []int32 {
	keys := d.table.vars
	if d.overflow == nil && !d.table.pages && d.table.n > 0 && d.mustSpill(d.table.bytes+1, d.table.growth(b.n)) {
		d.overflow = d.newPartitions(keys, d.columns, d.level)
	}
	d.fresh, d.later = d.fresh[:0], d.later[:0]
	var single []index.ID
	if len(keys) == 1 {
		single = b.cols[keys[0]]
	}
	for row := range b.n {
		added := false
		switch {
		case len(single) > 0 && row > 0 && single[row] == single[row-1]:
		case len(single) > 0 && single[row].Tag() <= index.TagTyped:
			added = d.dense.add(single[row])
		case len(keys) == 1 && len(single) == 0:
			added = d.dense.add(index.None)
		case d.overflow == nil:
			_, added = d.table.add(b, row)
		case d.table.find(b, row) == absent:
			d.later = append(d.later, int32(row))
		}
		if added {
			d.fresh = append(d.fresh, int32(row))
		}
	}
	if len(d.later) > 0 {
		d.overflow.divide(b, d.later)
	}
	return d.fresh
}

// finish passes on the first rows among those that were put off, and frees the deduper.
func (d *deduper) finish(emit func(b *batch, rows []int32) error) error {
	keys, overflow := d.table.vars, d.overflow
	d.table.release()
	d.dense.release()
	d.table, d.overflow = d.newKeyTable(keys), nil
	if overflow == nil {
		return nil
	}
	defer overflow.close()
	overflow.sealAll()
	for i := range overflow.runs {
		part := d.newDeduper(keys, d.columns)
		part.level = d.level + 1
		if err := overflow.read(&overflow.runs[i], func(b *batch) error { return emit(b, part.add(b)) }); err != nil {
			return err
		}
		if err := part.finish(emit); err != nil {
			return err
		}
	}
	return nil
}
