package changes

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/internal/base/fulltext"
	"github.com/lodestone/lodestone/rdf"
)

const (
	rdfType = rdf.NS + "type"
	// annotatedSource ties an axiom's annotations to the resource that the axiom is about.
	annotatedSource = "http://www.w3.org/2002/07/owl#annotatedSource"
	// maxNesting bounds how deep blank nodes are followed.
	maxNesting = 10_000
)

// A statement is a predicate's IRI, and the bytes of an object.
type statement struct{ predicate, object string }

// A side is what one version of a document says, as far as a comparison needs it. Nodes are the bytes of their terms.
type side struct {
	keys   []string
	names  *namer
	memory *budget

	statements map[string][]statement
	parents    map[string][]string // of blank nodes
	axioms     map[string][]string // the blank nodes that annotate a resource's axioms
	texts      map[string]string   // of blank nodes, once written
	depth      int
}

func newSide(keys []string, names *namer, memory *budget) *side {
	return &side{
		keys: keys, names: names, memory: memory,
		statements: map[string][]statement{}, parents: map[string][]string{}, axioms: map[string][]string{}, texts: map[string]string{},
	}
}

func isBlank(node string) bool { return rdf.Term(node[:1]).Kind() == rdf.KindBlank }

// add keeps a quad if its subject has changed, if it has a blank node, or if it gives a class or a label.
func (s *side) add(q rdf.Quad, touched map[string]bool) error {
	const statementBytes = 128
	describes := q.Predicate.Is(rdfType) || slices.ContainsFunc(fulltext.LabelPredicates, q.Predicate.Is)
	if !describes && !touched[string(q.Subject)] && q.Subject.Kind() != rdf.KindBlank && q.Object.Kind() != rdf.KindBlank {
		return nil
	}
	subject, object := string(q.Subject), string(q.Object)
	s.statements[subject] = append(s.statements[subject], statement{string(q.Predicate.Value()), object})
	if isBlank(object) {
		s.parents[object] = append(s.parents[object], subject)
	} else if isBlank(subject) && q.Predicate.Is(annotatedSource) {
		s.parents[subject], s.axioms[object] = append(s.parents[subject], object), append(s.axioms[object], subject)
	}
	return s.memory.spend(len(q.Subject) + len(q.Predicate) + len(q.Object) + statementBytes)
}

