package exec

import (
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
	"github.com/lodestone/lodestone/sparql/internal/plan"
)

const (
	batchRows = plan.BatchRows
	// firstRows is the size of a scan's first batch. They grow from there, so
	// that a query with a small limit does little work.
	firstRows = 128
	idBytes   = 8
)

// lineageColumn holds each row's lineage. It has the number of no variable.
const lineageColumn algebra.Var = 0

// A batch holds rows as a column for each variable. An empty column is unbound in every row.
type batch struct {
	n    int
	cols [][]index.ID
	// serial, unless 0, is the number that BNODE knows the first row by.
	serial int64
}

func (m *machine) newBatch() *batch { return &batch{cols: make([][]index.ID, m.width)} }

func (b *batch) at(v algebra.Var, row int) index.ID {
	if col := b.cols[v]; len(col) > 0 {
		return col[row]
	}
	return index.None
}

// view makes b show the same rows as src, so that columns can be added or dropped.
func (b *batch) view(src *batch) {
	b.n, b.serial, b.cols = src.n, src.serial, append(b.cols[:0], src.cols...)
}

// clone returns a batch that shows the same rows.
func (b *batch) clone() *batch {
	c := new(batch)
	c.view(b)
	return c
}

// window makes b show some of the rows of src.
func (b *batch) window(src *batch, from, to int) {
	b.view(src)
	b.n, b.serial = to-from, 0
	for v, col := range b.cols {
		if len(col) > 0 {
			b.cols[v] = col[from:to]
		}
	}
}

// extend appends the rows of src to b, which has only the given columns.
func (b *batch) extend(src *batch, vars []algebra.Var) {
	for _, v := range vars {
		if len(src.cols[v]) > 0 {
			b.cols[v] = append(b.cols[v], src.cols[v]...)
		} else {
			b.cols[v] = append(b.cols[v], make([]index.ID, src.n)...)
		}
	}
	b.n += src.n
}

// appendRows appends some rows of src to dst, which has only the given columns. Their ids will last.
func (m *machine) appendRows(dst, src *batch, vars []algebra.Var, rows []int32) {
	for _, v := range vars {
		dst.cols[v] = slices.Grow(dst.cols[v], len(rows))[:dst.n+len(rows)]
		added := dst.cols[v][dst.n:]
		if len(src.cols[v]) == 0 {
			clear(added)
			continue
		}
		gather(added, src.cols[v], rows)
		for i := 0; i < len(added) && len(m.terms.streamed) > 0; i++ {
			added[i] = m.terms.keep(added[i])
		}
	}
	dst.n += len(rows)
}

// pick makes b hold some of the rows of src.
func (b *batch) pick(src *batch, vars []algebra.Var, rows []int32) {
	b.n, b.serial = len(rows), 0
	for _, v := range vars {
		b.cols[v] = gather(b.cols[v], src.cols[v], rows)
	}
}

// everyRow returns 0, 1, ... n-1, reusing a list that it returned before.
func everyRow(rows []int32, n int) []int32 {
	rows = resized(rows, n)
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}

// sendAll sends rows that were held back, a batch at a time.
func (o *outlet) sendAll(rows *batch) error {
	var part batch
	for from := 0; from < rows.n; from += batchRows {
		part.window(rows, from, min(from+batchRows, rows.n))
		if err := o.send(&part); err != nil {
			return err
		}
	}
	return nil
}

func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

func gather(dst, src []index.ID, rows []int32) []index.ID {
	if len(src) == 0 {
		return dst[:0]
	}
	dst = resized(dst, len(rows))
	for i, row := range rows {
		dst[i] = src[row]
	}
	return dst
}

// rowNumbers returns the column 1, 2, ... n, reusing one that it returned before.
func rowNumbers(col []index.ID, n int) []index.ID {
	col = resized(col, n)
	for i := range col {
		col[i] = index.ID(i + 1)
	}
	return col
}

// A joiner makes output rows from pairs of a left row and a right row.
type joiner struct {
	outlet
	columns     []algebra.Var
	left, right []int32
	out         *batch
}

func newJoiner(o outlet) joiner { return joiner{outlet: o, columns: o.kept(), out: o.newBatch()} }

func compatible(l *batch, i int32, r *batch, k int32, vars []algebra.Var) bool {
	for _, v := range vars {
		if a, b := l.at(v, int(i)), r.at(v, int(k)); a != b && a != index.None && b != index.None {
			return false
		}
	}
	return true
}

// pair adds a pair, and sends the pairs if they fill a batch.
func (j *joiner) pair(l *batch, i int32, r *batch, k int32) error {
	j.left, j.right = append(j.left, i), append(j.right, k)
	if len(j.left) < batchRows {
		return nil
	}
	return j.emit(l, r)
}

// emit sends the pairs so far. With no r, it sends the rows of l that left lists.
func (j *joiner) emit(l, r *batch) error {
	if len(j.left) == 0 {
		return j.check()
	}
	out := j.out
	out.n, out.serial = len(j.left), 0
	for _, v := range j.columns {
		held := cap(out.cols[v])
		switch {
		case r == nil || len(r.cols[v]) == 0:
			out.cols[v] = gather(out.cols[v], l.cols[v], j.left)
		case len(l.cols[v]) == 0:
			out.cols[v] = gather(out.cols[v], r.cols[v], j.right)
		case v == j.step.Weight && v != lineageColumn:
			out.cols[v] = gather(out.cols[v], l.cols[v], j.left)
			for i, weight := range out.cols[v] {
				out.cols[v][i] = j.multiplyWeights(weight, r.cols[v][j.right[i]])
			}
		default:
			out.cols[v] = gather(out.cols[v], l.cols[v], j.left)
			for i, id := range out.cols[v] {
				if v == lineageColumn {
					out.cols[v][i] = j.lineage.both(id, r.cols[v][j.right[i]])
				} else if id == index.None {
					out.cols[v][i] = r.cols[v][j.right[i]]
				}
			}
		}
		if grown := cap(out.cols[v]) - held; grown > 0 {
			j.charge(grown * idBytes)
		}
	}
	j.left, j.right = j.left[:0], j.right[:0]
	return j.send(out)
}
