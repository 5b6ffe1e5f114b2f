// Package results writes the result of a query in the formats of SPARQL, in any
// RDF syntax, or as a table for people.
package results

import (
	"mime"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/internal/base/rdfio"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql"
)

// A Format is a way of writing a result, by the name that users give it.
// Besides these, each rdf.Syntax that can be written is one.
type Format string

// The formats of rows and booleans.
const (
	JSON Format = "json"
	XML  Format = "xml"
	CSV  Format = "csv"
	TSV  Format = "tsv"
	// SafeCSV is CSV in which no text can run as a spreadsheet's formula.
	SafeCSV Format = "csv-safe"
	// Table is for a terminal. It suits every form.
	Table Format = "table"
)

// For returns the formats that suit a form, the usual one first.
func For(form sparql.Form) []Format {
	if form == sparql.Select || form == sparql.Ask {
		return []Format{JSON, XML, CSV, TSV, SafeCSV, Table}
	}
	return []Format{
		Format(rdf.Turtle), Format(rdf.NTriples), Format(rdf.RDFXML), Format(rdf.JSONLD), Format(rdf.NQuads), Format(rdf.TriG), Table,
	}
}

// Suits reports whether the format can hold the result of a form.
func (f Format) Suits(form sparql.Form) bool { return slices.Contains(For(form), f) }

// MediaType returns the format's media type, without parameters.
func (f Format) MediaType() string {
	switch f {
	case JSON:
		return "application/sparql-results+json"
	case XML:
		return "application/sparql-results+xml"
	case CSV, SafeCSV:
		return "text/csv"
	case TSV:
		return "text/tab-separated-values"
	case Table:
		return "text/plain"
	}
	return rdf.Syntax(f).MediaType()
}

// ByName returns the format that a user means by a name such as "json", "csv-safe" or "ttl".
func ByName(name string) (Format, bool) {
	if f := Format(strings.ToLower(name)); f.Suits(sparql.Select) {
		return f, true
	}
	syntax, err := rdfio.ParseSyntax(name)
	return Format(syntax), err == nil && Format(syntax).Suits(sparql.Construct)
}

// ByMediaType returns the format that a media type names, whatever its parameters.
func ByMediaType(contentType string) (Format, bool) {
	mediaType, _, _ := mime.ParseMediaType(contentType)
	switch mediaType {
	case "application/json":
		return JSON, true
	case "application/xml", "text/xml":
		return XML, true
	}
	for _, f := range For(sparql.Select) {
		if f.MediaType() == mediaType {
			return f, true
		}
	}
	syntax, ok := rdfio.ByMediaType(contentType)
	return Format(syntax), ok && Format(syntax).Suits(sparql.Construct)
}
