package exec

import (
	"errors"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
	"github.com/lodestone/lodestone/sparql/internal/protocol"
)

// A shard's ids mean nothing elsewhere, so terms go between a coordinator and a shard as text. That is the
// main cost of a join across shards. Each side therefore numbers the terms that it sends, and sends each only once.

// A sender turns batches into rows for one receiver.
type sender struct {
	*machine
	vars    []algebra.Var
	passing algebra.VarSet // columns whose terms are not numbered
	numbers *keyTable
	fresh   []index.ID // those that a batch has added
	ahead   readahead
	// textBytes is how much text the last rows had, numbered and passing.
	textBytes [2]int
}

func (m *machine) newSender(vars []algebra.Var, passing algebra.VarSet) *sender {
	s := &sender{machine: m, vars: vars, passing: passing}
	s.restart()
	return s
}

func (s *sender) restart() {
	s.numbers = s.newKeyTable(make([]algebra.Var, 1))
	s.numbers.lasting = true
}

func (s *sender) write(b *batch) *protocol.Rows {
	rows := &protocol.Rows{N: b.n, Columns: make([][]index.ID, len(s.vars))}
	rows.Numbered.Text, rows.Passing.Text = make([]byte, 0, s.textBytes[0]*9/8), make([]byte, 0, s.textBytes[1]*9/8)
	// The numbering starts again when it has many terms, so that neither side holds more.
	if s.numbers.n > int(s.budget.Limit>>12) || s.mustSpill(s.numbers.bytes, 0) {
		s.numbers.release()
		s.restart()
		rows.Restart = true
	}
	for i, v := range s.vars {
		ids, passing := b.cols[v], s.passing.Has(v)
		cells := make([]index.ID, len(ids))
		for row, id := range ids {
			switch {
			case row > 0 && id == ids[row-1]:
				cells[row] = cells[row-1]
			case id == index.None || id.IsInline():
				cells[row] = id
			case passing || isStreamed(id):
				cells[row] = index.NewID(protocol.TagPassing, uint64(len(rows.Passing.Ends)))
				rows.Passing.Add(s.termAt(b, v, row))
			default:
				number, added := s.numbers.addKey(ids[row : row+1])
				cells[row] = index.NewID(protocol.TagNumbered, uint64(number+1))
				if added {
					s.fresh = append(s.fresh, id)
				}
			}
		}
		rows.Columns[i] = cells
	}
	for i := range s.fresh {
		rows.Numbered.Add(s.ahead.term(s.terms, s.fresh, i))
	}
	s.fresh, s.textBytes = s.fresh[:0], [2]int{len(rows.Numbered.Text), len(rows.Passing.Text)}
	return rows
}

// A receiver turns one sender's rows back into batches.
type receiver struct {
	*machine
	ids []index.ID // by number, less one
}

var errUnknownCell = errors.New("rows between a query and a shard name a term that was not sent")

// read returns the rows as a batch, which takes over their columns. The caller must drop the streamed terms.
func (r *receiver) read(rows *protocol.Rows, vars []algebra.Var, streamed algebra.VarSet) *batch {
	if rows.Restart {
		r.ids = r.ids[:0]
	}
	room := cap(r.ids)
	r.ids = r.terms.appendIDs(r.ids, &rows.Numbered)
	r.chargeLasting((cap(r.ids) - room) * idBytes)
	b := r.newBatch()
	if len(rows.Columns) != len(vars) {
		r.fail(errUnknownCell)
		return b
	}
	b.n = rows.N
	for i, v := range vars {
		idOf := r.terms.id
		if streamed.Has(v) {
			idOf = r.terms.stream
		}
		var lastCell, lastID index.ID
		for row, cell := range rows.Columns[i] {
			switch place := cell.Payload(); {
			case cell == lastCell:
			case cell == index.None || cell.IsInline():
				lastID = cell
			case cell.Tag() == protocol.TagNumbered && place <= uint64(len(r.ids)):
				lastID = r.ids[place-1]
			case cell.Tag() == protocol.TagPassing && place < uint64(len(rows.Passing.Ends)):
				lastID = idOf(rows.Passing.At(int(place)))
			default:
				r.fail(errUnknownCell)
			}
			lastCell, rows.Columns[i][row] = cell, lastID
		}
		b.cols[v] = rows.Columns[i]
	}
	return b
}

// release gives the numbering's memory back to the budget.
func (r *receiver) release() { r.chargeLasting(-cap(r.ids) * idBytes) }

// appendIDs appends the id of each term. None of them fits inline.
func (t *terms) appendIDs(ids []index.ID, list *protocol.Terms) []index.ID {
	start, terms := len(ids), make([]rdf.Term, len(list.Ends))
	for i := range terms {
		terms[i] = list.At(i)
	}
	ids = append(ids, make([]index.ID, len(terms))...)
	switch {
	case t.bulk != nil:
		_, err := t.bulk.AppendIDs(ids[:start], terms)
		t.machine.fail(err)
	case t.source != nil:
		for i, term := range terms {
			ids[start+i] = t.find(term, false)
		}
	}
	t.computed.addAll(t.machine, terms, ids[start:])
	return ids
}
