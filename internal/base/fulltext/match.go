package fulltext

import (
	"bytes"
	"cmp"
	"math"
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
)

// A matcher finds one shard's best hits. The index knows nothing of time or graphs, so it
// takes the literals in order of score, and looks up which visible triples have each.
type matcher struct {
	*reader
	search   Search
	weights  []float64
	distinct bool
	patterns []Pattern

	predicates, classes []index.ID // nil for any
	rdfType             index.ID
	subjects, types     index.Cursor
	typeReader          reader
	splitter            Splitter
	scratch             []index.ID

	hits  []Hit
	bytes int64
	seen  map[string]bool // the subjects of the hits, if they are to be distinct
}

func newMatcher(in *reader, r *request) *matcher {
	s := r.Search
	m := &matcher{reader: in, search: s, weights: r.Weights, distinct: r.Distinct, patterns: s.Query.patterns(), seen: map[string]bool{}}
	m.predicates, m.classes = in.lookupAll(s.Predicates), in.lookupAll(s.Classes)
	graphs := in.lookupAll(s.Graphs)
	slices.Sort(graphs)
	m.subjects = in.source.Cursor(index.Scan{Order: index.POS, Graphs: graphs})
	if m.classes != nil {
		m.rdfType, m.typeReader = in.lookup(rdf.IRI(rdf.NS+"type")), reader{ctx: in.ctx, source: in.source}
		m.types = in.source.Cursor(index.Scan{Order: index.PSO, Graphs: graphs})
	}
	return m
}

// predicatesWith returns those of the wanted predicates, or of all if that is nil, that may have a literal.
func (m *matcher) predicatesWith(literal index.ID, wanted []index.ID) []index.ID {
	m.scratch = slices.DeleteFunc(m.predicatesOf(m.scratch[:0], literal), func(p index.ID) bool { return wanted != nil && !slices.Contains(wanted, p) })
	return m.scratch
}

// countStatements counts the visible triples that have each list's literals, up to commonFrom.
func (m *matcher) countStatements(lists [][]Posting) []int {
	counts := make([]int, len(lists))
	for i, list := range lists {
		for j := 0; j < len(list) && counts[i] < commonFrom && m.ok(); j++ {
			for _, predicate := range m.predicatesWith(list[j].Literal, m.predicates) {
				counts[i] += m.count(m.subjects, index.Prefix(predicate, list[j].Literal), commonFrom)
			}
		}
	}
	return counts
}

type candidate struct {
	literal index.ID
	score   float64
}

// frequencyFactors is BM25's factor for a word that comes so many times in a literal of so many words.
var frequencyFactors = func() (factors [MaxCount + 1][MaxLength + 1]float64) {
	const k1, b, usualLength = 1.2, 0.75, 10
	for count := range factors {
		for length := range factors[count] {
			factors[count][length] = float64(count) * (k1 + 1) / (float64(count) + k1*(1-b+b*float64(length)/usualLength))
		}
	}
	return factors
}()

func (m *matcher) match(lists [][]Posting) []Hit {
	unread := lists
	found := m.search.Query.candidates(&unread)
	candidates := make([]candidate, len(found))
	var exact []candidate
	for i, f := range found {
		c := candidate{literal: f.Literal}
		for j, list := range lists {
			at := 0
			for at < len(list) && list[at].Literal < f.Literal {
				at++
			}
			if at < len(list) && list[at].Literal == f.Literal {
				c.score += float64(m.weights[j] * frequencyFactors[list[at].Count][f.Length]) // converted, so that no processor fuses the two steps
			}
			lists[j] = list[at:]
		}
		candidates[i] = c
		if m.distinct && int(f.Length) == len(m.patterns) {
			exact = append(exact, c)
		}
	}
	if len(exact) > 0 {
		labels := slices.DeleteFunc(m.lookupAll(LabelPredicates), func(p index.ID) bool { return m.predicates != nil && !slices.Contains(m.predicates, p) })
		m.takeBest(exact, labels, true)
	}
	m.takeBest(candidates, m.predicates, false)
	return m.hits
}

func (m *matcher) tooLarge() bool { return m.bytes > m.search.Memory }
func (m *matcher) full() bool     { return len(m.hits) >= m.search.Limit || m.tooLarge() || !m.ok() }

// A literal is a candidate with its term.
type literal struct {
	candidate
	term rdf.Term
}

func compareLiterals(a, b literal) int {
	if a.score != b.score {
		return cmp.Compare(b.score, a.score)
	}
	return bytes.Compare(a.term, b.term)
}

