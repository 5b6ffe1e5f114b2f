package viewer_test

import (
	"strings"
	"testing"
	"time"
)

const lineagePrefixes = `PREFIX l: <urn:lodestone:vocab:> PREFIX http: <http://www.w3.org/2011/http#> `

func TestLineageGraph(t *testing.T) {
	t.Parallel()
	onEveryStore(t, func(t *testing.T, s *crawledSite) {
		rows := func(query, params string) string {
			t.Helper()
			r := s.do("GET", queryPath(lineagePrefixes+query)+"&format=csv"+params, "")
			s.expect(r, 200, "")
			return strings.Join(strings.Fields(r.body)[1:], " ")
		}
		s.publishVolcanoes()
		s.crawl("/", 1)
		between := "&as-of=" + time.Now().UTC().Format(time.RFC3339Nano)
		pinned := "&epoch=" + s.archive.Store.Now().Epoch().String()
		s.crawl("/", 1)

		const joined = `SELECT ?h ?status ?seed { GRAPH ?g { ?v :height ?h } GRAPH <urn:lodestone:lineage> {
			?g l:version/prov:wasDerivedFrom ?c . ?c http:statusCodeValue ?status ; prov:wasGeneratedBy/prov:wasInformedBy* [ l:link "seed" ; l:url ?seed ] } }`
		same(t, "now", rows(joined, ""), "3357,304,http://a.test/")
		same(t, "before", rows(joined, between), "3357,200,http://a.test/")
		same(t, "at the epoch before", rows(joined, pinned), "3357,200,http://a.test/")
		const robots = `SELECT ?url FROM <urn:lodestone:lineage> { ?v l:outcome "robots" ; l:url ?url }`
		same(t, "what was never fetched", rows(robots, between), "http://a.test/private/x")
		same(t, "by the protocol's dataset", rows(`SELECT (COUNT(*) AS ?n) { ?j a prov:Activity ; prov:startedAtTime ?t }`, "&default-graph-uri=urn:lodestone:lineage"), "2")
		same(t, "the union", rows(`SELECT (COUNT(*) AS ?n) { ?s ?p ?o } # urn:lodestone:lineage`, ""), "3")
		same(t, "the named graphs", rows(`SELECT (COUNT(DISTINCT ?g) AS ?n) { GRAPH ?g { ?s ?p ?o } } # urn:lodestone:lineage`, ""), "2")
		same(t, "its own lineage", s.why(lineagePrefixes+robots, between).Lineage[0].Sources[0].Document, "urn:lodestone:lineage")

		export := s.do("GET", "/api/export?graph=urn:lodestone:lineage", "")
		same(t, "the export", strings.Count(export.body, " <urn:lodestone:lineage> .\n"),
			rows(`SELECT (COUNT(*) AS ?n) { GRAPH <urn:lodestone:lineage> { ?s ?p ?o } }`, ""))
		s.expect(s.do("PUT", "/store?graph=urn:lodestone:lineage", prefix+":a :b :c .", "Content-Type", "text/turtle"), 403, "cannot be written")
		s.expect(s.do("GET", queryPath(`ASK FROM <urn:lodestone:lineage> { ?s ?p ?o }`)+"&memory=10KB", ""), 507, "export")

		// A page without data changes the graph, but not the store.
		query := queryPath(`SELECT (COUNT(*) AS ?n) FROM <urn:lodestone:lineage> { ?c prov:specializationOf :about }`) + "&format=csv"
		before, epoch := s.do("GET", query, ""), s.archive.Store.Now().Epoch()
		s.publish("/about", 200, "<!DOCTYPE html>About", "Content-Type", "text/html")
		s.crawl("/about", 0)
		same(t, "the epoch", s.archive.Store.Now().Epoch(), epoch.String())
		same(t, "entity tags", before.header.Get("ETag")+export.header.Get("ETag"), "")
		s.expect(before, 200, "\n0")
		s.expect(s.do("GET", query, ""), 200, "\n1")
	})
}
