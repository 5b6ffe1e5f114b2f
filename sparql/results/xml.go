package results

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/lodestone/lodestone/rdf"
)

const xmlOpening = `<?xml version="1.0" encoding="UTF-8"?>
<sparql xmlns="http://www.w3.org/2005/sparql-results#">
`

// xmlEscaping turns each control character that XML cannot hold into a NUL, which row then looks for.
var xmlEscaping = func() *escaping {
	replacements := map[byte]string{'<': "&lt;", '>': "&gt;", '&': "&amp;", '"': "&quot;"}
	for c := range byte(' ') {
		replacements[c] = "\x00"
	}
	replacements['\n'], replacements['\r'], replacements['\t'] = "&#10;", "&#13;", "&#9;"
	return newEscaping(replacements)
}()

var errNotXML = errors.New("a term has a character that XML cannot hold: ask for JSON or TSV instead")

type xmlEncoder struct{ variables []string }

func (*xmlEncoder) boolean(dst []byte, answer bool) []byte {
	return fmt.Appendf(dst, "%s<head/>\n<boolean>%t</boolean>\n</sparql>\n", xmlOpening, answer)
}

func (e *xmlEncoder) head(dst []byte, variables []string) []byte {
	e.variables, dst = variables, append(dst, xmlOpening+"<head>"...)
	for _, name := range variables {
		dst = append(append(append(dst, `<variable name="`...), name...), `"/>`...)
	}
	return append(dst, "</head>\n<results>\n"...)
}

func (e *xmlEncoder) row(dst []byte, terms []rdf.Term) ([]byte, error) {
	start := len(dst)
	dst = append(dst, "<result>"...)
	for i, term := range terms {
		if len(term) > 0 {
			dst = append(append(append(dst, `<binding name="`...), e.variables[i]...), `">`...)
			dst = append(appendXMLTerm(dst, term), "</binding>"...)
		}
	}
	if row := dst[start:]; bytes.IndexByte(row, 0) >= 0 || bytes.Contains(row, []byte("\uFFFE")) || bytes.Contains(row, []byte("\uFFFF")) {
		return dst, errNotXML
	}
	return append(dst, "</result>\n"...), nil
}

func (*xmlEncoder) tail(dst []byte) []byte { return append(dst, "</results>\n</sparql>\n"...) }

func appendXMLTerm(dst []byte, term rdf.Term) []byte {
	switch term.Kind() {
	case rdf.KindIRI:
		return append(xmlEscaping.append(append(dst, "<uri>"...), term.Value()), "</uri>"...)
	case rdf.KindBlank:
		return append(xmlEscaping.append(append(dst, "<bnode>"...), term.Value()), "</bnode>"...)
	case rdf.KindTriple:
		s, p, o := term.Triple()
		dst = appendXMLTerm(append(dst, "<triple><subject>"...), s)
		dst = appendXMLTerm(append(dst, "</subject><predicate>"...), p)
		return append(appendXMLTerm(append(dst, "</predicate><object>"...), o), "</object></triple>"...)
	}
	dst = append(dst, "<literal"...)
	if language := term.Language(); language != nil {
		dst = append(xmlEscaping.append(append(dst, ` xml:lang="`...), language), '"')
	} else if !term.IsString() {
		dst = append(xmlEscaping.append(append(dst, ` datatype="`...), term.Datatype()), '"')
	}
	if direction := term.Direction(); direction != rdf.NoDirection {
		dst = append(dst, ` xmlns:its="http://www.w3.org/2005/11/its" its:version="2.0" its:dir="`...)
		dst = append(append(dst, direction.String()...), '"')
	}
	return append(xmlEscaping.append(append(dst, '>'), term.Value()), "</literal>"...)
}
