// Package decode reads SPARQL results in JSON and in XML.
package decode

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/lodestone/lodestone/rdf"
)

// A Table is a whole result: a boolean, or rows with a term for each variable.
type Table struct {
	Boolean   *bool
	Variables []string
	Rows      [][]rdf.Term
}

var errNoResults = errors.New("the document has neither results nor a boolean")

// newRow adds a row, and returns the way to fill it in.
func (t *Table) newRow() (set func(variable string, term rdf.Term)) {
	row := make([]rdf.Term, len(t.Variables))
	t.Rows = append(t.Rows, row)
	return func(variable string, term rdf.Term) {
		if i := slices.Index(t.Variables, variable); i >= 0 {
			row[i] = term
		}
	}
}

func literal(text, datatype, language, direction string) rdf.Term {
	if language != "" {
		return rdf.LangString(text, language, map[string]rdf.Direction{"ltr": rdf.LeftToRight, "rtl": rdf.RightToLeft}[direction])
	}
	return rdf.Typed(text, cmp.Or(datatype, rdf.XSD+"string"))
}

// JSON reads the SPARQL Query Results JSON Format.
func JSON(r io.Reader) (*Table, error) {
	var document struct {
		Head    struct{ Vars []string }
		Boolean *bool
		Results *struct{ Bindings []map[string]jsonTerm }
	}
	if err := json.NewDecoder(r).Decode(&document); err != nil {
		return nil, err
	}
	table := &Table{Boolean: document.Boolean, Variables: document.Head.Vars}
	if document.Boolean != nil {
		return table, nil
	}
	if document.Results == nil {
		return nil, errNoResults
	}
	for _, binding := range document.Results.Bindings {
		set := table.newRow()
		for variable, written := range binding {
			term, err := written.term(0)
			if err != nil {
				return nil, err
			}
			set(variable, term)
		}
	}
	return table, nil
}

type jsonTerm struct {
	Type, Datatype string
	Value          json.RawMessage
	Language       string `json:"xml:lang"`
	Direction      string `json:"its:dir"`
}

// maxNesting bounds triple terms, each level of which is decoded anew.
const maxNesting = 100

func (t jsonTerm) term(depth int) (rdf.Term, error) {
	if t.Type == "triple" && depth < maxNesting {
		var parts struct{ Subject, Predicate, Object jsonTerm }
		if err := json.Unmarshal(t.Value, &parts); err != nil {
			return nil, err
		}
		s, errS := parts.Subject.term(depth + 1)
		p, errP := parts.Predicate.term(depth + 1)
		o, errO := parts.Object.term(depth + 1)
		return rdf.Triple(s, p, o), cmp.Or(errS, errP, errO)
	}
	var text string
	if err := json.Unmarshal(t.Value, &text); err != nil {
		return nil, err
	}
	switch t.Type {
	case "uri":
		return rdf.IRI(text), nil
	case "bnode":
		return rdf.Blank(text), nil
	case "literal", "typed-literal":
		return literal(text, t.Datatype, t.Language, t.Direction), nil
	}
	return nil, fmt.Errorf("a term has the unknown type %q", t.Type)
}

// XML reads the SPARQL Query Results XML Format.
func XML(r io.Reader) (*Table, error) {
	var document struct {
		Variables []xmlTerm `xml:"head>variable"`
		Boolean   *bool     `xml:"boolean"`
		Results   *struct {
			Rows []struct {
				Bindings []xmlTerm `xml:"binding"`
			} `xml:"result"`
		} `xml:"results"`
	}
	if err := xml.NewDecoder(r).Decode(&document); err != nil {
		return nil, err
	}
	table := &Table{Boolean: document.Boolean}
	if document.Boolean != nil {
		return table, nil
	}
	if document.Results == nil {
		return nil, errNoResults
	}
	for _, variable := range document.Variables {
		table.Variables = append(table.Variables, variable.Name)
	}
	for _, row := range document.Results.Rows {
		set := table.newRow()
		for _, binding := range row.Bindings {
			set(binding.Name, binding.term())
		}
	}
	return table, nil
}

type xmlTerm struct {
	Name    string  `xml:"name,attr"`
	IRI     *string `xml:"uri"`
	Blank   *string `xml:"bnode"`
	Literal *struct {
		Text      string `xml:",chardata"`
		Datatype  string `xml:"datatype,attr"`
		Language  string `xml:"lang,attr"`
		Direction string `xml:"dir,attr"`
	} `xml:"literal"`
	Triple *struct {
		Subject   xmlTerm `xml:"subject"`
		Predicate xmlTerm `xml:"predicate"`
		Object    xmlTerm `xml:"object"`
	} `xml:"triple"`
}

func (t xmlTerm) term() rdf.Term {
	switch {
	case t.IRI != nil:
		return rdf.IRI(*t.IRI)
	case t.Blank != nil:
		return rdf.Blank(*t.Blank)
	case t.Literal != nil:
		return literal(t.Literal.Text, t.Literal.Datatype, t.Literal.Language, t.Literal.Direction)
	case t.Triple != nil:
		return rdf.Triple(t.Triple.Subject.term(), t.Triple.Predicate.term(), t.Triple.Object.term())
	}
	return nil
}
