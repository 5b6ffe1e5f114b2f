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

// distinct streams, unless lineage is wanted: a row's is then that of all its duplicates.
type distinct struct {
	joiner
	table *keyTable
	set   idSet
	refs  []index.ID
}

func newDistinct(o outlet) *distinct {
	return &distinct{joiner: newJoiner(o), table: o.newKeyTable(o.step.Keys), set: idSet{machine: o.machine}}
}

func (d *distinct) push(b *batch) error {
	for row := range b.n {
		var added bool
		switch {
		case d.lineage != nil:
			key, added := d.table.add(b, row)
			if added {
				d.refs = append(d.refs, index.None)
			}
			d.refs[key] = d.lineage.both(d.refs[key], b.at(lineageColumn, row))
		case len(d.step.Keys) == 1:
			added = d.set.add(b.at(d.step.Keys[0], row))
		default:
			_, added = d.table.add(b, row)
		}
		if added {
			d.left = append(d.left, int32(row))
		}
	}
	return d.emit(b, nil)
}

func (d *distinct) flush() error {
	if d.lineage == nil {
		return d.next.flush()
	}
	rows := d.table.asBatch()
	rows.cols[lineageColumn] = d.refs
	return d.finish(d.sendAll(rows))
}
