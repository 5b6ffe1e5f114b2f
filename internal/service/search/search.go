// Package search finds resources by their words, for the HTTP API and the web pages alike.
package search

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"unicode/utf8"

	"github.com/lodestone/lodestone/internal/base/fulltext"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/query"
	"github.com/lodestone/lodestone/rdfstore"
	"github.com/lodestone/lodestone/sparql"
)

// DefaultLimit is how many resources a request gets unless it says; maxRank is how far down the list it may reach.
const (
	DefaultLimit = 10
	maxRank      = 1_000_000
)

// A Request is a search as a user gives it.
type Request struct {
	Text string
	// Prefixes lets each word match the start of a longer one.
	Prefixes bool
	// Predicates and Classes are IRIs, or names with a common prefix.
	Predicates, Classes []string
	Language            string
	Offset, Limit       int
}

// Results are the resources that a query found, the best first.
type Results struct {
	Query     fulltext.Query
	Resources []fulltext.Resource
}

// Find runs a search within the limits of a query.
func Find(ctx context.Context, queries *query.Service, snapshot *rdfstore.Snapshot, r Request) (results Results, err error) {
	s := fulltext.Search{Language: r.Language, Limit: cmp.Or(r.Limit, DefaultLimit)}
	var textErr, predicateErr, classErr, rankErr error
	s.Query, textErr = fulltext.Syntax{Prefixes: r.Prefixes}.Parse(r.Text)
	s.Predicates, predicateErr = api.ExpandNames("predicate", r.Predicates)
	s.Classes, classErr = api.ExpandNames("class", r.Classes)
	if r.Offset < 0 || s.Limit < 0 || r.Offset > maxRank-s.Limit {
		rankErr = errors.New("the offset and the limit may not be negative, or more than a million together")
	}
	if err := cmp.Or(textErr, predicateErr, classErr, rankErr); err != nil {
		return results, api.Errorf(http.StatusBadRequest, "%v", err)
	}
	results.Query = s.Query
	err = queries.Within(ctx, query.Limits{}, func(ctx context.Context, memory int64) (err error) {
		s.Memory = memory
		results.Resources, err = s.Resources(ctx, snapshot.Shards(), r.Offset)
		if errors.Is(err, fulltext.ErrTooLarge) {
			return &sparql.MemoryError{Budget: memory}
		}
		return err
	})
	return results, err
}

// Match describes one of the results.
func (r Results) Match(found fulltext.Resource) api.Match {
	m := api.Match{Resource: api.TermText(found.Subject), Score: found.Score, Predicate: api.TermText(found.Predicate), Language: string(found.Literal.Language())}
	at := 0
	for _, piece := range r.Query.Snippet(string(found.Literal.Value())) {
		end := at + utf8.RuneCountInString(piece.Text)
		if piece.Match {
			m.Highlights = append(m.Highlights, [2]int{at, end})
		}
		m.Snippet, at = m.Snippet+piece.Text, end
	}
	m.Label = cmp.Or(found.Label, m.Snippet)
	return m
}
