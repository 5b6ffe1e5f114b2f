package syntax

import (
	"strings"

	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

func (p *parser) wholeQuery() {
	p.prologue()
	switch q := p.query; {
	case p.accept("SELECT"):
		s := p.selectClause()
		p.datasetClauses()
		q.Root, q.Columns = p.solutions(s, p.whereClause())
	case p.accept("ASK"):
		q.Form = algebra.Ask
		p.datasetClauses()
		q.Root, _ = p.solutions(&selection{}, p.whereClause())
	case p.accept("CONSTRUCT"):
		q.Form = algebra.Construct
		p.constructQuery()
	case p.accept("DESCRIBE"):
		q.Form = algebra.Describe
		p.describeQuery()
	case p.at("INSERT", "DELETE", "LOAD", "CLEAR", "DROP", "CREATE", "ADD", "MOVE", "COPY", "WITH"):
		panic(failure{ErrUpdate})
	default:
		p.expected("SELECT, ASK, CONSTRUCT or DESCRIBE")
	}
	if p.token.kind != tokenEnd {
		p.expected("the end of the query")
	}
}

func (p *parser) prologue() {
	for {
		switch {
		case p.accept("BASE"):
			p.query.Base = p.iriReference()
		case p.accept("PREFIX"):
			name, local, _ := strings.Cut(p.token.text, ":")
			if p.token.kind != tokenName || local != "" {
				p.expected(`a prefix such as "ex:"`)
			}
			p.advance()
			p.prefixes[name] = p.iriReference()
		case p.accept("VERSION"):
			if p.token.kind != tokenString || p.token.end-p.token.start >= 6 && p.text[p.token.start+1] == p.text[p.token.start] {
				p.expected(`a version such as "1.2"`)
			}
			p.advance()
		default:
			return
		}
	}
}

func (p *parser) datasetClauses() {
	for p.accept("FROM") {
		if p.query.Dataset == nil {
			p.query.Dataset = &algebra.Dataset{}
		}
		graphs := &p.query.Dataset.Default
		if p.accept("NAMED") {
			graphs = &p.query.Dataset.Named
		}
		*graphs = append(*graphs, p.iri())
	}
}

func (p *parser) whereClause() *algebra.Node {
	p.accept("WHERE")
	return p.group()
}

func (p *parser) constructQuery() {
	q := p.query
	var where *algebra.Node
	if p.at("{") {
		p.template()
		p.datasetClauses()
		where = p.whereClause()
	} else {
		p.datasetClauses()
		if !p.accept("WHERE") {
			p.expected(`"{" or WHERE`)
		}
		p.template()
		// The template's blank nodes match as variables do, and are new in each row too.
		var b block
		for _, pattern := range q.Template {
			p.addTriple(&b, pattern[algebra.S], pattern[algebra.P], pattern[algebra.O])
		}
		where = algebra.NewJoin(b.nodes...)
	}
	q.Root, _ = p.solutions(&selection{}, where)
}

func (p *parser) template() {
	b := block{template: true}
	p.expect("{")
	for !p.at("}") {
		p.triplesSameSubject(&b)
		if !p.accept(".") {
			break
		}
	}
	p.expect("}")
	clear(p.blanks)
	for _, n := range b.nodes {
		p.query.Template = append(p.query.Template, n.Pattern)
		for _, v := range n.Pattern.Vars().List() {
			if p.query.Names[v] == "" {
				p.query.Blanks = p.query.Blanks.With(v)
			}
		}
	}
}

func (p *parser) describeQuery() {
	q := p.query
	star := p.accept("*")
	for !star && (len(q.Resources) == 0 || p.token.kind == tokenVariable || p.atIRI()) {
		q.Resources = append(q.Resources, p.varOrIRI())
	}
	p.datasetClauses()
	where := algebra.NewJoin()
	if p.at("WHERE", "{") {
		where = p.whereClause()
	}
	q.Root, _ = p.solutions(&selection{}, where)
	if star {
		for _, v := range p.visible(q.Root) {
			q.Resources = append(q.Resources, algebra.Slot{Var: v})
		}
	}
}
