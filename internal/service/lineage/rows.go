package lineage

import (
	"context"
	"iter"
	"maps"
	"slices"
	"strconv"

	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql"
)

// Table shows the result of any query as rows: a triple is one of three
// columns, and a true ASK is one of none.
func Table(result *sparql.Result) (vars []string, rows iter.Seq2[[]rdf.Term, error]) {
	switch result.Form() {
	case sparql.Select:
		return result.Variables(), result.Rows()
	case sparql.Ask:
		return []string{}, func(yield func([]rdf.Term, error) bool) {
			if answer, err := result.Boolean(); answer || err != nil {
				yield(nil, err)
			}
		}
	default:
		return []string{"subject", "predicate", "object"}, func(yield func([]rdf.Term, error) bool) {
			for q, err := range result.Triples() {
				if !yield([]rdf.Term{q.Subject, q.Predicate, q.Object}, err) {
					return
				}
			}
		}
	}
}

// DiffRows compares a query's rows in two datasets, as multisets. The rows are
// held to a memory budget of their own, as large as the query's.
func DiffRows(ctx context.Context, query *sparql.Query, from, to sparql.Dataset, options sparql.Options) (api.RowDiff, error) {
	const termOverhead = 128
	type tally struct {
		terms []rdf.Term
		count int
	}
	diff := api.RowDiff{Removed: []api.Row{}, Added: []api.Row{}}
	tallies, held := make(map[string]*tally), int64(0)
	var key []byte
	count := func(dataset sparql.Dataset, step int) error {
		result, err := query.Run(ctx, dataset, options)
		if err != nil {
			return err
		}
		vars, rows := Table(result)
		diff.Vars = vars
		for terms, err := range rows {
			if err != nil {
				return err
			}
			key = key[:0]
			for _, term := range terms {
				key = append(append(append(key, term...), 0), strconv.Itoa(len(term))+";"...)
			}
			t := tallies[string(key)]
			if t == nil {
				t = &tally{terms: make([]rdf.Term, len(terms))}
				for i, term := range terms {
					t.terms[i] = term.Clone()
				}
				tallies[string(key)] = t
			}
			size := int64(2*len(key) + (1+len(terms))*termOverhead)
			if t.count*step < 0 {
				size = -size // it cancels a row of the other time
			}
			held += size
			if options.Memory > 0 && held > options.Memory {
				return &sparql.MemoryError{Budget: options.Memory}
			}
			t.count += step
			if t.count == 0 {
				delete(tallies, string(key))
			}
		}
		return nil
	}
	if err := count(from, -1); err != nil {
		return diff, err
	}
	if err := count(to, 1); err != nil {
		return diff, err
	}
	for _, key := range slices.Sorted(maps.Keys(tallies)) {
		t := tallies[key]
		if row := []api.Row{api.NewRow(diff.Vars, t.terms)}; t.count < 0 {
			diff.Removed = append(diff.Removed, slices.Repeat(row, -t.count)...)
		} else {
			diff.Added = append(diff.Added, slices.Repeat(row, t.count)...)
		}
	}
	return diff, nil
}
