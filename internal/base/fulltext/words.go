// Package fulltext finds statements and resources by the words of their string literals. It has
// the rules for words, the language of searches, what each shard does for one, and the ranking.
// The index that makes it fast is the store's; any other source is scanned.
package fulltext

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/words"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// maxWordBytes is how much of a word counts. What is longer is a hash or an encoded file.
const maxWordBytes = 64

// A Splitter finds the words of texts, without case or accents. The zero Splitter is ready for one
// goroutine to use. A change to its rules needs a new version of the index's format.
type Splitter struct {
	text         []byte
	ends         []int
	words        [][]byte
	spare, plain []byte
}

// Words returns a text's words, which are valid until the next call.
func (s *Splitter) Words(text []byte) [][]byte {
	s.text, s.ends, s.words = s.text[:0], s.ends[:0], s.words[:0]
	for i := 0; i < len(text); i++ {
		start, mark, ascii := i, len(s.text), true
		for ; i < len(text) && lowerCase[text[i]] != 0; i++ {
			s.text, ascii = append(s.text, lowerCase[text[i]]), ascii && text[i] < utf8.RuneSelf
		}
		if ascii {
			s.endWord()
		} else {
			s.text = s.text[:mark]
			s.addUnicode(text[start:i])
		}
	}
	start := 0
	for _, end := range s.ends {
		s.words, start = append(s.words, s.text[start:min(end, start+maxWordBytes)]), end
	}
	return s.words
}

// lowerCase is 0 for the ASCII characters that part words.
var lowerCase = func() (table [256]byte) {
	for c := range rune(256) {
		if c >= utf8.RuneSelf {
			table[c] = byte(c)
		} else if isWordPart(c) {
			table[c] = byte(unicode.ToLower(c))
		}
	}
	return table
}()

func isWordPart(c rune) bool { return unicode.IsLetter(c) || unicode.IsNumber(c) || unicode.IsMark(c) }

func (s *Splitter) endWord() {
	if n := len(s.ends); len(s.text) > 0 && (n == 0 || s.ends[n-1] < len(s.text)) {
		s.ends = append(s.ends, len(s.text))
	}
}

// unspaced are the scripts that are written without spaces. Each of their characters is a word, so a run of them is a phrase.
var unspaced = []*unicode.RangeTable{unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar}

// addUnicode breaks a text by Unicode's rules (UAX #29), and then at any punctuation, so that "eau" finds "l’eau".
func (s *Splitter) addUnicode(text []byte) {
	const firstUnspaced, prolongedSound = 0x0E00, 'ー'
	for segments := words.FromBytes(s.fold(text)); segments.Next(); {
		for _, c := range string(segments.Value()) {
			alone := c >= firstUnspaced && (c == prolongedSound || unicode.In(c, unspaced...))
			if alone || !isWordPart(c) {
				s.endWord()
			}
			if isWordPart(c) {
				s.text = utf8.AppendRune(s.text, c)
			}
			if alone {
				s.endWord()
			}
		}
		s.endWord()
	}
}

// baseLetters are those whose accent is no separate character in Unicode.
var baseLetters = map[rune]string{'ł': "l", 'ø': "o", 'đ': "d", 'ð': "d", 'ħ': "h", 'ı': "i", 'ŧ': "t", 'æ': "ae", 'œ': "oe", 'þ': "th"}

// accents are the marks that a reader can do without: those of Latin, Greek and Cyrillic, and the vowel points of
// Hebrew and Arabic. Other marks, such as Japanese voicing and Indic vowels, make another word.
var accents = &unicode.RangeTable{R16: []unicode.Range16{
	{Lo: 0x0300, Hi: 0x036F, Stride: 1}, {Lo: 0x0591, Hi: 0x05BD, Stride: 1}, {Lo: 0x05C1, Hi: 0x05C2, Stride: 1},
	{Lo: 0x0640, Hi: 0x0640, Stride: 1}, {Lo: 0x064B, Hi: 0x065F, Stride: 1}, {Lo: 0xFE00, Hi: 0xFE0F, Stride: 1},
}}

var caseFolding = cases.Fold()

func (s *Splitter) fold(text []byte) []byte {
	const zeroWidthSpace = '\u200b'
	s.spare, s.plain = norm.NFKD.Append(s.spare[:0], text...), s.plain[:0]
	for _, c := range bytes.Runes(caseFolding.Bytes(s.spare)) {
		if base, ok := baseLetters[c]; ok {
			s.plain = append(s.plain, base...)
		} else if c < utf8.RuneSelf || c == zeroWidthSpace || !unicode.In(c, accents, unicode.Cf) {
			s.plain = utf8.AppendRune(s.plain, c)
		}
	}
	s.spare = norm.NFC.Append(s.spare[:0], s.plain...)
	return s.spare
}