// takeBest adds the hits of candidates, the best first, until there are enough. It sorts
// only a few at first, and four times as many whenever those were not enough.
func (m *matcher) takeBest(candidates []candidate, predicates []index.ID, exact bool) {
	const mostAtOnce = 1 << 17
	needsText := exact || m.search.Query.needsText()
	for n := min(m.search.Limit, mostAtOnce); len(candidates) > 0 && !m.full(); n = min(4*n, mostAtOnce) {
		scores := best[float64]{limit: n, compare: func(a, b float64) int { return cmp.Compare(b, a) }}
		lowest := math.Inf(-1)
		for _, c := range candidates {
			if c.score > lowest {
				scores.add(c.score)
				if scores.cut {
					lowest = scores.items[n-1]
				}
			}
		}
		lowest = slices.Min(scores.sorted())
		literals := best[literal]{limit: n, compare: compareLiterals}
		for _, c := range candidates {
			if c.score < lowest {
				continue
			}
			if l := (literal{c, m.term(c.literal)}); literals.wants(l) {
				literals.add(literal{c, l.term.Clone()})
			}
		}
		taken := make(map[index.ID]bool)
		for _, l := range literals.sorted() {
			if m.full() {
				return
			}
			taken[l.literal] = true
			if hasLanguage(l.term, m.search.Language) && (!needsText || m.textMatches(l.term, exact)) {
				m.addHits(l, predicates, exact)
			}
		}
		candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return c.score >= lowest && taken[c.literal] })
	}
}

func (m *matcher) textMatches(literal rdf.Term, exact bool) bool {
	words := m.splitter.Words(literal.Value())
	return m.search.Query.Matches(words) && (!exact || slices.EqualFunc(m.patterns, words, func(p Pattern, word []byte) bool { return p.Text == string(word) }))
}

// hasLanguage reports whether a literal's tag is in a range such as "en", which takes in "en-GB". The empty range takes any literal.
func hasLanguage(literal rdf.Term, language string) bool {
	tag, n := literal.Language(), len(language)
	return n == 0 || len(tag) >= n && bytes.EqualFold(tag[:n], []byte(language)) && (len(tag) == n || tag[n] == '-')
}

func (m *matcher) addHits(l literal, predicates []index.ID, exact bool) {
	const hitBytes = 128
	start := len(m.hits)
	for _, predicate := range m.predicatesWith(l.literal, predicates) {
		subjects := best[rdf.Term]{limit: m.search.Limit, compare: func(a, b rdf.Term) int { return bytes.Compare(a, b) }}
		m.scan(m.subjects, index.Prefix(predicate, l.literal), 2, func(id index.ID) bool {
			if subject := m.term(id); subjects.wants(subject) && !m.seen[string(subject)] && m.hasClass(id) {
				subjects.add(subject.Clone())
			}
			return int64(len(subjects.items))*hitBytes <= m.search.Memory
		})
		hit := Hit{Predicate: m.term(predicate).Clone(), Literal: l.term, Score: l.score, Exact: exact}
		for _, hit.Subject = range subjects.sorted() {
			m.hits, m.bytes = append(m.hits, hit), m.bytes+int64(len(hit.Subject)+len(hit.Literal))+hitBytes
		}
	}
	added := m.hits[start:]
	slices.SortFunc(added, compareHits)
	if m.distinct {
		added = slices.CompactFunc(added, func(a, b Hit) bool { return a.Subject.Equal(b.Subject) })
		for _, hit := range added {
			m.seen[string(hit.Subject)] = true
		}
	}
	m.hits = m.hits[:min(start+len(added), m.search.Limit)]
}

func (m *matcher) hasClass(subject index.ID) (found bool) {
	if m.classes == nil {
		return true
	}
	m.typeReader.scan(m.types, index.Prefix(m.rdfType, subject), 2, func(class index.ID) bool {
		found = slices.Contains(m.classes, class)
		return !found
	})
	m.err = cmp.Or(m.err, m.typeReader.err)
	return found
}

// A best keeps the first few, in some order, of all that it is given.
type best[T any] struct {
	limit   int
	compare func(a, b T) int
	items   []T
	cut     bool // the first limit items are in order, and later ones come before the last of them
}

func (b *best[T]) wants(item T) bool { return !b.cut || b.compare(item, b.items[b.limit-1]) < 0 }

func (b *best[T]) add(item T) {
	b.items = append(b.items, item)
	if len(b.items)/2 >= b.limit {
		b.items, b.cut = b.sorted(), true
	}
}

func (b *best[T]) sorted() []T {
	slices.SortFunc(b.items, b.compare)
	return b.items[:min(len(b.items), b.limit)]
}
