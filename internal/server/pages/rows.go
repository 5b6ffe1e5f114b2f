package pages

import (
	"encoding/json"
	"io"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/ntriples"
)

// A rowReader keeps one page of a streamed result, and counts its rows. Its
// methods return errEnough when there are more than limit.
type rowReader struct {
	skip, take, limit int64

	vars    []string
	boolean *bool
	kept    [][]rdf.Term
	seen    int64
}

// next counts a row, and reports whether it is one to keep.
func (r *rowReader) next() (keep bool, err error) {
	if r.seen == r.limit {
		return false, errEnough
	}
	r.seen++
	return r.seen > r.skip && r.seen <= r.skip+r.take, nil
}

func (r *rowReader) readTriples(body io.Reader) error {
	r.vars = []string{"subject", "predicate", "object"}
	return ntriples.Read(body, rdf.ReadOptions{}, func(q rdf.Quad) error {
		keep, err := r.next()
		if keep {
			r.kept = append(r.kept, []rdf.Term{q.Subject.Clone(), q.Predicate.Clone(), q.Object.Clone()})
		}
		return err
	})
}

// readJSON reads SPARQL results as the viewer writes them, with the head first.
func (r *rowReader) readJSON(body io.Reader) error {
	for decoder := json.NewDecoder(body); ; {
		token, err := decoder.Token()
		switch token {
		case "vars":
			err = decoder.Decode(&r.vars)
		case "boolean":
			return decoder.Decode(&r.boolean)
		case json.Delim('['):
			return r.readBindings(decoder)
		}
		if err != nil {
			return err
		}
	}
}

func (r *rowReader) readBindings(decoder *json.Decoder) error {
	var passed json.RawMessage
	for decoder.More() {
		keep, err := r.next()
		if keep {
			var row api.Row
			err = decoder.Decode(&row)
			terms := make([]rdf.Term, len(r.vars))
			for i, name := range r.vars {
				terms[i] = row[name].Term
			}
			r.kept = append(r.kept, terms)
		} else if err == nil {
			err = decoder.Decode(&passed)
		}
		if err != nil {
			return err
		}
	}
	_, err := decoder.Token() // the closing bracket, or why the result was cut short
	return err
}

// rowKey identifies a row by its terms.
func rowKey(terms []rdf.Term) string {
	var key uint64
	for _, t := range terms {
		key = xxh3.HashSeed(t, key)
	}
	return strconv.FormatUint(key, 36)
}
