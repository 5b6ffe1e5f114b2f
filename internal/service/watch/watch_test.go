package watch_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/service/lineage"
	"github.com/lodestone/lodestone/internal/service/watch"
)

func TestUntouchedWatchesAreNotEvaluated(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.put("x:d", minute(0), `:s :name "Ada" ; a :Person ; :age 36 .`)
	f.add(watch.Spec{Name: "names", Query: `SELECT * { ?s :name ?n }`})
	f.add(watch.Spec{Name: "places", Query: `SELECT * { ?s a :Place }`})
	f.start()
	f.put("x:d", minute(1), `:s :name "Ada" ; a :Author ; :age 37 .`)
	f.put("x:d", minute(-5), `:s :name "Augusta" .`) // history, which the present does not show
	f.expect("names")
	f.expect("places")
	if n := f.engine.Evaluations(); n != 0 {
		t.Errorf("%d evaluations", n)
	}
	f.put("x:d", minute(2), `:s :name "Lovelace" .`)
	f.expect("names", "change 2 +x:s,Lovelace -x:s,Ada")
	if n := f.engine.Evaluations(); n != 2 {
		t.Errorf("%d evaluations, want those before and after", n)
	}
}

func TestEachChangeNamesItsCapture(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.put("x:names", minute(0), `:a :name "A" . :b :name "B" .`)
	f.add(watch.Spec{Name: "w", Query: `SELECT ?n ?age { ?s :name ?n OPTIONAL { ?s :age ?age } }`})
	loader := ingest.NewLoader(t.Context(), f.Archive, ingest.LoadOptions{})
	for document, turtle := range map[string]string{"x:A": `:a :age 1 .`, "x:B": `:b :age 2 .`, "x:C": `:c :name "C" .`} {
		check(t, loader.Add(t.Context(), f.file(document, minute(1), turtle)))
	}
	_, err := loader.Close()
	check(t, err)
	f.start()
	f.expect("w", "change 1 +A,1 +B,2 +C,_ -A,_ -B,_")
	for _, c := range f.events("w")[0].Changes {
		if len(c.Captures) != 1 || c.Captures[0].Document != "x:"+string(c.Row["n"].Value()) {
			t.Errorf("%s %v is put down to %v", c.Op, c.Row, c.Captures)
		}
	}
}

func TestStartFromThePast(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.put("x:d", minute(30), `:s :v 3 .`)
	f.put("x:d", minute(10), `:s :v 1 .`)
	f.put("x:d", minute(20), `:s :v 2 .`)
	f.put("x:d", minute(25), `:s :v 2 .`)
	f.add(watch.Spec{Name: "w", From: minute(15), Initial: true, Query: `SELECT ?v { ?s :v ?v }`})
	f.put("x:d", minute(40), `:s :v 4 .`)
	f.start()
	f.expect("w", "initial 15 +1", "change 20 +2 -1", "change 30 +3 -2", "change 40 +4 -3")
	f.expectSources("w", 3, "x:d@25", "x:d@30")
}

// expectSources checks the versions that each of an event's changes rests on.
func (f *fixture) expectSources(name string, id int, want ...string) {
	f.t.Helper()
	e := f.events(name)[id-1]
	check(f.t, f.watches.Explainer().Explain(f.t.Context(), f.status(name), &e, lineage.Page{Limit: 100}))
	var got []string
	for _, c := range e.Changes {
		var sources []string
		for _, s := range c.Lineage.Sources {
			sources = append(sources, fmt.Sprintf("%s@%d", s.Document, s.Time.Sub(origin)/time.Minute))
		}
		slices.Sort(sources)
		got = append(got, strings.Join(slices.Compact(sources), " "))
	}
	if !slices.Equal(got, want) {
		f.t.Errorf("sources of event %d of %s:\n got %q\nwant %q", id, name, got, want)
	}
}

