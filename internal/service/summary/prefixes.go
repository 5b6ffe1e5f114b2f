package summary

import (
	"maps"
	"regexp"
	"strconv"
	"strings"

	"github.com/lodestone/lodestone/rdf"
)

// Prefixes maps namespaces to their short names.
type Prefixes map[string]string

// wellKnown names namespaces whose usual prefix cannot be told from their IRI.
var wellKnown = Prefixes{
	"https://schema.org/":                        "sdo",
	"http://purl.org/dc/elements/1.1/":           "dc",
	"http://www.w3.org/ns/shacl#":                "sh",
	"http://www.w3.org/2003/01/geo/wgs84_pos#":   "geo",
	"http://www.w3.org/ns/hydra/core#":           "hydra",
	"http://purl.org/linked-data/cube#":          "qb",
	"http://www.wikidata.org/entity/":            "wd",
	"http://www.wikidata.org/prop/direct/":       "wdt",
	"http://dbpedia.org/ontology/":               "dbo",
	"http://dbpedia.org/property/":               "dbp",
	"http://dbpedia.org/resource/":               "dbr",
	"http://creativecommons.org/ns#":             "cc",
	"http://www.w3.org/2003/06/sw-vocab-status/": "vs",
}

var common = func() Prefixes {
	p := Prefixes{}
	for _, prefix := range rdf.CommonPrefixes() {
		p[prefix.Namespace] = prefix.Name
	}
	return p
}()

// split cuts an IRI before its local name, if that can follow a prefix in a query.
func split(iri string) (namespace, local string, ok bool) {
	cut := strings.LastIndexAny(iri, "#/") + 1
	namespace, local = iri[:cut], iri[cut:]
	return namespace, local, cut > 0 && local != "" && local[0] != '-' && !strings.ContainsFunc(local, func(c rune) bool {
		return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9') && c != '_' && c != '-'
	})
}

// Shorten returns an IRI as a prefixed name, if it or rdf.CommonPrefixes has a prefix for it.
func (p Prefixes) Shorten(iri string) (name string, ok bool) {
	namespace, local, ok := split(iri)
	if !ok {
		return "", false
	}
	prefix, ok := p[namespace]
	if !ok {
		prefix, ok = common[namespace]
	}
	return prefix + ":" + local, ok
}

// Expand returns the IRI that a prefixed name, or an IRI in angle brackets, stands for. It returns any other text as it is.
func (p Prefixes) Expand(name string) string {
	if iri, ok := strings.CutPrefix(name, "<"); ok {
		return strings.TrimSuffix(iri, ">")
	}
	prefix, local, ok := strings.Cut(name, ":")
	for _, known := range []Prefixes{p, common} {
		for namespace, short := range known {
			if ok && short == prefix {
				return namespace + local
			}
		}
	}
	return name
}

// Declaration returns the PREFIX line that a query needs to use an IRI's short name, if it needs one.
func (p Prefixes) Declaration(iri string) string {
	namespace, _, ok := split(iri)
	if !ok || p[namespace] == "" || common[namespace] != "" {
		return ""
	}
	return "PREFIX " + p[namespace] + ": <" + namespace + ">\n"
}

var (
	nameLike    = regexp.MustCompile(`[A-Za-z][A-Za-z0-9]+`)
	genericWord = regexp.MustCompile(`^(?i:https?|www|org|com|net|ns|rdf|owl|ttl|html|terms|core|vocab|vocabulary|ontology|ontologies|schema|def|v\d+)$`)
)

// prefixesFor names the namespaces of some terms, after the last word of each that is not generic.
func prefixesFor(terms []Count) Prefixes {
	p, taken := maps.Clone(common), make(map[string]bool)
	for _, known := range []Prefixes{common, wellKnown} {
		for _, name := range known {
			taken[name] = true
		}
	}
	for _, term := range terms {
		namespace, _, ok := split(term.Name)
		if !ok || p[namespace] != "" || !strings.HasPrefix(namespace, "http") || !Quotable(namespace) {
			continue
		}
		p[namespace] = wellKnown[namespace]
		if p[namespace] != "" {
			continue
		}
		stem := "ns"
		for _, word := range nameLike.FindAllString(namespace, -1) {
			if !genericWord.MatchString(word) {
				stem = strings.ToLower(word[:min(len(word), 16)])
			}
		}
		name := stem
		for n := 2; taken[name]; n++ {
			name = stem + strconv.Itoa(n)
		}
		p[namespace], taken[name] = name, true
	}
	return p
}

// Quotable reports whether an IRI can stand between angle brackets in a query as it is.
func Quotable(iri string) bool {
	return strings.Contains(iri, ":") && !strings.ContainsFunc(iri, func(c rune) bool { return c <= ' ' || strings.ContainsRune("<>\"{}|^`\\", c) })
}

// PrefixesFor names the namespaces of some IRIs.
func PrefixesFor(iris []string) Prefixes {
	terms := make([]Count, len(iris))
	for i, iri := range iris {
		terms[i].Name = iri
	}
	return prefixesFor(terms)
}
