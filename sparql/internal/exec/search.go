package exec

import (
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

func (m *match) cursor() index.Cursor {
	cursor := &m.cursors[m.order][m.tally]
	if *cursor == nil {
		m.scan.Order, m.scan.Tally = m.order, m.tally
		*cursor = m.store.Cursor(m.scan)
	}
	return *cursor
}

func (m *match) search() error {
	keys := len(m.starts) - 1
	if done, err := m.seekEach(keys); done {
		return err
	}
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
	if !m.bound[algebra.S] {
		if done, err := m.seekByGraph(key); done || err != nil {
			return err
		}
	}
	if m.depth == 0 && m.bound[algebra.O] {
		object := m.id(key, algebra.O)
		if object.Tag() == index.TagLocal {
			return nil
		}
		predicates, err := m.store.AppendPredicatesOf(nil, object)
		for i := 0; i < len(predicates) && err == nil; i++ {
			err = m.read(key, index.Prefix(predicates[i], object))
		}
		return err
	}
	m.ranges = m.rangesOf(key, m.ranges[:0])
	for _, within := range m.ranges {
		if err := m.read(key, within); err != nil {
			return err
		}
	}
	return nil
}

// rangesOf appends, in order, the parts of a key's range that later filters may accept.
func (m *match) rangesOf(key int, dst []index.Range) []index.Range {
	within := m.rangeOf(key)
	switch {
	case m.step.BlankSubjects && m.depth < 3 && positions[m.order][m.depth] == algebra.S:
		within.First[m.depth], within.Last[m.depth] = index.TagBlank.First(), index.TagBlank.Last()
	case m.depth == 1 && m.order == index.POS && m.step.Ranges != nil:
		for _, ids := range m.step.Ranges {
			dst = append(dst, objectRange(within.First[0], ids))
		}
		return dst
	}
	return append(dst, within)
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
		defer func(tally int) { m.order, m.tally = index.POS, tally }(m.tally)
		m.order, m.tally = index.PSO, 0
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
	within, some := m.clip(within)
	if !some {
		return nil
	}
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

// constantPrefix returns the ids before the last that the keys have, if those are the pattern's own and the last is all that varies.
func (m *match) constantPrefix() (prefix []index.ID, ok bool) {
	if m.depth == 0 || len(m.checks) > 0 {
		return nil, false
	}
	for _, position := range positions[m.order][:m.depth-1] {
		prefix = append(prefix, m.constants[position])
	}
	return prefix, !slices.Contains(prefix, index.None)
}

// listKeys returns the last id of each key.
func (m *match) listKeys() []index.ID {
	ids := m.in.cols[m.vars[positions[m.order][m.depth-1]]]
	m.sought = resized(m.sought, len(m.starts)-1)
	for key := range m.sought {
		m.sought[key] = ids[m.rows[m.starts[key]]]
	}
	return m.sought
}

// seekEach has the store look up all the keys together, if it can.
func (m *match) seekEach(keys int) (done bool, err error) {
	if keys < 2 || m.step.BlankSubjects || m.scan.Graphs != nil && !m.bound[algebra.S] {
		return false, nil
	}
	prefix, ok := m.constantPrefix()
	cursor, can := m.cursor().(index.KeyCursor)
	if !ok || !can || !cursor.SeekEach(prefix, m.listKeys()) {
		return false, nil
	}
	for more := true; more && err == nil; {
		if more, err = m.cursor().Next(&m.found, m.limit); err == nil {
			m.owners = append(m.owners, m.found.Owners...)
			err = m.drain()
		}
	}
	return true, err
}

// mergeable reports whether the keys differ in only one column, and are so
// dense in their range that scanning it beats seeking each.
func (m *match) mergeable(keys int) (column int, within index.Range, ok bool) {
	if keys < mergeKeys || m.lineage != nil {
		return 0, within, false
	}
	if _, ok := m.constantPrefix(); !ok {
		return 0, within, false
	}
	column = m.depth - 1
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
	keys, key, previous := m.listKeys(), 0, index.None
	for more := true; more; {
		var err error
		if more, err = cursor.Next(&m.found, batchRows); err != nil {
			return err
		}
		m.owners = resized(m.owners, m.found.Len())
		owners := m.owners
		for i, id := range m.found.Keys[column] {
			if id < previous { // another sorted run begins
				key = 0
			}
			for keys[key] < id {
				key++
			}
			owner := int32(key)
			if keys[key] != id {
				owner = absent
			}
			owners[i], previous = owner, id
		}
		if err := m.drain(); err != nil {
			return err
		}
	}
	return nil
}
