// Package charset turns text into UTF-8. A byte order mark, or valid UTF-8, outranks a declared charset.
package charset

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/lodestone/lodestone/filters/internal/peek"
	"github.com/lodestone/lodestone/filters/internal/unpack"
)

// A Choice is the charset that text was read in, and why.
type Choice struct {
	Name, Reason string
	Guessed      bool
}

var wideEncodings = []struct {
	name, mark string
	unit, low  int // bytes in a code unit, and which of them holds ASCII
	encoding   encoding.Encoding
}{
	{"utf-32le", "\xff\xfe\x00\x00", 4, 0, utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)},
	{"utf-32be", "\x00\x00\xfe\xff", 4, 3, utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)},
	{"utf-16le", "\xff\xfe", 2, 0, unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
	{"utf-16be", "\xfe\xff", 2, 1, unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
}

const utf8BOM = "\xef\xbb\xbf"

// Unicode drops byte order marks and decodes UTF-16 and UTF-32, so that the text
// can be sniffed as ASCII. Unless it has decoded, it returns r itself.
func Unicode(r *peek.Reader, report func(Choice)) *peek.Reader {
	head := r.Head()
	for _, w := range wideEncodings {
		switch {
		case bytes.HasPrefix(head, []byte(w.mark)):
			report(Choice{Name: w.name, Reason: "a byte order mark"})
		case mostlyASCII(head, w.unit, w.low):
			report(Choice{Name: w.name, Reason: "the pattern of zero bytes"})
		default:
			continue
		}
		text := peek.New(w.encoding.NewDecoder().Reader(&wholeUnits{r: r, unit: w.unit}))
		skipBOMs(text)
		return text
	}
	if skipBOMs(r) {
		report(Choice{Name: "utf-8", Reason: "a byte order mark"})
	}
	return r
}

func skipBOMs(r *peek.Reader) (dropped bool) {
	for {
		if start, _ := r.Peek(len(utf8BOM)); string(start) != utf8BOM {
			return dropped
		}
		_, _ = r.Discard(len(utf8BOM)) // they are in the buffer
		dropped = true
	}
}

// mostlyASCII reports whether head, read in code units of the given size, starts
// with ASCII, has a good share of it, and has no control characters.
func mostlyASCII(head []byte, unit, low int) bool {
	head = head[:min(len(head), 1024)]
	ascii, units := 0, len(head)/unit
	for i := range units {
		code := head[i*unit : (i+1)*unit]
		narrow := bytes.Count(code, []byte{0}) >= unit-1 && (code[low] != 0 || bytes.Count(code, []byte{0}) == unit)
		switch c := code[low]; {
		case narrow && c < ' ' && c != '\t' && c != '\n' && c != '\r', !narrow && i == 0:
			return false
		case narrow:
			ascii++
		}
	}
	return units >= 2 && ascii*4 >= units
}

// wholeUnits fails if the text ends inside a code unit, which a decoder would pass over.
type wholeUnits struct {
	r          io.Reader
	unit, part int
}

func (w *wholeUnits) Read(p []byte) (int, error) {
	n, err := w.r.Read(p)
	w.part = (w.part + n) % w.unit
	if w.part != 0 && errors.Is(err, io.EOF) {
		err = fmt.Errorf("the UTF-%d text is %w", 8*w.unit, unpack.ErrCutOff)
	}
	return n, err
}
