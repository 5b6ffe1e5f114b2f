package exec

import (
	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

type project struct {
	outlet
	out batch
}

func (p *project) push(b *batch) error {
	p.out.n, p.out.serial, p.out.cols = b.n, 0, resized(p.out.cols, p.width)
	clear(p.out.cols)
	for _, v := range p.step.Keys {
		p.out.cols[v] = b.cols[v]
	}
	if v := p.step.Weight; v != 0 {
		p.out.cols[v] = b.cols[v]
	}
	if !p.step.DropLineage {
		p.out.cols[lineageColumn] = b.cols[lineageColumn]
	}
	return p.send(&p.out)
}

type slice struct {
	outlet
	seen int64
	out  batch
}

func (s *slice) push(b *batch) error {
	n, size := s.step.Node, int64(b.n)
	from, to := min(max(n.Offset-s.seen, 0), size), size
	if n.Limit != algebra.NoLimit {
		to = min(max(n.Offset+n.Limit-s.seen, from), size)
	}
	s.seen += size
	s.out.window(b, int(from), int(to))
	err := s.send(&s.out)
	if err == nil && n.Limit != algebra.NoLimit && s.seen >= n.Offset+n.Limit {
		return errEnough
	}
	return err
}

// distinct streams, for as long as its keys fit in memory.
type distinct struct {
	joiner
	seen *deduper
}

func newDistinct(o outlet) operator {
	if o.lineage != nil {
		return &tracedDistinct{outlet: o, table: o.newPagedKeyTable(o.step.Keys)}
	}
	d := &distinct{joiner: newJoiner(o), seen: o.newDeduper(o.step.Keys, algebra.SetOf(o.step.Keep...).With(o.step.Keys...).List())}
	if o.step.Ordered {
		d.seen.table = o.newPagedKeyTable(o.step.Keys)
	}
	return d
}

func (d *distinct) sendRows(b *batch, rows []int32) error {
	d.left = append(d.left, rows...)
	return d.emit(b, nil)
}

func (d *distinct) push(b *batch) error { return d.sendRows(b, d.seen.add(b)) }
func (d *distinct) flush() error        { return d.finish(d.seen.finish(d.sendRows)) }

// tracedDistinct holds its rows back, since a row's lineage is that of all its duplicates.
type tracedDistinct struct {
	outlet
	table *keyTable
	refs  []index.ID
}

func (d *tracedDistinct) push(b *batch) error {
	for row := range b.n {
		key, added := d.table.add(b, row)
		if added {
			d.refs = append(d.refs, index.None)
		}
		d.refs[key] = d.lineage.both(d.refs[key], b.at(lineageColumn, row))
	}
	return d.check()
}

func (d *tracedDistinct) flush() error {
	var err error
	for from := 0; from < d.table.n && err == nil; from += batchRows {
		rows := d.table.someAsBatch(from, min(from+batchRows, d.table.n))
		rows.cols[lineageColumn] = d.refs[from:][:rows.n]
		err = d.send(rows)
	}
	d.table.release()
	d.table, d.refs = d.newPagedKeyTable(d.step.Keys), nil
	return d.finish(err)
}
