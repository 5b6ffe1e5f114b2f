package client

import (
	"context"

	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/api/route"
)

// A Search asks for the resources that match some words. Only its Text is needed.
type Search struct {
	Text                string
	Predicates, Classes []string
	Language            string
	Offset, Limit       int64
	At                  api.Moment
}

// Search lists the resources that match, the best first.
func (c Client) Search(ctx context.Context, s Search, visit func(api.Match) error) error {
	p := momentParams(s.At).text("q", s.Text).each("predicate", s.Predicates).each("class", s.Classes).
		text("language", s.Language).number("offset", s.Offset).number("limit", s.Limit)
	return api.Each(ctx, c.HTTP, request(route.Search, p), visit)
}

// IndexWords brings the index of words up to date, and reports its progress.
func (c Client) IndexWords(ctx context.Context, visit func(api.Indexing) error) error {
	return api.Each(ctx, c.HTTP, request(route.IndexWords, nil), visit)
}
