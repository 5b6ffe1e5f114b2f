package exec

import (
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

// positions lists, for each order, the places in a pattern of a key's ids.
var positions = [...][3]int{
	index.SPO: {algebra.S, algebra.P, algebra.O},
	index.PSO: {algebra.P, algebra.S, algebra.O},
	index.POS: {algebra.P, algebra.O, algebra.S},
}

const (
	// rowsPerSeek is about how many rows can be scanned in the time of one seek.
	rowsPerSeek = 32
	// mergeKeys is the fewest keys for which a merge is considered.
	mergeKeys = 16
)

// match joins rows with a triple pattern. It sorts each batch by the values
// that the rows give the pattern; then it seeks each distinct key in turn or,
// if the keys lie close together, merges them with one scan.
type match struct {
	joiner
	vars      [4]algebra.Var
	constants [4]index.ID
	scan      index.Scan
	empty     bool     // no quad can match
	repeats   [][2]int // pairs of positions that hold one variable
	cursors   [3]index.Cursor
	limit     int // of found

	// These describe the rows at hand, which all bind the same positions.
	in      *batch
	bound   [4]bool
	order   index.Order
	depth   int     // how many leading ids of a key are known
	rows    []int32 // in the order of their keys
	starts  []int32 // where in rows each key starts, and where they end
	checks  []algebra.Var
	matched []bool // by row, if one match is enough

	found  index.Batch
	owners []int32 // for each found row, the number of its key, or absent
	quads  *batch  // found, by variable
	sorter sorter
	masks  []uint8

	shared      map[orderedRange]*sharedRange
	sharedBytes int
}

func newMatch(o outlet) *match {
	m := &match{joiner: newJoiner(o), limit: firstRows, quads: o.newBatch()}
	if o.inBulk {
		m.limit = batchRows
	}
	pattern := o.step.Node.Pattern
	for i, slot := range pattern {
		m.vars[i], m.constants[i] = slot.Var, o.terms.id(slot.Term)
		if i == algebra.G && slot.IsUnion() {
			m.constants[i] = index.None
		}
		m.empty = m.empty || m.constants[i].Tag() == index.TagLocal
		if first := slices.Index(m.vars[:i], slot.Var); slot.Var != 0 && first >= 0 {
			m.repeats = append(m.repeats, [2]int{first, i})
		}
	}
	o.notes.UsedRanges = o.notes.UsedRanges || o.step.Ranges != nil
	m.scan = index.Scan{Quads: m.vars[algebra.G] != 0, Graphs: o.store.graphsOf(pattern[algebra.G])}
	m.empty = m.empty || m.scan.Graphs != nil && len(m.scan.Graphs) == 0
	return m
}

func (m *match) push(b *batch) error {
	if m.empty {
		return nil
	}
	m.in, m.masks = b, resized(m.masks, b.n)
	clear(m.masks)
	for i, v := range m.vars {
		if v == 0 {
			continue
		}
		for row, id := range b.cols[v] {
			if id != index.None {
				m.masks[row] |= 1 << i
			}
		}
	}
	if m.step.FirstMatchOnly {
		m.matched = resized(m.matched, b.n)
		clear(m.matched)
	}
	var seen [16]bool
	for _, mask := range m.masks {
		if seen[mask] {
			continue
		}
		seen[mask], m.rows = true, m.rows[:0]
		for row, other := range m.masks {
			if other == mask {
				m.rows = append(m.rows, int32(row))
			}
		}
		m.groupByKey(mask)
		if err := m.search(); err != nil {
			return err
		}
	}
	return nil
}

// groupByKey picks an order for rows that bind the positions in mask, and groups them by key.
func (m *match) groupByKey(mask uint8) {
	var varying [4]bool
	for i := range m.bound {
		varying[i] = mask&(1<<i) != 0
		m.bound[i] = varying[i] || m.constants[i] != index.None
	}
	subject, predicate, object := m.bound[algebra.S], m.bound[algebra.P], m.bound[algebra.O]
	switch {
	case !subject && (object || predicate && m.step.ByObject),
		predicate && object && !varying[algebra.P] && !varying[algebra.O]:
		m.order = index.POS
	case predicate && (!subject || !varying[algebra.P]):
		m.order = index.PSO
	default:
		m.order = index.SPO
	}
	for m.depth = 0; m.depth < 3 && m.bound[positions[m.order][m.depth]]; {
		m.depth++
	}
	var columns [][]index.ID
	for _, i := range append(positions[m.order][:3:3], algebra.G) {
		if varying[i] {
			columns = append(columns, m.in.cols[m.vars[i]])
		}
	}
	m.sorter.sort(m.rows, columns)

	// An object without a predicate, and a graph, are no part of a range.
	m.checks = m.checks[:0]
	if varying[algebra.O] && subject && !predicate {
		m.checks = append(m.checks, m.vars[algebra.O])
	}
	if varying[algebra.G] {
		m.checks = append(m.checks, m.vars[algebra.G])
	}
	m.starts = append(m.starts[:0], 0)
	for i := 1; i < len(m.rows); i++ {
		for _, col := range columns {
			if col[m.rows[i]] != col[m.rows[i-1]] {
				m.starts = append(m.starts, int32(i))
				break
			}
		}
	}
	m.starts = append(m.starts, int32(len(m.rows)))
}

// id returns the value that a key gives to a bound position.
func (m *match) id(key, position int) index.ID {
	if id := m.constants[position]; id != index.None {
		return id
	}
	return m.in.cols[m.vars[position]][m.rows[m.starts[key]]]
}

func (m *match) rangeOf(key int) index.Range {
	within := index.Prefix()
	for i, position := range positions[m.order][:m.depth] {
		within.First[i] = m.id(key, position)
		within.Last[i] = within.First[i]
	}
	return within
}

// drain joins the quads found so far with the rows whose keys they match, and sends the result.
func (m *match) drain() error {
	quad := [4][]index.ID{algebra.G: m.found.Graphs}
	for i, position := range positions[m.order] {
		quad[position] = m.found.Keys[i]
	}
	m.exposeFound(quad)
	err := m.joinFound(quad)
	m.found.Reset()
	m.owners, m.limit = m.owners[:0], min(2*m.limit, batchRows)
	return err
}

// exposeFound shows the found rows as a batch, without the columns that the keys already give.
func (m *match) exposeFound(quad [4][]index.ID) {
	m.quads.n = m.found.Len()
	for i, v := range m.vars {
		if v != 0 {
			m.quads.cols[v] = quad[i]
			if m.bound[i] && !slices.Contains(m.checks, v) {
				m.quads.cols[v] = nil
			}
		}
	}
	if m.lineage == nil {
		return
	}
	refs := resized(m.quads.cols[lineageColumn], m.quads.n)
	for k := range refs {
		graph := m.constants[algebra.G]
		if m.scan.Quads {
			graph = quad[algebra.G][k]
		} else if len(m.scan.Graphs) == 1 {
			graph = m.scan.Graphs[0]
		}
		refs[k] = m.lineage.add([4]index.ID{quad[algebra.S][k], quad[algebra.P][k], quad[algebra.O][k], graph})
	}
	m.quads.cols[lineageColumn] = refs
}

func (m *match) joinFound(quad [4][]index.ID) error {
	object := m.constants[algebra.O]
	if m.order != index.SPO || m.depth != 1 {
		object = index.None // the range already fixes it
	}
	plain := len(m.repeats)+len(m.checks) == 0 && object == index.None && !m.step.FirstMatchOnly
	if plain && len(m.rows) == 1 && !slices.ContainsFunc(m.columns, func(v algebra.Var) bool { return len(m.in.cols[v]) > 0 }) {
		m.quads.serial = 0
		return m.send(m.quads)
	}
	for k, key := range m.owners {
		if key == absent || !plain && !m.consistent(quad, k, object) {
			continue
		}
		for _, row := range m.rows[m.starts[key]:m.starts[key+1]] {
			if !plain {
				if m.step.FirstMatchOnly && m.matched[row] || !compatible(m.in, row, m.quads, int32(k), m.checks) {
					continue
				}
				if m.step.FirstMatchOnly {
					m.matched[row] = true
				}
			}
			m.left, m.right = append(m.left, row), append(m.right, int32(k))
			if len(m.left) == batchRows {
				if err := m.emit(m.in, m.quads); err != nil {
					return err
				}
			}
		}
	}
	return m.emit(m.in, m.quads)
}

// consistent reports whether a found row has the object, if one is given, and
// one value for each variable.
func (m *match) consistent(quad [4][]index.ID, k int, object index.ID) bool {
	for _, pair := range m.repeats {
		if quad[pair[0]][k] != quad[pair[1]][k] {
			return false
		}
	}
	return object == index.None || quad[algebra.O][k] == object
}
