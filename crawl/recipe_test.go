package crawl_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/service/replay"
	"github.com/lodestone/lodestone/internal/testing/storetest"
)

func with(recipe string, s crawl.Spec) crawl.Spec {
	s.Recipe = recipe
	return s
}

func (a *fixture) replay(recipe string) (result replay.Result) {
	a.t.Helper()
	check(a.t, replay.Run(a.t.Context(), a.Archive, replay.Request{Recipe: &recipe}, func(e replay.Event) {
		if e.Result != nil {
			result = *e.Result
		}
	}))
	return result
}

// reading returns the last reading of a URL's capture in the latest job.
func (a *fixture) reading(url string) capturedb.ParseResult {
	a.t.Helper()
	r, err := a.Catalog.Captures.LatestParseResult(a.t.Context(), a.log(newest)[url].Capture)
	check(a.t, err)
	return r
}

func TestRecipeChoosesLinksAndDocuments(t *testing.T) {
	t.Parallel()
	a := newArchive(t)
	a.handle("http://a.test/", page("/lava", "/private/x", "/prose", "/moved"))
	a.handle("http://a.test/moved", redirect(302, "/private/y"))
	a.handle("http://a.test/lava", turtle(`<> :name "a volcano" ; :part [ :name "crater" ] .`))
	a.handle("http://a.test/prose", reply(200, gzipped("volcano, volcano")))
	s := with(`
def visit(link):
    return "/private/" not in link.url
def filter(doc):
    return "volcano" in doc.text()
def batch(doc):
    parts = [(row["part"], iri("http://terms.test/seen"), True) for row in doc.select("SELECT ?part { <> <http://terms.test/part> ?part }")]
    return parts + [(iri(doc.url), iri("http://terms.test/mentions"), doc.text().count("volcano"))]
`, spec(1, "http://a.test/"))
	a.crawl(s)
	a.expect("http://a.test/ filtered", "http://a.test/lava stored", "http://a.test/prose stored",
		"http://a.test/private/x skipped recipe 1: visit returned False", "http://a.test/private/y skipped")
	equal(t, "private requests", len(a.asked("http://a.test/private")), 0)
	a.holds(`<http://a.test/prose> <http://terms.test/mentions> "2"`, true)
	blanks := map[string]int{}
	for _, q := range a.quads() {
		if subject, _, _ := strings.Cut(q, " "); strings.HasPrefix(subject, "_:") {
			blanks[subject]++
		}
	}
	equal(t, "blank nodes, when batch speaks of the document's", len(blanks), 1)

	a.crawl(s)
	a.expect("http://a.test/lava unchanged the same bytes")
	a.crawl(with(`keep_if = "ASK { ?s ?p 'nothing' }"`, s))
	a.expect("http://a.test/lava filtered this does not hold")
	a.holds("crater", false)
	a.crawl(with(`reshape = "CONSTRUCT { <> rdfs:label ?name } { <> <http://terms.test/name> ?name }"`, s))
	a.holds(`label> "a volcano"`, true)
	a.holds("crater", false)
	a.crawl(with("", s))
	a.holds("crater", true)
}

func TestFailingScriptParksOneDocument(t *testing.T) {
	t.Parallel()
	a := newArchive(t)
	a.data("http://a.test/good", "http://a.test/bad", "http://a.test/target")
	a.handle("http://a.test/linker", turtle(`<> rdfs:seeAlso <target> .`))
	id := a.submit(with(`
def visit(link):
    return 1 // 0
def filter(doc):
    return not doc.url.endswith("bad") or fail("no good")
`, spec(1, "http://a.test/good", "http://a.test/bad", "http://a.test/linker")))
	a.finish(id)
	a.expect("http://a.test/bad failed parked: recipe 1 failed: line 5", "http://a.test/linker failed on the link to", "http://a.test/target skipped")
	a.holds("a.test/bad", false)
	a.holds("a.test/good", true)

	_, err := a.jobs.SetRecipe(t.Context(), id, "def filter(doc)")
	equal(t, "a recipe with a fault is invalid", errors.Is(err, crawl.ErrInvalid), true)
	_, err = a.jobs.SetRecipe(t.Context(), id, "def filter(doc): return True")
	check(t, err)
	_, err = a.jobs.Retry(t.Context(), id)
	check(t, err)
	a.finish(id)
	a.expect("http://a.test/bad stored", "http://a.test/linker unchanged", "http://a.test/target stored")
}

