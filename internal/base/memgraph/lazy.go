package memgraph

import (
	"cmp"
	"errors"
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
)

// sampleQuads is the most matches that are read only to estimate or to pick a method.
const sampleQuads = 1000

// A Lazy is an index.Source over a function that matches quad patterns. It serves one query, on
// one goroutine. It numbers terms as it meets them, and reads and sorts a range when that is sought.
type Lazy struct {
	dictionary
	match  func(pattern rdf.Quad) iter.Seq2[rdf.Quad, error]
	check  func(bytes int) error
	counts map[row]int64 // by pattern
}

// NewLazy returns a source for one query. Check is called for each quad that is
// read, with about how many bytes the terms and the current range take, and may end the reading.
func NewLazy(match func(pattern rdf.Quad) iter.Seq2[rdf.Quad, error], check func(bytes int) error) *Lazy {
	return &Lazy{dictionary: newDictionary(), match: match, check: check, counts: map[row]int64{}}
}

// visit passes on the quads that match a pattern, in which None stands for any, until visit returns false.
func (l *Lazy) visit(pattern row, visit func(quad row) bool) error {
	var terms [4]rdf.Term
	for i, id := range pattern {
		if id != index.None {
			var err error
			if terms[i], err = l.AppendTerm(nil, id); err != nil {
				return err
			}
		}
	}
	for q, err := range l.match(rdf.Quad{Subject: terms[0], Predicate: terms[1], Object: terms[2], Graph: terms[3]}) {
		if err := cmp.Or(err, l.check(l.bytes)); err != nil {
			return err
		}
		if len(q.Subject) == 0 || len(q.Predicate) == 0 || len(q.Object) == 0 {
			return errors.New("the dataset gave a quad without a subject, a predicate or an object")
		}
		var quad row
		matches := true
		for i, term := range [...]rdf.Term{q.Subject, q.Predicate, q.Object, q.Graph} {
			matches = matches && (len(terms[i]) == 0 || terms[i].Equal(term))
			if matches && len(term) > 0 {
				quad[i] = l.intern(term)
			}
		}
		if matches && !visit(quad) {
			break
		}
	}
	return nil
}

// patternOf returns the narrowest pattern that covers a range.
func patternOf(order index.Order, within index.Range) (pattern row) {
	for i := 0; i < len(within.First) && within.First[i] == within.Last[i]; i++ {
		pattern[positions[order][i]] = within.First[i]
	}
	return pattern
}

// distinct returns, in ascending order, the ids that a pattern's matches have in one position.
// It stops once it has more than limit.
func (l *Lazy) distinct(pattern row, position, limit int) ([]index.ID, error) {
	seen := map[index.ID]bool{}
	err := l.visit(pattern, func(quad row) bool {
		if quad[position] != index.None {
			seen[quad[position]] = true
		}
		return len(seen) <= limit
	})
	return slices.Sorted(maps.Keys(seen)), err
}

// Lookup implements index.Source. Any term may be in the data, so each gets an id.
func (l *Lazy) Lookup(term rdf.Term) (index.ID, error) { return l.intern(term), l.check(l.bytes) }

// Cursor implements index.Source. A quad without a graph is only in the union.
func (l *Lazy) Cursor(scan index.Scan) index.Cursor {
	var rows []row
	covered := row{index.MaxID} // the pattern whose matches are in rows
	return &cursor{scan: scan, read: func(within index.Range) ([]row, error) {
		pattern := patternOf(scan.Order, within)
		if len(scan.Graphs) == 1 {
			pattern[3] = scan.Graphs[0]
		}
		if pattern != covered {
			quads, err := l.collect(pattern, scan.Quads)
			if err != nil {
				return nil, err
			}
			rows, covered = sortedIn(scan.Order, quads), pattern
		}
		return rowsWithin(rows, within), nil
	}}
}

func (l *Lazy) collect(pattern row, namedOnly bool) (quads []row, err error) {
	const rowBytes = 3 * 32 // with room to grow, and sorted
	var tooMany error
	err = l.visit(pattern, func(quad row) bool {
		if !namedOnly || quad[3] != index.None {
			quads = append(quads, quad)
		}
		tooMany = l.check(l.bytes + rowBytes*len(quads))
		return tooMany == nil
	})
	return quads, cmp.Or(err, tooMany)
}

// Count implements index.Source. It gives up on a pattern that has many matches.
func (l *Lazy) Count(order index.Order, within index.Range) (n int64, exact bool, err error) {
	pattern := patternOf(order, within)
	if n, known := l.counts[pattern]; known {
		return n, false, nil
	}
	if pattern != (row{}) {
		err = l.visit(pattern, func(row) bool {
			n++
			return n <= sampleQuads
		})
	}
	if n > sampleQuads || pattern == (row{}) {
		n = index.Uncounted
	}
	if err == nil && len(l.counts) < sampleQuads {
		l.counts[pattern] = n
	}
	return n, false, err
}

// Predicate implements index.Source. It takes each triple to have a subject and an object of its own.
func (l *Lazy) Predicate(id index.ID) (index.Statistics, error) {
	n, _, err := l.Count(index.PSO, index.Prefix(id))
	return index.Statistics{Predicate: id, Triples: n, Subjects: n, Objects: n}, err
}

// Predicates implements index.Source, by reading every quad.
func (l *Lazy) Predicates() ([]index.Statistics, error) {
	ids, err := l.distinct(row{}, 1, math.MaxInt)
	all := make([]index.Statistics, len(ids))
	for i := 0; i < len(ids) && err == nil; i++ {
		all[i], err = l.Predicate(ids[i])
	}
	return all, err
}

// AppendPredicatesOf implements index.Source.
func (l *Lazy) AppendPredicatesOf(dst []index.ID, object index.ID) ([]index.ID, error) {
	ids, err := l.distinct(row{2: object}, 1, math.MaxInt)
	return append(dst, ids...), err
}

// Graphs implements index.Source, by reading every quad.
func (l *Lazy) Graphs() ([]index.ID, error) { return l.distinct(row{}, 3, math.MaxInt) }

// Subjects implements index.Source.
func (l *Lazy) Subjects(graph index.ID, limit int) ([]index.ID, bool, error) {
	limit = min(limit, sampleQuads)
	subjects, err := l.distinct(row{3: graph}, 0, limit)
	return subjects, len(subjects) <= limit, err
}
