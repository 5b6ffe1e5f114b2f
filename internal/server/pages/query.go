package pages

import (
	"errors"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/api/route"
	"github.com/lodestone/lodestone/internal/service/query"
	"github.com/lodestone/lodestone/internal/service/summary"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql"
	"github.com/lodestone/lodestone/sparql/results"
)

type queryPage struct {
	frame
	Query, AsOf string
	Examples    []example
	// Moments are times at which the archive changed, for the slider.
	Moments string
	Fault   *queryError
	Answer  *answer
}

// A queryError is why a query has no answer. Its position is 0 unless the text is at fault.
type queryError struct {
	rdf.Position
	Message string `json:"message,omitempty"`
}

func parse(r *http.Request, text string) (*sparql.Query, *queryError) {
	parsed, err := sparql.Parse(text, api.Origin(r)+"/sparql")
	if syntax := new(rdf.SyntaxError); errors.As(err, &syntax) {
		return nil, &queryError{syntax.Position, syntax.Reason}
	} else if err != nil {
		return nil, &queryError{Message: err.Error()}
	}
	return parsed, nil
}

// checkQuery tells the editor what is wrong with a query, without running it.
func checkQuery(w http.ResponseWriter, r *http.Request) error {
	_, fault := parse(r, r.FormValue("query"))
	return sendJSON(w, fault)
}

// An answer is one page of a query's result.
type answer struct {
	Hints   []string // why it is empty
	Vars    []string
	Rows    []answerRow
	Boolean *bool
	// Total counts the rows, or only the first of them if Uncounted is set.
	Total     int64
	Uncounted bool
	Took      time.Duration
	Cached    bool
	Epoch     string
	Plan      string
	Downloads []download
	Pager     pager
	// First and Last number the rows of this page.
	First, Last int64
}

type answerRow struct {
	Number int64
	Cells  []term
	// Key tells the row from others when the query is run again.
	Key string
}

type download struct{ Title, File, Href string }

func (s *Site) query(w http.ResponseWriter, r *http.Request) error {
	summary, _ := s.views.Summary.Get(r.Context())
	page := queryPage{frame: s.frame("query", "Query"), AsOf: formField(r, "as-of")}
	page.Query = queryText(r)
	page.Examples = s.namer("").examples(summary)
	var moments []string
	for _, size := range summary.Growth {
		moments = append(moments, stamp(size.Time))
	}
	page.Moments = strings.Join(moments, " ")
	if strings.TrimSpace(page.Query) == "" {
		page.Query = page.Examples[0].Query
		return render(w, http.StatusOK, "query", page)
	}
	var parsed *sparql.Query
	parsed, page.Fault = parse(r, page.Query)
	if page.Fault == nil {
		var err error
		if page.Answer, err = s.answer(r, parsed.Form()); err != nil {
			page.Fault = &queryError{Message: err.Error()}
		}
	}
	return render(w, http.StatusOK, "query", page)
}

// queryRequest reads the query, the time and the epoch of a form.
func queryRequest(r *http.Request) (query.Request, error) {
	at, err := api.ParseMoment(formField(r, "as-of"), formField(r, "epoch"))
	return query.Request{Text: queryText(r), Base: api.Origin(r) + "/sparql", At: at}, err
}

func queryText(r *http.Request) string { return strings.ReplaceAll(r.FormValue("query"), "\r\n", "\n") }

func formField(r *http.Request, name string) string { return strings.TrimSpace(r.FormValue(name)) }

var prefixLine = regexp.MustCompile(`(?i)\bPREFIX\s+([^\s:]*):\s*<([^<>\s]*)>`)

// queryNamer shortens IRIs as a query does, so that any of them can be pasted into it.
func queryNamer(text, asOf string) *namer {
	n := &namer{prefixes: summary.Prefixes{}, asOf: asOf}
	for _, match := range prefixLine.FindAllStringSubmatch(text, 100) {
		n.prefixes[match[2]] = match[1]
	}
	return n
}

// answer returns the page of rows that a request asks for.
func (s *Site) answer(r *http.Request, form sparql.Form) (*answer, error) {
	const size, counted = 50, 10_000
	request, err := queryRequest(r)
	if err != nil {
		return nil, err
	}
	request.Hints = true
	start, skip := time.Now(), int64(intParam(r, "skip"))
	table, err := s.Queries.Table(r.Context(), request, query.Range{Skip: skip, Take: size, Count: skip + counted})
	if err != nil {
		return nil, err
	}
	a := &answer{Vars: table.Vars, Uncounted: table.More, Took: time.Since(start), Cached: table.Cached, Hints: table.Hints, Epoch: table.Epoch.String()}
	if form == sparql.Ask {
		a.Boolean, table.Total, table.Rows = new(table.Total > 0), 0, nil
	}
	a.Total, a.First, a.Last = table.Total, skip+1, skip+int64(len(table.Rows))
	names := queryNamer(request.Text, formField(r, "as-of"))
	for i, terms := range table.Rows {
		row := answerRow{Number: a.First + int64(i), Key: query.RowKey(terms)}
		for _, t := range terms {
			row.Cells = append(row.Cells, names.term(t))
		}
		a.Rows = append(a.Rows, row)
	}
	if skip > 0 {
		a.Pager.Previous = strconv.FormatInt(max(0, skip-size), 10)
	}
	if a.Last < a.Total {
		a.Pager.Next = strconv.FormatInt(a.Last, 10)
	}
	a.Downloads = downloads(form, link(route.Query.Path, "as-of", formField(r, "as-of"), "epoch", a.Epoch, "query", request.Text))
	if r.FormValue("plan") != "" {
		var plan strings.Builder
		request.At.Epoch, request.Explain = table.Epoch, true
		_, err = s.Queries.Answer(r.Context(), request, "", func(e *query.Evaluation) error { return e.Write(r.Context(), &plan, results.For(form)[0]) })
		if err != nil {
			return nil, err
		}
		a.Plan = plan.String()
	}
	return a, nil
}

func downloads(form sparql.Form, target string) []download {
	target += "&format="
	if form == sparql.Construct || form == sparql.Describe {
		return []download{
			{"Turtle", "result.ttl", target + "turtle"}, {"N-Triples", "result.nt", target + "ntriples"},
			{"JSON-LD", "result.jsonld", target + "jsonld"}, {"RDF/XML", "result.rdf", target + "rdfxml"},
		}
	}
	return []download{
		{"CSV for spreadsheets", "result.csv", target + "csv-safe"}, {"TSV", "result.tsv", target + "tsv"},
		{"JSON", "result.json", target + "json"}, {"XML", "result.xml", target + "xml"},
	}
}

// IsTrue reports whether the answer is that of an ASK that holds.
func (a *answer) IsTrue() bool { return a.Boolean != nil && *a.Boolean }
