package endpoint

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lodestone/lodestone/internal/crawler/listing"
)

// everything has its ORDER BY in a subquery because Virtuoso, which runs most
// public endpoints, refuses to sort and skip past 10,000 rows in one step.
const everything = "CONSTRUCT { ?s ?p ?o } WHERE { { SELECT DISTINCT ?s ?p ?o WHERE { ?s ?p ?o } ORDER BY ?s ?p ?o } }"

var (
	// notSyntax matches the IRIs, strings and comments of a query.
	notSyntax = regexp.MustCompile(`<[^<>\s]*>|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|#.*`)
	variable  = regexp.MustCompile(`[?$][\pL\pN_]+`)
	slice     = regexp.MustCompile(`LIMIT (\d+) OFFSET (\d+)$`)
)

// paged returns a user's query in a fixed order, ready for a LIMIT, or "" if it has its own.
func paged(query string) string {
	syntax := notSyntax.ReplaceAllString(query, " ")
	modifiers := strings.ToUpper(syntax[strings.LastIndexByte(syntax, '}')+1:])
	variables := slices.Compact(slices.Sorted(slices.Values(variable.FindAllString(syntax, -1))))
	switch {
	case strings.Contains(modifiers, "LIMIT") || strings.Contains(modifiers, "OFFSET") || len(variables) == 0:
		return ""
	case strings.Contains(modifiers, "ORDER"):
		return query + "\n"
	}
	return query + "\nORDER BY " + strings.Join(variables, " ")
}

func (e *endpoint) plainPage(limit, offset int) string {
	query := everything
	if e.construct != "" {
		query = paged(e.construct)
	}
	if query == "" {
		return e.request(e.construct)
	}
	return e.request(fmt.Sprintf("%s LIMIT %d OFFSET %d", query, limit, offset))
}

// readPlainPage stores a page as a document, and asks for the next until one is empty.
func (e *endpoint) readPlainPage(s *run, r listing.Reply, out listing.Sink) (result listing.Result, err error) {
	_, given := listing.CutQuery(r.URL, "query")
	var limit, offset int
	if match := slice.FindStringSubmatch(given["query"]); match != nil && (e.construct == "" || paged(e.construct) != "") {
		limit, _ = strconv.Atoi(match[1])
		offset, _ = strconv.Atoi(match[2])
	}
	// A user's query is paged by solutions, which cannot be counted in the reply, so a cap on them would skip some.
	if most, _ := strconv.Atoi(r.Header.Get("X-SPARQL-MaxRows")); e.construct != "" && most > 0 && r.Failure == nil {
		r.Failure = fmt.Errorf("the endpoint gives at most %d rows", most)
	}
	switch {
	case isTooMuch(r) && limit > smallestPage:
		limit = max(limit/4, smallestPage)
		return shrunk(limit, r.Failure, e.plainPage(limit, offset)), nil
	case r.Failure != nil:
		return result, r.Failure
	case !r.First && bytes.Equal(r.Digest, s.Page):
		return result, errIgnoresOffset
	}
	statements, err := out.Document()
	switch {
	case err != nil || statements == 0:
	case limit == 0 && e.construct == "":
		err = errors.New("a redirect has lost the query")
	case e.construct == "":
		result.Next = e.plainPage(limit, offset+statements) // the endpoint may cap them below our limit
	case limit > 0:
		result.Next = e.plainPage(limit, offset+limit)
	}
	s.Page = r.Digest
	return result, err
}
