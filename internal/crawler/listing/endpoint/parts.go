package endpoint

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/crawler/listing"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/results"
)

// A step is what a request finds out about a part.
type step string

const (
	listGraphs     step = "graphs"
	countDefault   step = "default"
	probeDefault   step = "probe" // whether the default graph has anything that no named graph has
	listPredicates step = "predicates"
	readWhole      step = "whole"
	readSorted     step = "sorted"
	recount        step = "recount" // fewer statements came than were counted
)

// groupsAtOnce is how many graphs or predicates are listed in one request.
const groupsAtOnce = 1000

// A part is a graph, or some of its statements.
type part struct {
	Step step `json:"step"`
	// Graph is empty for the default graph.
	Graph string `json:"graph,omitempty"`
	// In a graph that is divided, a part has the statements of one Predicate that have no blank node,
	// or else all that are Blank. Those stay together since a label means nothing in another reply.
	Predicate string `json:"predicate,omitempty"`
	Blank     bool   `json:"blank,omitempty"`
	// Count is how many statements it should have, and Offset how many rows have been read.
	Count  int `json:"count,omitempty"`
	Offset int `json:"offset,omitempty"`
}

func (p part) pattern() string {
	const blank = "isBlank(?s) || isBlank(?o)"
	pattern := "?s ?p ?o"
	switch {
	case p.Predicate != "":
		pattern = "?s <" + p.Predicate + "> ?o FILTER(!(" + blank + "))"
	case p.Step == listPredicates:
		pattern += " FILTER(!(" + blank + "))"
	case p.Blank:
		pattern += " FILTER(" + blank + ")"
	}
	if p.Graph != "" {
		return "{ GRAPH <" + p.Graph + "> { " + pattern + " } }"
	}
	return "{ " + pattern + " }"
}

func (p part) query(pageSize int) string {
	const groups = "SELECT %[1]s ?n WHERE { { SELECT %[1]s (COUNT(*) AS ?n) WHERE %s GROUP BY %[1]s ORDER BY %[1]s } } LIMIT %[3]d OFFSET %d"
	variables := "?s ?p ?o"
	if p.Predicate != "" {
		variables = "?s ?o"
	}
	switch p.Step {
	case listGraphs:
		return fmt.Sprintf(groups, "?g", "{ GRAPH ?g { ?s ?p ?o } }", groupsAtOnce, p.Offset)
	case listPredicates:
		return fmt.Sprintf(groups, "?p", p.pattern(), groupsAtOnce, p.Offset)
	case countDefault, recount:
		return "SELECT (COUNT(*) AS ?n) WHERE " + p.pattern()
	case probeDefault:
		return "SELECT ?s WHERE { ?s ?p ?o FILTER NOT EXISTS { GRAPH ?g { ?s ?p ?o } } } LIMIT 1"
	case readWhole:
		return fmt.Sprintf("SELECT %s WHERE %s LIMIT %d", variables, p.pattern(), pageSize+1)
	}
	return fmt.Sprintf("SELECT %[1]s WHERE { { SELECT %[1]s WHERE %s ORDER BY %[1]s } } LIMIT %[3]d OFFSET %d", variables, p.pattern(), pageSize, p.Offset)
}

// toRead returns a part with the step that suits its size.
func (p part) toRead(pageSize int) part {
	switch {
	case p.Count <= pageSize:
		p.Step = readWhole
	case p.Predicate == "" && !p.Blank:
		p.Step = listPredicates
	default:
		p.Step = readSorted
	}
	return p
}

// A table is the answer to a SELECT.
type table struct{ *results.Document }

func (t table) get(row int, variable string) rdf.Term {
	if i := slices.Index(t.Variables, variable); i >= 0 && row < len(t.Rows) {
		return t.Rows[row][i]
	}
	return nil
}

func (t table) count(row int) (int, error) {
	if n := t.get(row, "n"); n.Kind() == rdf.KindLiteral {
		return strconv.Atoi(string(n.Value()))
	}
	return 0, errors.New("the reply has no count")
}

func readTable(r listing.Reply) (t table, err error) {
	if r.Failure != nil {
		return t, r.Failure
	}
	if isWebPage(r) {
		return t, errWebPage
	}
	format := results.JSON
	if r.Kind == filters.KindXML {
		format = results.XML
	}
	text, err := r.Bytes()
	if err == nil {
		t.Document, err = results.Read(bytes.NewReader(text), format)
	}
	if err != nil {
		return t, fmt.Errorf("the reply is not a whole SPARQL result: %w", err)
	}
	return t, nil
}

// readPart takes the reply about the first part of Todo, and puts what is left of that part in its place.
func (e *endpoint) readPart(s *run, r listing.Reply, out listing.Sink) (result listing.Result, err error) {
	p := s.Todo[0]
	t, err := readTable(r)
	var rest []part
	switch unsupported := r.Status == http.StatusBadRequest || r.Status == http.StatusNotImplemented || r.Status == http.StatusOK; {
	case err == nil:
		s.Counts, result.Summary = true, fmt.Sprintf("a SPARQL result; rows: %d", len(t.Rows))
		rest, err = e.advance(s, p, t, r, out)
	case r.First && !s.Counts && (unsupported || isTooMuch(r)):
		s.Todo = nil
		return listing.Result{Summary: "only the default graph is read, as the named ones cannot be counted: " + err.Error(), Next: e.plainPage(s.PageSize, 0)}, nil
	case p.Step == probeDefault && (unsupported || isTooMuch(r)):
		result.Summary, err = "the counts must show whether the default graph is the union, after: "+err.Error(), nil
		if p.Count != s.Named {
			rest = []part{p.toRead(s.PageSize)}
		}
	case (p.Step == readWhole || p.Step == readSorted) && isTooMuch(r) && s.PageSize > smallestPage:
		s.PageSize = max(min(s.PageSize, p.Count)/4, smallestPage)
		result, rest, err = shrunk(s.PageSize, err, ""), []part{p}, nil
	}
	s.Todo = append(rest, s.Todo[1:]...)
	if len(s.Todo) == 0 {
		result.Replaces = e.plainPage(e.pageSize, 0)
		return result, err
	}
	if s.Todo[0].Step == readWhole {
		s.Todo[0] = s.Todo[0].toRead(s.PageSize) // which may have shrunk
	}
	result.Next = e.request(s.Todo[0].query(s.PageSize))
	return result, err
}

