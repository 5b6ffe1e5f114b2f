package api

import (
	"bytes"
	"encoding/json"
	"io"

	"github.com/lodestone/lodestone/rdf"
)

// A Row is a solution as SPARQL results in JSON have it: the bound variables, by name.
type Row map[string]Term

// NewRow pairs variables with their terms, and leaves out the unbound.
func NewRow(vars []string, terms []rdf.Term) Row {
	row := make(Row, len(vars))
	for i, term := range terms {
		if len(term) > 0 {
			row[vars[i]] = Term{term.Clone()}
		}
	}
	return row
}

// A Term is an RDF term that is written as in SPARQL results.
type Term struct{ rdf.Term }

type termJSON[V any] struct {
	Type      string `json:"type"`
	Value     V      `json:"value"`
	Language  string `json:"xml:lang,omitempty"`
	Direction string `json:"its:dir,omitempty"`
	Datatype  string `json:"datatype,omitempty"`
}

// MarshalJSON implements json.Marshaler.
func (t Term) MarshalJSON() ([]byte, error) {
	out := termJSON[string]{Type: "literal"}
	switch t.Kind() {
	case rdf.KindTriple:
		s, p, o := t.Triple()
		return marshalText(termJSON[Row]{Type: "triple", Value: Row{"subject": {s}, "predicate": {p}, "object": {o}}})
	case rdf.KindIRI:
		out.Type = "uri"
	case rdf.KindBlank:
		out.Type = "bnode"
	default:
		out.Language = string(t.Language())
		if !t.IsString() {
			out.Datatype = string(t.Datatype())
		}
		if direction := t.Direction(); direction != rdf.NoDirection {
			out.Direction = direction.String()
		}
	}
	out.Value = string(t.Value())
	return marshalText(out)
}

// UnmarshalJSON implements json.Unmarshaler.
func (t *Term) UnmarshalJSON(text []byte) error {
	var in termJSON[json.RawMessage]
	if err := json.Unmarshal(text, &in); err != nil {
		return err
	}
	if in.Type == "triple" {
		var parts Row
		err := json.Unmarshal(in.Value, &parts)
		t.Term = rdf.Triple(parts["subject"].Term, parts["predicate"].Term, parts["object"].Term)
		return err
	}
	var value string
	err := json.Unmarshal(in.Value, &value)
	switch {
	case in.Type == "uri":
		t.Term = rdf.IRI(value)
	case in.Type == "bnode":
		t.Term = rdf.Blank(value)
	case in.Language != "":
		t.Term = rdf.LangString(value, in.Language, map[string]rdf.Direction{"ltr": rdf.LeftToRight, "rtl": rdf.RightToLeft}[in.Direction])
	case in.Datatype != "":
		t.Term = rdf.Typed(value, in.Datatype)
	default:
		t.Term = rdf.String(value)
	}
	return err
}

// marshalText is json.Marshal, but leaves angle brackets as they are.
func marshalText[T any](value T) ([]byte, error) {
	var text bytes.Buffer
	err := NewEncoder(&text).Encode(value)
	return text.Bytes(), err
}

// NewEncoder returns a JSON encoder that keeps the angle brackets of IRIs readable.
func NewEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}

// TermText returns an IRI as it is, any other term as in N-Triples, and "" for no term.
func TermText(t rdf.Term) string {
	if kind := t.Kind(); kind == rdf.KindIRI || kind == rdf.KindNone {
		return string(t.Value())
	}
	return t.String()
}
