package lineage

import (
	"cmp"
	"slices"
	"sort"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
)

// An overlay is a shard with its part of the lineage graph laid over it, in
// memory. Only a scan that names the graph sees it. What the shard itself has
// under that name is then hidden, so that no document can forge lineage.
type overlay struct {
	index.Source
	graph index.ID
	ids   map[string]index.ID
	terms []string // those that the shard lacks
	keys  [3][]index.Key
	stats []index.Statistics
	held  *int64 // bytes
}

// firstAdded is the payload of the first term that the shard lacks. No dictionary grows so large.
const firstAdded = 1 << 59

// What a triple and a term cost, with the slack of the slices and the map that hold them.
const (
	tripleBytes = 88
	termBytes   = 80
)

func newOverlay(source index.Source, held *int64) *overlay {
	return &overlay{Source: source, ids: make(map[string]index.ID), held: held}
}

func isAdded(id index.ID) bool { return id.Tag() < index.TagBoolean && id.Payload() >= firstAdded }

func (o *overlay) intern(term rdf.Term) (index.ID, error) {
	if id, ok := index.Inline(term); ok {
		return id, nil
	}
	if id, ok := o.ids[string(term)]; ok {
		return id, nil
	}
	text := string(term)
	id, err := o.Source.Lookup(term)
	if id == index.None {
		id, o.terms = index.NewID(index.DictionaryTag(term), firstAdded+uint64(len(o.terms))), append(o.terms, text)
	}
	o.ids[text] = id
	*o.held += int64(len(text)) + termBytes
	return id, err
}

func (o *overlay) add(q rdf.Quad) (err error) {
	var key index.Key
	for i, term := range [...]rdf.Term{q.Subject, q.Predicate, q.Object} {
		if key[i], err = o.intern(term); err != nil {
			return err
		}
	}
	o.keys[index.SPO] = append(o.keys[index.SPO], key)
	*o.held += tripleBytes
	return nil
}

func compareKeys(a, b index.Key) int {
	for i := range a {
		if a[i] != b[i] {
			return cmp.Compare(a[i], b[i])
		}
	}
	return 0
}

// seal sorts and counts the triples. Nothing is added after it.
func (o *overlay) seal() (err error) {
	if o.graph, err = o.intern(rdf.IRI(GraphName)); err != nil {
		return err
	}
	slices.SortFunc(o.keys[index.SPO], compareKeys)
	spo := slices.Compact(o.keys[index.SPO])
	pso, pos := make([]index.Key, len(spo)), make([]index.Key, len(spo))
	for i, k := range spo {
		pso[i], pos[i] = index.Key{k[1], k[0], k[2]}, index.Key{k[1], k[2], k[0]}
	}
	slices.SortFunc(pso, compareKeys)
	slices.SortFunc(pos, compareKeys)
	o.keys = [3][]index.Key{index.SPO: spo, index.PSO: pso, index.POS: pos}
	for i := range pso {
		first := i == 0 || pso[i][0] != pso[i-1][0]
		if first {
			o.stats = append(o.stats, index.Statistics{Predicate: pso[i][0]})
		}
		stats := &o.stats[len(o.stats)-1]
		stats.Triples++
		if first || pso[i][1] != pso[i-1][1] {
			stats.Subjects++
		}
		if first || pos[i][1] != pos[i-1][1] {
			stats.Objects++
		}
	}
	return nil
}

func within(keys []index.Key, r index.Range) []index.Key {
	first, _ := slices.BinarySearchFunc(keys, r.First, compareKeys)
	keys = keys[first:]
	return keys[:sort.Search(len(keys), func(i int) bool { return compareKeys(keys[i], r.Last) > 0 })]
}

func (o *overlay) Lookup(term rdf.Term) (index.ID, error) {
	if id, ok := o.ids[string(term)]; ok {
		return id, nil
	}
	return o.Source.Lookup(term)
}

func (o *overlay) AppendTerm(dst []byte, id index.ID) ([]byte, error) {
	if isAdded(id) {
		return append(dst, o.terms[id.Payload()-firstAdded]...), nil
	}
	return o.Source.AppendTerm(dst, id)
}

// Count covers the graph too, since plans rest on it. It is then not exact for the union.
func (o *overlay) Count(order index.Order, r index.Range) (int64, bool, error) {
	n, exact, err := o.Source.Count(order, r)
	added := int64(len(within(o.keys[order], r)))
	return n + added, exact && added == 0, err
}

func byPredicate(stats index.Statistics, id index.ID) int { return cmp.Compare(stats.Predicate, id) }