func TestPreviousFollowsEventTime(t *testing.T) {
	t.Parallel()
	const recipe = `
def filter(doc):
    return not doc.previous or doc.previous.outcome != "kept"
def batch(doc):
    return [(iri(doc.url), iri("http://terms.test/after"), " ".join([d.triples()[0][2].value for d in doc.earlier(2)]))]
`
	a := newArchive(t)
	for i, outcome := range []string{"stored", "filtered", "stored"} {
		a.handle("http://a.test/d", turtle(fmt.Sprintf(`<> :says "v%d" .`, i)))
		a.crawl(with(recipe, spec(0, "http://a.test/d")))
		a.expect("http://a.test/d " + outcome)
	}
	a.holds(`"v1 v0"`, true)
	want := a.quads()

	// The same captures, arriving in another order.
	b := newArchive(t)
	loader := ingest.NewLoader(t.Context(), b.Archive, ingest.LoadOptions{})
	for _, i := range []int{2, 0, 1} {
		body := fmt.Sprintf(`<http://a.test/d> <http://terms.test/says> "v%d" .`, i)
		record := fmt.Sprintf("WARC/1.1\r\nWARC-Type: resource\r\nWARC-Target-URI: http://a.test/d\r\nWARC-Date: 2024-01-0%dT00:00:00Z\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n", i+1, len(body), body)
		check(t, loader.Add(t.Context(), ingest.File{Body: strings.NewReader(record), Document: fmt.Sprint("file:///", i)}))
	}
	_, err := loader.Close()
	check(t, err)
	equal(t, "filtered", b.replay(recipe).Filtered, 1)
	equal(t, "the quads", fmt.Sprint(b.quads()), fmt.Sprint(want))
	equal(t, "changed by the same replay again", b.replay(recipe).Changed, 0)
}

// Two jobs fetch one URL, and the first capture's script is held up by its model.
func TestPreviousWaitsForItsOutcome(t *testing.T) {
	t.Parallel()
	a := newArchive(t)
	a.data("http://a.test/d")
	release := make(chan struct{})
	a.handle("http://model.test/", func(w http.ResponseWriter, r *http.Request) {
		<-release
		reply(200, `{"verdict": false}`)(w, r)
	})
	a.opts.ModelURLs = map[string]string{"slow": "http://model.test/"}
	a.serve()
	a.submit(with(`def filter(doc): return model("slow", 1).verdict`, spec(0, "http://a.test/d")))
	await(t, "the model is called", func() bool { return a.hits("http://model.test/") > 0 })
	second := a.submit(with(`def batch(doc): return [(iri(doc.url), iri("x:after"), doc.previous.outcome)]`, spec(1, "http://a.test/d")))
	await(t, "the second capture is made", func() bool { return a.status(second).Fetched > 0 })
	close(release)
	await(t, "the job ends", func() bool { return a.status(second).State.Ended() })
	a.holds(`<x:after> "filtered"`, true)
}

