package pages

import (
	"encoding/json"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/internal/base/fulltext"
	"github.com/lodestone/lodestone/internal/service/summary"
	"github.com/lodestone/lodestone/rdf"
)

// An example is a query that the archive has answers to.
type example struct{ Title, Query string }

func queryLink(query string) string {
	if query == "" {
		return ""
	}
	return link("/query", "query", query)
}

// fillQuery fills each %s of a query with an IRI, and declares the prefixes that
// it uses. It returns "" if a query cannot name one of them.
func (n *namer) fillQuery(query string, iris ...string) string {
	var head, body strings.Builder
	for _, iri := range iris {
		if !summary.Quotable(iri) {
			return ""
		}
		name, ok := n.prefixes.Shorten(iri)
		if !ok {
			name = "<" + iri + ">"
		}
		if line := n.prefixes.Declaration(iri); !strings.Contains(head.String(), line) {
			head.WriteString(line)
		}
		before, rest, _ := strings.Cut(query, "%s")
		body.WriteString(before + name)
		query = rest
	}
	return head.String() + body.String() + query
}

func (n *namer) membersQuery(class string) string {
	return n.fillQuery("SELECT ?thing\nWHERE {\n  ?thing a %s .\n}\nLIMIT 1000", class)
}

func (n *namer) usesQuery(predicate string) string {
	return n.fillQuery("SELECT ?thing ?value\nWHERE {\n  ?thing %s ?value .\n}\nLIMIT 1000", predicate)
}

func (n *namer) examples(totals *summary.Summary) []example {
	const each = 2
	var labels []string
	var examples, uses []example
	for _, predicate := range totals.Predicates {
		if slices.Contains(fulltext.LabelPredicates, predicate.Name) {
			labels = append(labels, predicate.Name)
		} else if predicate.Name != rdf.NS+"type" && len(uses) < each {
			uses = append(uses, example{"Values of " + n.short(predicate.Name), n.usesQuery(predicate.Name)})
		}
	}
	// The classes of RDF and OWL themselves say least about an archive.
	classes := slices.DeleteFunc(slices.Clone(totals.Classes[:min(50, len(totals.Classes))]), func(class summary.Count) bool {
		return strings.HasPrefix(class.Name, "http://www.w3.org/") && !strings.HasPrefix(class.Name, "http://www.w3.org/ns/")
	})
	if len(classes) == 0 {
		classes = totals.Classes
	}
	for _, class := range classes[:min(each, len(classes))] {
		query := n.membersQuery(class.Name)
		if len(labels) > 0 {
			// The commonest label of the class's own vocabulary, or else the commonest few of all.
			chosen := labels[:min(3, len(labels))]
			if own := slices.IndexFunc(labels, func(iri string) bool { return path.Dir(iri) == path.Dir(class.Name) }); own >= 0 {
				chosen = labels[own : own+1]
			}
			anyLabel := "%s" + strings.Repeat("|%s", len(chosen)-1)
			query = n.fillQuery("SELECT DISTINCT ?thing ?name\nWHERE {\n  ?thing a %s .\n  OPTIONAL { ?thing "+anyLabel+" ?name }\n}\nLIMIT 1000", append([]string{class.Name}, chosen...)...)
		}
		name := n.short(class.Name)
		examples = append(examples, example{"Things of the class " + name, query}, example{
			"What is said of each " + name,
			n.fillQuery("SELECT ?property (COUNT(*) AS ?uses)\nWHERE {\n  ?thing a %s ;\n         ?property ?value .\n}\nGROUP BY ?property\nORDER BY DESC(?uses)", class.Name),
		})
	}
	examples = append(append(examples, uses...),
		example{"Classes, by size", "SELECT ?class (COUNT(*) AS ?things)\nWHERE {\n  ?thing a ?class .\n}\nGROUP BY ?class\nORDER BY DESC(?things)"},
		example{"Statements and their graphs", "SELECT ?subject ?predicate ?object ?graph\nWHERE {\n  GRAPH ?graph { ?subject ?predicate ?object }\n}\nLIMIT 100"})
	return slices.DeleteFunc(examples, func(e example) bool { return e.Query == "" })
}

// A completion is a class or a predicate that the editor can offer.
type completion struct {
	IRI  string `json:"iri"`
	Uses int64  `json:"uses"`
}

// vocabulary serves what the editor completes.
func (s *Site) vocabulary(w http.ResponseWriter, r *http.Request) error {
	totals, freshness := s.views.Summary.Get(r.Context())
	list := func(counts []summary.Count) []completion {
		completions := make([]completion, 0, len(counts))
		for _, count := range counts {
			if summary.Quotable(count.Name) {
				completions = append(completions, completion{count.Name, count.N})
			}
		}
		return completions
	}
	reply := struct {
		// Builtin prefixes need no declaration.
		Builtin    map[string]string `json:"builtin"`
		Prefixes   map[string]string `json:"prefixes"`
		Classes    []completion      `json:"classes"`
		Predicates []completion      `json:"predicates"`
		Ready      bool              `json:"ready"`
	}{map[string]string{}, map[string]string{}, list(totals.Classes), list(totals.Predicates), !freshness.Taken.IsZero()}
	for _, prefix := range rdf.CommonPrefixes() {
		reply.Builtin[prefix.Name] = prefix.Namespace
	}
	for namespace, name := range totals.Prefixes {
		reply.Prefixes[name] = namespace
	}
	return sendJSON(w, reply)
}

func sendJSON[T any](w http.ResponseWriter, value T) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "private, no-cache")
	_, _ = w.Write(body) // a client that has left needs no error
	return nil
}
