package watch_test

import (
	"bufio"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/datafolder"
	"github.com/lodestone/lodestone/internal/service/lineage"
	"github.com/lodestone/lodestone/internal/service/watch"
	"github.com/lodestone/lodestone/internal/testing/storetest"
	"github.com/lodestone/lodestone/internal/testing/testenv"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
	"github.com/lodestone/lodestone/sparql"
)

var seeds = flag.Int("seeds", 2, "how many random histories to kill a process in")

// A story is random watches, and random commits for them to follow.
type story struct {
	watches []watch.Spec // those that derive graphs come first, each after its inputs
	commits [][]version
}

type version struct {
	document string
	time     time.Time
	capture  int64
	quads    []rdf.Quad
}

// firstCapture is far beyond the numbers that derived graphs take.
const firstCapture = 1_000_000

func newStory(seed uint64) (s story) {
	random := rand.New(rand.NewPCG(seed, 8))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	s.watches = []watch.Spec{
		{Into: "x:both", Query: `CONSTRUCT { ?s :a ?o } { ?s :a ?o ; :b ?o2 }`},
		{Into: "x:twice", Query: `CONSTRUCT { ?s :twice ?z } { ?s :a ?o . ?o :b ?z }`},
		{Into: "x:lone", Query: `CONSTRUCT { ?s :lone ?z } { ?s :twice ?z FILTER NOT EXISTS { ?z :c ?s } }`},
		{Query: `SELECT * { { ?s :a ?o . ?o :b ?z } MINUS { ?s :twice ?z } }`}, // has rows only in half an update
	}
	for _, shape := range []string{
		`SELECT ?s { ?s P ?o }`,
		`SELECT * { ?s P ?o OPTIONAL { ?o P ?z } }`,
		`SELECT * { ?s P ?o OPTIONAL { ?s P ?z FILTER(?z != ?o) } OPTIONAL { ?z P N } }`,
		`ASK { N P ?o . ?o P N }`,
		`ASK { ?s P N FILTER NOT EXISTS { ?s P ?o } }`,
		`SELECT ?s (COUNT(*) AS ?n) (MAX(STR(?o)) AS ?last) { ?s P ?o } GROUP BY ?s HAVING (COUNT(*) > 1)`,
		`SELECT (COUNT(*) AS ?n) { ?s ?p ?o }`,
		`SELECT ?g (COUNT(DISTINCT ?s) AS ?n) { GRAPH ?g { ?s P ?o } } GROUP BY ?g`,
		`SELECT ?g { GRAPH ?g {} }`,
		`SELECT * FROM :d1 FROM :twice { ?s ?p N }`,
		`SELECT DISTINCT ?o { N P+ ?o } ORDER BY ?o LIMIT 3`,
		`SELECT * { { ?s P N } UNION { N P ?s } MINUS { ?s P N } }`,
		`CONSTRUCT { ?o :inverse ?s } { ?s P/P ?o }`,
	} {
		for strings.Contains(shape, " N ") {
			shape = strings.Replace(shape, " N ", fmt.Sprintf(" :n%d ", random.IntN(5)), 1)
		}
		for _, place := range []string{" P ", " P+", " P/", "/P "} {
			for strings.Contains(shape, place) {
				shape = strings.Replace(shape, place, place[:1]+pick(":a", ":b", ":c", ":a", ":b", ":twice", ":lone")+place[2:], 1)
			}
		}
		s.watches = append(s.watches, watch.Spec{Query: shape})
	}
	for i := range s.watches {
		s.watches[i].Name = fmt.Sprint("w", i)
	}

	node, capture := func() rdf.Term { return rdf.IRI(fmt.Sprint("x:n", random.IntN(5))) }, int64(firstCapture)
	for i := range 60 {
		var commit []version
		for range 1 + random.IntN(3) {
			capture++
			v := version{document: fmt.Sprint("x:d", random.IntN(6)), time: minute(10 * (i - random.IntN(8))), capture: capture}
			for range random.IntN(6) {
				q := rdf.Quad{Subject: node(), Predicate: rdf.IRI(pick("x:a", "x:b", "x:c")), Object: node()}
				if random.IntN(5) == 0 {
					q.Graph = rdf.IRI("x:shared")
				}
				v.quads = append(v.quads, q)
			}
			commit = append(commit, v)
		}
		s.commits = append(s.commits, commit)
	}
	return s
}

