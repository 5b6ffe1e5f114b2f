package exec

import (
	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

func (m *match) cursor() index.Cursor {
	if m.cursors[m.order] == nil {
		m.scan.Order = m.order
		m.cursors[m.order] = m.store.Cursor(m.scan)
	}
	return m.cursors[m.order]
}

func (m *match) search() error {
	keys := len(m.starts) - 1
	if column, within, ok := m.mergeable(keys); ok {
		return m.merge(column, within)
	}
	for key := range keys {
		if err := m.seek(key); err != nil {
			return err
		}
	}
	return m.drain()
}

func (m *match) seek(key int) error {
	within := m.rangeOf(key)
	if !m.bound[algebra.S] {
		if done, err := m.seekByGraph(key); done || err != nil {
			return err
		}
	}
	switch {
	case m.depth == 0 && m.bound[algebra.O]:
		object := m.id(key, algebra.O)
		if object.Tag() == index.TagLocal {
			return nil
		}
		predicates, err := m.store.AppendPredicatesOf(nil, object)
		for i := 0; i < len(predicates) && err == nil; i++ {
			err = m.read(key, index.Prefix(predicates[i], object))
		}
		return err
	case m.step.BlankSubjects && m.depth < 3 && positions[m.order][m.depth] == algebra.S:
		within.First[m.depth], within.Last[m.depth] = index.TagBlank.First(), index.TagBlank.Last()
	case m.depth == 1 && m.order == index.POS && m.step.Ranges != nil:
		for _, ids := range m.step.Ranges {
			if err := m.read(key, objectRange(within.First[0], ids)); err != nil {
				return err
			}
		}
		return nil
	}
	return m.read(key, within)
}

// seekByGraph reads a range subject by subject, if it is sought in graphs that
// have few subjects: no order starts with the graph.
func (m *match) seekByGraph(key int) (done bool, err error) {
	graphs := m.scan.Graphs
	if m.bound[algebra.G] {
		graphs = []index.ID{m.id(key, algebra.G)}
	}
	if graphs == nil || m.depth == 0 && m.bound[algebra.O] {
		return false, nil
	}
	whole := m.rangeOf(key)
	if shared := m.shared[orderedRange{m.order, whole}]; shared != nil && shared.byGraph != nil && m.bound[algebra.G] {
		return m.readShared(key, whole)
	}
	size, _, err := m.store.Count(m.order, whole)
	if err != nil || size < 2*rowsPerSeek*int64(len(graphs)) {
		return false, err
	}
	// If many of the next keys want this range too, each in its own graph, reading all of it once is cheaper.
	if ahead := key + 1 + int(size/(4*rowsPerSeek)); m.scan.Quads && m.bound[algebra.G] && ahead < len(m.starts)-1 && m.rangeOf(ahead) == whole {
		m.noteShared(whole)
		if done, err := m.readShared(key, whole); done || err != nil {
			return done, err
		}
	}
	subjects, few, err := m.store.subjectsOf(graphs, int(size/rowsPerSeek))
	if err != nil || !few {
		return false, err
	}
	byObject := m.order == index.POS && m.depth == 1
	if byObject {
		if err := m.drain(); err != nil {
			return false, err
		}
		m.order = index.PSO
		defer func() { m.order = index.POS }()
	}
	within := m.rangeOf(key)
	for _, subject := range subjects {
		within.First[m.depth], within.Last[m.depth] = subject, subject
		if err := m.read(key, within); err != nil {
			return false, err
		}
	}
	if byObject {
		return true, m.drain()
	}
	return true, nil
}

// read adds a range's rows to those found for a key.
func (m *match) read(key int, within index.Range) error {
	inOneGraph := m.scan.Quads && m.bound[algebra.G]
	if inOneGraph && len(m.shared) > 0 {
		if done, err := m.readShared(key, within); done || err != nil {
			return err
		}
	}
	cursor, rows := m.cursor(), 0
	cursor.Seek(within)
	firstOnly := m.step.FirstMatchOnly && len(m.checks)+len(m.repeats) == 0 && (m.depth != 1 || m.order != index.SPO || !m.bound[algebra.O])
	for {
		limit := m.limit
		if firstOnly {
			limit = m.found.Len() + 1
		}
		more, err := cursor.Next(&m.found, limit)
		if err != nil {
			return err
		}
		before := len(m.owners)
		for range m.found.Len() - before {
			m.owners = append(m.owners, int32(key))
		}
		if inOneGraph && rows < sharedRows && rows+len(m.owners)-before >= sharedRows {
			m.noteShared(within)
		}
		rows += len(m.owners) - before
		done := !more || firstOnly && len(m.owners) > before
		if m.found.Len() >= m.limit {
			err = m.drain()
		}
		if done || err != nil {
			return err
		}
	}
}

// mergeable reports whether the keys differ in only one column, and are so
// dense in their range that scanning it beats seeking each.
func (m *match) mergeable(keys int) (column int, within index.Range, ok bool) {
	if keys < mergeKeys || m.depth == 0 || len(m.checks) > 0 || m.lineage != nil {
		return 0, within, false
	}
	column = m.depth - 1
	for _, position := range positions[m.order][:column] {
		if m.constants[position] == index.None {
			return 0, within, false
		}
	}
	within = index.Range{First: m.rangeOf(0).First, Last: m.rangeOf(keys - 1).Last}
	size, _, err := m.store.Count(m.order, within)
	if err != nil {
		m.fail(err)
	}
	return column, within, size < int64(keys)*rowsPerSeek
}

func (m *match) merge(column int, within index.Range) error {
	cursor := m.cursor()
	cursor.Seek(within)
	ids := m.in.cols[m.vars[positions[m.order][column]]]
	key, sought := 0, ids[m.rows[0]]
	for more := true; more; {
		var err error
		if more, err = cursor.Next(&m.found, batchRows); err != nil {
			return err
		}
		m.owners = resized(m.owners, m.found.Len())
		for i, id := range m.found.Keys[column] {
			for sought < id {
				key++
				sought = ids[m.rows[m.starts[key]]]
			}
			m.owners[i] = absent
			if sought == id {
				m.owners[i] = int32(key)
			}
		}
		if err := m.drain(); err != nil {
			return err
		}
	}
	return nil
}
