package exec

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
	"github.com/lodestone/lodestone/sparql/internal/value"
)

// Services asks other endpoints.
type Services interface {
	// Select returns all the solutions of a call. It calls hold with the size of what it reads into memory.
	Select(ctx context.Context, call Call, hold func(bytes int) error) ([][]rdf.Term, error)
}

// A Call asks an endpoint for some variables of the solutions of a group graph pattern.
type Call struct {
	Endpoint, Prologue, Group string
	Variables                 []string
}

// keyNumber names the variable that numbers the keys of a request. An endpoint may
// answer "01" with 1, or true with 1, so its spelling of a key cannot tell which was meant.
const keyNumber = "lodestone_key"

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
	if len(s.step.Keys) == 0 {
		return s.joinWhole(b, x, endpoint, keys)
	}
	rows, err := s.ask(endpoint, s.withKeys(b, x, keys))
	if err != nil {
		return err
	}
	r, vars := s.batchOf(s.step.Node.Vars, rows), s.step.Node.Vars
	sent := r.clone()
	for _, v := range s.step.Keys {
		r.cols[v] = nil
	}
	// An endpoint that follows RDF 1.1 gives the same rows for both spellings of a string.
	unpaired := map[string]int{}
	for k, row := range rows {
		number, err := strconv.Atoi(string(row[len(vars)].Value()))
		numbered := err == nil && 0 <= number && number < 2*len(keys)
		if numbered {
			identity, side := fmt.Sprint(number/2, row[:len(vars)]), 1-number%2*2
			unpaired[identity] += side
			if unpaired[identity]*side <= 0 {
				continue
			}
		}
		for i, key := range keys {
			if numbered && i == number/2 || !numbered && compatible(b, x.first[key], sent, int32(k), s.step.Keys) {
				if err := s.joinKey(b, x, key, r, int32(k)); err != nil {
					return err
				}
			}
		}
	}
	return s.emit(b, r)
}

// joinWhole joins rows with all that an endpoint has for the pattern, which it asks for once.
func (s *service) joinWhole(b *batch, x rowIndex, endpoint index.ID, keys []int32) error {
	r := s.answers[endpoint]
	if r == nil {
		switch rows, err := s.ask(endpoint, s.step.Node.Remote.Group); {
		case err == nil:
			r = s.batchOf(s.step.Node.Vars, rows)
			s.charge(r.n * len(s.step.Node.Vars) * idBytes)
		case s.step.Node.Remote.Silent && s.check() == nil:
			r = s.start(nil)
		default:
			return err
		}
		if s.answers == nil {
			s.answers = map[index.ID]*batch{}
		}
		s.answers[endpoint] = r
	}
	for k := range int32(r.n) {
		for _, key := range keys {
			if err := s.joinKey(b, x, key, r, k); err != nil {
				return err
			}
		}
	}
	return s.emit(b, r)
}

// withKeys returns the pattern joined with a table of keys, which have the even numbers.
// Virtuoso tells "a" from "a"^^xsd:string, so a key with a string goes again in that spelling, under the next odd number.
func (s *service) withKeys(b *batch, x rowIndex, keys []int32) string {
	text := fmt.Appendf(nil, "{\nVALUES (%s ?%s) {\n", s.names.List(s.step.Keys), keyNumber)
	for i, key := range keys {
		var plain, typed []byte
		for _, v := range s.step.Keys {
			term := s.terms.term(b.at(v, int(x.first[key])))
			plain, typed = append(term.AppendNTriples(plain), ' '), term.AppendNTriples(typed)
			if term.IsString() && term.Language() == nil {
				typed = append(typed, "^^<"+rdf.XSD+"string>"...)
			}
			typed = append(typed, ' ')
		}
		text = fmt.Appendf(text, "(%s%d)\n", plain, 2*i)
		if len(typed) > len(plain) {
			text = fmt.Appendf(text, "(%s%d)\n", typed, 2*i+1)
		}
	}
	return string(text) + "}\n" + s.step.Node.Remote.Group + "\n}"
}

// ask returns the solutions of a group, as the terms of the step's variables and then the key's number.
func (s *service) ask(id index.ID, group string) ([][]rdf.Term, error) {
	endpoint := s.terms.term(id)
	if endpoint.Kind() != rdf.KindIRI {
		return nil, value.Fault("the variable after SERVICE is not bound to an IRI")
	}
	vars := s.step.Node.Vars
	names := make([]string, len(vars))
	for i, v := range vars {
		names[i] = s.names[v]
	}
	call, held := Call{string(endpoint.Value()), s.step.Node.Remote.Prologue, group, append(names, keyNumber)}, 0
	defer func() { s.charge(-held) }()
	rows, err := s.services.Select(s.ctx, call, func(bytes int) error {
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
	return rows, err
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
