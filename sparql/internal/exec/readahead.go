package exec

import (
	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
	"github.com/lodestone/lodestone/sparql/internal/value"
)

// A readahead fetches the terms of a column several rows at a time, which is much faster than one by one.
// It reads further ahead for as long as most of what it fetches is asked for.
type readahead struct {
	from  int        // the row that ids and found start at
	ids   []index.ID // as the column had them
	found []rdf.Term
	used  int

	wanted []index.ID
	places []int // where in ids each of those first is
	ends   []int
}

const (
	maxReadaheadRows  = 128
	maxReadaheadBytes = 8 << 10
)

func inDictionary(id index.ID) bool { return id != index.None && id.Tag() <= index.TagTyped }

// term returns the term of a row, which lasts as that of terms.term does.
func (r *readahead) term(t *terms, col []index.ID, row int) rdf.Term {
	id := col[row]
	if !inDictionary(id) || t.bulk == nil {
		return t.term(id)
	}
	if at := uint(row - r.from); at >= uint(len(r.ids)) || r.ids[at] != id {
		rows := min(max(2*r.used, 1), maxReadaheadRows, len(col)-row)
		if 4*r.used < len(r.ids) {
			rows = 1
		}
		r.fetch(t, col[row:row+rows])
		r.from, r.used = row, 0
	}
	r.used++
	return r.found[row-r.from]
}

func (r *readahead) value(t *terms, col []index.ID, row int) value.Value {
	if col[row].IsInline() {
		return value.OfInline(col[row])
	}
	return value.Of(r.term(t, col, row))
}

func (r *readahead) fetch(t *terms, ids []index.ID) {
	r.ids, r.found, r.wanted, r.places = append(r.ids[:0], ids...), resized(r.found, len(ids)), r.wanted[:0], r.places[:0]
	for i, id := range ids {
		switch recent := &t.recent[id%recentTerms]; {
		case recent.id == id:
			r.found[i] = recent.term
		case inDictionary(id) && (i == 0 || id != ids[i-1]):
			r.wanted, r.places = append(r.wanted, id), append(r.places, i)
		}
	}
	if len(r.wanted) == 0 {
		return
	}
	start := t.room()
	text, ends, err := t.bulk.AppendTerms(t.arena, r.ends[:0], r.wanted, min(maxReadaheadBytes, (cap(t.arena)-start)/2))
	if err != nil {
		t.machine.fail(err)
		r.ids, r.found[0] = r.ids[:0], nil
		return
	}
	t.arena, r.ends = text, ends
	if len(ends) < len(r.wanted) {
		r.ids = r.ids[:r.places[len(ends)]]
	}
	for k, end := range ends {
		id, term := r.wanted[k], text[start:end:end]
		for i := r.places[k]; i < len(r.ids) && ids[i] == id; i++ {
			r.found[i] = term
		}
		t.recent[id%recentTerms], start = recentTerm{id, term}, end
	}
}

// termAt returns the term that a row has for a variable.
func (m *machine) termAt(b *batch, v algebra.Var, row int) rdf.Term {
	if len(b.cols[v]) == 0 {
		return nil
	}
	for int(v) >= len(m.readaheads) {
		m.readaheads = append(m.readaheads, nil)
	}
	if m.readaheads[v] == nil {
		m.readaheads[v] = new(readahead)
	}
	return m.readaheads[v].term(m.terms, b.cols[v], row)
}

func (m *machine) valueAt(b *batch, v algebra.Var, row int) value.Value {
	if id := b.at(v, row); id.IsInline() {
		return value.OfInline(id)
	}
	return value.Of(m.termAt(b, v, row))
}
