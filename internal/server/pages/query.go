package pages

import (
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/summary"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql"
)

type queryPage struct {
	frame
	Query, AsOf string
	Examples    []example
	// Moments are times at which the archive changed, for the slider.
	Moments string
	Fault   *fault
	Answer  *answer
}

// A fault is why a query has no answer. Its position is 0 unless the text is at fault.
type fault struct {
	rdf.Position
	Message string `json:"message,omitempty"`
}

func parse(r *http.Request, text string) (*sparql.Query, *fault) {
	query, err := sparql.Parse(text, "http://"+r.Host+"/sparql")
	if syntax := new(rdf.SyntaxError); errors.As(err, &syntax) {
		return nil, &fault{syntax.Position, syntax.Reason}
	} else if err != nil {
		return nil, &fault{Message: err.Error()}
	}
	return query, nil
}

// checkQuery tells the editor what is wrong with a query, without running it.
func checkQuery(w http.ResponseWriter, r *http.Request) error {
	_, fault := parse(r, r.FormValue("query"))
	return sendJSON(w, fault)
}

// An answer is one page of a query's result.
type answer struct {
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
	summary, _ := s.survey.Summary.Get(r.Context())
	page := queryPage{frame: s.frame("query", "Query"), AsOf: strings.TrimSpace(r.FormValue("as-of"))}
	page.Query = strings.ReplaceAll(r.FormValue("query"), "\r\n", "\n")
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
	var query *sparql.Query
	if query, page.Fault = parse(r, page.Query); page.Fault == nil {
		var err error
		if page.Answer, err = s.answer(r, query.Form(), queryParams(r)); err != nil {
			page.Answer, page.Fault = nil, &fault{Message: err.Error()}
		}
	}
	return render(w, http.StatusOK, "query", page)
}

// queryParams picks out of a request what /sparql is asked.
func queryParams(r *http.Request) url.Values {
	params := url.Values{"query": {strings.ReplaceAll(r.FormValue("query"), "\r\n", "\n")}}
	for _, name := range []string{"as-of", "epoch"} {
		if value := strings.TrimSpace(r.FormValue(name)); value != "" {
			params.Set(name, value)
		}
	}
	return params
}

var prefixLine = regexp.MustCompile(`(?i)\bPREFIX\s+([^\s:]*):\s*<([^<>\s]*)>`)

// queryNamer shortens IRIs as a query does, so that any of them can be pasted into it.
func queryNamer(params url.Values) *namer {
	n := &namer{prefixes: summary.Prefixes{}, asOf: params.Get("as-of")}
	for _, match := range prefixLine.FindAllStringSubmatch(params.Get("query"), 100) {
		n.prefixes[match[2]] = match[1]
	}
	return n
}

// answer asks /sparql, so that the page shares its cache and its limits.
func (s *Site) answer(r *http.Request, form sparql.Form, params url.Values) (*answer, error) {
	const size, counted = 50, 10_000
	isGraph := form == sparql.Construct || form == sparql.Describe
	accept := http.Header{"Accept": {"application/sparql-results+json"}}
	if isGraph {
		accept.Set("Accept", "application/n-triples")
	}
	start, client := time.Now(), s.API(r)
	reply, err := client.Do(r.Context(), api.Request{Path: "/sparql", Params: params, Header: accept})
	if err != nil {
		return nil, err
	}
	skip, names := int64(whole(r, "skip")), queryNamer(params)
	a := &answer{Cached: strings.Contains(reply.Header.Get("Cache-Status"), "hit"), Epoch: reply.Header.Get(api.EpochHeader)}
	rows := &rowReader{skip: skip, take: size, limit: skip + counted}
	if isGraph {
		err = rows.readTriples(reply.Body)
	} else {
		err = rows.readJSON(reply.Body)
	}
	reply.Body.Close()
	if unlessEnough(err) != nil {
		return nil, err
	}
	a.Took, a.Uncounted = time.Since(start), err != nil
	a.Vars, a.Boolean, a.Total, a.First, a.Last = rows.vars, rows.boolean, rows.seen, skip+1, skip+int64(len(rows.kept))
	for i, terms := range rows.kept {
		row := answerRow{Number: a.First + int64(i), Key: rowKey(terms)}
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
	params.Set("epoch", a.Epoch)
	a.Downloads = downloads(isGraph, params)
	if r.FormValue("plan") != "" {
		var plan strings.Builder
		params.Set("explain", "true")
		_, err = client.Copy(r.Context(), &plan, api.Request{Path: "/sparql", Params: params})
		a.Plan = plan.String()
	}
	return a, unlessEnough(err)
}

func downloads(isGraph bool, params url.Values) []download {
	target := "/sparql?" + params.Encode() + "&format="
	if isGraph {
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
