package exec

import (
	"math"
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
	"github.com/lodestone/lodestone/sparql/internal/value"
)

// order sorts rows. Under a limit it trims them as it goes, and turns away those whose first key is
// beyond the last row that it has kept. What does not fit in memory goes to the disk in sorted runs.
type order struct {
	outlet
	keys    []algebra.SortKey
	columns []algebra.Var
	rows    *batch
	sorter  sorter

	withinCut  test // nil until the rows are first trimmed
	candidates []int32

	spill *spill
	runs  []*run
	// runRows is the most rows whose keys' text is known to fit in memory.
	runRows int
}

func newOrder(o outlet) *order {
	s := &order{outlet: o, keys: o.step.Node.Keys, columns: slices.Clone(o.kept()), rows: o.newBatch(), runRows: math.MaxInt32 - rebatchRows}
	for _, key := range s.keys {
		if !slices.Contains(s.columns, key.Var) {
			s.columns = append(s.columns, key.Var)
		}
	}
	return s
}

// rowBytes allows for a row's columns with room to grow, its ranks, and its place in the order.
func (s *order) rowBytes() int { return (len(s.columns)*5/4 + len(s.keys) + 2) * idBytes }

func (s *order) push(b *batch) error {
	s.candidates = everyRow(s.candidates, b.n)
	if s.withinCut != nil {
		s.candidates = slices.DeleteFunc(s.candidates, func(row int32) bool { return s.withinCut(b, int(row)) != yes })
	}
	s.appendRows(s.rows, b, s.columns, s.candidates)
	s.charge(len(s.candidates) * s.rowBytes())
	switch limit := s.step.Limit; {
	case limit > 0 && int64(s.rows.n) >= 2*limit+firstRows:
		s.trim()
	case s.rows.n >= s.runRows || s.mustSpill(s.rows.n*s.rowBytes(), 0):
		s.spillRows()
	}
	return s.check()
}

func (s *order) trim() {
	sorted, fits := s.sort(s.rows)
	if !fits {
		s.spillRows()
		return
	}
	kept := s.newBatch()
	kept.pick(s.rows, s.columns, sorted)
	s.charge((kept.n - s.rows.n) * s.rowBytes())
	s.rows = kept
	s.cutAt(kept.cols[s.keys[0].Var][kept.n-1])
}

func (s *order) cutAt(cutoff index.ID) {
	key, bound := s.keys[0], s.terms.value(cutoff)
	within := func(sign int) truth { return truthOf(sign == 0 || sign > 0 == key.Descending, true) }
	byValue := memoized(key.Var.Expr(), func(b *batch, row int) truth {
		return within(value.Order(s.valueAt(b, key.Var, row), bound))
	})
	s.withinCut = func(b *batch, row int) truth {
		if sign, ok := compareInline(b.at(key.Var, row), cutoff); ok {
			return within(sign)
		}
		return byValue(b, row)
	}
}

// sort returns the order of the rows, up to the limit, unless their keys' text does not fit in memory.
func (s *order) sort(rows *batch) (sorted []int32, fits bool) {
	ranks := make([][]index.ID, len(s.keys))
	for i, key := range s.keys {
		if ranks[i], fits = s.rank(rows.cols[key.Var]); !fits {
			return nil, false
		}
		if key.Descending {
			for row := range ranks[i] {
				ranks[i][row] = ^ranks[i][row]
			}
		}
	}
	sorted = everyRow(nil, rows.n)
	s.sorter.sort(sorted, ranks)
	if limit := s.step.Limit; limit != algebra.NoLimit && int64(len(sorted)) > limit {
		sorted = sorted[:limit]
	}
	return sorted, true
}

// rank returns numbers that sort as the values of a column do. It reads each distinct term once.
func (s *order) rank(col []index.ID) (ranks []index.ID, fits bool) {
	ranks = slices.Clone(col)
	if !slices.ContainsFunc(col, func(id index.ID) bool { return !id.IsInline() || id.Tag() != col[0].Tag() }) {
		for i, id := range ranks {
			if id.Tag() == index.TagDecimal {
				ranks[i], _ = index.Decimals(id.Millionths())
			}
		}
		return ranks, true
	}
	byID, distinct := everyRow(nil, len(col)), 0
	s.sorter.sort(byID, [][]index.ID{col})
	for i, row := range byID {
		if i == 0 || col[row] != col[byID[i-1]] {
			distinct++
		}
		ranks[row] = index.ID(distinct - 1)
	}
	before := s.held
	defer func() { s.charge(before - s.held) }()
	fixed := value.Value{}.Size()
	reserve := func(bytes int) bool {
		if len(col) > 1 && s.budget.TempLimit > 0 && s.held-before+bytes > 64<<10 && s.budget.filledBeyond(6, bytes) {
			return false
		}
		s.charge(bytes)
		return s.check() == nil
	}
	if !reserve(distinct * (fixed + 20)) {
		return nil, false
	}
	values, text := make([]value.Value, 0, distinct), 0
	ids := make([]index.ID, distinct)
	for row, number := range ranks {
		ids[number] = col[row]
	}
	var ahead readahead
	for i := range ids {
		values = append(values, ahead.value(s.terms, ids, i))
		text += values[len(values)-1].Size() - fixed
		if text >= 32<<10 {
			if !reserve(text) {
				return nil, false
			}
			text = 0
		}
	}
	sorted, compared := everyRow(nil, distinct), 0
	slices.SortFunc(sorted, func(a, b int32) int {
		if compared%1024 == 0 && s.ctx.Err() != nil {
			return 0
		}
		compared++
		return value.OrderOf(&values[a], &values[b])
	})
	rankOf := make([]index.ID, distinct)
	for i := 1; i < distinct; i++ {
		rankOf[sorted[i]] = rankOf[sorted[i-1]]
		if value.OrderOf(&values[sorted[i]], &values[sorted[i-1]]) != 0 {
			rankOf[sorted[i]]++
		}
	}
	for row, number := range ranks {
		ranks[row] = rankOf[number]
	}
	return ranks, s.check() == nil
}

func (s *order) flush() error {
	if s.spill == nil {
		if sorted, fits := s.sort(s.rows); fits {
			return s.finish(s.sendSorted(sorted))
		}
	}
	s.spillRows()
	defer s.spill.close()
	s.rows = nil
	return s.finish(s.merge(s.runs, s.send))
}

func (s *order) sendSorted(sorted []int32) error {
	defer s.charge(-s.rows.n * s.rowBytes())
	rows, out := s.rows, s.newBatch()
	s.rows, s.sorter = nil, sorter{}
	for part := range slices.Chunk(sorted, batchRows) {
		out.pick(rows, s.columns, part)
		if err := s.send(out); err != nil {
			return err
		}
	}
	return s.check()
}