func TestLargeStepsComeInParts(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.add(watch.Spec{Name: "w", Query: `SELECT ?v { ?s :v ?v }`})
	var turtle strings.Builder
	for i := range 2500 {
		fmt.Fprintf(&turtle, ":s :v %d .\n", i)
	}
	f.put("x:d", minute(0), turtle.String())
	f.start()
	var got []string
	for _, e := range f.events("w") {
		got = append(got, fmt.Sprint(len(e.Changes), e.More))
	}
	if want := []string{"1000 true", "1000 true", "500 false"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAStuckWatchHoldsUpNoOtherAndLosesNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.add(watch.Spec{Name: "large", Query: `SELECT ?a ?b { ?s :v ?a, ?b }`})
	f.add(watch.Spec{Name: "small", Query: `ASK { ?s :v 1 }`})
	var turtle strings.Builder
	for i := range 150 {
		fmt.Fprintf(&turtle, ":s :v %d .\n", i)
	}
	f.put("x:d", minute(0), turtle.String())
	f.opts.Memory = 1 << 20
	f.start()
	f.expect("small", "change 0 +")
	if _, err := f.watches.CatchUp(t.Context(), "large"); err == nil || !strings.Contains(err.Error(), "stuck") {
		t.Errorf("got %v", err)
	}
	f.opts.Memory = 0
	f.start()
	rows := 0
	for _, e := range f.events("large") {
		rows += len(e.Changes)
	}
	if rows != 150*150 {
		t.Errorf("%d rows", rows)
	}
}

func TestLineagePassesThroughDerivedGraphs(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.put("x:names", minute(1), `:a :name "A" .`)
	f.put("x:other", minute(2), `:b :name "B" .`)
	f.add(watch.Spec{Name: "cards", Into: "x:cards", Query: `CONSTRUCT { ?s :card ?n } { ?s :name ?n ; :age ?age }`})
	f.add(watch.Spec{Name: "tags", Into: "x:tags", Query: `CONSTRUCT { [] :tag ?n } { GRAPH :cards { ?s :card ?n } }`})
	f.add(watch.Spec{Name: "w", Query: `SELECT ?n { ?tag :tag ?n }`})
	f.start()
	f.settle()
	f.put("x:ages", minute(3), `:a :age 1 .`)
	f.expect("w", "change 3 +A")
	check(t, f.watches.Remove(t.Context(), "cards"))
	f.put("x:ages", minute(4), `:b :age 1 .`)
	f.expect("w", "change 3 +A")
	f.expectSources("w", 1, "x:ages@3 x:cards@3 x:names@1 x:tags@3")
}

func TestAWatchSeesANewDerivedGraphAppear(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.put("x:d", minute(1), `:a :name "A" .`)
	f.add(watch.Spec{Name: "w", Query: `SELECT ?n { ?s :label ?n }`})
	f.start()
	f.expect("w")
	f.add(watch.Spec{Into: "x:labels", Query: `CONSTRUCT { ?s :label ?n } { ?s :name ?n }`})
	f.expect("w", "change 1 +A")
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.add(watch.Spec{Name: "one", Into: "x:1", Query: `CONSTRUCT { ?s :b ?o } { ?s :a ?o }`})
	f.add(watch.Spec{Name: "two", Into: "x:2", Query: `CONSTRUCT { ?s :c ?o } { ?s :b ?o }`})
	const closing = `CONSTRUCT { ?s :a ?o } { ?s :c ?o }`
	for want, spec := range map[string]watch.Spec{
		"one reads <x:3>, which new writes; new reads <x:2>, which two writes; two reads <x:1>, which one writes": {Into: "x:3", Query: closing},
		"new reads <x:3>, which new writes": {Into: "x:3", Query: `CONSTRUCT { ?s :z ?o } { GRAPH :3 { ?o :z ?s } }`},
		"watch one keeps the graph":         {Into: "x:1", Query: `CONSTRUCT {} {}`},
		"needs a CONSTRUCT":                 {Into: "x:3", Query: `ASK {}`},
		"absolute IRI":                      {Into: "x:a b", Query: `CONSTRUCT {} {}`},
		"line 1":                            {Query: `ASK {`},
		"uses NOW, RAND":                    {Query: `SELECT (RAND() AS ?r) {}`},
		"no longer than the window":         {Query: `ASK {}`, Window: hour, Slide: 2 * hour},
		"at least one":                      {Query: `ASK {}`, Window: -hour},
		`not "later"`:                       {Query: `ASK {}`, Window: hour, Late: "later"},
		"in the future":                     {Query: `ASK {}`, From: time.Now().Add(time.Hour)},
		"http or https":                     {Query: `ASK {}`, Webhook: "file:///hook"},
		"not a subject":                     {Query: `ASK {}`, Subject: "alerts.>"},
		"the archive's own":                 {Query: `ASK {}`, Subject: "lodestone.log.record"},
		"has no query":                      {Query: `ASK {}`, Trends: true},
	} {
		spec.Name, spec.Query = "new", prefix+spec.Query
		_, err := f.watches.Add(t.Context(), spec, crawl.Access{})
		if !errors.Is(err, watch.ErrInvalid) && !errors.Is(err, watch.ErrConflict) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	f.add(watch.Spec{Into: "x:3", Query: closing, Window: hour})
	f.add(watch.Spec{Into: "x:4", Query: `CONSTRUCT { ?s :a ?o } FROM :source { ?s :c ?o }`})
}
