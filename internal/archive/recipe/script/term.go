package script

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.starlark.net/starlark"

	"github.com/lodestone/lodestone/rdf"
)

const xsd = "http://www.w3.org/2001/XMLSchema#"

// A term is an rdf.Term, as a script sees it.
type term string

func (t term) String() string        { return rdf.Term(t).String() }
func (term) Type() string            { return "term" }
func (term) Freeze()                 {}
func (term) Truth() starlark.Bool    { return true }
func (t term) Hash() (uint32, error) { return starlark.String(t).Hash() }
func (term) AttrNames() []string     { return []string{"kind", "value", "language", "datatype"} }

func (t term) Attr(name string) (starlark.Value, error) {
	r := rdf.Term(t)
	kind := map[rdf.Kind]string{rdf.KindIRI: "iri", rdf.KindBlank: "blank", rdf.KindTriple: "triple"}[r.Kind()]
	isLiteral := kind == ""
	switch {
	case name == "kind" && isLiteral:
		return starlark.String("literal"), nil
	case name == "kind":
		return starlark.String(kind), nil
	case name == "value" && r.Kind() == rdf.KindTriple:
		return starlark.String(r.String()), nil
	case name == "value":
		return starlark.String(r.Value()), nil
	case name == "language" && isLiteral:
		return starlark.String(r.Language()), nil
	case name == "datatype" && isLiteral:
		return starlark.String(r.Datatype()), nil
	case name == "language", name == "datatype":
		return starlark.String(""), nil
	}
	return nil, nil
}

func checkIRI(iri string) error {
	forbidden := func(c rune) bool { return c <= ' ' || strings.ContainsRune("<>\"{}|^`\\", c) }
	if !rdf.IsAbsolute(iri) || !utf8.ValidString(iri) || strings.ContainsFunc(iri, forbidden) {
		return fmt.Errorf("%q is not an absolute IRI", iri)
	}
	return nil
}

func makeIRI(_ *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	var iri string
	if err := starlark.UnpackPositionalArgs(b.Name(), args, kwargs, 1, &iri); err != nil {
		return nil, err
	}
	return term(rdf.IRI(iri)), checkIRI(iri)
}

func makeBlank(_ *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	var label string
	err := starlark.UnpackPositionalArgs(b.Name(), args, kwargs, 1, &label)
	return term(rdf.Blank("recipe-made-" + hex.EncodeToString([]byte(label)))), err
}

var languageTag = regexp.MustCompile(`^[a-zA-Z]{1,8}(-[a-zA-Z0-9]{1,8})*$`)

func makeLiteral(_ *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	var value starlark.Value
	var language, datatype string
	if err := starlark.UnpackArgs(b.Name(), args, kwargs, "value", &value, "language?", &language, "datatype?", &datatype); err != nil {
		return nil, err
	}
	plain, err := termOf(value)
	switch {
	case err != nil:
		return nil, err
	case plain.Kind() == rdf.KindBlank || plain.Kind() == rdf.KindTriple:
		return nil, fmt.Errorf("%s cannot be made a literal", plain)
	case language != "" && datatype != "":
		return nil, errors.New("a literal has a language or a datatype, not both")
	case language != "" && !languageTag.MatchString(language):
		return nil, fmt.Errorf("%q is not a language tag", language)
	case language != "":
		return term(rdf.LangString(string(plain.Value()), language, 0)), nil
	case strings.HasPrefix(datatype, "xsd:"):
		datatype = xsd + strings.TrimPrefix(datatype, "xsd:")
	case datatype == "" && plain.Kind() == rdf.KindIRI:
		datatype = xsd + "string"
	case datatype == "":
		return term(plain), nil
	}
	return term(rdf.Typed(string(plain.Value()), datatype)), checkIRI(datatype)
}

// termOf takes a term, or makes a literal of a string, a number or a bool.
func termOf(value starlark.Value) (rdf.Term, error) {
	switch v := value.(type) {
	case term:
		return rdf.Term(v), nil
	case starlark.String:
		return rdf.String(strings.ToValidUTF8(string(v), "\uFFFD")), nil
	case starlark.Int:
		return rdf.Typed(v.String(), xsd+"integer"), nil
	case starlark.Bool:
		return rdf.Typed(strconv.FormatBool(bool(v)), xsd+"boolean"), nil
	case starlark.Float:
		text := strconv.FormatFloat(float64(v), 'g', -1, 64)
		if math.IsInf(float64(v), 0) {
			text = strings.ToUpper(strings.TrimPrefix(text, "+"))
		}
		return rdf.Typed(text, xsd+"double"), nil
	}
	return nil, fmt.Errorf("want a term, a string, a number or a bool, not %s", value.Type())
}

func quadOf(value starlark.Value) (q rdf.Quad, err error) {
	triple, ok := value.(starlark.Indexable)
	if !ok || triple.Len() != 3 {
		return q, errors.New("want (subject, predicate, object)")
	}
	for i, to := range []*rdf.Term{&q.Subject, &q.Predicate, &q.Object} {
		if *to, err = termOf(triple.Index(i)); err != nil {
			return q, err
		}
	}
	switch {
	case q.Subject.Kind() != rdf.KindIRI && q.Subject.Kind() != rdf.KindBlank:
		err = fmt.Errorf("the subject %s must be made with iri() or blank()", q.Subject)
	case q.Predicate.Kind() != rdf.KindIRI:
		err = fmt.Errorf("the predicate %s must be made with iri()", q.Predicate)
	}
	return q, err
}
