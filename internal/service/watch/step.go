package watch

import (
	"cmp"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql"
)

// A step takes a watch from one view to another, by some edits.
type step struct {
	before, after view
	was, is       *answer
	edits         []edit
}

// listedCauses is how many captures a change names. An aggregate may have millions.
const listedCauses = 10

// describe completes an event with what a step changed.
func (r reader) describe(s step, e *Event) error {
	deltas := s.is.since(s.was)
	if err := r.findCauses(s, deltas); err != nil {
		return err
	}
	e.Variables = s.is.variables
	if r.query.Form() == sparql.Ask {
		e.Boolean = new(len(s.is.rows) > 0)
	}
	everyone := make([]int, len(s.edits))
	for i := range everyone {
		everyone[i] = i
	}
	for _, d := range deltas {
		if len(d.causes) == 0 {
			d.causes = everyone
		}
		c := Change{Op: d.op, Row: api.NewRow(e.Variables, d.row.terms()), MoreCaptures: max(len(d.causes)-listedCauses, 0)}
		for _, i := range d.causes[:len(d.causes)-c.MoreCaptures] {
			v := s.edits[i].version
			c.Captures = append(c.Captures, Cause{v.Capture, v.Document, v.Time})
		}
		for range d.copies {
			e.Changes = append(e.Changes, c)
		}
	}
	return nil
}

// findCauses works out which of a step's edits caused each delta: those that changed
// a triple that the row was made from. With OPTIONAL, MINUS or COUNT a row can change
// although none of its triples did. Its causes are then the edits that mention one of its subjects.
func (r reader) findCauses(s step, deltas []delta) error {
	if len(s.edits) < 2 || len(deltas) == 0 {
		return nil
	}
	byTriple, byNode := editIndex{}, editIndex{}
	for i, e := range s.edits {
		err := r.changedQuads(e, func(q rdf.Quad) error {
			byTriple.add([]byte(tripleKey(q)), i)
			byNode.add(q.Subject, i)
			byNode.add(q.Object, i)
			return nil
		})
		if err != nil {
			return err
		}
	}
	for op, v := range map[Op]view{Removed: s.before, Added: s.after} {
		exact, near := map[row][]int{}, map[row][]int{}
		for _, d := range deltas {
			if d.op == op {
				exact[d.row] = nil
			}
		}
		if len(exact) == 0 {
			continue
		}
		_, err := r.run(v, true, func(found row, sources []rdf.Quad) error {
			if _, wanted := exact[found]; wanted {
				for _, q := range sources {
					exact[found] = append(exact[found], byTriple.of([]byte(tripleKey(q)))...)
					if len(exact[found]) == 0 {
						near[found] = append(near[found], byNode.of(q.Subject)...)
						near[found] = distinct(near[found])
					}
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		for i, d := range deltas {
			if d.op != op {
				continue
			}
			deltas[i].causes = distinct(exact[d.row])
			if len(exact[d.row]) == 0 {
				deltas[i].causes = near[d.row]
			}
		}
	}
	return nil
}

func distinct[T cmp.Ordered](values []T) []T {
	slices.Sort(values)
	return slices.Compact(values)
}

// An editIndex leads from the hash of something to the edits that touched it.
type editIndex map[uint64][]int

func (x editIndex) add(key []byte, edit int) {
	hash := xxh3.Hash(key)
	if edits := x[hash]; len(edits) == 0 || edits[len(edits)-1] != edit {
		x[hash] = append(edits, edit)
	}
}

func (x editIndex) of(key []byte) []int { return x[xxh3.Hash(key)] }
