package pages

import (
	"errors"
	"net/http"
	"regexp"
	"strings"

	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/summary"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql"
)

type queryPage struct {
	frame
	Query    string
	Scope    scope
	Examples []example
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

// faultOf returns what is wrong with a query's text, or nil.
func faultOf(r *http.Request, text string) *queryError {
	_, err := sparql.Parse(text, api.Origin(r)+"/sparql")
	if syntax := new(rdf.SyntaxError); errors.As(err, &syntax) {
		return &queryError{syntax.Position, syntax.Reason}
	} else if err != nil {
		return &queryError{Message: err.Error()}
	}
	return nil
}

// checkQuery tells the editor what is wrong with a query, without running it.
func checkQuery(w http.ResponseWriter, r *http.Request) error {
	return sendJSON(w, faultOf(r, queryText(r)))
}

func (s *Site) query(w http.ResponseWriter, r *http.Request) (err error) {
	totals, _ := s.views.Summary.Get(r.Context())
	page := queryPage{frame: s.frame("query", "Query"), Query: queryText(r), Examples: s.namer("").examples(totals)}
	if page.Scope, err = s.scope(r); err != nil {
		return err
	}
	var moments []string
	for _, size := range totals.Growth {
		moments = append(moments, stamp(size.Time))
	}
	page.Moments = strings.Join(moments, " ")
	if strings.TrimSpace(page.Query) == "" {
		page.Query = page.Examples[0].Query
		return render(w, http.StatusOK, "query", page)
	}
	if page.Fault = faultOf(r, page.Query); page.Fault != nil {
		return render(w, http.StatusOK, "query", page)
	}
	err = s.withResult(r, func(found reading) (err error) {
		page.Answer, err = s.answer(r, found)
		return err
	})
	if err != nil {
		page.Fault = &queryError{Message: err.Error()}
	}
	return render(w, http.StatusOK, "query", page)
}

func queryText(r *http.Request) string { return unixLines(r.FormValue("query")) }

var prefixLine = regexp.MustCompile(`(?i)\bPREFIX\s+([^\s:]*):\s*<([^<>\s]*)>`)

// queryNamer shortens IRIs as a query does, so that any of them can be pasted into it.
func queryNamer(text, asOf string) *namer {
	n := &namer{prefixes: summary.Prefixes{}, asOf: asOf}
	for _, match := range prefixLine.FindAllStringSubmatch(text, 100) {
		n.prefixes[match[2]] = match[1]
	}
	return n
}
