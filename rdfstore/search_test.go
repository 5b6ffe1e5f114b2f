package rdfstore_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/base/fulltext"
	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/base/memgraph"
	"github.com/lodestone/lodestone/internal/testing/storetest"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
)

func searchFor(t *testing.T, text string, limit int) fulltext.Search {
	query, err := fulltext.Syntax{}.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return fulltext.Search{Query: query, Limit: limit, Memory: 1 << 30}
}

func TestWordsAsPeopleTypeThem(t *testing.T) {
	g := memgraph.New("x:g")
	for _, text := range []string{"Łódź", "Tromsø", "Đà Nẵng", "Gießen", "パン屋", "バンド", "富士山の雪", "l’eau douce", "ΟΔΌΣ", "İzmir", "Ice\u00adberg", "sea-ice", "ice, sea"} {
		g.Add(rdf.Quad{Subject: rdf.IRI("x:s"), Predicate: rdf.IRI("x:p"), Object: rdf.String(text)})
	}
	for text, want := range map[string]string{
		"Lodz": "Łódź", "tromso": "Tromsø", "Da Nang": "Đà Nẵng", "GIESSEN": "Gießen", "パン": "パン屋", "ﾊﾞﾝ": "バンド", "士山": "富士山の雪", "山士": "",
		"eau": "l’eau douce", "οδος": "ΟΔΌΣ", "izmir": "İzmir", "iceberg": "Ice\u00adberg", "*berg": "Ice\u00adberg", `"sea ice"`: "sea-ice",
		`sea -"sea ice"`: "ice, sea", "ice* NOT sea": "Ice\u00adberg", "(lodz OR x) AND lod*": "Łódź", "lod": "",
	} {
		hits, err := searchFor(t, text, 10).Statements(t.Context(), g.Shards())
		got := ""
		for _, hit := range hits {
			got += string(hit.Literal.Value())
		}
		if err != nil || got != want {
			t.Errorf("%s finds %q, not %q: %v", text, got, want, err)
		}
	}
}

var searchWords = strings.Fields("sea ice iceberg arctic model snow 雪 山 Łódź ice sea")

func randomPhrase(r *rand.Rand, most int) string {
	words := make([]string, 1+r.IntN(most))
	for i := range words {
		words[i] = searchWords[r.IntN(len(searchWords))]
		if r.IntN(4) == 0 {
			words[i] = fmt.Sprint("w", r.IntN(300))
		}
	}
	return strings.Join(words, " ")
}

func randomTexts(r *rand.Rand) (quads []rdf.Quad) {
	predicates := []string{fulltext.LabelPredicates[1], "x:comment"}
	resource := func() rdf.Term { return rdf.IRI(fmt.Sprint("x:s", r.IntN(600))) }
	for range r.IntN(3) * 400 {
		quads = append(quads, rdf.Quad{Subject: resource(), Predicate: rdf.IRI(predicates[r.IntN(2)]), Object: rdf.String(randomPhrase(r, 6))})
		if r.IntN(4) == 0 {
			quads = append(quads, rdf.Quad{Subject: resource(), Predicate: rdf.IRI("x:link"), Object: resource()})
		}
	}
	return quads
}

// checkSearch compares a snapshot's hits with a scan of its triples, and their order and scores with those on a copy that has no index.
func checkSearch(t *testing.T, snapshot *rdfstore.Snapshot, text string) {
	t.Helper()
	all, plain := searchFor(t, text, 1<<20), memgraph.New("x:g")
	var want, got []string
	var splitter fulltext.Splitter
	err := snapshot.Triples(t.Context(), nil, func(q rdf.Quad) error {
		plain.Add(q)
		if q.Object.IsString() && all.Query.Matches(splitter.Words(q.Object.Value())) {
			want = append(want, q.String())
		}
		return nil
	})
	hits, hitsErr := all.Statements(t.Context(), snapshot.Shards())
	for _, hit := range hits {
		got = append(got, rdf.Quad{Subject: hit.Subject, Predicate: hit.Predicate, Object: hit.Literal}.String())
	}
	slices.Sort(want)
	slices.Sort(got)
	if err != nil || hitsErr != nil || !slices.Equal(got, want) {
		t.Fatalf("%s: %d hits, and a scan has %d: %v, %v", text, len(got), len(want), err, hitsErr)
	}
	few := searchFor(t, text, 7)
	if first, err := few.Statements(t.Context(), snapshot.Shards()); err != nil || len(hits) > 0 && !reflect.DeepEqual(first, hits[:min(7, len(hits))]) {
		t.Fatalf("%s: the best 7 are not the first of all: %v", text, err)
	}
	var ranked [2][]fulltext.Resource
	for i, shards := range [][]index.Shard{snapshot.Shards(), plain.Shards()} {
		if ranked[i], err = few.Resources(t.Context(), shards, 0); err != nil {
			t.Fatal(err)
		}
	}
	if !reflect.DeepEqual(ranked[0], ranked[1]) {
		t.Fatalf("%s: the resources are\n%v\nand without an index\n%v", text, ranked[0], ranked[1])
	}
}