func sum(a, b index.Statistics) index.Statistics {
	return index.Statistics{Predicate: b.Predicate, Triples: a.Triples + b.Triples, Subjects: a.Subjects + b.Subjects, Objects: a.Objects + b.Objects}
}

func (o *overlay) Predicates() ([]index.Statistics, error) {
	stored, err := o.Source.Predicates()
	all := slices.Clone(stored)
	for _, stats := range o.stats {
		if i, found := slices.BinarySearchFunc(all, stats.Predicate, byPredicate); found {
			all[i] = sum(all[i], stats)
		} else {
			all = slices.Insert(all, i, stats)
		}
	}
	return all, err
}

func (o *overlay) Predicate(id index.ID) (stats index.Statistics, err error) {
	if !isAdded(id) {
		stats, err = o.Source.Predicate(id)
	}
	if i, found := slices.BinarySearchFunc(o.stats, id, byPredicate); found {
		stats = sum(stats, o.stats[i])
	}
	return stats, err
}

func (o *overlay) AppendPredicatesOf(dst []index.ID, object index.ID) (_ []index.ID, err error) {
	var found []index.ID
	if !isAdded(object) {
		found, err = o.Source.AppendPredicatesOf(nil, object)
	}
	for _, stats := range o.stats {
		if len(within(o.keys[index.POS], index.Prefix(stats.Predicate, object))) > 0 {
			found = append(found, stats.Predicate)
		}
	}
	slices.Sort(found)
	return append(dst, slices.Compact(found)...), err
}

func (o *overlay) Subjects(graph index.ID, limit int) (subjects []index.ID, ok bool, err error) {
	switch {
	case graph == o.graph:
	case isAdded(graph):
		return nil, true, nil
	default:
		return o.Source.Subjects(graph, limit)
	}
	for _, key := range o.keys[index.SPO] {
		if n := len(subjects); n == 0 || subjects[n-1] != key[0] {
			if n >= limit {
				return nil, false, nil
			}
			subjects = append(subjects, key[0])
		}
	}
	// The graph exists even where the query's predicates left nothing of it.
	return subjects, len(subjects) > 0, nil
}

func (o *overlay) Cursor(scan index.Scan) index.Cursor {
	if !slices.Contains(scan.Graphs, o.graph) {
		return o.Source.Cursor(scan)
	}
	c := &overlayCursor{all: o.keys[scan.Order], graph: o.graph, quads: scan.Quads}
	scan.Graphs = slices.DeleteFunc(slices.Clone(scan.Graphs), func(id index.ID) bool { return id == o.graph })
	if len(scan.Graphs) > 0 {
		c.stored = o.Source.Cursor(scan)
	}
	return c
}

// An overlayCursor merges the lineage graph with the other graphs of a scan.
type overlayCursor struct {
	all, left []index.Key
	graph     index.ID
	quads     bool

	stored index.Cursor // nil if there are no other graphs
	ahead  index.Batch  // read from it, and yielded up to next
	next   int
	more   bool
}

func (c *overlayCursor) Seek(r index.Range) {
	c.ahead.Reset()
	c.left, c.next, c.more = within(c.all, r), 0, c.stored != nil
	if c.more {
		c.stored.Seek(r)
	}
}

func (c *overlayCursor) Next(b *index.Batch, limit int) (more bool, err error) {
	for b.Len() < limit {
		for c.more && c.next == c.ahead.Len() {
			c.ahead.Reset()
			c.next = 0
			if c.more, err = c.stored.Next(&c.ahead, limit); err != nil {
				return false, err
			}
		}
		key, graph, ok := c.take()
		if !ok {
			return false, nil
		}
		for i, id := range key {
			b.Keys[i] = append(b.Keys[i], id)
		}
		if c.quads {
			b.Graphs = append(b.Graphs, graph)
		}
	}
	return true, nil
}

// take removes the lesser of the two sides' next rows.
func (c *overlayCursor) take() (key index.Key, graph index.ID, ok bool) {
	order := 1 // of the stored row to ours
	if c.next < c.ahead.Len() {
		key, order = index.Key{c.ahead.Keys[0][c.next], c.ahead.Keys[1][c.next], c.ahead.Keys[2][c.next]}, -1
		if len(c.left) > 0 {
			order = compareKeys(key, c.left[0])
		}
		if c.quads {
			graph = c.ahead.Graphs[c.next]
			order = cmp.Or(order, cmp.Compare(graph, c.graph))
		}
	} else if len(c.left) == 0 {
		return key, graph, false
	}
	if order <= 0 {
		c.next++
	}
	if order >= 0 {
		key, graph, c.left = c.left[0], c.graph, c.left[1:]
	}
	return key, graph, true
}
