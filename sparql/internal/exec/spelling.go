package exec

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
	"github.com/lodestone/lodestone/sparql/internal/protocol"
)

const (
	// maxSpelled is how many of a query's terms are checked for other spellings.
	maxSpelled = 32
	// maxClasses is how many classes are read to find one that differs in case.
	maxClasses = 5000
)

// spellingHints names the terms of the query's patterns that the data has only in other spellings.
func (r *Run) spellingHints(ctx context.Context) (hints []string) {
	seen := map[string]bool{}
	check := func(term rdf.Term, position int) {
		if len(term) == 0 || seen[string(term)] || len(seen) == maxSpelled {
			return
		}
		seen[string(term)] = true
		var pattern algebra.Pattern
		pattern[position].Term = term
		var found []string
		for _, shard := range r.over {
			reply, err := r.askShard(ctx, shard, protocol.Question{Method: protocol.Spellings, Pattern: pattern}, nil)
			if err != nil || slices.ContainsFunc(reply.Terms, term.Equal) {
				return
			}
			for _, other := range reply.Terms {
				found = append(found, other.String())
			}
		}
		if len(found) > 0 {
			slices.Sort(found)
			found = slices.Compact(found)
			hints = append(hints, fmt.Sprintf("The data has no %s %s, but it has %s.",
				[...]string{"subject", "predicate", "object", "graph"}[position], term, strings.Join(found[:min(len(found), 3)], " and ")))
		}
	}
	r.query.Root.Walk(func(n *algebra.Node) {
		if n.Op == algebra.Triple || n.Op == algebra.Graph {
			for position, slot := range n.Pattern {
				check(slot.Term, position)
			}
		}
	})
	for _, slot := range r.query.Resources {
		check(slot.Term, algebra.S)
	}
	return hints
}

// spellings returns a pattern's one term if the source has it in that position, and otherwise the like terms that it has there.
func spellings(source index.Source, pattern algebra.Pattern) (found []rdf.Term, err error) {
	position := slices.IndexFunc(pattern[:], func(s algebra.Slot) bool { return !s.IsZero() })
	term := pattern[position].Term
	if has, err := holds(source, term, position); has || err != nil {
		return []rdf.Term{term}, err
	}
	candidates := variants(term)
	if term.Kind() == rdf.KindIRI && (position == algebra.P || position == algebra.O) {
		ids, err := vocabulary(source, position)
		wanted := looseIRI(term)
		for i := 0; i < len(ids) && err == nil; i++ {
			var other rdf.Term
			other, err = source.AppendTerm(nil, ids[i])
			if err == nil && looseIRI(other) == wanted {
				candidates = append(candidates, other)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	for _, other := range candidates {
		if has, err := holds(source, other, position); err != nil {
			return nil, err
		} else if has {
			found = append(found, other)
		}
	}
	return found, nil
}

// looseIRI returns an IRI without what people get wrong: letter case, the scheme, "www." and separators.
func looseIRI(term rdf.Term) string {
	return iriNoise.Replace(strings.ToLower(string(term.Value())))
}

var iriNoise = strings.NewReplacer("https:", "", "http:", "", "www.", "", "/", "", "#", "", "_", "", "-", "")

// variants returns the likeliest other spellings of a term.
func variants(term rdf.Term) (others []rdf.Term) {
	text := string(term.Value())
	if term.Kind() == rdf.KindLiteral {
		for _, spelling := range caseVariants(text) {
			others = append(others, rdf.Typed(spelling, rdf.XSD+"string"), rdf.AppendLangString(nil, spelling, "en", rdf.NoDirection))
			if language := term.Language(); language != nil {
				others = append(others, rdf.AppendLangString(nil, spelling, language, rdf.NoDirection))
			}
		}
		for _, name := range []string{"integer", "int", "nonNegativeInteger", "decimal", "double", "boolean", "date", "dateTime", "gYear", "anyURI"} {
			others = append(others, rdf.Typed(text, rdf.XSD+name))
		}
		return append(others, rdf.IRI(text))
	}
	at := strings.LastIndexAny(strings.TrimSuffix(text, "/"), "/#:") + 1
	namespaces := []string{text[:at]}
	if scheme, rest, ok := strings.Cut(text[:at], "://"); ok && strings.HasPrefix(scheme, "http") && rest != "" {
		rest = strings.TrimPrefix(rest[:len(rest)-1], "www.")
		for _, start := range []string{"http://", "https://", "http://www.", "https://www."} {
			namespaces = append(namespaces, start+rest+"/", start+rest+"#")
		}
	} else if ok {
		namespaces = append(namespaces, "http://", "https://")
	}
	for _, namespace := range namespaces {
		for _, local := range caseVariants(strings.TrimSuffix(text[at:], "/")) {
			others = append(others, rdf.IRI(namespace+local), rdf.IRI(namespace+local+"/"))
		}
	}
	return append(others, rdf.Typed(text, rdf.XSD+"string"))
}

func caseVariants(text string) []string {
	_, size := utf8.DecodeRuneInString(text)
	first, rest := text[:size], text[size:]
	return []string{
		text, strings.ToLower(text), strings.ToUpper(text), strings.ToLower(first) + rest, strings.ToUpper(first) + rest, cases.Title(language.Und).String(text),
	}
}

// vocabulary lists the source's predicates or, for the position of objects, its classes.
func vocabulary(source index.Source, position int) (ids []index.ID, err error) {
	if n, _, err := source.Count(index.SPO, index.Prefix()); n == index.Uncounted || err != nil {
		return nil, err
	}
	if position == algebra.P {
		all, err := source.Predicates()
		for _, stats := range all {
			ids = append(ids, stats.Predicate)
		}
		return ids, err
	}
	isA, err := source.Lookup(rdf.IRI(rdf.NS + "type"))
	cursor, within := source.Cursor(index.Scan{Order: index.POS}), index.Prefix(isA)
	for err == nil && len(ids) < maxClasses {
		var row index.Batch
		cursor.Seek(within)
		if _, err = cursor.Next(&row, 1); row.Len() == 0 {
			break
		}
		ids, within.First[1] = append(ids, row.Keys[1][0]), row.Keys[1][0]+1
	}
	return ids, err
}

// holds reports whether some quad has a term in a position.
func holds(source index.Source, term rdf.Term, position int) (bool, error) {
	id, err := source.Lookup(term)
	if id == index.None || err != nil {
		return false, err
	}
	order, ranges := index.SPO, []index.Range{index.Prefix(id)}
	switch position {
	case algebra.G:
		return (&store{Source: source}).hasGraph(id)
	case algebra.P:
		order = index.PSO
	case algebra.O:
		var predicates []index.ID
		predicates, err = source.AppendPredicatesOf(nil, id)
		order, ranges = index.POS, nil
		for _, predicate := range predicates {
			ranges = append(ranges, index.Prefix(predicate, id))
		}
	}
	var row index.Batch
	cursor := source.Cursor(index.Scan{Order: order})
	for i := 0; i < len(ranges) && row.Len() == 0 && err == nil; i++ {
		cursor.Seek(ranges[i])
		_, err = cursor.Next(&row, 1)
	}
	return row.Len() > 0, err
}
