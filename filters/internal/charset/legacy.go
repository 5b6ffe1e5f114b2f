package charset

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/saintfish/chardet"
	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"

	"github.com/lodestone/lodestone/filters/internal/peek"
)

const windows1252 = "windows-1252"

// Legacy returns r as UTF-8, given the charsets that the Content-Type and the
// document declare. It decides at the first byte that is not ASCII, wherever that
// is. Undeclared Western text passes as it is: the readers repair such bytes one
// by one, which is right for files that mix them with UTF-8 too.
func Legacy(r *peek.Reader, header, document string, strict bool, report func(Choice)) io.Reader {
	l := &lazyDecoder{r: r, strict: strict, report: report}
	fromHeader, headerName := lookUp(header)
	fromDocument, documentName := lookUp(document)
	switch {
	case fromDocument != nil && (fromHeader == nil || headerName == windows1252): // servers claim Latin-1 by default
		l.declared, l.choice = fromDocument, Choice{Name: documentName, Reason: "the document declares " + document}
		l.binding = strict
	case fromHeader != nil:
		l.declared, l.choice = fromHeader, Choice{Name: headerName, Reason: "the Content-Type declares " + header}
	case strict:
		return r
	}
	if l.choice.Name == "iso-2022-jp" { // it has no byte outside ASCII
		report(l.choice)
		return l.declared.NewDecoder().Reader(r)
	}
	return l
}

// lookUp finds a legacy charset by any of its labels.
func lookUp(label string) (encoding.Encoding, string) {
	if label == "" {
		return nil, ""
	}
	found, name := charset.Lookup(label)
	if found == nil { // such as latin-1
		found, name = charset.Lookup(strings.NewReplacer("-", "", "_", "").Replace(label))
	}
	if strings.HasPrefix(name, "utf-") || name == "replacement" {
		return nil, ""
	}
	return found, name
}

// A lazyDecoder passes ASCII through, and chooses the charset at the first other byte.
type lazyDecoder struct {
	r        *peek.Reader
	declared encoding.Encoding
	choice   Choice
	binding  bool // the declaration holds even if the bytes are valid UTF-8
	strict   bool
	report   func(Choice)
	rest     io.Reader // set once decided
}

func (l *lazyDecoder) Read(p []byte) (int, error) {
	if l.rest != nil {
		return l.rest.Read(p)
	}
	if _, err := l.r.Peek(1); err != nil || len(p) == 0 {
		return 0, err
	}
	next, _ := l.r.Peek(min(len(p), l.r.Buffered()))
	if n := asciiPrefix(next); n > 0 {
		return l.r.Read(p[:n])
	}
	l.rest = l.r
	if chosen := l.decide(l.r.Head()); chosen != nil {
		l.rest = chosen.NewDecoder().Reader(l.r)
	}
	return l.rest.Read(p)
}

func asciiPrefix(b []byte) int {
	const high = 0x8080808080808080
	word := binary.LittleEndian.Uint64
	n := 0
	for rest := b; len(rest) >= 32 && (word(rest)|word(rest[8:])|word(rest[16:])|word(rest[24:]))&high == 0; rest = rest[32:] {
		n += 32
	}
	for n < len(b) && b[n] < utf8.RuneSelf {
		n++
	}
	return n
}

// decide returns the charset of a sample, or nil to leave the bytes alone.
func (l *lazyDecoder) decide(sample []byte) encoding.Encoding {
	valid, invalid := countUTF8(sample)
	looksUTF8 := invalid == 0 || valid > 2*invalid
	switch {
	case l.declared != nil && !l.binding && (looksUTF8 || l.choice.Name == windows1252 && valid >= invalid && !l.strict):
		l.report(Choice{Name: "utf-8", Reason: l.choice.Reason + ", but the bytes are UTF-8"})
		return nil
	case l.declared != nil:
		l.report(l.choice)
		return l.declared
	case looksUTF8:
		return nil
	}
	guessed, name := guess(sample)
	if guessed != nil {
		l.report(Choice{Name: name, Reason: "the text is not UTF-8 and declares no other charset; its letters suggest this one", Guessed: true})
	}
	return guessed
}

// countUTF8 counts the multi-byte characters in b, and the bytes that are part of none.
func countUTF8(b []byte) (valid, invalid int) {
	for {
		b = b[asciiPrefix(b):]
		if len(b) == 0 || !utf8.FullRune(b) {
			return valid, invalid
		}
		_, size := utf8.DecodeRune(b)
		if size == 1 {
			invalid++
		} else {
			valid++
		}
		b = b[size:]
	}
}

// guess recognises scripts whose words are runs of bytes outside ASCII, such as
// Cyrillic, Greek and those of East Asia. Latin alphabets cannot be told apart
// reliably, so it leaves them.
func guess(sample []byte) (encoding.Encoding, string) {
	var words []byte
	high := 0
	for word := range strings.FieldsFuncSeq(string(sample), func(c rune) bool { return c <= ' ' || c == '"' || c == '<' || c == '>' }) {
		n := 0
		for _, c := range []byte(word) {
			n += int(c >> 7)
		}
		high += n
		if n >= 3 && 2*n >= len(word) {
			words = append(append(words, word...), ' ')
		}
	}
	if len(words) < 16 || len(words) < high/2 {
		return nil, ""
	}
	results, _ := chardet.NewTextDetector().DetectAll(words) // it fails by finding nothing
	// The detector leaves ties in the order in which its goroutines ended.
	slices.SortFunc(results, func(a, b chardet.Result) int {
		return cmp.Or(cmp.Compare(b.Confidence, a.Confidence), cmp.Compare(b.Charset, a.Charset))
	})
	for _, result := range results {
		found, name := lookUp(result.Charset)
		latin := name == windows1252 || name == "windows-1250" || name == "windows-1254" || name == "iso-8859-2"
		if found == nil || latin || result.Confidence < 1 {
			continue
		}
		if text, err := found.NewDecoder().Bytes(words); err == nil && !bytes.Contains(text[:len(text)*9/10], []byte("\uFFFD")) { // the sample may end in mid-character
			return found, name
		}
	}
	return nil, ""
}
