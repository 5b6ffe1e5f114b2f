package exec

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

// Services asks other endpoints.
type Services interface {
	// Select sends a query, and passes on each solution's terms for the named
	// variables. It calls hold with the size of what it reads into memory.
	Select(ctx context.Context, endpoint, query string, variables []string, hold func(bytes int) error) ([][]rdf.Term, error)
}

// serviceKeys is how many keys one request to an endpoint carries.
const serviceKeys = 100

// service joins rows with the answers of other endpoints, sending along the
// values of the variables that both sides always bind.
type service struct {
	joiner
	answers map[index.ID]*batch // by endpoint, for requests that carry no keys
}

func (s *service) push(b *batch) error {
	slot := s.step.Node.Pattern[algebra.S]
	vars := algebra.SetOf(s.step.Keys...).With(slot.Var).List()
	x := s.indexRows(b, vars)
	defer x.release()
	var endpoints []index.ID
	keys := map[index.ID][]int32{}
	for key, row := range x.first {
		endpoint := s.terms.id(slot.Term)
		if slot.Var != 0 {
			endpoint = b.at(slot.Var, int(row))
		}
		// No endpoint can have one of our blank nodes.
		if slices.ContainsFunc(s.step.Keys, func(v algebra.Var) bool { return hasBlank(s.terms.term(b.at(v, int(row)))) }) {
			continue
		}
		if keys[endpoint] == nil {
			endpoints = append(endpoints, endpoint)
		}
		keys[endpoint] = append(keys[endpoint], int32(key))
	}
	for _, endpoint := range endpoints {
		for chunk := range slices.Chunk(keys[endpoint], serviceKeys) {
			if err := s.join(b, x, endpoint, chunk); err != nil {
				return err
			}
		}
	}
	return nil
}

func hasBlank(term rdf.Term) bool {
	s, _, o := term.Triple()
	return term.Kind() == rdf.KindBlank || s != nil && (hasBlank(s) || hasBlank(o))
}

func (s *service) join(b *batch, x rowIndex, endpoint index.ID, keys []int32) error {
	r := s.answers[endpoint]
	if r == nil {
		var err error
		if r, err = s.ask(s.terms.term(endpoint), s.query(b, x, keys)); err != nil {
			if !s.step.Node.Remote.Silent || s.check() != nil {
				return err
			}
			r = s.start(nil)
		}
		if len(s.step.Keys) == 0 {
			if s.answers == nil {
				s.answers = map[index.ID]*batch{}
			}
			s.answers[endpoint] = r
		}
	}
	for k := range int32(r.n) {
		for _, key := range keys {
			if compatible(b, x.first[key], r, k, s.step.Keys) {
				if err := s.joinKey(b, x, key, r, k); err != nil {
					return err
				}
			}
		}
	}
	return s.emit(b, r)
}

func (s *service) query(b *batch, x rowIndex, keys []int32) string {
	remote := s.step.Node.Remote
	if len(s.step.Keys) == 0 {
		return remote.Prologue + "SELECT * WHERE " + remote.Group
	}
	text := fmt.Appendf(nil, "%sSELECT * WHERE {\nVALUES (%s) {\n", remote.Prologue, s.names.List(s.step.Keys))
	for _, key := range keys {
		text = append(text, '(')
		for _, v := range s.step.Keys {
			text = append(s.terms.term(b.at(v, int(x.first[key]))).AppendNTriples(text), ' ')
		}
		text = append(text, ")\n"...)
	}
	return string(text) + "}\n" + remote.Group + "\n}"
}

func (s *service) ask(endpoint rdf.Term, query string) (*batch, error) {
	if endpoint.Kind() != rdf.KindIRI {
		return nil, errors.New("the variable after SERVICE is not bound to an IRI")
	}
	vars := s.step.Node.Vars
	names := make([]string, len(vars))
	for i, v := range vars {
		names[i] = s.names[v]
	}
	held := 0
	defer func() { s.charge(-held) }()
	rows, err := s.services.Select(s.ctx, string(endpoint.Value()), query, names, func(bytes int) error {
		held += bytes
		s.charge(bytes)
		return s.check()
	})
	s.serials++
	for _, row := range rows {
		for i, term := range row {
			row[i] = relabel(term, s.serials)
		}
	}
	return s.batchOf(vars, rows), err
}

// relabel keeps the blank nodes of one answer apart from all others.
func relabel(term rdf.Term, answer int64) rdf.Term {
	switch s, p, o := term.Triple(); term.Kind() {
	case rdf.KindBlank:
		return rdf.Blank(fmt.Sprintf("remote-%d-%xn", answer, term.Value()))
	case rdf.KindTriple:
		return rdf.Triple(relabel(s, answer), p, relabel(o, answer))
	}
	return term
}
