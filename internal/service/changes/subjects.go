package changes

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/rdf"
)

// A subject is the nodes that stand for one thing before, and after.
type subject struct {
	name  string
	nodes [2][]string
}

// pairSubjects returns the subjects that some changed nodes belong to, in the order of their names.
func pairSubjects(before, after *side, touched []string) (subjects []subject) {
	sides := [2]*side{before, after}
	owners := slices.Concat(before.owners(touched), after.owners(touched))
	slices.Sort(owners)
	keys := make(map[string]*subject)
	unkeyed := make(map[string]*subject) // by their classes
	for _, node := range slices.Compact(owners) {
		if !isBlank(node) {
			subjects = append(subjects, subject{before.names.name(rdf.Term(node)), [2][]string{{node}, {node}}})
			continue
		}
		for i, s := range sides {
			if key := s.key(node); key != "" {
				keys[key] = &subject{name: key}
			} else if len(s.statements[node]) > 0 {
				name := "[]"
				if classes := s.describe(node)[rdfType]; len(classes) > 0 {
					name = "[ a " + strings.Join(classes, ", ") + " ]"
				}
				unkeyed[name] = cmp.Or(unkeyed[name], &subject{name: name})
				unkeyed[name].nodes[i] = append(unkeyed[name].nodes[i], node)
			}
		}
	}
	for i, s := range sides {
		for node := range s.statements {
			if record := keys[s.key(node)]; record != nil && isBlank(node) {
				record.nodes[i] = append(record.nodes[i], node)
			}
		}
	}
	for _, record := range keys {
		subjects = append(subjects, *record)
	}
	for _, group := range unkeyed {
		subjects = append(subjects, group.split(sides)...)
	}
	slices.SortStableFunc(subjects, func(a, b subject) int { return cmp.Compare(a.name, b.name) })
	return subjects
}

// split makes subjects of blank records that have the same classes and no key. Those that say the same on
// both sides are dropped. If one is left on each side, it has changed; otherwise there is no telling which became which.
func (g subject) split(sides [2]*side) (subjects []subject) {
	var byText [2]map[string]string
	for i, s := range sides {
		byText[i] = make(map[string]string)
		for _, node := range g.nodes[i] {
			byText[i][s.text(node)] = node
		}
	}
	for i := range sides {
		for _, text := range slices.Sorted(maps.Keys(byText[i])) {
			if byText[1-i][text] == "" {
				one := subject{name: g.name}
				one.nodes[i] = []string{byText[i][text]}
				subjects = append(subjects, one)
			}
		}
	}
	if len(subjects) == 2 && subjects[0].nodes[0] != nil && subjects[1].nodes[1] != nil {
		return []subject{{g.name, [2][]string{subjects[0].nodes[0], subjects[1].nodes[1]}}}
	}
	return subjects
}

func (g subject) compare(before, after *side) (change api.SubjectChange, differs bool) {
	was, is := before.describe(g.nodes[0]...), after.describe(g.nodes[1]...)
	change = api.SubjectChange{Subject: g.name, Change: Changed}
	latest, nodes := after, g.nodes[1]
	if len(is) == 0 {
		change.Change, latest, nodes = Removed, before, g.nodes[0]
	} else if len(was) == 0 {
		change.Change = Created
	}
	all := maps.Clone(was)
	maps.Copy(all, is)
	for _, predicate := range sortedPredicates(all) {
		p := api.PropertyChange{Removed: without(was[predicate], is[predicate]), Added: without(is[predicate], was[predicate])}
		if len(p.Removed)+len(p.Added) > 0 {
			iri, inverse := strings.CutPrefix(predicate, "^")
			p.Predicate = latest.names.name(rdf.IRI(iri))
			if inverse {
				p.Predicate = "^" + p.Predicate
			}
			change.Properties = append(change.Properties, p)
		}
	}
	if len(change.Properties) == 0 {
		return change, false
	}
	node := slices.Min(nodes)
	change.Label = latest.label(node)
	for _, class := range slices.DeleteFunc(latest.values(node, rdfType), isBlank) {
		change.Classes = append(change.Classes, latest.names.name(rdf.Term(class)))
	}
	return change, true
}

// without returns the texts that a sorted list lacks.
func without(texts, sorted []string) []string {
	return slices.DeleteFunc(slices.Clone(texts), func(text string) bool {
		_, found := slices.BinarySearch(sorted, text)
		return found
	})
}
