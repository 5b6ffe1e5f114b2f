package shacl

import (
	"slices"
	"strings"

	"github.com/lodestone/lodestone/rdf"
)

// describe says what a shape demands, as far as a message has room: a named shape by its
// name, and a blank one by its constraints.
func (s *shape) describe() string {
	const maxLength = 200
	var demands []string
	for _, part := range append([]*shape{s}, s.properties...) {
		for _, c := range part.constraints {
			demands = append(demands, strings.TrimPrefix(c.message, "the node "))
		}
	}
	text := strings.Join(demands, " and ")
	if s.term.Kind() == rdf.KindIRI || text == "" || len(text) > maxLength {
		return s.name
	}
	return "[" + text + "]"
}

func (c *compiler) readShapeReference(p parameter) {
	other, wanted, demand := c.shape(p.shape, p.value), true, "must conform to %s"
	if p.name == "not" {
		wanted, demand = false, "must not conform to %s"
	}
	p.add(demand, other.describe()).accepts = func(v *validator, value node) bool { return v.conforms(other, value) == wanted }
}

func (c *compiler) readLogical(p parameter) {
	var members []*shape
	var names []string
	for _, term := range c.list(p.shape, p.name, p.value) {
		member := c.shape(p.shape, term)
		members, names = append(members, member), append(names, member.describe())
	}
	list := strings.Join(names, ", ")
	switch p.name {
	case "and":
		p.add("must conform to all of %s", list).accepts = func(v *validator, value node) bool {
			return !slices.ContainsFunc(members, func(s *shape) bool { return !v.conforms(s, value) })
		}
	case "or":
		p.add("must conform to one of %s", list).accepts = func(v *validator, value node) bool { return v.conformsToAny(members, value) }
	default:
		p.add("must conform to exactly one of %s", list).accepts = func(v *validator, value node) bool {
			first := slices.IndexFunc(members, func(s *shape) bool { return v.conforms(s, value) })
			return first >= 0 && !v.conformsToAny(members[first+1:], value)
		}
	}
}

func (v *validator) conformsToAny(shapes []*shape, n node) bool {
	return slices.ContainsFunc(shapes, func(s *shape) bool { return v.conforms(s, n) })
}

func (c *compiler) readQualified(p parameter) {
	term := c.one(p.shape, "qualifiedValueShape")
	if term == nil {
		return
	}
	qualifier := c.shape(p.shape, term)
	var siblings []*shape
	if c.flag(p.shape, "qualifiedValueShapesDisjoint") {
		siblings = c.siblings(p.shape, term)
	}
	words, within := c.limit(p, "value")
	p.add("must have %s conforming to %s", words, qualifier.describe()).check = func(v *validator, _ node, values []node) []fault {
		n := 0
		for _, value := range values {
			if v.conforms(qualifier, value) && !v.conformsToAny(siblings, value) {
				n++
			}
		}
		return faultUnless(within(n))
	}
}

// siblings returns the qualified value shapes of the other properties of a shape's parents (section 4.7.3).
func (c *compiler) siblings(s *shape, own rdf.Term) (siblings []*shape) {
	for _, parent := range c.graph.subjects(NS+"property", s.term) {
		for _, property := range c.graph.values(parent, NS+"property") {
			for _, term := range c.graph.values(property, NS+"qualifiedValueShape") {
				if !term.Equal(own) {
					siblings = append(siblings, c.shape(s, term))
				}
			}
		}
	}
	return siblings
}
