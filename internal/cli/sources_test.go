package cli_test

import (
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/lodestone/lodestone/internal/testing/testenv"
)

// A service tells of a deletion only once, so the hold must outlast a run that hears nothing of it.
func TestAHeldDeletionIsRemembered(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "bash")
	files, err := txtar.ParseFile("testdata/guides/manual.txtar")
	check(t, err)
	follow(t, []step{
		{"cat sources.yaml", []string{"sources:", "- {name: library, oai_pmh: http://library.test/oai, delay: 0, max_removed: 0}"}},
		{"lodestone source apply sources.yaml; lodestone source run", []string{"library: ok. 2 documents; …"}},
		{"! lodestone source run", []string{"library: held. 2 documents; …"}},
		{"touch later; ! lodestone source run", []string{"library: held. 2 documents; …"}},
		{"lodestone source accept library", []string{"library: ok. 1 document; 1 listed, …"}},
		{"lodestone source run", []string{"library: ok. 1 document; 1 listed, … 0 removed, 0 failed."}},
	}, files)
}

func TestAReplayLeavesHeldVersionsAlone(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "bash")
	const count = "lodestone query 'SELECT (COUNT(*) AS ?n) { ?s ?p ?o }' --format csv"
	follow(t, []step{
		{"lodestone source apply sources.yaml; lodestone source run", []string{"a: ok. …"}},
		{"touch later; ! lodestone source run; ! lodestone source run", []string{"a: held. …"}},
		{"lodestone replay; " + count, []string{"4"}},
		{"lodestone source accept a; " + count, []string{"1"}},
		{"lodestone replay --reshape 'CONSTRUCT { <urn:s> <urn:p> 1, 2 } {}'; " + count, []string{"2"}},
	}, txtar.Parse([]byte(`-- sources.yaml --
sources: [{name: a, seeds: [http://a.test/d], depth: 0, delay: 0}]
-- a.test/d --
<#it> <urn:p> 1, 2, 3, 4 .
-- a.test/d@later --
<#it> <urn:p> 1 .
`)))
}

func TestASourceWhosePagesAllLoseTheirDataIsDown(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "bash")
	follow(t, []step{
		{"lodestone source apply sources.yaml; lodestone source run", []string{"a: ok. …"}},
		{"touch later; ! lodestone source run", []string{"a: down. 1 document; …", "no page gave data: no data (1)"}},
	}, txtar.Parse([]byte(`-- sources.yaml --
sources: [{name: a, seeds: [http://a.test/d], depth: 0, delay: 0}]
-- a.test/d --
<#it> <urn:p> 1 .
-- a.test/d@later --
<!doctype html><p>We will be back at noon.
`)))
}

func TestForgetSaysWhatStaysOfAHarvest(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "bash")
	files, err := txtar.ParseFile("testdata/guides/manual.txtar")
	check(t, err)
	follow(t, []step{
		{"lodestone crawl --oai-pmh http://library.test/oai --delay 0", nil},
		{"lodestone forget --host library.test --dry-run", []string{"That leaves 2 records harvested from there, such as oai:library.test:2. …"}},
		{"lodestone forget oai:library.test:2", []string{"The text of a harvested record stays in the captured replies of library.test. …"}},
		{"lodestone forget oai:library.test:1 --host library.test 2>&1 | wc -l", []string{"1"}},
	}, files)
}

func TestADocumentOfAnotherSourceIsSaidToBeSo(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "bash")
	follow(t, []step{
		{"lodestone source apply sources.yaml; lodestone source run", nil},
		{"! lodestone validate --shapes shapes.ttl --source a --document http://b.test/d", []string{"… <http://b.test/d> is not among the source's documents at that time"}},
	}, txtar.Parse([]byte(`-- sources.yaml --
defaults: {depth: 0, delay: 0}
sources: [{name: a, seeds: [http://a.test/d]}, {name: b, seeds: [http://b.test/d]}]
-- shapes.ttl --
[] <http://www.w3.org/ns/shacl#targetSubjectsOf> <urn:p> .
-- a.test/d --
<#it> <urn:p> 1 .
-- b.test/d --
<#it> <urn:p> 2 .
`)))
}

func TestARefusedRecordArrivesOnceTheShapesAllowIt(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "bash")
	files, err := txtar.ParseFile("testdata/guides/manual.txtar")
	check(t, err)
	follow(t, []step{
		{"cat sources.yaml", []string{"sources:", "- {name: library, oai_pmh: http://library.test/oai, delay: 0, shapes: [titles.ttl], reject_invalid: true}"}},
		{"cat titles.ttl", []string{
			"PREFIX sh: <http://www.w3.org/ns/shacl#> PREFIX dc: <http://purl.org/dc/elements/1.1/>",
			"[] sh:targetSubjectsOf dc:title ; sh:property [ sh:path dc:title ; sh:pattern 'glaciers' ] .",
		}},
		{"touch later; lodestone source apply sources.yaml; lodestone source run", []string{"library: degraded. 1 document; …"}},
		{"lodestone source run; lodestone log --source library", []string{"…from=2026-01-01 no records match"}},
		{"sed -i.old s/glaciers/e/ titles.ttl; lodestone source apply sources.yaml; lodestone source run", []string{"library: ok. 2 documents; …"}},
		{"lodestone source run; lodestone log --source library", []string{"…from=2026-01-01 no records match"}},
	}, files)
}

func TestAMissingPageOfAStreamDegradesItsSource(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "bash")
	follow(t, []step{
		{"lodestone source apply sources.yaml; lodestone source run", []string{"a: degraded. 1 document; …", "1 URL failed: HTTP 404 (1)"}},
	}, txtar.Parse([]byte(`-- sources.yaml --
sources: [{name: a, seeds: [http://a.test/first], depth: 0, delay: 0}]
-- a.test/first --
<> <https://w3id.org/tree#relation> [ <https://w3id.org/tree#node> <second> ] .
`)))
}
