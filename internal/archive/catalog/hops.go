package catalog

import "context"

// A Hop is the part of a Visit that says how its URL was found.
type Hop struct {
	URL       string
	Via       URLID
	Relation  Relation
	Predicate string
	Depth     int
}

// Hop returns how a job came to a URL, at a fraction of the cost of VisitByID.
func (r reader) Hop(ctx context.Context, id URLID) (Hop, error) {
	var h Hop
	err := r.one(ctx, `SELECT u.url, u.via, u.relation, p.iri, u.depth FROM urls u LEFT JOIN predicates p ON p.id = u.predicate WHERE u.id = ?`,
		[]any{id}, &h.URL, &h.Via, &h.Relation, optional(&h.Predicate), &h.Depth)
	return h, err
}
