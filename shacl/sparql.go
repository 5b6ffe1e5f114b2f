package shacl

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql"
)

// A component is a kind of constraint that the shapes graph defines in SPARQL (section 6).
type component struct {
	term       rdf.Term
	parameters []componentParameter
}

type componentParameter struct {
	predicate string
	variable  string
	optional  bool
}

// bindings are the terms that a query's variables have before it runs.
type bindings = map[string]rdf.Term

// A queryCheck is the query of a constraint.
type queryCheck struct {
	shape    *shape
	query    *sparql.Query
	given    bindings
	source   rdf.Term // the value of sh:sparql, if it is one
	messages []rdf.Term
}

var (
	localName        = regexp.MustCompile(`[\pL_][\pL\pN_]*$`)
	pathVariable     = regexp.MustCompile(`[$?]PATH\b`)
	graphVariable    = regexp.MustCompile(`[$?]shapesGraph\b`)
	templateVariable = regexp.MustCompile(`\{[$?][\pL\pN_]+\}`)
)

func (c *compiler) readComponents() {
	for _, n := range c.graph.nodes {
		if !c.graph.isA(n, NS+"ConstraintComponent") || strings.HasPrefix(string(n.Value()), NS) {
			continue
		}
		defined := &component{term: n}
		for _, term := range c.graph.values(n, NS+"parameter") {
			declaration := &shape{term: term, name: short(n)}
			predicate := string(c.iri(declaration, "path", c.one(declaration, "path")).Value())
			defined.parameters = append(defined.parameters, componentParameter{predicate, localName.FindString(predicate), c.flag(declaration, "optional")})
		}
		if !slices.ContainsFunc(defined.parameters, func(p componentParameter) bool { return !p.optional }) {
			c.fail(&shape{name: short(n)}, "a constraint component needs a sh:parameter that is not optional")
		}
		c.components = append(c.components, defined)
	}
}

// readSPARQL compiles a shape's sh:sparql constraints, and its uses of components.
func (c *compiler) readSPARQL(s *shape) {
	for _, source := range c.graph.values(s.term, NS+"sparql") {
		if !c.flag(&shape{term: source, name: s.name}, "deactivated") {
			c.addQuery(s, rdf.IRI(NS+"SPARQLConstraintComponent"), source, bindings{}).source = source
		}
	}
	for _, defined := range c.components {
		kind := "nodeValidator"
		if s.path != nil {
			kind = "propertyValidator"
		}
		validators := slices.Concat(c.graph.values(defined.term, NS+kind), c.graph.values(defined.term, NS+"validator"))
		if len(validators) == 0 {
			continue
		}
		for _, given := range c.arguments(s, defined) {
			c.addQuery(s, defined.term, validators[0], given)
		}
	}
}

// arguments returns the values that a shape gives a component's parameters, once for each constraint.
func (c *compiler) arguments(s *shape, defined *component) (all []bindings) {
	given := bindings{}
	for _, p := range defined.parameters {
		values := c.graph.values(s.term, p.predicate)
		switch {
		case len(defined.parameters) == 1:
			for _, value := range values {
				all = append(all, bindings{p.variable: value})
			}
			return all
		case len(values) == 0 && !p.optional:
			return nil
		case len(values) > 1:
			c.fail(s, "it may have one <%s>, and has %d", p.predicate, len(values))
		case len(values) == 1:
			given[p.variable] = values[0]
		}
	}
	return []bindings{given}
}

// addQuery gives a shape the constraint whose sh:select or sh:ask is at a node.
func (c *compiler) addQuery(s *shape, component, at rdf.Term, given bindings) *queryCheck {
	holder := &shape{term: at, name: s.name}
	q := &queryCheck{shape: s, given: given, messages: c.graph.values(at, NS+"message")}
	if len(q.messages) == 0 {
		q.messages = s.messages
	}
	if len(q.messages) == 0 {
		q.messages = c.graph.values(component, NS+"message")
	}
	form, source, bound := sparql.Select, c.one(holder, "select"), append(slices.Collect(maps.Keys(given)), "this")
	if source == nil {
		form, source, bound = sparql.Ask, c.one(holder, "ask"), append(bound, "value")
	}
	if source == nil || form == sparql.Ask && component.Is(NS+"SPARQLConstraintComponent") {
		c.fail(s, "its SPARQL constraint has no sh:select")
		return q
	}
	text := c.text(s, "select", source)
	if s.path != nil {
		text = pathVariable.ReplaceAllLiteralString(text, s.path.text(rdf.Term.String))
	}
	var err error
	if q.query, err = sparql.Parse(c.prologue(holder)+text, ""); err == nil {
		err = q.query.CheckSubstitution(bound...)
	}
	switch {
	case err != nil:
		c.fail(s, "its SPARQL query: %v", err)
	case q.query.Form() != form:
		c.fail(s, "its SPARQL query must be %s, and is %s", form, q.query.Form())
	case q.query.Graphs() != nil:
		c.fail(s, "its SPARQL query may not have FROM")
	case graphVariable.MatchString(text):
		c.fail(s, "its SPARQL query uses $shapesGraph, which is not supported")
	}
	given["currentShape"] = s.term
	s.constraints = append(s.constraints, &constraint{shape: s, component: component, message: "a SPARQL constraint of " + s.name + " is not met", check: q.check})
	return q
}