// commit is safe to repeat.
func commit(t testing.TB, store *rdfstore.Store, versions []version) {
	var all []rdfstore.Version
	for _, v := range versions {
		draft := store.NewDraft(t.Context(), v.document)
		for _, q := range v.quads {
			check(t, draft.Add(q))
		}
		content, err := draft.Finish()
		check(t, err)
		all = append(all, rdfstore.Version{Document: v.document, Time: v.time, Capture: v.capture, Content: content})
	}
	_, err := store.Commit(t.Context(), all)
	check(t, err)
}

// evaluate answers a query in full.
func evaluate(t testing.TB, store *rdfstore.Store, text string) (rows map[string]int, triples []rdf.Quad) {
	query, err := sparql.Parse(prefix+text, "")
	check(t, err)
	result, err := query.Run(t.Context(), store.Now(), sparql.Options{})
	check(t, err)
	rows = map[string]int{}
	_, table := lineage.Table(result)
	for terms, err := range table {
		check(t, err)
		var cells []string
		for _, term := range terms {
			if cells = append(cells, "_"); len(term) > 0 {
				cells[len(cells)-1] = string(term.Value())
			}
		}
		if rows[strings.Join(cells, ",")]++; query.Form() == sparql.Construct {
			triples = append(triples, rdf.Quad{Subject: terms[0], Predicate: terms[1], Object: terms[2]}.Clone())
		}
	}
	return rows, triples
}

type expectation struct {
	changes string
	commit  []version
}

// expected plays a story on a store of its own, with no engine: after each commit
// it derives the graphs in turn, and evaluates every query in full.
func (s story) expected(t testing.TB) map[string][]expectation {
	store, want, answers := storetest.New(t, 1), map[string][]expectation{}, map[string]map[string]int{}
	for _, w := range s.watches {
		answers[w.Name], _ = evaluate(t, store, w.Query)
	}
	for _, versions := range s.commits {
		commit(t, store, versions)
		for _, w := range s.watches {
			if w.Into == "x:both" { // which would see itself
				storetest.Put(t, store, w.Into, origin, nil)
			}
			rows, triples := evaluate(t, store, w.Query)
			if w.Into != "" {
				storetest.Put(t, store, w.Into, origin, triples)
			}
			var diff []string
			for row, n := range rows {
				diff = append(diff, slices.Repeat([]string{"+" + row}, max(n-answers[w.Name][row], 0))...)
			}
			for row, n := range answers[w.Name] {
				diff = append(diff, slices.Repeat([]string{"-" + row}, max(n-rows[row], 0))...)
			}
			if answers[w.Name] = rows; len(diff) > 0 {
				slices.Sort(diff)
				want[w.Name] = append(want[w.Name], expectation{strings.Join(diff, " "), versions})
			}
		}
	}
	return want
}

// begin adds the story's watches, and one with sliding windows that are often corrected.
func (s story) begin(f *fixture) {
	for _, w := range s.watches {
		f.add(w)
	}
	f.add(watch.Spec{Name: "windows", Window: hour, Slide: hour / 2, Query: `SELECT (COUNT(*) AS ?n) { ?s :c ?o }`})
	f.start()
	f.settle()
}

func (s story) verify(f *fixture) {
	t, want, total := f.t, s.expected(f.t), 0
	for _, w := range s.watches {
		events := slices.DeleteFunc(f.events(w.Name), func(e watch.Event) bool { return e.Type == watch.InitialEvent })
		if total += len(events); len(events) != len(want[w.Name]) {
			t.Errorf("%s: %d events, want %d", w.Query, len(events), len(want[w.Name]))
		}
		for i, e := range events[:min(len(events), len(want[w.Name]))] {
			step := want[w.Name][i]
			if changes(e) != step.changes {
				t.Fatalf("%s: event %d is %s, want %s", w.Query, e.ID, changes(e), step.changes)
			}
			for _, c := range e.Changes {
				foreign := func(cause watch.Cause) bool {
					return cause.Capture > firstCapture && !slices.ContainsFunc(step.commit, func(v version) bool { return v.capture == cause.Capture })
				}
				if len(c.Captures) == 0 || slices.ContainsFunc(c.Captures, foreign) {
					t.Fatalf("%s: event %d names the captures %v", w.Query, e.ID, c.Captures)
				}
			}
		}
	}
	if total < 3*len(s.commits) {
		t.Errorf("the story gave only %d events", total)
	}
	got := windowResults(f.events("windows"))
	maps.DeleteFunc(got, func(_ time.Time, count string) bool { return count == "0" })
	if want := s.windowCounts(); !maps.Equal(got, want) {
		t.Errorf("windows:\n got %v\nwant %v", got, want)
	}
}

