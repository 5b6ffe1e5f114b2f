package watch

import (
	"cmp"
	"errors"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql"
)

// maxFollowedQuads is the most changed quads that a step follows through its query. Past it, the query is evaluated in full.
const maxFollowedQuads = 50_000

// narrowedTo returns a reader whose query gives only the part of the answer that a step can change. It returns
// nil if the whole is needed: the query cannot be narrowed, a graph is derived from it, or a view must be copied.
func (r reader) narrowedTo(s step) (*reader, error) {
	if r.Into != "" || !s.before.isSnapshot() || !s.after.isSnapshot() {
		return nil, nil
	}
	var changed []rdf.Quad
	for _, e := range s.edits {
		err := r.changedQuads(e, func(q rdf.Quad) error {
			if len(changed) == maxFollowedQuads {
				return errStop
			}
			changed = append(changed, q.Clone())
			return nil
		})
		if errors.Is(err, errStop) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
	before, err1 := r.dataset(s.before)
	after, err2 := r.dataset(s.after)
	if err := cmp.Or(err1, err2); err != nil {
		return nil, err
	}
	ctx, cancel := r.timeLimit()
	defer cancel()
	query, err := r.query.Affected(ctx, changed, before, after, sparql.Options{Memory: r.memory})
	if err != nil || query == r.query {
		return nil, err
	}
	narrowed := *r.watch
	narrowed.query, r.watch = query, &narrowed
	return &r, nil
}