// namespaces returns an IRI from each namespace that the side uses, in a fixed order.
func (s *side) namespaces() []string {
	found := make(map[string]bool)
	note := func(iri string) { found[iri[:strings.LastIndexAny(iri, "#/")+1]+"x"] = true }
	for subject, statements := range s.statements {
		for _, st := range statements {
			note(st.predicate)
			for _, term := range []rdf.Term{rdf.Term(subject), rdf.Term(st.object)} {
				if term.Kind() == rdf.KindIRI {
					note(string(term.Value()))
				}
			}
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// values returns a node's distinct values of a predicate, in order.
func (s *side) values(node, predicate string) (objects []string) {
	for _, st := range s.statements[node] {
		if st.predicate == predicate {
			objects = append(objects, st.object)
		}
	}
	slices.Sort(objects)
	return slices.Compact(objects)
}

// key returns how a blank node is known, if it has a key.
func (s *side) key(node string) string {
	for _, predicate := range s.keys {
		if values := slices.DeleteFunc(s.values(node, predicate), isBlank); len(values) > 0 {
			return "[ " + s.names.predicate(predicate) + " " + s.names.term(rdf.Term(values[0])) + " ]"
		}
	}
	return ""
}

// label returns a node's best label, in English or with no language if there is a choice.
func (s *side) label(node string) string {
	for _, predicate := range fulltext.LabelPredicates {
		if labels := slices.DeleteFunc(s.values(node, predicate), func(o string) bool { return !rdf.Term(o).IsString() }); len(labels) > 0 {
			english := slices.IndexFunc(labels, func(o string) bool {
				return slices.Contains([]string{"", "en", fulltext.AnyLanguage}, string(rdf.Term(o).Language()))
			})
			return string(rdf.Term(labels[max(0, english)]).Value())
		}
	}
	return ""
}

// owners returns the subjects that some nodes belong to: resources, and blank nodes that have a key or nothing above them.
func (s *side) owners(nodes []string) (owners []string) {
	seen := make(map[string]bool)
	for _, start := range nodes {
		if seen[start] || len(s.statements[start]) == 0 {
			continue
		}
		seen[start] = true
		climbed, owned := map[string]bool{start: true}, false
		for queue := []string{start}; len(queue) > 0; queue = queue[1:] {
			node := queue[0]
			if len(s.parents[node]) == 0 || s.key(node) != "" {
				owners, owned = append(owners, node), true
				continue
			}
			for _, parent := range s.parents[node] {
				if !seen[parent] {
					seen[parent], climbed[parent], queue = true, true, append(queue, parent)
				}
				owned = owned || !climbed[parent] // an earlier climb went on from there
			}
		}
		if !owned { // a ring of blank nodes
			owners = append(owners, start)
		}
	}
	return owners
}

// describe returns the values of each predicate of some nodes, as text and in order.
func (s *side) describe(nodes ...string) map[string][]string {
	values := make(map[string][]string)
	for _, node := range nodes {
		for _, st := range s.statements[node] {
			values[st.predicate] = append(values[st.predicate], s.text(st.object))
		}
		for _, axiom := range s.axioms[node] {
			values["^"+annotatedSource] = append(values["^"+annotatedSource], s.text(axiom))
		}
	}
	for predicate, texts := range values {
		slices.Sort(texts)
		values[predicate] = slices.Compact(texts)
	}
	return values
}

// text writes a value as Turtle. That of a blank node depends on what it says, and not on its label.
func (s *side) text(node string) string {
	const again = "[ ... ]" // a blank node within itself
	if !isBlank(node) {
		return s.names.term(rdf.Term(node))
	}
	if known := cmp.Or(s.texts[node], s.key(node)); known != "" {
		return known
	}
	if s.memory.spend(maxNesting/100) != nil || s.depth > maxNesting {
		s.memory.used = s.memory.limit + 1 // the comparison fails, rather than miss a change
		return again
	}
	s.texts[node] = again
	s.depth++
	text := "[]"
	if members, isList := s.list(node); isList {
		for i, member := range members {
			members[i] = s.text(member)
		}
		text = "( " + strings.Join(members, " ") + " )"
	} else if values := s.describe(node); len(values) > 0 {
		var parts []string
		for _, predicate := range sortedPredicates(values) {
			parts = append(parts, s.names.predicate(predicate)+" "+strings.Join(values[predicate], ", "))
		}
		text = "[ " + strings.Join(parts, " ; ") + " ]"
	}
	s.depth--
	if s.memory.spend(len(text)) != nil {
		return again
	}
	s.texts[node] = text
	return text
}

// list returns the members of a well-formed list that says nothing else.
func (s *side) list(node string) (members []string, ok bool) {
	for !rdf.Term(node).Is(rdf.NS + "nil") {
		first, rest := s.values(node, rdf.NS+"first"), s.values(node, rdf.NS+"rest")
		if !isBlank(node) || len(first) != 1 || len(rest) != 1 || len(s.statements[node]) != 2 || len(members) > len(s.statements) {
			return nil, false
		}
		members, node = append(members, first[0]), rest[0]
	}
	return members, true
}

// sortedPredicates puts rdf:type first.
func sortedPredicates(values map[string][]string) []string {
	predicates := slices.Sorted(maps.Keys(values))
	if i := slices.Index(predicates, rdfType); i > 0 {
		predicates = slices.Insert(slices.Delete(predicates, i, i+1), 0, rdfType)
	}
	return predicates
}
