package recipe

import (
	"context"
	"fmt"
	"strings"

	"github.com/lodestone/lodestone/internal/archive/recipe/script"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql"
)

// queryMemory bounds what a query holds, and apart from that its answer.
const queryMemory = 64 << 20

// parse parses a query once, unless it refers to its document as <> or <#name>.
func (r *Recipe) parse(text, document string, form sparql.Form) (*sparql.Query, error) {
	const capacity, longest = 256, 64 << 10
	if strings.Contains(text, "<>") || strings.Contains(text, "<#") || len(text) > longest {
		return script.ParseQuery(text, document, form)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if q := r.queries[text]; q != nil && q.Form() == form {
		return q, nil
	}
	q, err := script.ParseQuery(text, "", form)
	if len(r.queries) == capacity {
		clear(r.queries)
	}
	r.queries[text] = q
	return q, err
}

func (r *Recipe) query(ctx context.Context, doc *Document, text string, form sparql.Form) (answer script.Answer, err error) {
	q, err := r.parse(text, doc.URL, form)
	if err != nil {
		return answer, err
	}
	graph, err := doc.Graph()
	if err != nil {
		return answer, err
	}
	result, err := q.Run(ctx, graph, sparql.Options{Memory: queryMemory})
	if err != nil {
		return answer, err
	}
	size := 0
	keep := func(terms []rdf.Term, err error) error {
		row := make([]rdf.Term, len(terms))
		for i, t := range terms {
			row[i], size = t.Clone(), size+len(t)+32
		}
		answer.Rows, size = append(answer.Rows, row), size+32
		if size > queryMemory {
			return fmt.Errorf("the query's answer is larger than %d MiB", queryMemory>>20)
		}
		return err
	}
	switch form {
	case sparql.Ask:
		answer.Yes, err = result.Boolean()
	case sparql.Select:
		answer.Variables = result.Variables()
		for row, err := range result.Rows() {
			if err = keep(row, err); err != nil {
				return answer, err
			}
		}
	default:
		for t, err := range result.Triples() {
			if err = keep([]rdf.Term{t.Subject, t.Predicate, t.Object}, err); err != nil {
				return answer, err
			}
		}
	}
	return answer, err
}
