package shacl

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/shacl/internal/graph"
	"github.com/lodestone/lodestone/sparql/xsd"
)

// A parameter is one value of a constraint's property on a shape.
type parameter struct {
	shape *shape
	name  string // such as minCount
	value rdf.Term
}

// readCore compiles a shape's constraints of SHACL Core (section 4).
func (c *compiler) readCore(s *shape) {
	const one, many = true, false
	for _, kind := range []struct {
		names  string
		single bool
		read   func(parameter)
	}{
		{"minCount maxCount", one, c.readCount},
		{"class", many, c.readClass},
		{"datatype", one, c.readDatatype},
		{"nodeKind", one, c.readNodeKind},
		{"minExclusive minInclusive maxExclusive maxInclusive", one, c.readRange},
		{"minLength maxLength", one, c.readLength},
		{"pattern", many, c.readPattern},
		{"languageIn", one, c.readLanguageIn},
		{"uniqueLang", one, c.readUniqueLang},
		{"equals disjoint", many, c.readSetPair},
		{"lessThan lessThanOrEquals", many, c.readOrderedPair},
		{"hasValue", many, c.readHasValue},
		{"in", one, c.readIn},
		{"closed", one, c.readClosed},
		{"not node", many, c.readShapeReference},
		{"and or xone", many, c.readLogical},
		{"qualifiedMinCount qualifiedMaxCount", one, c.readQualified},
	} {
		for name := range strings.FieldsSeq(kind.names) {
			if kind.single {
				c.one(s, name)
			}
			for _, value := range c.graph.values(s.term, NS+name) {
				kind.read(parameter{s, name, value})
			}
		}
	}
}

// add gives the shape the parameter's constraint. The demand completes a sentence about the values.
func (p parameter) add(demand string, args ...any) *constraint {
	subject := "the node"
	if p.shape.path != nil {
		subject = p.shape.path.text(short)
	}
	c := &constraint{
		shape: p.shape, message: subject + " " + fmt.Sprintf(demand, args...),
		component: rdf.IRI(NS + strings.ToUpper(p.name[:1]) + p.name[1:] + "ConstraintComponent"),
	}
	p.shape.constraints = append(p.shape.constraints, c)
	return c
}

func (c *compiler) needsPath(p parameter) {
	if p.shape.path == nil {
		c.fail(p.shape, "sh:%s needs a sh:path: put it in a property shape", p.name)
	}
}

func faultUnless(ok bool) []fault {
	if ok {
		return nil
	}
	return []fault{{}}
}

// limit reads a parameter such as minCount or maxLength. It returns its words, and the test of a number against it.
func (c *compiler) limit(p parameter, noun string) (string, func(int) bool) {
	bound := c.count(p.shape, p.name, p.value)
	if strings.Contains(strings.ToLower(p.name), "min") {
		return "at least " + units.Count(int64(bound), noun), func(n int) bool { return n >= bound }
	}
	return "at most " + units.Count(int64(bound), noun), func(n int) bool { return n <= bound }
}

func (c *compiler) readCount(p parameter) {
	c.needsPath(p)
	words, within := c.limit(p, "value")
	p.add("must have %s", words).check = func(_ *validator, _ node, values []node) []fault { return faultUnless(within(len(values))) }
}

func (c *compiler) readClass(p parameter) {
	class := c.constant(c.iri(p.shape, p.name, p.value))
	p.add("must be of the class %s", short(p.value)).accepts = func(v *validator, value node) bool { return v.isInstance(value, class) }
}

func (c *compiler) readDatatype(p parameter) {
	datatype := c.iri(p.shape, p.name, p.value).Value()
	p.add("must be a well-formed literal of the datatype %s", short(p.value)).accepts = func(v *validator, value node) bool {
		term := v.term(value)
		return bytes.Equal(term.Datatype(), datatype) && xsd.WellFormed(term)
	}
}

var nodeKinds = map[string]struct {
	words string
	kinds []rdf.Kind
}{
	NS + "IRI":                {"an IRI", []rdf.Kind{rdf.KindIRI}},
	NS + "BlankNode":          {"a blank node", []rdf.Kind{rdf.KindBlank}},
	NS + "Literal":            {"a literal", []rdf.Kind{rdf.KindLiteral}},
	NS + "BlankNodeOrIRI":     {"an IRI or a blank node", []rdf.Kind{rdf.KindBlank, rdf.KindIRI}},
	NS + "BlankNodeOrLiteral": {"a blank node or a literal", []rdf.Kind{rdf.KindBlank, rdf.KindLiteral}},
	NS + "IRIOrLiteral":       {"an IRI or a literal", []rdf.Kind{rdf.KindIRI, rdf.KindLiteral}},
}

func (c *compiler) readNodeKind(p parameter) {
	allowed, known := nodeKinds[string(p.value.Value())]
	if !known {
		c.fail(p.shape, "sh:nodeKind must be sh:IRI, sh:BlankNode, sh:Literal or a pair such as sh:BlankNodeOrIRI, not %s", short(p.value))
	}
	p.add("must be %s", allowed.words).accepts = func(v *validator, value node) bool { return slices.Contains(allowed.kinds, v.graph.Kind(value)) }
}

// An ordering holds when the sign of a comparison is from lowest to highest.
type ordering struct {
	words           string
	lowest, highest int
}

var orderings = map[string]ordering{
	"minExclusive": {"more than", 1, 1}, "minInclusive": {"at least", 0, 1},
	"maxExclusive": {"less than", -1, -1}, "maxInclusive": {"at most", -1, 0},
	"lessThan": {"less than", -1, -1}, "lessThanOrEquals": {"at most", -1, 0},
}

func (o ordering) holds(a, b rdf.Term) bool {
	sign, ok := xsd.Compare(a, b)
	return ok && o.lowest <= sign && sign <= o.highest
}

