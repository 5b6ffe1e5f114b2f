package query

import (
	"context"
	"encoding/binary"

	"github.com/lodestone/lodestone/internal/service/lineage"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
	"github.com/lodestone/lodestone/sparql"
)

// A Range picks Take rows after the first Skip. Counting stops at Count rows.
type Range struct{ Skip, Take, Count int64 }

// A Table is a range of an answer's rows. A triple is a row of three terms, and a true ASK is one empty row.
type Table struct {
	Vars []string
	Rows [][]rdf.Term
	// Total counts the answer's rows. More is set if it has further ones that were not counted.
	Total  int64
	More   bool
	Epoch  rdfstore.Epoch
	Cached bool
	// Hints say why the answer is empty, if the request asked.
	Hints []string
}

// add counts a row, and keeps it if it is in the range.
func (t *Table) add(row []rdf.Term, r Range) {
	if t.Total == r.Count {
		t.More = true
		return
	}
	t.Total++
	if t.Total > r.Skip && t.Total <= r.Skip+r.Take {
		t.Rows = append(t.Rows, cloneRow(row))
	}
}

// Table returns a range of a query's rows. The whole answer is cached if it fits,
// so that other ranges of it come from the same rows in the same order.
func (s *Service) Table(ctx context.Context, r Request, wanted Range) (*Table, error) {
	t := new(Table)
	hit, err := s.Answer(ctx, r, r.Key("table"), func(e *Evaluation) error {
		t.Epoch = e.Snapshot.Epoch()
		var packed []byte
		err := e.run(ctx, func(_ context.Context, result *sparql.Result) error {
			vars, rows := lineage.Table(result)
			t.Vars = vars
			packed = appendRow(nil, vars)
			room := e.CacheRoom()
			for row, err := range rows {
				if err != nil {
					return err
				}
				t.add(row, wanted)
				if len(packed) <= room {
					packed = appendRow(packed, row)
				} else if t.More {
					break
				}
			}
			return nil
		})
		t.Hints = e.Hints
		switch {
		case err != nil:
		case len(packed) <= e.CacheRoom():
			e.Keep(packed, "", "")
		default:
			e.SkipCache()
		}
		return err
	})
	if hit != nil {
		t.Epoch, t.Cached = hit.Epoch, true
		packed := hit.Answer.Body
		t.Vars, packed = cutRow(t.Vars, packed)
		for row := []rdf.Term{}; len(packed) > 0 && !t.More; {
			row, packed = cutRow(row[:0], packed)
			t.add(row, wanted)
		}
	}
	return t, err
}

// appendRow packs a row for the cache: the number of its cells, and then each after its length.
func appendRow[Cell string | rdf.Term](packed []byte, row []Cell) []byte {
	packed = binary.AppendUvarint(packed, uint64(len(row)))
	for _, cell := range row {
		packed = append(binary.AppendUvarint(packed, uint64(len(cell))), cell...)
	}
	return packed
}

// cutRow appends the cells of the first packed row to row, and returns what follows it.
func cutRow[Cell string | rdf.Term](row []Cell, packed []byte) ([]Cell, []byte) {
	cells, n := binary.Uvarint(packed)
	packed = packed[n:]
	for range cells {
		size, n := binary.Uvarint(packed)
		row, packed = append(row, Cell(packed[n:][:size])), packed[n:][size:]
	}
	return row, packed
}

func cloneRow(row []rdf.Term) []rdf.Term {
	clone := make([]rdf.Term, len(row))
	for i, term := range row {
		clone[i] = term.Clone()
	}
	return clone
}
