package fulltext

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// maxPatterns bounds the words of a search, and maxDepth its brackets.
const maxPatterns, maxDepth = 256, 32

// A Pattern matches a word: the whole of it, unless anything may come before or after the text.
type Pattern struct {
	Text                string
	AnyBefore, AnyAfter bool
}

// Matches reports whether a word fits the pattern.
func (p Pattern) Matches(word []byte) bool {
	spare := len(word) - len(p.Text)
	switch {
	case spare < 0:
		return false
	case p.AnyBefore && p.AnyAfter:
		return strings.Contains(string(word), p.Text)
	case p.AnyBefore:
		return string(word[spare:]) == p.Text
	}
	return (spare == 0 || p.AnyAfter) && string(word[:len(p.Text)]) == p.Text
}

// A Query is a condition on one literal: a phrase of one or more words, or a combination of queries.
type Query struct {
	Phrase []Pattern
	// All must match, and None may. One of Any must match if there is no All; otherwise they only add to the score.
	All, Any, None []Query
}

// Syntax says how the text of a search is read.
type Syntax struct {
	// AnyWord makes words alternatives, unless AND or + says otherwise, as Lucene does.
	AnyWord bool
	// Prefixes lets each word outside quotes match the start of a longer one.
	Prefixes bool
}

// ErrNoWords is the error for a search that has nothing to look for.
var ErrNoWords = errors.New("the search has no word to look for")

// Parse reads words, "phrases", prefix* and *suffix, AND, OR, NOT, +, - and brackets. A backslash makes the next character plain.
func (s Syntax) Parse(text string) (Query, error) {
	p := parser{Syntax: s, rest: []rune(text)}
	q, err := p.alternatives(0)
	if err == nil && len(p.rest) > 0 {
		err = errors.New("the search has a ) with no ( before it")
	}
	return q, err
}

type parser struct {
	Syntax
	rest     []rune
	patterns int
	splitter Splitter
}

// accept skips white space and, if it comes next, a token. One made of letters must be a whole word.
func (p *parser) accept(token string) bool {
	for len(p.rest) > 0 && unicode.IsSpace(p.rest[0]) {
		p.rest = p.rest[1:]
	}
	n := len(token)
	if len(p.rest) < n || string(p.rest[:n]) != token || n > 1 && len(p.rest) > n && !endsWord(p.rest[n]) {
		return false
	}
	p.rest = p.rest[n:]
	return true
}

func endsWord(c rune) bool { return unicode.IsSpace(c) || c == '(' || c == ')' || c == '"' }

func (p *parser) alternatives(depth int) (Query, error) {
	if depth > maxDepth {
		return Query{}, fmt.Errorf("the search has brackets more than %d deep", maxDepth)
	}
	var q Query
	for more := true; more; {
		next, or, err := p.sequence(depth)
		if err != nil {
			return Query{}, err
		}
		q.Any, more = append(q.Any, next), or
	}
	return q, nil
}

// sequence reads up to a closing bracket, the end, or an OR, which it reports.
func (p *parser) sequence(depth int) (q Query, or bool, err error) {
	lastWasOptional := false
	for {
		or = p.accept("OR")
		if or || len(p.rest) == 0 || p.rest[0] == ')' {
			break
		}
		list, and := &q.All, p.accept("AND")
		if and && lastWasOptional {
			q.All, q.Any = append(q.All, q.Any[len(q.Any)-1]), q.Any[:len(q.Any)-1]
		}
		// A dash with a space after it is punctuation.
		if p.accept("NOT") || p.accept("-") && len(p.rest) > 0 && !unicode.IsSpace(p.rest[0]) {
			list = &q.None
		} else if !p.accept("+") && !and && p.AnyWord {
			list = &q.Any
		}
		item, err := p.item(depth)
		if err != nil {
			return q, false, err
		}
		lastWasOptional = false
		if len(item.Phrase)+len(item.Any) > 0 {
			*list, lastWasOptional = append(*list, item), list == &q.Any
		}
	}
	if len(q.All)+len(q.Any) == 0 {
		return q, false, ErrNoWords
	}
	return q, or, nil
}

func (p *parser) item(depth int) (Query, error) {
	if p.accept("(") {
		q, err := p.alternatives(depth + 1)
		if err == nil && !p.accept(")") {
			err = errors.New("the search has a ( that is not closed")
		}
		return q, err
	}
	quoted := p.accept(`"`)
	var text []rune
	for ; len(p.rest) > 0 && p.rest[0] != '"' && (quoted || !endsWord(p.rest[0])); p.rest = p.rest[1:] {
		c := p.rest[0]
		if c == '\\' && len(p.rest) > 1 {
			p.rest = p.rest[1:]
			if c = p.rest[0]; c == '*' {
				c = ' '
			}
		}
		text = append(text, c)
	}
	if quoted && !p.accept(`"`) {
		return Query{}, errors.New("the search has a quotation mark that is not closed")
	}
	var q Query
	for _, word := range p.splitter.Words([]byte(string(text))) {
		q.Phrase = append(q.Phrase, Pattern{Text: string(word)})
	}
	if n := len(q.Phrase); n > 0 {
		q.Phrase[0].AnyBefore, q.Phrase[n-1].AnyAfter = text[0] == '*', text[len(text)-1] == '*' || p.Prefixes && !quoted
	}
	p.patterns += len(q.Phrase)
	if p.patterns > maxPatterns {
		return Query{}, fmt.Errorf("the search has more than %d words", maxPatterns)
	}
	return q, nil
}

// Matches reports whether a literal with these words meets the query.
func (q Query) Matches(words [][]byte) bool {
	if n := len(q.Phrase); n > 0 {
		for ; len(words) >= n; words = words[1:] {
			if slices.EqualFunc(q.Phrase, words[:n], Pattern.Matches) {
				return true
			}
		}
		return false
	}
	matches, fails := func(part Query) bool { return part.Matches(words) }, func(part Query) bool { return !part.Matches(words) }
	return !slices.ContainsFunc(q.All, fails) && !slices.ContainsFunc(q.None, matches) && (len(q.All) > 0 || slices.ContainsFunc(q.Any, matches))
}

// patterns returns the words that the query looks for, which are those that a score is made of.
func (q Query) patterns() []Pattern {
	patterns := slices.Clone(q.Phrase)
	for _, part := range slices.Concat(q.All, q.Any) {
		patterns = append(patterns, part.patterns()...)
	}
	return patterns
}

// needsText reports whether a literal can have the right words, and still not match.
func (q Query) needsText() bool {
	return len(q.Phrase) > 1 || len(q.None) > 0 || slices.ContainsFunc(slices.Concat(q.All, q.Any), Query.needsText)
}