func (c *compiler) readRange(p parameter) {
	if p.value.Kind() != rdf.KindLiteral {
		c.fail(p.shape, "sh:%s must be a literal, not %s", p.name, p.value)
	}
	order := orderings[p.name]
	p.add("must be %s %s", order.words, short(p.value)).accepts = func(v *validator, value node) bool { return order.holds(v.term(value), p.value) }
}

func (c *compiler) readLength(p parameter) {
	words, within := c.limit(p, "character")
	p.add("must be %s long", words).accepts = func(v *validator, value node) bool {
		return v.graph.Kind(value) != rdf.KindBlank && within(utf8.RuneCount(v.term(value).Value()))
	}
}

func (c *compiler) readPattern(p parameter) {
	pattern, flags := []byte(c.text(p.shape, p.name, p.value)), c.one(p.shape, "flags").Value()
	if _, err := new(xsd.Matcher).Matches(nil, pattern, flags); err != nil {
		c.fail(p.shape, "sh:pattern %s: %v", p.value, err)
	}
	p.add("must match the pattern %s", pattern).accepts = func(v *validator, value node) bool {
		matches, err := v.matcher.Matches(v.term(value).Value(), pattern, flags)
		v.graph.Fail(err)
		return matches && v.graph.Kind(value) != rdf.KindBlank
	}
}

func (c *compiler) readLanguageIn(p parameter) {
	var ranges []string
	for _, member := range c.list(p.shape, p.name, p.value) {
		ranges = append(ranges, strings.ToLower(c.text(p.shape, p.name, member)))
	}
	p.add("must have one of the language tags %s", strings.Join(ranges, ", ")).accepts = func(v *validator, value node) bool {
		tag := strings.ToLower(string(v.term(value).Language()))
		return tag != "" && slices.ContainsFunc(ranges, func(r string) bool { return r == "*" || strings.HasPrefix(tag+"-", r+"-") })
	}
}

func (c *compiler) readUniqueLang(p parameter) {
	if !c.flag(p.shape, p.name) {
		return
	}
	c.needsPath(p)
	p.add("must have at most one value in each language").check = func(v *validator, _ node, values []node) (faults []fault) {
		counts := make(map[string]int)
		for _, value := range values {
			tag := string(v.term(value).Language())
			counts[tag]++
			if tag != "" && counts[tag] == 2 {
				faults = append(faults, fault{})
			}
		}
		return faults
	}
}

// appendWhere appends a fault for each node that a set has or, if has is false, lacks.
func appendWhere(faults []fault, nodes, set []node, has bool) []fault {
	for _, n := range nodes {
		if graph.Has(set, n) == has {
			faults = append(faults, fault{value: n})
		}
	}
	return faults
}

func (c *compiler) readSetPair(p parameter) {
	other := c.constant(c.iri(p.shape, p.name, p.value))
	if p.name == "disjoint" {
		p.add("must share no value with %s", short(p.value)).check = func(v *validator, focus node, values []node) []fault {
			return appendWhere(nil, values, v.graph.AppendObjects(nil, focus, v.node(other)), true)
		}
		return
	}
	p.add("must have the same values as %s", short(p.value)).check = func(v *validator, focus node, values []node) []fault {
		others := v.graph.AppendObjects(nil, focus, v.node(other))
		return appendWhere(appendWhere(nil, values, others, false), others, values, false)
	}
}

func (c *compiler) readOrderedPair(p parameter) {
	c.needsPath(p)
	other, order := c.constant(c.iri(p.shape, p.name, p.value)), orderings[p.name]
	p.add("must be %s %s", order.words, short(p.value)).check = func(v *validator, focus node, values []node) (faults []fault) {
		for _, n := range v.graph.AppendObjects(nil, focus, v.node(other)) {
			bound := v.graph.AppendTerm(nil, n)
			for _, value := range values {
				if !v.stopped() && !order.holds(v.term(value), bound) {
					faults = append(faults, fault{value: value})
				}
			}
			v.checkRoom(faults)
		}
		return faults
	}
}

func (c *compiler) readHasValue(p parameter) {
	wanted := c.constant(p.value)
	p.add("must have the value %s", short(p.value)).check = func(v *validator, _ node, values []node) []fault {
		return faultUnless(graph.Has(values, v.node(wanted)))
	}
}

func (c *compiler) readIn(p parameter) {
	members, allowed := c.list(p.shape, p.name, p.value), make(map[string]bool)
	for _, member := range members {
		allowed[string(member)] = true
	}
	p.add("must be one of %s", shortList(members)).accepts = func(v *validator, value node) bool { return allowed[string(v.term(value))] }
}

func (c *compiler) readClosed(p parameter) {
	if !c.flag(p.shape, p.name) {
		return
	}
	allowed := make(map[string]bool)
	if ignored := c.one(p.shape, "ignoredProperties"); ignored != nil {
		for _, predicate := range c.list(p.shape, "ignoredProperties", ignored) {
			allowed[string(predicate)] = true
		}
	}
	for _, property := range c.graph.values(p.shape.term, NS+"property") {
		for _, predicate := range c.graph.values(property, NS+"path") {
			allowed[string(predicate)] = true
		}
	}
	p.add("may have only the properties that its shape lists").check = func(v *validator, _ node, values []node) (faults []fault) {
		for _, value := range values {
			for _, predicate := range v.graph.Predicates(value) {
				if allowed[string(v.term(predicate))] {
					continue
				}
				extra := &path{kind: predicatePath, iri: v.graph.AppendTerm(nil, predicate)}
				for _, object := range v.graph.AppendObjects(nil, value, predicate) {
					faults = append(faults, fault{value: object, path: extra})
				}
			}
		}
		return faults
	}
}
