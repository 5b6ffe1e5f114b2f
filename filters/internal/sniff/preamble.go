package sniff

import (
	"bytes"
	"regexp"
)

// maxPreambleBytes is how far into a file its XML may begin.
const maxPreambleBytes = 16 << 10

var (
	xmlStart = regexp.MustCompile(`<\?xml\s+version|<(?:rdf:RDF|urlset|sitemapindex)\s+xmlns`)
	// A preamble is a message of the server's software, or one line with the document's address, as in GeoNames' dump.
	serverMessage = regexp.MustCompile(`(?i)\b(?:notice|warning|deprecated|error|strict standards)\b[^:\n]{0,12}:`)
	addressLine   = regexp.MustCompile(`^\s*https?://\S+\s*$`)
	wholePage     = regexp.MustCompile("(?i)<(?:!doctype|html|body|pre|code|svg)[\\s>]|```")
)

// Preamble returns the length of what stands before an XML document by mistake, or 0.
// found is what the file was taken for with it.
func Preamble(head []byte, found Result) int {
	head = head[:min(len(head), maxPreambleBytes)]
	text := bytes.TrimLeft(head, space)
	if found.Kind == Binary || found.Kind == JSON || len(text) == 0 || text[0] == '#' || bytes.HasPrefix(text, []byte("<?xml")) ||
		bytes.HasPrefix(text, []byte("<!")) || !bytes.Contains(head, []byte("xml")) || startsStatement(text) || isDirective(text) {
		return 0
	}
	start := xmlStart.FindIndex(head)
	if start == nil {
		return 0
	}
	if before := head[:start[0]]; addressLine.Match(before) || serverMessage.Match(before) && !wholePage.Match(before) {
		return len(before)
	}
	return 0
}
