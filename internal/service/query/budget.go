package query

import (
	"cmp"
	"context"

	"github.com/lodestone/lodestone/sparql"
)

// Within is Limit for work other than a query, which is told its memory budget.
func (s *Service) Within(ctx context.Context, asked Limits, work func(ctx context.Context, memory int64) error) error {
	return s.Limit(ctx, asked, func(ctx context.Context) error {
		return work(ctx, cmp.Or(s.limitsFor(ctx, asked).Memory, sparql.DefaultMemory))
	})
}
