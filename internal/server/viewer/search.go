package viewer

import (
	"cmp"
	"net/http"
	"strconv"

	"github.com/lodestone/lodestone/internal/base/fulltext"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/search"
)

// search serves the resources that match some words, a line for each.
func (v *Viewer) search(w http.ResponseWriter, r *http.Request) error {
	params := r.URL.Query()
	request := search.Request{Text: params.Get("q"), Predicates: params["predicate"], Classes: params["class"], Language: params.Get("language")}
	for name, number := range map[string]*int{"offset": &request.Offset, "limit": &request.Limit} {
		var err error
		if *number, err = strconv.Atoi(cmp.Or(params.Get(name), "0")); err != nil {
			return api.Errorf(http.StatusBadRequest, "%s is a whole number, not %q", name, params.Get(name))
		}
	}
	snapshot, _, err := v.snapshot(w, r)
	if err != nil {
		return err
	}
	results, err := search.Find(r.Context(), v.queries, snapshot, request)
	if err != nil {
		return err
	}
	setRevalidation(w)
	out := newStream(w, r, jsonLines)
	lines := api.NewEncoder(out)
	for i := 0; err == nil && i < len(results.Resources); i++ {
		err = lines.Encode(results.Match(results.Resources[i]))
	}
	return out.end(err)
}

// indexWords does ahead of a search, and with progress, the indexing that the search would do.
func (v *Viewer) indexWords(w http.ResponseWriter, r *http.Request) error {
	snapshot, _, err := v.snapshot(w, r)
	if err != nil {
		return err
	}
	if err := v.queries.Reads.Enter(r.Context()); err != nil {
		return err
	}
	defer v.queries.Reads.Leave()
	out := newStream(w, r, jsonLines)
	return out.end(fulltext.Prepare(r.Context(), snapshot.Shards(), func(p fulltext.Progress) error {
		return cmp.Or(api.NewEncoder(out).Encode(api.Indexing(p)), out.flush())
	}))
}
