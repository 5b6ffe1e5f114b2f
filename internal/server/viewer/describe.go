package viewer

import (
	"errors"
	"net/http"
	"strconv"

	"github.com/lodestone/lodestone/internal/base/rdfio"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/query"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
)

const (
	sd   = "http://www.w3.org/ns/sparql-service-description#"
	void = "http://rdfs.org/ns/void#"
)

// partitions are the VoID statistics that queries give. Each lists the largest parts.
var partitions = []struct{ link, key, size, query string }{
	{"propertyPartition", "property", "triples", `SELECT ?p (COUNT(*) AS ?n) { ?s ?p ?o } GROUP BY ?p ORDER BY DESC(?n) ?p LIMIT 1000`},
	{"classPartition", "class", "entities", `SELECT ?c (COUNT(*) AS ?n) { ?s a ?c } GROUP BY ?c ORDER BY DESC(?n) ?c LIMIT 1000`},
}

// A description is the service description of one epoch.
type description struct {
	epoch    rdfstore.Epoch
	endpoint string
	quads    []rdf.Quad
}

func (d *description) add(subject rdf.Term, predicate string, objects ...rdf.Term) {
	for _, object := range objects {
		d.quads = append(d.quads, rdf.Quad{Subject: subject, Predicate: rdf.IRI(predicate), Object: object.Clone()})
	}
}

// describe serves the SPARQL service description, with VoID statistics of the union graph.
func (v *Viewer) describe(w http.ResponseWriter, r *http.Request) error {
	syntax, err := syntaxFor(r, rdf.Turtle)
	if err != nil {
		return err
	}
	snapshot, endpoint := v.Archive.Store.Now(), api.Origin(r)+"/sparql"
	d := v.description.Load()
	if d == nil || d.epoch != snapshot.Epoch() || d.endpoint != endpoint {
		d = &description{epoch: snapshot.Epoch(), endpoint: endpoint}
		if err := v.fillDescription(r, d, snapshot); err != nil {
			return err
		}
		v.description.Store(d)
	}
	setRevalidation(w)
	out := newStream(w, r, contentType(syntax.MediaType()))
	writer, err := rdfio.NewWriter(syntax, out)
	if err != nil {
		return badRequest(err)
	}
	for _, q := range d.quads {
		err = errors.Join(err, writer.Write(q))
	}
	return out.end(errors.Join(err, writer.Close()))
}

func (v *Viewer) fillDescription(r *http.Request, d *description, snapshot *rdfstore.Snapshot) error {
	if err := v.queries.Reads.Enter(r.Context()); err != nil {
		return err
	}
	defer v.queries.Reads.Leave()
	stats, err := snapshot.Stats(r.Context())
	if err != nil {
		return err
	}
	service, dataset, union := rdf.IRI(d.endpoint+"#service"), rdf.IRI(d.endpoint+"#dataset"), rdf.IRI(d.endpoint+"#union")
	d.add(service, rdf.NS+"type", rdf.IRI(sd+"Service"))
	d.add(service, sd+"endpoint", rdf.IRI(d.endpoint))
	d.add(service, sd+"supportedLanguage", rdf.IRI(sd+"SPARQL10Query"), rdf.IRI(sd+"SPARQL11Query"))
	d.add(service, sd+"feature", rdf.IRI(sd+"UnionDefaultGraph"))
	if len(v.Services) > 0 {
		d.add(service, sd+"feature", rdf.IRI(sd+"BasicFederatedQuery"))
	}
	for _, name := range []string{
		"SPARQL_Results_JSON", "SPARQL_Results_XML", "SPARQL_Results_CSV", "SPARQL_Results_TSV",
		"Turtle", "N-Triples", "N-Quads", "TriG", "RDF_XML", "JSON-LD",
	} {
		d.add(service, sd+"resultFormat", rdf.IRI("http://www.w3.org/ns/formats/"+name))
	}
	d.add(service, sd+"defaultDataset", dataset)
	d.add(dataset, rdf.NS+"type", rdf.IRI(sd+"Dataset"))
	d.add(dataset, sd+"defaultGraph", union)
	d.add(union, rdf.NS+"type", rdf.IRI(sd+"Graph"), rdf.IRI(void+"Dataset"))
	d.add(union, void+"sparqlEndpoint", rdf.IRI(d.endpoint))
	d.add(union, void+"documents", rdf.Typed(strconv.FormatInt(stats.Documents, 10), rdf.XSD+"integer"))

	eachRow := func(text string, visit func([]rdf.Term)) error {
		return query.Select(r.Context(), snapshot, text, v.QueryMemory, func(row []rdf.Term) bool {
			visit(row)
			return true
		})
	}
	err = eachRow(`SELECT (COUNT(*) AS ?n) { ?s ?p ?o }`, func(row []rdf.Term) { d.add(union, void+"triples", row[0]) })
	for _, p := range partitions {
		err = errors.Join(err, eachRow(p.query, func(row []rdf.Term) {
			part := rdf.Blank("part" + strconv.Itoa(len(d.quads)))
			d.add(union, void+p.link, part)
			d.add(part, void+p.key, row[0])
			d.add(part, void+p.size, row[1])
		}))
	}
	return err
}
