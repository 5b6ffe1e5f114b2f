package sparqltest

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/testing/storetest"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
	"github.com/lodestone/lodestone/sparql"
)

// TestMain seeds the property tests. Flags on the command line still win.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "3000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// A sample is random data, and its datasets in stores of different shapes and behind a Matcher.
type sample struct {
	named    map[string][]triple
	datasets map[string]sparql.Dataset
}

// tuned is a dataset that the evaluator treats as if it were large.
type tuned struct {
	sparql.Dataset
	tuning index.Tuning
}

func (d tuned) Tuning() index.Tuning { return d.tuning }

// encoded is a dataset whose requests and replies go through the bytes that another process would get.
type encoded struct{ sparql.Dataset }

func (d encoded) Shards() (shards []index.Shard) {
	for _, shard := range d.Dataset.Shards() {
		shards = append(shards, encodedShard{shard})
	}
	return shards
}

type encodedShard struct{ index.Shard }

func (s encodedShard) Do(ctx context.Context, request index.Request) error {
	var reply bytes.Buffer
	question, err := request.Encode()
	if err := errors.Join(err, sparql.AnswerShard(ctx, s.Shard, question, &reply)); err != nil {
		return err
	}
	return request.ReadReply(&reply)
}

// largeGraph is the size of the last sample's graphs, which is enough for merges and radix sorts.
const largeGraph = 240

