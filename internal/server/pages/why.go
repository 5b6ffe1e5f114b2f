package pages

import (
	"net/http"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/lineage"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/nquads"
)

type whyPage struct {
	frame
	Result   resultName
	Row      int
	Bindings []binding
	Trails   []*trail
	Triples  int64
	// Previous and Next are where the neighbouring pages of sources start, or -1.
	Previous, Next int
}

type binding struct {
	Name string
	Term term
}

// A trail leads from a seed, through one version of a document, to the statements that a row used.
type trail struct {
	api.Source
	Reasons    []api.Reason
	Statements []statement
	// Watch names the watch that derived the document, if one did and is still there.
	Watch string
}

// why draws where one row of a result came from.
func (s *Site) why(w http.ResponseWriter, r *http.Request) error {
	const size = 40
	from := intParam(r, "from")
	page := whyPage{frame: s.frame("query", "Why"), Row: intParam(r, "row"), Previous: -1, Next: -1}
	err := s.withSameResult(r, func(found reading) error {
		row, sources, err := s.Queries.TraceRow(r.Context(), found.Result, int64(page.Row-1), lineage.Page{Offset: from, Limit: size})
		if err != nil {
			return err
		}
		names := queryNamer(found.Name.Query, found.Name.AsOf)
		for i, t := range row {
			if len(t) > 0 {
				page.Bindings = append(page.Bindings, binding{found.Vars[i], names.term(t)})
			}
		}
		page.Result, page.Triples = found.Name, int64(sources.Triples)
		if from > 0 {
			page.Previous = max(0, from-size)
		}
		if sources.Next > 0 {
			page.Next = sources.Next
		}
		page.Trails, err = names.trails(sources)
		return err
	})
	for i := 0; err == nil && i < len(page.Trails); i++ {
		if t := page.Trails[i]; t.Kind == capturedb.Derived {
			t.Watch, err = s.watchOfGraph(r.Context(), t.Document)
		}
	}
	if err != nil {
		return err
	}
	return render(w, http.StatusOK, "why", page)
}

// trails groups sources by version. Derived graphs come last, each after those that it may have been made from.
func (n *namer) trails(found api.Lineage) (trails []*trail, err error) {
	for _, source := range found.Sources {
		i := slices.IndexFunc(trails, func(t *trail) bool { return t.Document == source.Document && t.Capture == source.Capture })
		if i < 0 {
			others := func(reason api.Reason) bool { return reason.Document != source.Document }
			i, trails = len(trails), append(trails, &trail{Source: source, Reasons: slices.DeleteFunc(slices.Clone(found.Reasons), others)})
		}
		err := nquads.Read(strings.NewReader(source.Quad), rdf.ReadOptions{}, func(q rdf.Quad) error {
			trails[i].Statements = n.appendStatement(trails[i].Statements, q)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	var read, derived []*trail
	for _, t := range trails {
		if t.Kind == capturedb.Derived {
			derived = slices.Insert(derived, 0, t)
		} else {
			read = append(read, t)
		}
	}
	return append(read, derived...), nil
}