func TestModelVerdictsAreReused(t *testing.T) {
	t.Parallel()
	a := newArchive(t)
	a.handle("http://a.test/ham", turtle(`<> :name "ham" .`))
	a.handle("http://a.test/spam", turtle(`<> :name "spam" .`))
	var calls atomic.Int64
	a.handle("http://model.test/judge", func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Input string }
		if calls.Add(1) == 1 || json.NewDecoder(r.Body).Decode(&request) != nil {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintf(w, `{"verdict": %v, "explanation": "by its smell"}`, strings.Contains(request.Input, "spam"))
	})
	const recipe = `def filter(doc): return not model("spam", doc.text()).verdict`
	s := with(recipe, spec(0, "http://a.test/ham", "http://a.test/spam"))
	a.crawl(s)
	a.expect("http://a.test/ham failed the operator has not registered it")

	a.opts.ModelURLs = map[string]string{"spam": "http://model.test/judge"}
	a.crawl(s)
	a.expect("http://a.test/ham stored", "http://a.test/spam filtered")
	requests := len(a.asked("http://"))
	result := a.replay(recipe + " # again")
	equal(t, "kept, filtered and failed", fmt.Sprint(result.Documents, result.Filtered, result.Failed), "2 2 0")
	verdict := capturedb.Decision{Operator: "model", Input: "spam", Output: "true", Reason: "by its smell"}
	equal(t, "the verdict is in lineage", slices.Contains(a.reading("http://a.test/spam").Decisions, verdict), true)
	equal(t, "failed for want of a verdict", a.replay(`def filter(doc): return model("spam", "new").verdict`).Failed, 4)
	equal(t, "requests", len(a.asked("http://")), requests)
}

func TestRoutesToDestinations(t *testing.T) {
	t.Parallel()
	a, dir := newArchive(t), t.TempDir()
	a.handle("http://a.test/one", turtle(`<> :part _:x .`))
	a.handle("http://a.test/two", turtle(`<> :part _:x .`))
	const store = "http://store.test/data?graph="
	a.handle(store+"*", reply(400, "not today"))
	s := with(`def route(doc): return ["folder", "store"] if doc.url.endswith("one") else "folder"`, spec(0, "http://a.test/one", "http://a.test/two"))
	s.Destinations = map[string]string{"folder": dir, "store": "http://user:secret@store.test/data"}
	_, _, err := a.jobs.Submit(t.Context(), s, crawl.Access{})
	equal(t, "files are refused unless they are granted", errors.Is(err, crawl.ErrInvalid), true)
	run := func() crawl.Status {
		id, _, err := a.jobs.Submit(t.Context(), s, crawl.Access{WriteFiles: true})
		check(t, err)
		return a.finish(id)
	}
	written := func() (quads []string) {
		files, _ := filepath.Glob(filepath.Join(dir, "*"))
		for _, name := range files {
			text, err := os.ReadFile(name)
			check(t, err)
			for _, q := range storetest.Parse(t, string(text)) {
				equal(t, "the graph", q.Graph.String(), q.Subject.String())
				quads = append(quads, q.Object.String())
			}
		}
		return slices.Compact(quads)
	}

	equal(t, "the password is shown", strings.Contains(fmt.Sprint(run()), "secret"), false)
	a.expect(`http://a.test/one failed parked: the destination "store": HTTP 400 Bad Request: not today`, "http://a.test/two stored")
	a.holds("a.test/one", true)
	equal(t, "distinct blank nodes in the folder", len(written()), 2)

	a.handle(store+"*", reply(204, ""))
	run()
	a.expect("http://a.test/one unchanged the same statements", "http://a.test/two unchanged the same bytes")
	equal(t, "requests to the store", len(a.asked(store)), 2)
	a.handle("http://a.test/one", reply(410, ""))
	run()
	equal(t, "documents in the folder", len(written()), 1)
	equal(t, "requests to the store", len(a.asked(store)), 3)
}

// Nothing that a job names is exempt from the address guard.
func TestDestinationsMeetTheGuard(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		a.data("http://a.test/d")
		s := spec(0, "http://a.test/d")
		s.Destinations = map[string]string{"own": a.server.URL + "/store"}
		a.crawl(s)
		a.expect("http://a.test/d failed loopback")
		equal(t, "requests", len(a.asked(a.server.URL)), 0)
	})
}

// stamping returns a recipe that marks a document twice, as the work of its filter and of its batch.
func stamping(mark int64) string {
	return fmt.Sprintf(`
def filter(doc):
    reason("mark %d")
    return True
def batch(doc):
    return [(iri(doc.url), iri("x:mark"), "%[1]d")]
`, mark)
}

