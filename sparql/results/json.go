package results

import (
	"fmt"

	"github.com/lodestone/lodestone/rdf"
)

var jsonEscaping = func() *escaping {
	replacements := map[byte]string{'"': `\"`, '\\': `\\`}
	for c := range byte(' ') {
		replacements[c] = fmt.Sprintf(`\u%04x`, c)
	}
	replacements['\n'], replacements['\r'], replacements['\t'] = `\n`, `\r`, `\t`
	return newEscaping(replacements)
}()

type jsonEncoder struct {
	variables []string
	started   bool
}

func (*jsonEncoder) boolean(dst []byte, answer bool) []byte {
	return fmt.Appendf(dst, "{\"head\":{},\"boolean\":%t}\n", answer)
}

// head needs no escapes: a variable's name has no character that takes one.
func (e *jsonEncoder) head(dst []byte, variables []string) []byte {
	e.variables, dst = variables, append(dst, `{"head":{"vars":[`...)
	for i, name := range variables {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(append(append(dst, '"'), name...), '"')
	}
	return append(dst, `]},"results":{"bindings":[`...)
}

func (e *jsonEncoder) row(dst []byte, terms []rdf.Term) ([]byte, error) {
	if e.started {
		dst = append(dst, ',')
	}
	e.started, dst = true, append(dst, "\n{"...)
	opening := `"`
	for i, term := range terms {
		if len(term) > 0 {
			dst = appendJSONTerm(append(append(append(dst, opening...), e.variables[i]...), `":`...), term)
			opening = `,"`
		}
	}
	return append(dst, '}'), nil
}

func (*jsonEncoder) tail(dst []byte) []byte { return append(dst, "\n]}}\n"...) }

func appendJSONTerm(dst []byte, term rdf.Term) []byte {
	switch term.Kind() {
	case rdf.KindIRI:
		dst = append(dst, `{"type":"uri`...)
	case rdf.KindBlank:
		dst = append(dst, `{"type":"bnode`...)
	case rdf.KindTriple:
		s, p, o := term.Triple()
		dst = appendJSONTerm(append(dst, `{"type":"triple","value":{"subject":`...), s)
		dst = appendJSONTerm(append(dst, `,"predicate":`...), p)
		return append(appendJSONTerm(append(dst, `,"object":`...), o), "}}"...)
	default:
		dst = append(dst, `{"type":"literal`...)
		if language := term.Language(); language != nil {
			dst = jsonEscaping.append(append(dst, `","xml:lang":"`...), language)
		} else if !term.IsString() {
			dst = jsonEscaping.append(append(dst, `","datatype":"`...), term.Datatype())
		}
		if direction := term.Direction(); direction != rdf.NoDirection {
			dst = append(append(dst, `","its:dir":"`...), direction.String()...)
		}
	}
	return append(jsonEscaping.append(append(dst, `","value":"`...), term.Value()), `"}`...)
}