// prologue returns the PREFIX declarations of a query, on one line so that errors name the query's own lines.
func (c *compiler) prologue(holder *shape) string {
	var text strings.Builder
	namespaces := make(map[string]string)
	for _, n := range c.graph.reach(c.graph.values(holder.term, NS+"prefixes"), owlImports) {
		for _, term := range c.graph.values(n, NS+"declare") {
			declaration := &shape{term: term, name: holder.name}
			prefix := c.text(declaration, "prefix", c.one(declaration, "prefix"))
			namespace := string(c.one(declaration, "namespace").Value())
			if other, known := namespaces[prefix]; known && other != namespace {
				c.fail(holder, "its prefix %q is declared as both <%s> and <%s>", prefix, other, namespace)
			}
			namespaces[prefix] = namespace
			fmt.Fprintf(&text, "PREFIX %s: %s ", prefix, rdf.IRI(namespace))
		}
	}
	return text.String()
}

func (q *queryCheck) check(v *validator, focus node, values []node) (faults []fault) {
	given := maps.Clone(q.given)
	given["this"] = v.graph.AppendTerm(nil, focus)
	var err error
	if q.query.Form() == sparql.Ask {
		faults, err = q.ask(v, given, values)
	} else {
		faults, err = q.selectFaults(v, given, focus)
	}
	if err != nil {
		v.graph.Fail(fmt.Errorf("the SPARQL constraint of %s: %w", q.shape.name, err))
	}
	return faults
}

func (q *queryCheck) ask(v *validator, given bindings, values []node) (faults []fault, err error) {
	for _, value := range values {
		given["value"] = v.graph.AppendTerm(nil, value)
		result, err := q.query.Substitute(given).Run(v.ctx, v.dataset, v.options)
		if err != nil {
			return nil, err
		}
		if ok, err := result.Boolean(); err != nil {
			return nil, err
		} else if !ok {
			faults = append(faults, fault{value: value, messages: fillIn(q.messages, given)})
		}
	}
	return faults, nil
}

// selectFaults makes a fault of each solution (section 5.3.2).
func (q *queryCheck) selectFaults(v *validator, given bindings, focus node) (faults []fault, err error) {
	result, err := q.query.Substitute(given).Run(v.ctx, v.dataset, v.options)
	if err != nil {
		return nil, err
	}
	for row, err := range result.Rows() {
		if err != nil || v.stopped() {
			return nil, err
		}
		solution := maps.Clone(given)
		for i, name := range result.Variables() {
			if len(row[i]) > 0 {
				solution[name] = row[i].Clone()
			}
		}
		if string(solution["failure"].Value()) == "true" {
			return nil, fmt.Errorf("it reported a failure for %s", given["this"])
		}
		f := fault{constraint: q.source, messages: fillIn(q.messages, solution)}
		if value := solution["value"]; value != nil {
			f.value = v.graph.Node(value)
		} else if q.shape.path == nil {
			f.value = focus
		}
		if solution["path"].Kind() == rdf.KindIRI {
			f.path = &path{kind: predicatePath, iri: solution["path"]}
		}
		if message := solution["message"]; message != nil {
			f.messages = []rdf.Term{message}
		}
		faults = append(faults, f)
		v.checkRoom(faults)
	}
	return faults, nil
}

// checkRoom fails the validation if one node's faults outgrow its memory.
func (v *validator) checkRoom(faults []fault) {
	const faultBytes = 256
	if int64(len(faults))*faultBytes > v.options.Memory {
		v.graph.Fail(&sparql.MemoryError{Budget: v.options.Memory})
	}
}

// fillIn replaces each {?name} in messages with the variable's value.
func fillIn(messages []rdf.Term, solution bindings) (filled []rdf.Term) {
	for _, message := range messages {
		text := templateVariable.ReplaceAllStringFunc(string(message.Value()), func(variable string) string {
			if term := solution[variable[2:len(variable)-1]]; term != nil {
				return string(term.Value())
			}
			return variable
		})
		if language := message.Language(); language != nil {
			filled = append(filled, rdf.LangString(text, string(language), message.Direction()))
		} else {
			filled = append(filled, rdf.String(text))
		}
	}
	return filled
}
