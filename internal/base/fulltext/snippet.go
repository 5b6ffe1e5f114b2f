package fulltext

import (
	"slices"
	"strings"
	"unicode"
)

// A Piece is a stretch of a snippet. Match is set if the search looked for it.
type Piece struct {
	Text  string
	Match bool
}

// Snippet returns the part of a text around its first match, with single spaces for white space.
func (q Query) Snippet(text string) (pieces []Piece) {
	const before, length = 50, 180 // characters
	runes := []rune(strings.Join(strings.Fields(text), " "))
	patterns, matched := q.patterns(), make([]bool, len(runes))
	var splitter Splitter
	from := -1
	for start, end := 0, 0; start < len(runes) && (from < 0 || start < from+length); start = end {
		end = start + 1
		for end < len(runes) && joins(runes[start], runes[end]) {
			end++
		}
		for _, word := range splitter.Words([]byte(string(runes[start:end]))) {
			if !slices.ContainsFunc(patterns, func(p Pattern) bool { return p.Matches(word) }) {
				continue
			}
			copy(matched[start:], slices.Repeat([]bool{true}, end-start))
			if from < 0 {
				from = max(0, min(start-before, len(runes)-length))
			}
		}
	}
	from = max(from, 0)
	to := min(from+length, len(runes))
	if from > 0 {
		pieces = append(pieces, Piece{Text: "…"})
	}
	for start, end := from, from; start < to; start = end {
		for end < to && matched[end] == matched[start] {
			end++
		}
		pieces = append(pieces, Piece{string(runes[start:end]), matched[start]})
	}
	if to < len(runes) {
		pieces = append(pieces, Piece{Text: "…"})
	}
	return pieces
}

// joins reports whether a character goes on a word that starts with another.
func joins(first, c rune) bool {
	return isWordPart(first) && (unicode.IsMark(c) || isWordPart(c) && !unicode.In(first, unspaced...) && !unicode.In(c, unspaced...))
}
