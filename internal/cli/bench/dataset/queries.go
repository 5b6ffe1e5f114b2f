package dataset

import "strings"

// A Query is SPARQL with a name.
type Query struct{ Name, Text string }

// Lookup asks for all that is said of one subject.
func Lookup(subject string) Query {
	return Query{"lookup", "SELECT ?p ?o { <" + subject + "> ?p ?o }"}
}

// Queries returns a query of each common shape. The last is an export of many rows.
func (w World) Queries() []Query {
	iri := func(n int64) string { return "<" + w.IRI(n) + ">" }
	constants := strings.NewReplacer("$town", iri(5*kinds+place), "$club", iri(5*kinds+organisation), "$topic", iri(branching+1), "$word", words()[300])
	queries := []Query{
		Lookup(w.IRI(w.Entities / 2)),
		{"reverse", `SELECT ?s ?p { ?s ?p $town }`},
		{"star", `SELECT * { ?s a :Musician ; :birthPlace $town ; :born ?born ; rdfs:label ?name }`},
		{"chain", `SELECT * { ?work :author ?author . ?author :memberOf $club ; :birthPlace ?place . ?place :population ?n }`},
		{"cycle", `SELECT * { ?work :author ?author ; :setting ?place . ?author :birthPlace ?place }`},
		{"optional", `SELECT * { ?s :seat $town OPTIONAL { ?s :staff ?staff } }`},
		{"union", `SELECT ?s ?date { { ?s :birthPlace $town ; :born ?date } UNION { ?s :setting $town ; :published ?date } }`},
		{"negation", `SELECT ?s { ?s :memberOf $club FILTER NOT EXISTS { ?work :author ?s } }`},
		{"range", `SELECT * { ?s :born ?date FILTER (?date >= "1900-01-01"^^xsd:date && ?date < "1903-01-01"^^xsd:date) }`},
		{"text", `SELECT * { ?s rdfs:label ?name FILTER CONTAINS(?name, "$word") }`},
		{"group", `SELECT ?class (COUNT(*) AS ?n) (AVG(?length) AS ?mean) { ?s a ?class ; :length ?length } GROUP BY ?class`},
		{"top", `SELECT * { ?s :population ?n } ORDER BY DESC(?n) ?s LIMIT 20`},
		{"distinct", `SELECT (COUNT(DISTINCT ?o) AS ?n) { ?s :mentions ?o }`},
		{"path", `SELECT ?s { ?s :broader+ $topic }`},
		{"export", `SELECT * { ?s a :Film ; ?p ?o }`},
	}
	const prologue = "PREFIX : <" + Terms + ">\nPREFIX rdfs: <" + rdfs + ">\nPREFIX xsd: <http://www.w3.org/2001/XMLSchema#>\n"
	for i := range queries {
		queries[i].Text = prologue + constants.Replace(queries[i].Text)
	}
	return queries
}

// GeneralQueries returns queries that suit any data, given one of its subjects.
func GeneralQueries(subject string) []Query {
	return []Query{
		Lookup(subject),
		{"reverse", "SELECT ?s ?p { ?s ?p <" + subject + "> }"},
		{"chain", "SELECT * { <" + subject + "> ?p ?o . ?o ?q ?next }"},
		{"classes", "SELECT ?class (COUNT(*) AS ?n) { ?s a ?class } GROUP BY ?class"},
		{"properties", "SELECT ?p (COUNT(*) AS ?n) { ?s ?p ?o } GROUP BY ?p"},
		{"distinct", "SELECT (COUNT(DISTINCT ?s) AS ?n) { ?s ?p ?o }"},
		{"text", `SELECT * { ?s <` + rdfs + `label> ?name FILTER CONTAINS(?name, "an") }`},
		{"export", "SELECT * { ?s ?p ?o } LIMIT 100000"},
	}
}
