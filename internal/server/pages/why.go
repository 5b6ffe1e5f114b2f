package pages

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/lineage"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/nquads"
	"github.com/lodestone/lodestone/sparql"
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
	params := queryParams(r)
	page := whyPage{frame: s.frame("query", "Why"), Query: params.Get("query"), AsOf: params.Get("as-of"), Epoch: params.Get("epoch"), Row: r.FormValue("row")}
	text, key, _ := strings.Cut(page.Row, "-")
	number, _ := strconv.Atoi(text)
	names := queryNamer(params)
	err := s.Trace(r, params, func(ctx context.Context, result *sparql.Result, tracer *lineage.Tracer, graphs *sparql.Graphs) error {
		vars, terms, sources, err := findRow(result, number, key)
		if err != nil {
			return err
		}
		for i, t := range terms {
			if len(t) > 0 {
				page.Bindings = append(page.Bindings, binding{vars[i], names.term(t)})
			}
		}
		found, err := tracer.Rows(graphs, lineage.Page{Offset: whole(r, "from"), Limit: size}).Trace(ctx, sources)
		if err != nil {
			return err
		}
		page.Triples, page.Next = int64(found.Triples), found.Next
		page.Trails, err = names.trails(found)
		return err
	})
	if err != nil {
		return err
	}
	return render(w, http.StatusOK, "why", page)
}

// findRow returns the row that has a key. Of several, it prefers the one with the
// given number, since rows may come in another order than they did before.
func findRow(result *sparql.Result, number int, key string) (vars []string, terms []rdf.Term, sources []rdf.Quad, err error) {
	vars, rows := lineage.Table(result)
	seen, found := 0, false
	for row, err := range rows {
		if err != nil {
			return nil, nil, nil, err
		}
		if seen++; (!found || seen == number) && rowKey(row) == key {
			found, terms, sources = true, nil, nil
			for _, t := range row {
				terms = append(terms, t.Clone())
			}
			for _, q := range result.Sources() {
				sources = append(sources, q.Clone())
			}
		}
		if found && seen >= number {
			break
		}
	}
	if !found {
		err = refuse(http.StatusNotFound, "the query no longer gives that row: one that uses NOW, RAND or SERVICE, or a relative time, can differ from run to run")
	}
	return vars, terms, sources, err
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
