package exec

import (
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
	"github.com/lodestone/lodestone/sparql/internal/value"
)

// order sorts rows. Under a limit it trims them as it goes, and turns away
// those whose first key is beyond the last row that it has kept.
type order struct {
	outlet
	keys    []algebra.SortKey
	columns []algebra.Var
	rows    *batch
	sorter  sorter

	trimmed    bool
	withinCut  test
	candidates []int32
	scratch    []index.ID
}

func newOrder(o outlet) *order {
	s := &order{outlet: o, keys: o.step.Node.Keys, columns: slices.Clone(o.kept()), rows: o.newBatch()}
	for _, key := range s.keys {
		if !slices.Contains(s.columns, key.Var) {
			s.columns = append(s.columns, key.Var)
		}
	}
	return s
}

// rowBytes allows for a row's columns, their copy in order, and its ranks.
func (s *order) rowBytes() int { return (2*len(s.columns) + len(s.keys) + 1) * idBytes }

func (s *order) push(b *batch) error {
	before := s.rows.n
	if !s.trimmed {
		s.rows.extend(b, s.columns)
	} else {
		s.candidates = s.candidates[:0]
		for row := range b.n {
			if s.withinCut(b, row) == yes {
				s.candidates = append(s.candidates, int32(row))
			}
		}
		for _, v := range s.columns {
			for _, row := range s.candidates {
				s.rows.cols[v] = append(s.rows.cols[v], b.at(v, int(row)))
			}
		}
		s.rows.n += len(s.candidates)
	}
	s.charge((s.rows.n - before) * s.rowBytes())
	if limit := s.step.Limit; limit > 0 && int64(s.rows.n) >= 2*limit+firstRows {
		s.sort()
		s.cutAt(s.rows.cols[s.keys[0].Var][s.rows.n-1])
	}
	return s.check()
}

func (s *order) cutAt(cutoff index.ID) {
	key, bound := s.keys[0], s.terms.value(cutoff)
	within := func(sign int) truth { return truthOf(sign == 0 || sign > 0 == key.Descending, true) }
	byValue := memoized(key.Var.Expr(), func(b *batch, row int) truth {
		return within(value.Order(s.terms.value(b.at(key.Var, row)), bound))
	})
	s.trimmed, s.withinCut = true, func(b *batch, row int) truth {
		if sign, ok := compareInline(b.at(key.Var, row), cutoff); ok {
			return within(sign)
		}
		return byValue(b, row)
	}
}

// sort puts the rows in order, and drops those past the limit.
func (s *order) sort() {
	ranks := make([][]index.ID, len(s.keys))
	for i, key := range s.keys {
		ranks[i] = s.rank(s.rows.cols[key.Var])
		if s.check() != nil {
			return
		}
		if key.Descending {
			for row := range ranks[i] {
				ranks[i][row] = ^ranks[i][row]
			}
		}
	}
	rows := make([]int32, s.rows.n)
	for i := range rows {
		rows[i] = int32(i)
	}
	s.sorter.sort(rows, ranks)
	if limit := s.step.Limit; limit != algebra.NoLimit && int64(len(rows)) > limit {
		s.charge((int(limit) - len(rows)) * s.rowBytes())
		rows = rows[:limit]
	}
	for _, v := range s.columns {
		s.rows.cols[v], s.scratch = gather(s.scratch, s.rows.cols[v], rows), s.rows.cols[v]
	}
	s.rows.n = len(rows)
}

// rank returns numbers that sort as the values of a column do. It reads each distinct term once.
func (s *order) rank(col []index.ID) []index.ID {
	ranks := slices.Clone(col)
	if !slices.ContainsFunc(col, func(id index.ID) bool { return !id.IsInline() || id.Tag() != col[0].Tag() }) {
		for i, id := range ranks {
			if id.Tag() == index.TagDecimal {
				ranks[i], _ = index.Decimals(id.Millionths())
			}
		}
		return ranks
	}
	ids := slices.Clone(col)
	slices.Sort(ids)
	ids = slices.Compact(ids)
	values, sorted, bytes := make([]value.Value, 0, min(len(ids), batchRows)), make([]int32, len(ids)), 0
	defer func() { s.charge(-bytes) }()
	for i, id := range ids {
		values, sorted[i] = append(values, s.terms.value(id)), int32(i)
		bytes += values[i].Size()
		s.charge(values[i].Size())
		if s.check() != nil {
			return nil
		}
	}
	slices.SortFunc(sorted, func(a, b int32) int {
		if s.ctx.Err() != nil {
			return 0
		}
		return value.Order(values[a], values[b])
	})
	rankOf := make([]index.ID, len(ids))
	for i := 1; i < len(sorted); i++ {
		rankOf[sorted[i]] = rankOf[sorted[i-1]]
		if value.Order(values[sorted[i]], values[sorted[i-1]]) != 0 {
			rankOf[sorted[i]]++
		}
	}
	for row, id := range col {
		i, _ := slices.BinarySearch(ids, id)
		ranks[row] = rankOf[i]
	}
	return ranks
}

func (s *order) flush() error {
	s.sort()
	if err := s.check(); err != nil {
		return err
	}
	return s.finish(s.sendAll(s.rows))
}
