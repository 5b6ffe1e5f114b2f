package jsonld

import (
	"html"
	"regexp"
	"strings"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/internal/scan"
)

// repairEntities names the repair of HTML's entities in a script's strings.
const repairEntities = "string-entities"

// entity matches a reference that ends in a semicolon, so that &copy=1 in a URL is none.
// It may have been escaped more than once.
var entity = regexp.MustCompile(`^&(?:amp;)*(?:#[0-9]+;|#[xX][0-9a-fA-F]+;|[A-Za-z][A-Za-z0-9]*;)?`)

// tidyEntities undoes what a page's template did to a string of a script.
func (d *document) tidyEntities(text string, at rdf.Position) string {
	if !strings.Contains(text, "&") {
		return text
	}
	problem := func() rdf.Problem {
		return rdf.Problem{Position: at, Repair: repairEntities, Reason: "the string " + scan.Quote(text) + " has entities of HTML"}
	}
	if plain := unescape(text); plain != text && scan.Tidy(&d.processor.ReadOptions, problem) {
		return plain
	}
	return text
}

func unescape(text string) string {
	var plain strings.Builder
	for {
		i := strings.IndexByte(text, '&')
		if i < 0 {
			return plain.String() + text
		}
		written := entity.FindString(text[i:])
		reference := written
		for strings.HasPrefix(reference, "&amp;") {
			reference = "&" + reference[len("&amp;"):]
		}
		// A result that keeps the semicolon comes from a name such as &copyright;, which only starts as an entity does.
		if character := html.UnescapeString(reference); character == ";" || !strings.HasSuffix(character, ";") {
			reference = character
		}
		plain.WriteString(text[:i] + reference)
		text = text[i+len(written):]
	}
}
