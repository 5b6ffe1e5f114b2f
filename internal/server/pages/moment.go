package pages

import (
	"context"
	"net/http"

	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/rdfstore"
)

// A scope is the time and the source that a page is about, as they were typed.
type scope struct {
	AsOf, Source string
	// Sources are the names to choose from.
	Sources []string
}

func (s *Site) scope(r *http.Request) (scope, error) {
	names, err := s.sourceNames(r.Context())
	return scope{formField(r, "as-of"), formField(r, "source"), names}, err
}

func (s *Site) sourceNames(ctx context.Context) (names []string, err error) {
	rows, err := s.Archive.Catalog.Sources.All(ctx)
	for _, row := range rows {
		names = append(names, row.Name)
	}
	return names, err
}

// moment reads the parameters as-of, epoch and source.
func (s *Site) moment(r *http.Request) (api.Moment, error) {
	at, err := api.ParseMoment(formField(r, "as-of"), formField(r, "epoch"))
	if err != nil {
		return at, err
	}
	at.Source = formField(r, "source")
	return s.Queries.PinSource(r.Context(), at)
}

// snapshot returns the store at a request's moment. It also returns the request with an exact
// time and the epoch, so that the links that are made from it lead to further pages of the same.
func (s *Site) snapshot(r *http.Request) (*rdfstore.Snapshot, *http.Request, error) {
	at, err := s.moment(r)
	if err != nil {
		return nil, r, err
	}
	snapshot, err := s.Queries.Snapshot(at)
	if err != nil {
		return nil, r, err
	}
	return snapshot, withParams(r, "as-of", stamp(at.AsOf), "epoch", snapshot.Epoch().String()), nil
}

// withParams returns a request with some parameters changed, or dropped if their value is empty. They are names and values in turn.
func withParams(r *http.Request, pairs ...string) *http.Request {
	params := r.URL.Query()
	for i := 0; i+1 < len(pairs); i += 2 {
		params.Set(pairs[i], pairs[i+1])
		if pairs[i+1] == "" {
			params.Del(pairs[i])
		}
	}
	changed := r.Clone(r.Context())
	changed.URL.RawQuery, changed.Form = params.Encode(), params
	return changed
}
