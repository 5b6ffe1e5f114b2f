package pages

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/lineage"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/nquads"
)

type whyPage struct {
	frame
	Query, AsOf, Epoch, Row string
	Bindings                []binding
	Trails                  []*trail
	Triples                 int64
	// Next is where the next page of sources starts, or 0.
	Next int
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
}

// why draws where one row came from. The parameter "row" holds its number and its key.
func (s *Site) why(w http.ResponseWriter, r *http.Request) error {
	const size = 40
	request, err := queryRequest(r)
	if err != nil {
		return err
	}
	request.Why = &lineage.Page{Offset: intParam(r, "from"), Limit: size}
	page := whyPage{frame: s.frame("query", "Why"), Query: request.Text, AsOf: formField(r, "as-of"), Epoch: formField(r, "epoch"), Row: r.FormValue("row")}
	text, key, _ := strings.Cut(page.Row, "-")
	number, _ := strconv.Atoi(text)
	row, err := s.Queries.TraceRow(r.Context(), request, number, key)
	if err != nil {
		return err
	}
	names := queryNamer(page.Query, page.AsOf)
	for i, t := range row.Terms {
		if len(t) > 0 {
			page.Bindings = append(page.Bindings, binding{row.Vars[i], names.term(t)})
		}
	}
	page.Triples, page.Next = int64(row.Lineage.Triples), row.Lineage.Next
	if page.Trails, err = names.trails(row.Lineage); err != nil {
		return err
	}
	return render(w, http.StatusOK, "why", page)
}

func (n *namer) trails(found api.Lineage) (trails []*trail, err error) {
	for _, source := range found.Sources {
		i := slices.IndexFunc(trails, func(t *trail) bool { return t.Document == source.Document })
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
	return trails, nil
}
