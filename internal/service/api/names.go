package api

import (
	"net/http"
	"strings"

	"github.com/lodestone/lodestone/rdf"
)

// ExpandNames reads the values of a parameter that names predicates or classes: each is an
// IRI, with or without angle brackets, or a name with a common prefix, such as dcterms:title.
func ExpandNames(parameter string, names []string) (iris []string, err error) {
	for _, name := range names {
		iri := strings.TrimSuffix(strings.TrimPrefix(name, "<"), ">")
		for _, prefix := range rdf.CommonPrefixes() {
			if local, ok := strings.CutPrefix(name, prefix.Name+":"); ok {
				iri = prefix.Namespace + local
			}
		}
		// Anything else with one colon is far more likely to have an unknown prefix than to be an IRI.
		if !rdf.IsAbsolute(iri) || iri == name && !strings.Contains(iri, "/") && strings.Count(iri, ":") == 1 {
			return nil, Errorf(http.StatusBadRequest, "%s takes a whole IRI, or a name with a common prefix such as dcterms:, not %q", parameter, name)
		}
		iris = append(iris, iri)
	}
	return iris, nil
}
