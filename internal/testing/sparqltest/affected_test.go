package sparqltest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/lodestone/lodestone/internal/service/lineage"
	"github.com/lodestone/lodestone/internal/testing/storetest"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
	"github.com/lodestone/lodestone/sparql"
)

// A change leads from one snapshot to the next.
type change struct {
	before, after *rdfstore.Snapshot
	quads         []rdf.Quad
}

// randomChanges edits a few triples of one graph at a time, and sometimes empties it.
func randomChanges(t *testing.T, shards int) (changes []change) {
	store, random := storetest.New(t, shards), rand.New(rand.NewPCG(5, uint64(shards)))
	pick := func(terms []string) string { return terms[random.IntN(len(terms))] }
	graphs := map[string][]string{}
	for round := range 40 {
		graph, before := strings.Trim(pick(graphNames), "<>"), store.Now()
		lines := slices.DeleteFunc(graphs[graph], func(string) bool { return random.IntN(7) == 0 || round%13 == 12 })
		for i := 0; i < 3 && round%13 != 12; i++ {
			lines = append(lines, fmt.Sprintln(pick(resources), pick(predicates), pick(objects), "."))
		}
		graphs[graph] = lines
		storetest.Put(t, store, graph, time.Unix(int64(1e9+round), 0), storetest.Parse(t, strings.Join(lines, "")))
		c := change{before: before, after: store.Now()}
		err := c.after.Diff(t.Context(), before, graph, func(q rdf.Quad, _ bool) error {
			c.quads = append(c.quads, q.Clone())
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		changes = append(changes, c)
	}
	return changes
}

// difference returns how much more often each row is in the answer after the change than before.
func (c change) difference(t *rapid.T, query *sparql.Query) map[string]int {
	counts := map[string]int{}
	for sign, dataset := range map[int]sparql.Dataset{-1: c.before, +1: c.after} {
		result, err := query.Run(t.Context(), dataset, sparql.Options{})
		if err != nil {
			t.Fatal(err)
		}
		_, rows := lineage.Table(result)
		for row, err := range rows {
			if err != nil {
				t.Fatal(err)
			}
			counts[fmt.Sprint(row)] += sign
		}
	}
	maps.DeleteFunc(counts, func(_ string, n int) bool { return n == 0 })
	return counts
}

func TestANarrowedQueryChangesAsTheWholeOneDoes(t *testing.T) {
	t.Parallel()
	changes, narrowedAndChanged := slices.Concat(randomChanges(t, 1), randomChanges(t, 2)), 0
	rapid.Check(t, func(t *rapid.T) {
		g := &generator{T: t}
		text := fmt.Sprintf(g.pick(
			"SELECT * %s", "SELECT ?b %s ORDER BY ?a", "SELECT DISTINCT ?a ?c %s", "SELECT * FROM <x:0> FROM NAMED <x:g> %s",
			"SELECT ?a (COUNT(*) AS ?n) %s GROUP BY ?a HAVING (COUNT(*) < 9)", "SELECT DISTINCT ?a (COUNT(?c) AS ?n) %s GROUP BY ?a ?b",
			"CONSTRUCT { ?a <x:p> ?b . ?a <x:p> ?c } %s", "CONSTRUCT { ?a <x:p> ?b . ?b <x:p> ?a } %s",
		), g.pattern(3).text)
		whole, err := sparql.Parse(text, "")
		if err != nil {
			t.Fatal(err)
		}
		for range 3 {
			c := changes[g.below(len(changes))]
			narrowed, err := whole.Affected(t.Context(), c.quads, c.before, c.after, sparql.Options{})
			if err != nil {
				t.Fatalf("%s: %v", text, err)
			}
			if narrowed == whole {
				continue
			}
			got, want := c.difference(t, narrowed), c.difference(t, whole)
			if !maps.Equal(got, want) {
				t.Fatalf("QUERY %s\nafter a change of %v:\n got %v\nwant %v", text, c.quads, got, want)
			}
			narrowedAndChanged += min(len(want), 1)
		}
	})
	if narrowedAndChanged < 300 {
		t.Errorf("only %d cases were narrowed and had a change", narrowedAndChanged)
	}
}
