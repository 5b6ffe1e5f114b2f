package results

import (
	"fmt"
	"io"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/decode"
)

// A Document is the result of a SELECT or an ASK, read back whole.
type Document struct {
	// Boolean is nil unless the query was an ASK.
	Boolean   *bool
	Variables []string
	// Rows have a term for each variable, empty where it is unbound.
	Rows [][]rdf.Term
}

// Read reads a result in JSON or XML.
func Read(r io.Reader, format Format) (*Document, error) {
	read := decode.JSON
	if format == XML {
		read = decode.XML
	} else if format != JSON {
		return nil, fmt.Errorf("results can be read from JSON or XML, not from %q", format)
	}
	table, err := read(r)
	return (*Document)(table), err
}