// checkStamps checks that each of n documents has one version, which is wholly
// that of the recipe in its reading, and returns how many each recipe has.
func (a *fixture) checkStamps(n int) map[int64]int {
	a.t.Helper()
	check(a.t, a.Store.Sync(a.t.Context()))
	marks := map[string][]string{}
	for _, q := range a.quads() {
		if f := strings.Fields(q); f[1] == "<x:mark>" {
			marks[f[0]] = append(marks[f[0]], f[2])
		}
	}
	equal(a.t, "documents", len(marks), n)
	versions := map[int64]int{}
	for url, e := range a.log(newest) {
		if e.Outcome == outcome.OutOfScope {
			continue
		}
		r, err := a.Catalog.Captures.ParseResult(a.t.Context(), e.Capture, 0)
		check(a.t, err)
		history, err := a.Store.Now().History(a.t.Context(), url)
		check(a.t, err)
		versions[r.Recipe]++
		equal(a.t, "the versions of "+url, len(history), 1)
		equal(a.t, "the marks of "+url, fmt.Sprint(marks["<"+url+">"]), fmt.Sprintf(`["%d"]`, r.Recipe))
		equal(a.t, "the reason of "+url, strings.Contains(fmt.Sprint(r.Decisions), fmt.Sprint("mark ", r.Recipe)), true)
	}
	return versions
}

// cluster makes the archive's store a remote one, and starts several workers.
func (a *fixture) cluster(workers int) {
	a.Store, a.clustered = storetest.NewRemote(a.t, 2), true
	for range workers {
		a.serve()
	}
}

func TestRecipeSwap(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*fixture){"one machine": func(a *fixture) { a.serve() }, "cluster": func(a *fixture) { a.cluster(3) }} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const documents = 400
			a := newArchive(t)
			s := with(stamping(1), tree(a.web, documents, 6, 2))
			// One document holds its descendants back, so that the job cannot end before the swap.
			const gate = "http://h2.tree.test/doc/14"
			swapped, serve := make(chan struct{}), a.pages[gate]
			a.handle(gate, func(w http.ResponseWriter, r *http.Request) { <-swapped; serve(w, r) })
			s.Timeout = crawl.Duration(time.Hour)
			start(a)
			id := a.submit(s)
			await(t, "some are stored", func() bool { return a.status(id).Documents >= 7 })
			_, err := a.jobs.SetRecipe(t.Context(), id, stamping(2))
			close(swapped)
			check(t, err)
			await(t, "the job ends", func() bool { return a.status(id).State.Ended() })
			a.audit(a.status(id))
			if versions := a.checkStamps(documents); versions[1] == 0 || versions[2] == 0 {
				t.Errorf("documents by recipe: %v", versions)
			}
			for i := range documents {
				equal(t, "fetches", a.hits(fmt.Sprintf("http://h%d.tree.test/doc/%d", i%6, i)), 1)
			}
		})
	}
}

// A capture that is left pending is finished by the version that it began with,
// since the store may have that one's work already.
func TestPendingCaptureKeepsItsRecipe(t *testing.T) {
	t.Parallel()
	a := newArchive(t)
	a.data("http://a.test/d")
	a.handle("http://model.test/", func(_ http.ResponseWriter, r *http.Request) {
		_ = json.NewDecoder(r.Body).Decode(new(any))
		<-r.Context().Done()
	})
	a.opts.ModelURLs = map[string]string{"m": "http://model.test/"}
	stop := a.serve()
	id := a.submit(with(stamping(1)+`def route(doc): model("m", 1)`, spec(0, "http://a.test/d")))
	await(t, "the model is called", func() bool { return a.hits("http://model.test/") > 0 })
	stop()
	_, err := a.jobs.SetRecipe(t.Context(), id, stamping(2))
	check(t, err)
	a.handle("http://model.test/", reply(200, `{"verdict": 1}`))
	a.finish(id)
	equal(t, "documents by recipe", fmt.Sprint(a.checkStamps(1)), "map[1:1]")
}