func TestSearchEqualsAScan(t *testing.T) {
	for seed, store := range []*rdfstore.Store{storetest.New(t, 1), storetest.New(t, 3), storetest.NewRemote(t, 2)} {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(uint64(seed), 0))
			day := func() time.Time { return time.Date(2020, 1, 1+r.IntN(20), 0, 0, 0, 0, time.UTC) }
			for step := range 11 {
				document := fmt.Sprint("http://a.test/", r.IntN(4))
				var err error
				switch {
				case step%4 == 3:
					err = store.Compact(t.Context())
				case step%7 == 6:
					err = store.Forget(t.Context(), []string{document}, nil)
				default:
					storetest.Put(t, store, document, day(), randomTexts(r))
				}
				past, pastErr := store.At(day(), rdfstore.Epoch{})
				if err != nil || pastErr != nil {
					t.Fatal(err, pastErr)
				}
				snapshots := []*rdfstore.Snapshot{store.Now(), past}
				for i, form := range []string{"%s %.0s", `"%s" %.0s`, "%s OR %s*", "%s NOT (%s)"} {
					checkSearch(t, snapshots[(i+step)%2], fmt.Sprintf(form, randomPhrase(r, 2), randomPhrase(r, 2)))
				}
			}
		})
	}
}

func TestWordIndexIsDerivedData(t *testing.T) {
	dir := t.TempDir()
	var store *rdfstore.Store
	open := func() {
		var err error
		if store, err = rdfstore.Open(t.Context(), dir, rdfstore.Options{}); err != nil {
			t.Fatal(err)
		}
	}
	withWord := func() (names []string) {
		all, _ := filepath.Glob(filepath.Join(dir, "*", "*.words*"))
		return slices.DeleteFunc(all, func(name string) bool {
			content, _ := os.ReadFile(name)
			return !bytes.Contains(content, []byte("zebra"))
		})
	}
	reopenDamaged := func() {
		names := withWord()
		if err := store.Close(); err != nil || len(names) != 1 {
			t.Fatal(names, err)
		}
		content, _ := os.ReadFile(names[0])
		content[100]++
		if err := os.WriteFile(names[0], content, 0o644); err != nil {
			t.Fatal(err)
		}
		open()
	}
	open()
	defer func() { _ = store.Close() }()
	var quads []rdf.Quad
	for i := range 20_000 {
		quads = append(quads, rdf.Quad{Subject: rdf.IRI("x:s"), Predicate: rdf.IRI("x:p"), Object: rdf.String(fmt.Sprint("a n", i))})
	}
	storetest.Put(t, store, "x:kept", time.Now(), quads)
	storetest.Put(t, store, "x:secret", time.Now(), storetest.Parse(t, `<x:s> <x:p> "zebra" .`))
	if err := store.Compact(t.Context()); err != nil {
		t.Fatal(err)
	}
	checkSearch(t, store.Now(), "zebra")
	reopenDamaged()
	checkSearch(t, store.Now(), "a n7")
	reopenDamaged()
	if err := store.Verify(t.Context(), func(v rdfstore.Verdict) error { return v.Damage }); err != nil || len(withWord()) > 0 {
		t.Errorf("a check leaves %v: %v", withWord(), err)
	}
	before := store.Now()
	checkSearch(t, before, "zebra")
	if err := store.Forget(t.Context(), []string{"x:secret"}, nil); err != nil {
		t.Fatal(err)
	}
	checkSearch(t, before, "zebra")
	checkSearch(t, store.Now(), "zebra")
	if names := withWord(); len(names) > 0 {
		t.Errorf("a forgotten word is still in %v", names)
	}
}
