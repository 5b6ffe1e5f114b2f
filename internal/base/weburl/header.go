package weburl

import (
	"regexp"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/rdf"
)

// MediaType returns a Content-Type in lower case, without its parameters.
func MediaType(contentType string) string {
	t, _, _ := strings.Cut(contentType, ";")
	return strings.ToLower(strings.TrimSpace(t))
}

// A Link is one link of a Link header (RFC 8288).
type Link struct {
	// URL is resolved, but not in normal form.
	URL string
	// Rel is in lower case.
	Rel  string
	Type string
}

// HasRel reports whether Rel holds the given word.
func (l Link) HasRel(word string) bool { return slices.Contains(strings.Fields(l.Rel), word) }

var (
	linkValue = regexp.MustCompile(`<([^>]*)>((?:"(?:[^"\\]|\\.)*"|[^,"<])*)`)
	linkParam = regexp.MustCompile(`;\s*([^\s=;]+)\s*=\s*("(?:[^"\\]|\\.)*"|[^\s;]*)`)
)

// Links returns the links in the Link headers of a reply from base.
func Links(base string, headers []string) (links []Link) {
	for _, header := range headers {
		for _, value := range linkValue.FindAllStringSubmatch(header, -1) {
			link := Link{URL: rdf.Resolve(base, strings.TrimSpace(value[1]))}
			for _, param := range slices.Backward(linkParam.FindAllStringSubmatch(value[2], -1)) { // the first wins
				switch text := strings.Trim(param[2], `"'`); strings.ToLower(param[1]) {
				case "rel":
					link.Rel = strings.ToLower(text)
				case "type":
					link.Type = text
				}
			}
			links = append(links, link)
		}
	}
	return links
}
