package exec

import (
	"cmp"
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

// Every page of a site may repeat its publisher's triples, and no index starts with the graph. A match
// that is given the graph would read all the copies for each page, so it keeps long ranges that recur.

// sharedRows is the length from which a range is worth keeping.
const sharedRows = 32

type orderedRange struct {
	order  index.Order
	within index.Range
}

// A sharedRange is a long range that has been read for one graph. Its quads are kept when it is read for a second.
type sharedRange struct {
	quads    index.Batch
	byGraph  []int32
	tooLarge bool
}

func (m *match) noteShared(within index.Range) {
	if m.budget.filledBeyond(4, 0) && int64(m.sharedBytes) > m.budget.Limit/8 {
		m.charge(-m.sharedBytes)
		m.shared, m.sharedBytes = nil, 0
	}
	if m.shared == nil {
		m.shared = map[orderedRange]*sharedRange{}
	}
	if name := (orderedRange{m.order, within}); m.shared[name] == nil {
		const entryBytes = 256
		m.shared[name], m.sharedBytes = new(sharedRange), m.sharedBytes+entryBytes
		m.charge(entryBytes)
	}
}

// readShared is read for a range that was noted, if there is room to keep it.
func (m *match) readShared(key int, within index.Range) (done bool, err error) {
	shared := m.shared[orderedRange{m.order, within}]
	if shared != nil && shared.byGraph == nil && !shared.tooLarge {
		err = m.loadShared(shared, within)
	}
	if shared == nil || shared.tooLarge || err != nil {
		return false, err
	}
	graph, quads := m.id(key, algebra.G), &shared.quads
	at, _ := slices.BinarySearchFunc(shared.byGraph, graph, func(row int32, graph index.ID) int { return cmp.Compare(quads.Graphs[row], graph) })
	for _, row := range shared.byGraph[at:] {
		if quads.Graphs[row] != graph || err != nil {
			break
		}
		for i := range quads.Keys {
			m.found.Keys[i] = append(m.found.Keys[i], quads.Keys[i][row])
		}
		m.found.Graphs, m.owners = append(m.found.Graphs, graph), append(m.owners, int32(key))
		if m.found.Len() >= m.limit {
			err = m.drain()
		}
	}
	return true, err
}

func (m *match) loadShared(shared *sharedRange, within index.Range) (err error) {
	const quadBytes = 5*idBytes + 8
	cursor, quads := m.cursor(), &shared.quads
	cursor.Seek(within)
	for more := true; more; {
		more, err = cursor.Next(quads, quads.Len()+batchRows)
		if err = cmp.Or(err, m.check()); err != nil {
			return err
		}
		if m.budget.filledBeyond(5, quads.Len()*quadBytes) {
			*shared = sharedRange{tooLarge: true}
			return nil
		}
	}
	m.sharedBytes += quads.Len() * quadBytes
	m.charge(quads.Len() * quadBytes)
	shared.byGraph = everyRow(nil, quads.Len())
	m.sorter.sort(shared.byGraph, [][]index.ID{quads.Graphs})
	return nil
}
