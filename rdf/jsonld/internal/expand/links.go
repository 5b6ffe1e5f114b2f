package expand

import (
	"regexp"
	"strings"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/internal/scan"
	"github.com/lodestone/lodestone/rdf/jsonld/internal/contexts"
	"github.com/lodestone/lodestone/rdf/jsonld/internal/tree"
)

// RepairWords names the repair of text that stands where the context expects a link.
const RepairWords = "words-for-link"

// keepsAsText reports whether a string that the context would make a link is to stay text.
func (e *Expander) keepsAsText(c *contexts.Context, v *tree.Value) bool {
	if e.Strict || c.HasOwnBase() || !isWords(v.Text) { // whoever sets @base means relative references
		return false
	}
	if e.UsesDCATUS { // the expectation is our own
		return true
	}
	return scan.Tidy(&e.ReadOptions, func() rdf.Problem {
		return rdf.Problem{Position: v.At, Repair: RepairWords, Reason: scan.Quote(v.Text) + " stands where the context expects a link"}
	})
}

var fileExtension = regexp.MustCompile(`\.[A-Za-z][A-Za-z0-9]{1,5}(?:[?#]|$)`)

// isWords reports whether text is neither an IRI nor has the look of a relative reference.
func isWords(text string) bool {
	text = strings.TrimSpace(text)
	spaced := strings.ContainsAny(text, " \t\r\n")
	switch {
	case text == "":
		return true
	case rdf.IsAbsolute(text):
		_, rest, _ := strings.Cut(text, ":")
		return spaced && !strings.HasPrefix(rest, "//")
	case strings.ContainsAny(text[:1], "/.#?") || contexts.IsBlank(text):
		return false
	case strings.HasPrefix(text, "www.") || strings.Contains(text, "://") || strings.EqualFold(text, "n/a"):
		return true
	case spaced:
		return !strings.Contains(text, "/") || !fileExtension.MatchString(text)
	default:
		return !strings.Contains(text, "/") && (strings.Contains(text, "@") || !fileExtension.MatchString(text))
	}
}
