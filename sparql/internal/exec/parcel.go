package exec

import (
	"slices"
	"sync"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
	"github.com/lodestone/lodestone/sparql/internal/protocol"
)

// A parcel is a copy of some rows that one goroutine hands to another.
type parcel struct {
	rows batch
	// Terms has those of the streamed ids, which hold their places in it.
	protocol.Terms
}

var spareParcels = sync.Pool{New: func() any { return new(parcel) }}

// parcelText is how much text ends a parcel.
const parcelText = 128 << 10

// pack copies some columns of a batch's rows, from one row on. The terms of the written columns go along as text,
// so that the receiver need not fetch them. It takes fewer than all the rows if their text is long.
func (m *machine) pack(b *batch, from int, vars, written []algebra.Var) *parcel {
	p := spareParcels.Get().(*parcel)
	p.Text, p.Ends = p.Text[:0], p.Ends[:0]
	rows := &p.rows
	rows.n, rows.serial, rows.cols = b.n-from, 0, resized(rows.cols, m.width)
	for v := range rows.cols {
		rows.cols[v] = rows.cols[v][:0]
	}
	var withText []algebra.Var
	for _, v := range vars {
		if len(b.cols[v]) > 0 {
			rows.cols[v] = append(rows.cols[v], b.cols[v][from:b.n]...)
			if len(m.terms.streamed) > 0 || slices.Contains(written, v) {
				withText = append(withText, v)
			}
		}
	}
	for row := 0; row < rows.n && len(withText) > 0; row++ {
		for _, v := range withText {
			switch id := b.cols[v][from+row]; {
			case row > 0 && id == b.cols[v][from+row-1]:
				rows.cols[v][row] = rows.cols[v][row-1]
			case isStreamed(id) || id != index.None && !id.IsInline() && slices.Contains(written, v):
				rows.cols[v][row] = index.NewID(index.TagLocal, streamedBit|uint64(len(p.Ends)))
				p.Add(m.termAt(b, v, from+row))
			}
		}
		if len(p.Text) >= parcelText {
			rows.n = row + 1
		}
	}
	for _, v := range vars {
		rows.cols[v] = rows.cols[v][:min(len(rows.cols[v]), rows.n)]
	}
	m.chargeLasting(len(p.Text))
	return p
}

// deliver pushes a parcel's rows.
func (m *machine) deliver(p *parcel, to operator) error {
	defer spareParcels.Put(p)
	if len(p.Ends) > 0 {
		defer m.chargeLasting(-len(p.Text))
		defer m.terms.dropStreamed(len(m.terms.streamed))
		for _, col := range p.rows.cols {
			var place, streamed index.ID
			for row, id := range col {
				if isStreamed(id) {
					if id != place {
						place, streamed = id, m.terms.stream(p.At(int(id%streamedBit)))
					}
					col[row] = streamed
				}
			}
		}
	}
	return to.push(&p.rows)
}
