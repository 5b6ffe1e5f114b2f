package xmltree

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"regexp"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/internal/crawler/listing"
	"github.com/lodestone/lodestone/rdf"
)

const xmlNamespace = "http://www.w3.org/XML/1998/namespace"

// Record returns the document that a record's metadata stands for: its RDF/XML, or its
// Dublin Core elements as statements about the name. Anything else is kept as the XML that it is.
func Record(name string, metadata *Element) listing.Record {
	r := listing.Record{Name: name, MediaType: "application/rdf+xml"}
	if root := metadata.Find(func(e *Element) bool { return e.Name == xml.Name{Space: rdf.NS, Local: "RDF"} }); root != nil {
		r.Body = root.standalone()
	} else if node := metadata.Find(isRDFNode); node != nil {
		r.Body = []byte(`<rdf:RDF xmlns:rdf="` + rdf.NS + `">` + string(node.standalone()) + `</rdf:RDF>`)
	} else if first := metadata.Find(isDublinCore); first != nil && first.parent != nil {
		r.MediaType, r.Body = "application/n-triples", dublinCore(name, first.parent)
	} else {
		r.MediaType, r.Body = "application/xml", metadata.standalone()
	}
	return r
}

func isRDFNode(e *Element) bool {
	return slices.ContainsFunc(e.Attr, func(a xml.Attr) bool { return a.Name == xml.Name{Space: rdf.NS, Local: "about"} })
}

func isDublinCore(e *Element) bool {
	return e.Name.Space == "http://purl.org/dc/elements/1.1/" || e.Name.Space == "http://purl.org/dc/terms/"
}

var languageTag = regexp.MustCompile(`^[a-zA-Z]{1,8}(-[a-zA-Z0-9]{1,8})*$`)

func dublinCore(name string, record *Element) (lines []byte) {
	for _, e := range record.Children {
		text := e.wholeText()
		if !isDublinCore(e) || text == "" {
			continue
		}
		q := rdf.Quad{Subject: rdf.IRI(name), Predicate: rdf.IRI(e.Name.Space + e.Name.Local), Object: rdf.String(text)}
		if language := strings.ReplaceAll(cmp.Or(e.Attribute("lang"), record.Attribute("lang")), "_", "-"); languageTag.MatchString(language) {
			q.Object = rdf.LangString(text, language, rdf.NoDirection)
		}
		lines = append(q.AppendNQuads(lines), '\n')
	}
	return lines
}

// standalone returns the element's source with the namespaces, language and base that it inherits.
func (e *Element) standalone() []byte {
	nameEnd := max(bytes.IndexAny(e.source, " \t\r\n/>"), 0)
	out := bytes.NewBuffer(bytes.Clone(e.source[:nameEnd]))
	declared := map[xml.Name]bool{}
	for at := e; at != nil; at = at.parent {
		for _, a := range at.Attr {
			name := map[string]string{"xmlns": "xmlns:", xmlNamespace: "xml:"}[a.Name.Space] + a.Name.Local
			if at != e && !declared[a.Name] && strings.HasPrefix(name, "xml") {
				out.WriteString(" " + name + `="`)
				_ = xml.EscapeText(out, []byte(a.Value)) // a Buffer takes every write
				out.WriteByte('"')
			}
			declared[a.Name] = true
		}
	}
	return append(out.Bytes(), e.source[nameEnd:]...)
}