func newSamples(t *testing.T) []sample {
	stores := []*rdfstore.Store{storetest.New(t, 1), storetest.New(t, 3)}
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(terms []string) string { return terms[random.IntN(len(terms))] }
	var samples []sample
	for round, size := range []int{3, 6, 9, 12, 14, 8, 10, largeGraph} {
		subjects, values := resources, objects
		for i := len(resources); i < size/3; i++ {
			subjects = append(slices.Clone(subjects), fmt.Sprintf("<x:%d>", i))
			values = append(slices.Clone(values), subjects[i])
		}
		s := sample{map[string][]triple{}, map[string]sparql.Dataset{}}
		for _, graph := range graphNames {
			var text strings.Builder
			for range random.IntN(size) + size/4 {
				next := triple{pick(subjects), pick(predicates), pick(values)}
				if !slices.Contains(s.named[graph], next) {
					s.named[graph] = append(s.named[graph], next)
					fmt.Fprintln(&text, next[0], next[1], next[2], ".")
				}
			}
			for _, store := range stores {
				storetest.Put(t, store, strings.Trim(graph, "<>"), time.Unix(int64(1e9+round), 0), storetest.Parse(t, text.String()))
			}
		}
		for _, store := range stores {
			s.datasets[fmt.Sprint(store.Shards(), " shards")] = store.Now()
			if err := store.Compact(t.Context()); err != nil {
				t.Fatal(err)
			}
			s.datasets[fmt.Sprint(store.Shards(), " shards, merged")] = store.Now()
		}
		s.datasets["1 shard, spilling"] = tuned{stores[0].Now(), index.Tuning{SpillBytes: 1, Cores: 1 + round%2}}
		s.datasets["1 shard, planned as large, on 3 cores"] = tuned{stores[0].Now(), index.Tuning{Cores: 3, Subjects: 1000}}
		s.datasets["3 shards, spilling"] = tuned{stores[1].Now(), index.Tuning{SpillBytes: 1, Subjects: round % 2 * 1000}}
		s.datasets["3 shards, through bytes"] = encoded{stores[1].Now()}
		list := new(quadList)
		err := stores[0].Now().Quads(t.Context(), nil, func(q rdf.Quad) error {
			list.quads = append(list.quads, q.Clone())
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		s.datasets["a matcher"] = sparql.NewDataset(list)
		samples = append(samples, s)
	}
	return samples
}

func union(named map[string][]triple, graphs ...string) (triples []triple) {
	for _, graph := range graphs {
		for _, t := range named[graph] {
			if !slices.Contains(triples, t) {
				triples = append(triples, t)
			}
		}
	}
	return triples
}

// solve returns the obvious evaluator's rows, sorted, or skips a case that would take it too long.
func solve(t *rapid.T, p pattern, w world) (lines []string) {
	defer func() {
		switch r := recover(); r {
		case nil:
		case tooSlow{}:
			t.Skip("too slow")
		case undecided{}:
			t.Skip("several answers are right")
		default:
			panic(r)
		}
	}()
	work = 200_000
	for _, row := range p.solve(w) {
		lines = append(lines, row.String())
	}
	slices.Sort(lines)
	return lines
}

func regexps(patterns ...string) (all []*regexp.Regexp) {
	for _, pattern := range patterns {
		all = append(all, regexp.MustCompile(pattern))
	}
	return all
}

func TestRandomQueriesAgreeWithTheObviousEvaluator(t *testing.T) {
	t.Parallel()
	samples := newSamples(t)
	// Each rewrite must show in some plan, or the test says nothing of it.
	unreached := regexps(`hash join.* where`, `if bound`, `bind \?v\d+ to \?\w\n.*join on \?v`, `subquery for each batch`, `path between`,
		`hash join on .*\n.*path from <`, `aggregate .* by .*_:`, `values \?\w\n`, `for each \?`,
		`join on .*merging equal rows.*\n.*aggregate COUNT`, `scan by object, merging`, `scan by predicate`, `distinct .*\n.*join on`, `values \?\w\n.*join on \?\w: \S+ \S+ \?`)
	defer func() {
		if len(unreached) > 0 && !t.Failed() {
			t.Errorf("no plan had %v", unreached)
		}
	}()
	rapid.Check(t, func(t *rapid.T) {
		g := &generator{T: t}
		number := g.below(len(samples))
		g.large = number == len(samples)-1
		s, p := samples[number], g.pattern(3)
		w, options := world{active: union(s.named, graphNames...), named: s.named}, sparql.Options{}
		if g.below(4) == 3 {
			options.Graphs = &sparql.Graphs{Default: []string{"x:0", "x:g"}, Named: []string{"x:1", "x:g"}}
			w.active, w.named = union(s.named, "<x:0>", "<x:g>"), map[string][]triple{"<x:1>": s.named["<x:1>"], "<x:g>": s.named["<x:g>"]}
		}
		options.Why = g.below(8) == 7
		want := solve(t, p, w)
		for shape, dataset := range s.datasets {
			result, err := Run(t.Context(), dataset, "SELECT * "+p.text, "", options)
			if err != nil {
				t.Fatalf("%s: %v", p.text, err)
			}
			got, err := Lines(result)
			slices.Sort(got)
			if err != nil || !slices.Equal(got, want) {
				t.Fatalf("QUERY %s\non %s, %+v: %v\n got %q\nwant %q\n%s", p.text, shape, options, err, got, want, result.Explain())
			}
			unreached = slices.DeleteFunc(unreached, func(r *regexp.Regexp) bool { return r.MatchString(result.Explain()) })
		}
	})
}

func TestEachRowFollowsFromItsSourcesAlone(t *testing.T) {
	samples := newSamples(t)
	rapid.Check(t, func(t *rapid.T) {
		g := &generator{T: t, monotone: true}
		s, p := samples[g.below(len(samples)-1)], g.pattern(2)
		for _, shape := range []string{"1 shards", "3 shards"} {
			result, err := Run(t.Context(), s.datasets[shape], "SELECT * "+p.text, "", sparql.Options{Why: true})
			if err != nil {
				t.Fatal(err)
			}
			for terms, err := range result.Rows() {
				if err != nil {
					t.Fatal(err)
				}
				row := NewRow(result.Variables(), terms).String()
				if !slices.Contains(solve(t, p, s.restrictedTo(t, result.Sources())), row) {
					t.Fatalf("QUERY %s\non %s: %s does not follow from %v", p.text, shape, row, result.Sources())
				}
			}
		}
	})
}

// restrictedTo returns the world that has only the given quads, which must be the sample's.
func (s sample) restrictedTo(t *rapid.T, quads []rdf.Quad) world {
	w := world{named: map[string][]triple{}}
	for graph := range s.named {
		w.named[graph] = nil
	}
	for _, q := range quads {
		source, found := triple{q.Subject.String(), q.Predicate.String(), q.Object.String()}, false
		for graph, triples := range s.named {
			if slices.Contains(triples, source) && (len(q.Graph) == 0 || q.Graph.String() == graph) {
				found = true
				if !slices.Contains(w.named[graph], source) {
					w.named[graph] = append(w.named[graph], source)
				}
			}
		}
		if !found {
			t.Fatalf("the source %s is not in the data", q)
		}
	}
	w.active = union(w.named, graphNames...)
	return w
}
