package pages

import (
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/query"
	"github.com/lodestone/lodestone/sparql"
	"github.com/lodestone/lodestone/sparql/results"
)

// A resultName leads back to one result of a query. Should that be gone, it says what to ask to get it again.
type resultName struct{ Query, AsOf, Source, Epoch, ID string }

// Link returns the address of the result on a page.
func (n resultName) Link(path string) string {
	return link(path, "as-of", n.AsOf, "source", n.Source, "epoch", n.Epoch, "result", n.ID, "query", n.Query)
}

// A reading is a result as one request got it.
type reading struct {
	*query.Result
	Name resultName
	AsOf time.Time
	// Evaluated is set if the query ran for this request. Replaced is set if the request named a result that is gone, and this is another.
	Evaluated, Replaced bool
}

// withResult passes to read the result that a request names, or else a result of its query.
func (s *Site) withResult(r *http.Request, read func(reading) error) error {
	at, err := s.moment(r)
	if err != nil {
		return err
	}
	request, id := query.Request{Text: queryText(r), Base: api.Origin(r) + "/sparql", At: at}, formField(r, "result")
	return s.Queries.WithResult(r.Context(), request, id, func(result *query.Result, evaluated bool) error {
		name := resultName{request.Text, stamp(at.AsOf), at.Source, result.Epoch.String(), result.ID}
		return read(reading{result, name, at.AsOf, evaluated, id != "" && id != result.ID})
	})
}

// withSameResult is withResult for a request that no other result will do for.
func (s *Site) withSameResult(r *http.Request, read func(reading) error) error {
	return s.withResult(r, func(found reading) error {
		if found.Replaced {
			return api.Errorf(http.StatusGone, "that answer is no longer kept, and the query now gives other rows or another order: reload its page")
		}
		return read(found)
	})
}

// An answer is one page of a result.
type answer struct {
	reading
	Rows    []answerRow
	Boolean *bool
	// Past is set if the archive has had commits since the answer's epoch.
	Past      bool
	ShowPlan  bool
	Downloads []download
	// Pager holds the numbers of rows to skip. First and Last number the rows of this page.
	Pager       pager
	First, Last int64
}

type answerRow struct {
	Number int64
	Cells  []term
}

// IsTrue reports whether the answer is that of an ASK that holds.
func (a *answer) IsTrue() bool { return a.Boolean != nil && *a.Boolean }

// Skip returns the number of rows before this page.
func (a *answer) Skip() int64 { return max(0, a.First-1) }

// answer returns the page of rows that a request asks for.
func (s *Site) answer(r *http.Request, found reading) (*answer, error) {
	const size = 50
	a := &answer{reading: found, ShowPlan: r.FormValue("plan") != "", Downloads: downloads(found.Form)}
	a.Past = formField(r, "epoch") != "" && found.Epoch != s.Archive.Store.Now().Epoch()
	if found.Form == sparql.Ask {
		a.Boolean = new(found.Len() > 0)
		return a, nil
	}
	skip := int64(intParam(r, "skip"))
	if found.Replaced || skip >= found.Len() {
		skip = 0
	}
	a.First, a.Last = skip+1, skip
	names := queryNamer(found.Name.Query, found.Name.AsOf)
	for terms, err := range found.Rows(skip, skip+size) {
		if err != nil {
			return nil, err
		}
		a.Last++
		row := answerRow{Number: a.Last}
		for _, t := range terms {
			row.Cells = append(row.Cells, names.term(t))
		}
		a.Rows = append(a.Rows, row)
	}
	if skip > 0 {
		a.Pager.Previous = strconv.FormatInt(max(0, skip-size), 10)
	}
	if a.Last < found.Len() {
		a.Pager.Next = strconv.FormatInt(a.Last, 10)
	}
	return a, nil
}

type download struct {
	Title     string
	Format    results.Format
	Extension string
}

func downloads(form sparql.Form) []download {
	if form == sparql.Construct || form == sparql.Describe {
		return []download{{"Turtle", "turtle", "ttl"}, {"N-Triples", "ntriples", "nt"}, {"JSON-LD", "jsonld", "jsonld"}, {"RDF/XML", "rdfxml", "rdf"}}
	}
	return []download{
		{"CSV for spreadsheets", results.SafeCSV, "csv"}, {"Exact CSV", results.CSV, "csv"}, {"TSV", results.TSV, "tsv"},
		{"JSON", results.JSON, "json"}, {"XML", results.XML, "xml"},
	}
}

// download sends a whole result as a file.
func (s *Site) download(w http.ResponseWriter, r *http.Request) error {
	return s.withSameResult(r, func(found reading) error {
		var names []string
		for _, d := range downloads(found.Form) {
			if string(d.Format) == r.FormValue("format") {
				return s.SendFile(w, r, "result."+d.Extension, d.Format.MediaType(), func(out io.Writer) error {
					return s.Queries.WriteResult(r.Context(), out, found.Result, d.Format)
				})
			}
			names = append(names, string(d.Format))
		}
		return api.Errorf(http.StatusBadRequest, "the format of this answer is one of %s, not %q", strings.Join(names, ", "), r.FormValue("format"))
	})
}
