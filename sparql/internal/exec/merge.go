package exec

import (
	"slices"
	"sort"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/sparql/internal/value"
)

// spillRows moves the rows that a sort holds to the disk.
func (s *order) spillRows() {
	if s.spill == nil {
		s.spill = s.newSpill(s.columns)
	}
	var part batch
	for from := 0; from < s.rows.n && s.check() == nil; {
		part.window(s.rows, from, min(from+s.runRows, s.rows.n))
		sorted, fits := s.sort(&part)
		if !fits {
			s.runRows = max(1, part.n/2)
			continue
		}
		r := new(run)
		s.spill.add(r, &part, sorted)
		s.addRun(r)
		from += part.n
	}
	s.charge(-s.rows.n * s.rowBytes())
	s.rows = s.newBatch()
}

// addRun keeps a sorted run. Each that is merged needs a buffer, so when there are many, the latest and shortest become one.
func (s *order) addRun(r *run) {
	s.spill.seal(r)
	s.runs = append(s.runs, r)
	if len(s.runs) < 2*fanOut {
		return
	}
	merged, rows, first := new(run), []int32(nil), 0
	for first < len(s.runs)-2 && len(s.runs[first].blocks) > 4*len(r.blocks) {
		first++
	}
	s.fail(s.merge(s.runs[first:], func(b *batch) error {
		rows = everyRow(rows, b.n)
		s.spill.add(merged, b, rows)
		return nil
	}))
	s.spill.seal(merged)
	s.runs = append(s.runs[:first], merged)
}

// A runReader is at one row of a sorted run.
type runReader struct {
	number int // earlier runs win ties
	blocks []block
	rows   *batch
	at     int
	ids    []index.ID    // the row's keys
	values []value.Value // their values, where known is set
	known  []bool
}

// advance moves a reader to its next row, and reports whether there is one.
func (s *order) advance(r *runReader) bool {
	r.at++
	if r.at >= r.rows.n {
		if len(r.blocks) == 0 {
			return false
		}
		s.fail(s.spill.load(r.rows, r.blocks[0]))
		r.blocks, r.at = r.blocks[1:], 0
	}
	for i := 0; i < len(s.keys) && s.err == nil; i++ {
		if id := r.rows.cols[s.keys[i].Var][r.at]; id != r.ids[i] {
			r.ids[i], r.known[i] = id, false
		}
	}
	return s.err == nil
}

func (s *order) keyOf(r *runReader, i int) *value.Value {
	if !r.known[i] {
		r.values[i], r.known[i] = s.terms.value(r.ids[i]), true
	}
	return &r.values[i]
}

func (s *order) precedes(a, b *runReader) bool {
	for i, x := range a.ids {
		if x == b.ids[i] {
			continue
		}
		sign, ok := compareInline(x, b.ids[i])
		if !ok {
			sign = value.OrderOf(s.keyOf(a, i), s.keyOf(b, i))
		}
		if sign != 0 {
			return sign > 0 == s.keys[i].Descending
		}
	}
	return a.number < b.number
}

// merge passes on the rows of sorted runs in order.
func (s *order) merge(runs []*run, send func(*batch) error) error {
	var readers []*runReader // in the order of their rows
	for i, from := range runs {
		n := len(s.keys)
		r := &runReader{number: i, blocks: from.blocks, rows: s.newBatch(), ids: make([]index.ID, n), values: make([]value.Value, n), known: make([]bool, n)}
		if s.advance(r) {
			readers = slices.Insert(readers, s.placeOf(r, readers), r)
		}
	}
	out := s.newBatch()
	for len(readers) > 0 && s.err == nil {
		r := readers[0]
		for _, v := range s.columns {
			out.cols[v] = append(out.cols[v][:out.n], r.rows.cols[v][r.at])
		}
		out.n++
		if !s.advance(r) {
			readers = readers[1:]
		} else if len(readers) > 1 && !s.precedes(r, readers[1]) {
			place := 1 + s.placeOf(r, readers[2:])
			copy(readers, readers[1:place+1])
			readers[place] = r
		}
		if out.n == batchRows || len(readers) == 0 {
			if err := send(out); err != nil {
				return err
			}
			out.n, out.serial = 0, 0
		}
	}
	return s.check()
}

func (s *order) placeOf(r *runReader, readers []*runReader) int {
	return sort.Search(len(readers), func(i int) bool { return s.precedes(r, readers[i]) })
}
