package expand

import (
	"net/url"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/rdf/jsonld/internal/tree"
)

const dcat = "http://www.w3.org/ns/dcat#"

// completeDCATUS gives an object of a data.json what its format implies, and no context
// can say: a class from its place, and for a dataset a name from its identifier.
func (e *Expander) completeDCATUS(o *object, v *tree.Value) {
	class := ""
	switch identifier := v.Get("identifier"); {
	case o.at.key == "distribution":
		class = "Distribution"
	case o.at.key == "@graph" && v.Get("dataset") != nil:
		class = "Catalog"
		if !o.HasID() && e.Base != "" {
			o.setID(e.Base, true)
		}
	case o.at.key == "dataset" || o.at.key == "@graph" && identifier != nil:
		class = "Dataset"
		if !o.HasID() && identifier != nil && identifier.IsScalar() && strings.TrimSpace(identifier.Text) != "" {
			o.setID(e.datasetName(identifier.Text), true)
		}
	}
	if class != "" && len(o.Types) == 0 {
		o.Types = append(o.Types, dcat+class)
	}
}

// datasetName returns an identifier that is an IRI as it is. Any other is unique only
// within its catalogue, and so becomes a fragment of that.
func (e *Expander) datasetName(identifier string) string {
	identifier = strings.TrimSpace(identifier)
	scheme, rest, _ := strings.Cut(identifier, ":")
	if rest != "" && slices.Contains([]string{"http", "https", "urn", "doi", "ark"}, scheme) && !strings.Contains(rest, " ") {
		return identifier
	}
	catalogue, _, _ := strings.Cut(e.Base, "#")
	return catalogue + "#dataset/" + url.PathEscape(identifier)
}