// windowResults returns, by their ends, the one-row results that windows were last given.
func windowResults(events []watch.Event) map[time.Time]string {
	results := map[time.Time]string{}
	for _, e := range events {
		for _, c := range e.Changes {
			if text := rowText(e, c); c.Op == watch.Added {
				results[e.Time] += text
			} else {
				results[e.Time] = strings.Replace(results[e.Time], text, "", 1)
			}
		}
	}
	return results
}

func (s story) windowCounts() map[time.Time]string {
	shown := map[string]version{}
	for _, v := range slices.Concat(s.commits...) {
		shown[v.document+v.time.String()] = v
	}
	counts := map[time.Time]string{}
	for end := -120; end < 720; end += 30 {
		triples := map[string]bool{}
		for _, v := range shown {
			for _, q := range v.quads {
				if q.Predicate.Is("x:c") && !v.time.Before(minute(end-60)) && v.time.Before(minute(end)) {
					triples[string(q.Subject)+string(q.Object)] = true
				}
			}
		}
		if len(triples) > 0 {
			counts[minute(end)] = strconv.Itoa(len(triples))
		}
	}
	return counts
}

// TestVictim is the process that TestChangesAcrossKills kills. It prints the number of each commit.
func TestVictim(t *testing.T) {
	var dir string
	var seed uint64
	var next int
	if _, err := fmt.Sscanf(os.Getenv("STANDING_TEST_VICTIM"), "%q %d %d", &dir, &seed, &next); err != nil {
		t.Skip("only run by TestChangesAcrossKills")
	}
	a, err := datafolder.Open(t.Context(), dir, datafolder.Options{})
	check(t, err)
	over(t, &a.Archive).start()
	for commits := newStory(seed).commits; next < len(commits); next++ {
		commit(t, a.Store, commits[next])
		fmt.Println(next)
		time.Sleep(time.Duration(next%3) * 15 * time.Millisecond)
	}
	time.Sleep(5 * time.Minute)
}

func TestChangesAcrossKills(t *testing.T) {
	t.Parallel()
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			s, dir, random := newStory(seed), t.TempDir(), rand.New(rand.NewPCG(seed, 9))
			holding := func(use func(*fixture)) {
				a, err := datafolder.Open(t.Context(), dir, datafolder.Options{Shards: 1 + int(seed%3)})
				check(t, err)
				f := over(t, &a.Archive)
				defer func() {
					f.stop()
					check(t, a.Close())
				}()
				use(f)
			}
			holding(s.begin)
			for next := 0; next < len(s.commits); {
				victim := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestVictim$")
				victim.Env = append(os.Environ(), fmt.Sprintf("STANDING_TEST_VICTIM=%q %d %d", dir, seed, next))
				out, err := victim.StdoutPipe()
				check(t, err)
				check(t, victim.Start())
				for lines, last := bufio.NewScanner(out), min(next+2+random.IntN(12), len(s.commits)); next < last; next++ {
					if lines.Scan(); lines.Text() != strconv.Itoa(next) {
						t.Fatalf("the victim said %q", lines.Text())
					}
				}
				time.Sleep(time.Duration(random.IntN(60_000)) * time.Microsecond)
				check(t, victim.Process.Kill())
				_ = victim.Wait()
			}
			holding(func(f *fixture) {
				f.start()
				s.verify(f)
			})
		})
	}
}

func TestChangesOnACluster(t *testing.T) {
	t.Parallel()
	db, err := catalog.DialPostgres(testenv.Postgres(t), catalog.PostgresOptions{})
	check(t, err)
	c, err := catalog.OnPostgres(t.Context(), db)
	check(t, err)
	t.Cleanup(func() { check(t, c.Close()) })
	s, f := newStory(100), over(t, &archive.Archive{Store: storetest.NewRemote(t, 2), Catalog: c})
	s.commits = s.commits[:12]
	s.begin(f)
	for i, versions := range s.commits {
		if commit(t, f.Store, versions); i%5 == 2 {
			f.start() // as another leader would
		}
	}
	s.verify(f)
}