// advance returns the parts that are left of one, once a request about it has been answered.
func (e *endpoint) advance(s *run, p part, t table, r listing.Reply, out listing.Sink) (rest []part, err error) {
	rows := len(t.Rows)
	if p.Offset > 0 && rows > 0 && bytes.Equal(r.Digest, s.Page) {
		return nil, errIgnoresOffset
	}
	s.Page = r.Digest
	switch p.Step {
	case listGraphs, listPredicates:
		return divide(s, p, t)
	case countDefault:
		p.Step = probeDefault
		if p.Count, err = t.count(0); err != nil || p.Count == 0 {
			return nil, err
		}
		if s.Named == 0 {
			p = p.toRead(s.PageSize)
		}
		return []part{p}, nil
	case probeDefault:
		if rows == 0 {
			return nil, nil
		}
		return []part{p.toRead(s.PageSize)}, nil
	case recount:
		n, err := t.count(0)
		if err == nil && n > p.Offset {
			err = fmt.Errorf("the endpoint counts %d statements in %s, but gave %d", n, p.pattern(), p.Offset)
		}
		return nil, err
	case readWhole:
		if rows < p.Count || rows > s.PageSize { // the endpoint caps its rows, or has changed
			p.Step = readSorted
			return []part{p}, nil
		}
		return nil, e.record(p, t, out)
	}
	err = e.record(p, t, out)
	p.Offset += rows
	switch {
	case p.Offset >= p.Count && rows < s.PageSize:
		return nil, err
	case rows == 0:
		p.Step = recount
	}
	return []part{p}, err
}

// divide makes a part of each graph or predicate in a list. The list goes on until
// a page is empty, since the endpoint may cap its rows below our limit.
func divide(s *run, list part, t table) (parts []part, err error) {
	for row := range t.Rows {
		name, p := t.get(row, "g"), part{Graph: list.Graph}
		if list.Step == listPredicates {
			name = t.get(row, "p")
		}
		p.Count, err = t.count(row)
		switch {
		case err != nil:
			return nil, err
		case p.Count == 0: // some engines give one such row for no group at all
			continue
		case name.Kind() != rdf.KindIRI || strings.ContainsAny(string(name.Value()), "<>\\\" {}|^`\n\r"):
			return nil, fmt.Errorf("the endpoint has a graph or predicate that no query can name: %v", name)
		case list.Step == listGraphs:
			p.Graph, s.Named = string(name.Value()), s.Named+p.Count
		default:
			p.Predicate, list.Count = string(name.Value()), list.Count-p.Count
		}
		parts = append(parts, p.toRead(s.PageSize))
	}
	list.Offset += len(t.Rows)
	switch {
	case len(parts) > 0:
		return append(parts, list), nil
	case list.Step == listGraphs:
		return []part{{Step: countDefault}}, nil
	case list.Count > 0:
		return []part{part{Graph: list.Graph, Blank: true, Count: list.Count}.toRead(s.PageSize)}, nil
	}
	return nil, nil
}

// blankLabels gives our own labels to the blank nodes of a reply. An endpoint's may be anything, such as nodeID://b1.
type blankLabels map[string]rdf.Term

func (labels blankLabels) replace(t rdf.Term) rdf.Term {
	if t.Kind() == rdf.KindTriple {
		s, p, o := t.Triple()
		return rdf.Triple(labels.replace(s), p, labels.replace(o))
	}
	if t.Kind() != rdf.KindBlank {
		return t
	}
	if labels[string(t)] == nil {
		labels[string(t)] = rdf.Blank(fmt.Sprint("b", len(labels)))
	}
	return labels[string(t)]
}

// record hands on a page of a part as N-Quads, under a name that is the same in every run.
func (e *endpoint) record(p part, t table, out listing.Sink) error {
	var graph, predicate rdf.Term
	if p.Graph != "" {
		graph = rdf.IRI(p.Graph)
	}
	if p.Predicate != "" {
		predicate = rdf.IRI(p.Predicate)
	}
	labels := blankLabels{}
	term := func(row int, variable string) rdf.Term { return labels.replace(t.get(row, variable)) }
	var body []byte
	for row := range t.Rows {
		q := rdf.Quad{Subject: term(row, "s"), Predicate: predicate, Object: term(row, "o"), Graph: graph}
		if predicate == nil {
			q.Predicate = t.get(row, "p")
		}
		if len(q.Subject) == 0 || len(q.Predicate) == 0 || len(q.Object) == 0 {
			return errors.New("the reply has a row that is no statement")
		}
		body = append(q.AppendNQuads(body), '\n')
	}
	if body == nil {
		return nil
	}
	name := listing.WithQuery(e.base, "graph", cmp.Or(p.Graph, "default"), "predicate", p.Predicate)
	if p.Blank {
		name += "&blank"
	}
	if p.Offset > 0 {
		name += "&offset=" + strconv.Itoa(p.Offset)
	}
	return out.Record(listing.Record{Name: name, MediaType: "application/n-quads", Body: body})
}
