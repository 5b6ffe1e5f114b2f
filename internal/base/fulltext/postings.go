package fulltext

import (
	"cmp"
	"context"
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
)

// Beyond these, further repeats of a word and further words of a literal do not change a score.
const (
	MaxCount  = 4
	MaxLength = 255
)

// A Posting is a string literal in which Count of Length words match a pattern.
type Posting struct {
	Literal       index.ID
	Count, Length uint8
}

// Indexed is an index.Source that has an index of its words.
type Indexed interface {
	// Postings returns, for each pattern, the literals that match it, in ascending order. Some may be in no visible triple.
	Postings(ctx context.Context, patterns []Pattern) ([][]Posting, error)
	// IndexWords does a part of any indexing that Postings would have to do first.
	IndexWords(ctx context.Context) (Progress, error)
}

// Progress says how many terms have been indexed, of how many.
type Progress struct{ Done, Total int64 }

// postingsOf asks a source's index or, if it has none, reads all its strings.
func postingsOf(ctx context.Context, source index.Source, patterns []Pattern) ([][]Posting, error) {
	if indexed, ok := source.(Indexed); ok {
		return indexed.Postings(ctx, patterns)
	}
	lists, seen := make([][]Posting, len(patterns)), make(map[index.ID]bool)
	r := reader{ctx: ctx, source: source}
	var splitter Splitter
	r.scan(source.Cursor(index.Scan{Order: index.SPO}), index.Prefix(), 2, func(object index.ID) bool {
		if object.Tag() != index.TagString || seen[object] {
			return true
		}
		seen[object] = true
		words := splitter.Words(r.term(object).Value())
		for i, pattern := range patterns {
			count := 0
			for _, word := range words {
				if pattern.Matches(word) {
					count++
				}
			}
			if count > 0 {
				lists[i] = append(lists[i], Posting{object, uint8(min(count, MaxCount)), uint8(min(len(words), MaxLength))})
			}
		}
		return true
	})
	for _, list := range lists {
		slices.SortFunc(list, func(a, b Posting) int { return cmp.Compare(a.Literal, b.Literal) })
	}
	return lists, r.err
}

// candidates returns the literals that have the words which a query needs. It takes
// the postings of the query's patterns from the front of lists.
func (q Query) candidates(lists *[][]Posting) []Posting {
	needed := slices.Clone((*lists)[:len(q.Phrase)])
	*lists = (*lists)[len(q.Phrase):]
	for _, part := range q.All {
		needed = append(needed, part.candidates(lists))
	}
	var found []Posting
	for _, part := range q.Any {
		if list := part.candidates(lists); len(needed) == 0 {
			found = unite(found, list)
		}
	}
	for i, list := range needed {
		if i == 0 {
			found = list
		} else {
			found = intersect(found, list)
		}
	}
	return found
}

func intersect(a, b []Posting) (both []Posting) {
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0].Literal < b[0].Literal:
			a = a[1:]
		case a[0].Literal > b[0].Literal:
			b = b[1:]
		default:
			both, a, b = append(both, a[0]), a[1:], b[1:]
		}
	}
	return both
}

func unite(a, b []Posting) []Posting {
	if len(a) == 0 {
		return b
	}
	either := make([]Posting, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0].Literal < b[0].Literal:
			either, a = append(either, a[0]), a[1:]
		case a[0].Literal > b[0].Literal:
			either, b = append(either, b[0]), b[1:]
		default:
			b = b[1:]
		}
	}
	return append(append(either, a...), b...)
}

// A reader reads a source, and keeps the first error. After one, it finds nothing.
type reader struct {
	ctx    context.Context
	source index.Source
	err    error
	batch  index.Batch
	text   []byte
}

func (r *reader) ok() bool {
	if r.err == nil && r.ctx.Err() != nil {
		r.err = context.Cause(r.ctx)
	}
	return r.err == nil
}

// term returns a term that is valid until the next call.
func (r *reader) term(id index.ID) rdf.Term {
	if r.err == nil {
		r.text, r.err = r.source.AppendTerm(r.text[:0], id)
	}
	return r.text
}

func (r *reader) lookup(term rdf.Term) (id index.ID) {
	if r.err == nil {
		id, r.err = r.source.Lookup(term)
	}
	return id
}

// lookupAll returns the ids of those IRIs that the source has, in the same order. It is nil only if they are.
func (r *reader) lookupAll(iris []string) []index.ID {
	if iris == nil {
		return nil
	}
	ids := []index.ID{}
	for _, iri := range iris {
		if id := r.lookup(rdf.IRI(iri)); id != index.None {
			ids = append(ids, id)
		}
	}
	return ids
}

func (r *reader) predicatesOf(dst []index.ID, object index.ID) []index.ID {
	if r.err == nil {
		dst, r.err = r.source.AppendPredicatesOf(dst, object)
	}
	return dst
}

// scan visits one column of a range until visit returns false. Visit must not scan with the same reader.
func (r *reader) scan(cursor index.Cursor, within index.Range, column int, visit func(index.ID) bool) {
	const batchRows = 256
	cursor.Seek(within)
	for more := true; more && r.ok(); {
		r.batch.Reset()
		more, r.err = cursor.Next(&r.batch, batchRows)
		for _, id := range r.batch.Keys[column] {
			if !visit(id) {
				return
			}
		}
	}
}

// count counts the triples of a range, up to a limit.
func (r *reader) count(cursor index.Cursor, within index.Range, limit int) (n int) {
	r.scan(cursor, within, 2, func(index.ID) bool {
		n++
		return n < limit
	})
	return n
}
