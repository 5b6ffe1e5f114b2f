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
	empty     bool               // no quad can match
	repeats   [][2]int           // pairs of positions that hold one variable
	cursors   [3][3]index.Cursor // by order and tally
	limit     int                // of found

	// These describe the rows at hand, which all bind the same positions.
	in      *batch
	bound   [4]bool
	order   index.Order
	depth   int     // how many leading ids of a key are known
	tally   int     // as in index.Scan
	rows    []int32 // in the order of their keys
	starts  []int32 // where in rows each key starts, and where they end
	checks  []algebra.Var
	ranges  []index.Range
	sought  []index.ID // by key, in a merge
	matched []bool     // by row, if one match is enough
	// exists has the rows' tags and its keys' state, if they are those of an EXISTS.
	exists struct {
		tags   []index.ID
		proven []bool
		open   []int32
	}

	found  index.Batch
	owners []int32 // for each found row, the number of its key, or absent
	quads  *batch  // found, by variable
	runs   []int32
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
	m.scan.AnyOrder, m.scan.Rows = o.step.AnyOrder, int64(min(o.step.Estimated, index.Uncounted))
	m.scan.Repeats = o.step.IgnoreDuplicates
	m.empty = m.empty || m.scan.Graphs != nil && len(m.scan.Graphs) == 0
	return m
}

func (m *match) push(b *batch) error {
	if m.empty || b.n == 0 {
		return nil
	}
	m.in, m.exists.tags = b, nil
	for tag, proven := range m.proven {
		if len(b.cols[tag]) > 0 && slices.Contains(m.columns, tag) {
			m.exists.tags, m.exists.proven = b.cols[tag], proven
		}
	}
	if m.step.FirstMatchOnly {
		m.matched = resized(m.matched, b.n)
		clear(m.matched)
	}
	if mask, same := m.commonMask(); same {
		m.rows = everyRow(m.rows, b.n)
		m.groupByKey(mask)
		return m.search()
	}
	m.masks = resized(m.masks, b.n)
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

// commonMask returns the positions that the rows bind, if they all bind the same.
func (m *match) commonMask() (mask uint8, same bool) {
	for i, v := range m.vars {
		if col := m.in.cols[v]; v != 0 && len(col) > 0 {
			if slices.Contains(col, index.None) {
				return 0, false
			}
			mask |= 1 << i
		}
	}
	return mask, true
}

// groupByKey picks an order for rows that bind the positions in mask, and groups them by key.
func (m *match) groupByKey(mask uint8) {
	var varying [4]bool
	for i := range m.bound {
		varying[i] = mask&(1<<i) != 0
		m.bound[i] = varying[i] || m.constants[i] != index.None
	}
	subject, predicate, object := m.bound[algebra.S], m.bound[algebra.P], m.bound[algebra.O]
	byPredicate := m.step.ByPredicate && mask == 0 && m.scan.Graphs == nil
	switch {
	case !subject && (object || (predicate || byPredicate) && m.step.ByObject),
		predicate && object && !varying[algebra.P] && !varying[algebra.O]:
		m.order = index.POS
	case predicate && (!subject || !varying[algebra.P]), byPredicate:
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
	m.tally = m.columnsRead() % 3
	m.findStarts(columns)
}

// columnsRead returns how many leading ids of a key must be told apart.
func (m *match) columnsRead() int {
	if !m.step.MergesRows && !m.step.FirstMatchOnly || m.scan.Quads || m.lineage != nil || len(m.checks)+len(m.repeats) > 0 {
		return 3
	}
	n := 1
	for i, position := range positions[m.order] {
		if m.bound[position] || slices.Contains(m.columns, m.vars[position]) {
			n = i + 1
		}
	}
	return n
}

func (m *match) findStarts(columns [][]index.ID) {
	rows := m.rows
	starts := resized(m.starts, len(rows)+1)
	clear(starts)
	for _, col := range columns {
		previous := col[rows[0]]
		for i, row := range rows {
			starts[i] |= oneIf(col[row] != previous)
			previous = col[row]
		}
	}
	starts[0], starts[len(rows)] = 1, 1
	m.starts = starts[:placesOfOnes(starts)]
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
	if v := m.step.Weight; v != 0 {
		m.quads.cols[v] = m.quads.cols[v][:0]
	}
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
		refs[k] = m.lineage.add(lineageNode{quad[algebra.S][k], quad[algebra.P][k], quad[algebra.O][k], graph})
	}
	m.quads.cols[lineageColumn] = refs
}

func (m *match) joinFound(quad [4][]index.ID) error {
	object := m.constants[algebra.O]
	if m.order != index.SPO || m.depth != 1 {
		object = index.None // the range already fixes it
	}
	checked := len(m.repeats) > 0 || object != index.None
	plain := !checked && len(m.checks) == 0
	if plain && (m.step.MergesRows || m.step.FirstMatchOnly) && m.lineage == nil {
		m.mergeFound()
	}
	plain = plain && !m.step.FirstMatchOnly
	if plain && len(m.rows) == 1 && !slices.ContainsFunc(m.columns, func(v algebra.Var) bool { return len(m.in.cols[v]) > 0 }) {
		m.quads.serial = 0
		return m.send(m.quads)
	}
	if plain && len(m.starts) > len(m.rows) && len(m.owners) <= batchRows { // each key has one row
		left, right, n := resized(m.left, len(m.owners)), resized(m.right, len(m.owners)), 0
		for k, key := range m.owners {
			if key != absent {
				left[n], right[n] = m.rows[key], int32(k)
				n++
			}
		}
		m.left, m.right = left[:n], right[:n]
		return m.emit(m.in, m.quads)
	}
	var rows []int32
	rowsKey := int32(absent)
	for k, key := range m.owners {
		if key == absent || checked && !m.consistent(quad, k, object) {
			continue
		}
		if key != rowsKey {
			rows, rowsKey = m.unproven(m.rows[m.starts[key]:m.starts[key+1]]), key
		}
		for _, row := range rows {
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
				rowsKey = absent
			}
		}
	}
	return m.emit(m.in, m.quads)
}

// unproven leaves out the rows for which the EXISTS around this match needs no more.
func (m *match) unproven(rows []int32) []int32 {
	if m.exists.tags == nil {
		return rows
	}
	open := m.exists.open[:0]
	for _, row := range rows {
		if !m.exists.proven[m.exists.tags[row]-1] {
			open = append(open, row)
		}
	}
	m.exists.open = open
	return open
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
