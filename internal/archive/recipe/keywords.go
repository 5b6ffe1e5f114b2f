package recipe

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// locateWords says, for each of the words that a text has in any case, where it first stands and how often.
func locateWords(text string, words []string) (found []string) {
	text = strings.ToLower(text)
	for _, word := range words {
		first, count := findWord(text, strings.ToLower(strings.TrimSpace(word)))
		if count == 0 {
			continue
		}
		before := text[:first]
		column := utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1
		place := fmt.Sprintf("%q at line %d, column %d", word, strings.Count(before, "\n")+1, column)
		if count > 1 {
			place += fmt.Sprintf(" (%d times in all)", count)
		}
		found = append(found, place)
	}
	return found
}

// findWord counts the places where a word is no part of a longer one.
func findWord(text, word string) (first, count int) {
	for from := 0; ; {
		i := strings.Index(text[from:], word)
		if i < 0 {
			return first, count
		}
		start := from + i
		from = start + len(word)
		if splitsWord(text, start) || splitsWord(text, from) {
			continue
		}
		count++
		if count == 1 {
			first = start
		}
	}
}

func splitsWord(text string, at int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:at])
	after, _ := utf8.DecodeRuneInString(text[at:])
	return inWord(before) && inWord(after)
}

// inWord is false for the scripts that put no spaces between words.
func inWord(c rune) bool {
	return unicode.In(c, unicode.Letter, unicode.Digit, unicode.Mark) &&
		!unicode.In(c, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
}
