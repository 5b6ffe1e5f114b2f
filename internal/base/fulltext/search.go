package fulltext

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
)

// LabelPredicates are the predicates that name things, the best first.
var LabelPredicates = []string{
	"http://www.w3.org/2004/02/skos/core#prefLabel",
	"http://www.w3.org/2000/01/rdf-schema#label",
	"http://schema.org/name",
	"https://schema.org/name",
	"http://purl.org/dc/terms/title",
	"http://purl.org/dc/elements/1.1/title",
	"http://xmlns.com/foaf/0.1/name",
	"http://schema.org/headline",
	"https://schema.org/headline",
	"http://www.w3.org/2004/02/skos/core#altLabel",
}

// AnyLanguage is the tag of a label that serves in every language, as Wikidata gives to people's names.
const AnyLanguage = "mul"

// Scores rest only on what a snapshot shows, so that no shard count, merge or later commit changes them.
// Counting that is work, which these bound.
const (
	// commonFrom is the number of statements from which all words weigh the same.
	commonFrom = 500
	// rankedByLinks is how many of the best resources have their links counted, up to maxLinks.
	rankedByLinks = 300
	maxLinks      = 10_000
)

// ErrTooLarge is the error for a search whose hits do not fit its memory.
var ErrTooLarge = errors.New("the search's hits do not fit its memory budget: narrow it, or give it a limit")

// A Search is a query, and where to look. An empty list or language does not narrow it.
type Search struct {
	Query Query
	// Predicates, Classes and Graphs are IRIs. A hit has one of each.
	Predicates, Classes, Graphs []string
	Language                    string
	// Limit is the most hits that are wanted, and Memory about how many bytes they may take.
	Limit  int
	Memory int64
}

// A Hit is a statement whose literal matches.
type Hit struct {
	Subject, Predicate, Literal rdf.Term
	Score                       float64
	// Exact is set, among resources, if the literal is a label with just the query's words.
	Exact bool
}

func compareHits(a, b Hit) int {
	return cmp.Or(exactFirst(a, b), cmp.Compare(b.Score, a.Score), bytes.Compare(a.Literal, b.Literal), bytes.Compare(a.Subject, b.Subject), bytes.Compare(a.Predicate, b.Predicate))
}

func exactFirst(a, b Hit) int {
	switch {
	case a.Exact == b.Exact:
		return 0
	case a.Exact:
		return -1
	}
	return 1
}

// Statements returns the best hits, in order of their BM25 scores.
func (s Search) Statements(ctx context.Context, shards []index.Shard) ([]Hit, error) {
	return s.hits(ctx, shards, false)
}

func (s Search) hits(ctx context.Context, shards []index.Shard, distinct bool) (hits []Hit, err error) {
	for _, list := range []*[]string{&s.Predicates, &s.Classes, &s.Graphs} {
		if len(*list) == 0 {
			*list = nil // as it would reach another process
		}
	}
	weights, err := s.weights(ctx, shards)
	if err != nil {
		return nil, err
	}
	s.Memory /= int64(len(shards))
	replies, err := ask(ctx, shards, request{Step: matchStep, Search: s, Weights: weights, Distinct: distinct})
	if err != nil {
		return nil, err
	}
	for _, r := range replies {
		if r.TooLarge {
			return nil, ErrTooLarge
		}
		hits = append(hits, r.Hits...)
	}
	slices.SortFunc(hits, compareHits)
	return hits[:min(len(hits), s.Limit)], nil
}

// weights returns the inverse document frequency of each of the query's patterns. A lone one needs none.
func (s Search) weights(ctx context.Context, shards []index.Shard) ([]float64, error) {
	const statements = 10 * commonFrom // in place of their true number
	weights := slices.Repeat([]float64{1}, len(s.Query.patterns()))
	if len(weights) == 1 {
		return weights, nil
	}
	counts, err := sumCounts(ctx, shards, request{Step: countStep, Search: s}, len(weights), commonFrom)
	for i, n := range counts {
		weights[i] = math.Log(1 + (statements-n+0.5)/(n+0.5))
	}
	return weights, err
}

func sumCounts(ctx context.Context, shards []index.Shard, r request, n int, limit float64) ([]float64, error) {
	replies, err := ask(ctx, shards, r)
	sums := make([]float64, n)
	for _, reply := range replies {
		for i, count := range reply.Counts {
			sums[i] = min(sums[i]+float64(count), limit)
		}
	}
	return sums, err
}

// A Resource is a subject with its best hit.
type Resource struct {
	Hit
	// Label is empty if it has none.
	Label string
}

// Resources returns the best subjects, after the first skip of them. Those with an exact
// label come first, and what is linked to often is raised.
func (s Search) Resources(ctx context.Context, shards []index.Shard, skip int) ([]Resource, error) {
	end := skip + s.Limit
	s.Limit = max(end, rankedByLinks)
	hits, err := s.hits(ctx, shards, true)
	if err != nil || len(hits) <= skip {
		return nil, err
	}
	if err := rankByLinks(ctx, shards, hits[:min(len(hits), rankedByLinks)]); err != nil {
		return nil, err
	}
	hits = hits[skip:min(len(hits), end)]
	replies, err := ask(ctx, shards, request{Step: labelStep, Search: Search{Language: s.Language}, Resources: subjectsOf(hits)})
	if err != nil {
		return nil, err
	}
	resources := make([]Resource, len(hits))
	for i, hit := range hits {
		resources[i].Hit = hit
		for _, r := range replies {
			resources[i].Label = cmp.Or(resources[i].Label, r.Labels[i])
		}
	}
	return resources, nil
}

func subjectsOf(hits []Hit) []rdf.Term {
	subjects := make([]rdf.Term, len(hits))
	for i, hit := range hits {
		subjects[i] = hit.Subject
	}
	return subjects
}

// rankByLinks raises scores by half for each tenfold of links, and those of exact labels above all others.
func rankByLinks(ctx context.Context, shards []index.Shard, hits []Hit) error {
	links, err := sumCounts(ctx, shards, request{Step: linkStep, Resources: subjectsOf(hits)}, len(hits), maxLinks)
	bestInexact := 0.0
	for i := range slices.Backward(hits) { // the exact ones last
		hit := &hits[i]
		hit.Score *= 1 + math.Log10(1+links[i])/2
		if hit.Exact {
			hit.Score += bestInexact
		} else {
			bestInexact = max(bestInexact, hit.Score)
		}
	}
	slices.SortFunc(hits, compareHits)
	return err
}

// Prepare brings the shards' indexes up to date, and reports on the way if that takes several steps.
// A search does the same by itself, in silence.
func Prepare(ctx context.Context, shards []index.Shard, report func(Progress) error) error {
	for {
		replies, err := ask(ctx, shards, request{Step: indexStep})
		var all Progress
		for _, r := range replies {
			all.Done, all.Total = all.Done+r.Progress.Done, all.Total+r.Progress.Total
		}
		if err != nil || all.Done == all.Total {
			return err
		}
		if err := report(all); err != nil {
			return err
		}
	}
}
