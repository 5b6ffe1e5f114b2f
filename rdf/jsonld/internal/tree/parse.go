package tree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/internal/scan"
)

// RepairJSON names the repairs of JSON's syntax.
const RepairJSON = "json"

const (
	endOfInput = -1 // what peek returns when there is no more
	// valueWeight is what a value counts for against the limits, beside its text: the size of a Value.
	valueWeight = 88
)

// errNextLine abandons a line of newline-delimited JSON that stops short.
var errNextLine = errors.New("the line ends before its JSON does")

// A Parser reads the JSON texts of a stream.
type Parser struct {
	// TempDir is where long arrays are kept, if Spills is set.
	TempDir string
	Spills  bool
	// EditString, if set, may change each string that is a value.
	EditString func(text string, at rdf.Position) string

	in      *scan.Input
	stack   []Value
	strings strings.Builder // texts are cut from this, to save an allocation each
	scratch []byte
	held    int // the weight of the values in memory
	topLine int // where the present text began
	disk    spillFile
}

// NewParser returns a parser of r.
func NewParser(r io.Reader, opts rdf.ReadOptions) *Parser { return &Parser{in: scan.NewInput(r, opts)} }

// An itemError is a fault that costs only the member or element that it is in.
type itemError struct{ *rdf.SyntaxError }

// Each calls visit with each text of the stream, counted from 0, or with each
// element of one that is an array. A value is valid during the call.
func (p *Parser) Each(visit func(v *Value, text int, element bool) error) error {
	defer p.disk.close()
	for text := 0; ; text++ {
		c, err := p.skipToText(text)
		switch {
		case err != nil:
			return err
		case c == endOfInput && text == 0 && p.in.Err() == nil:
			return p.in.Faultf(0, "the document is empty")
		case c == endOfInput:
			return p.in.Err()
		}
		at := p.in.Position(0)
		p.topLine, p.held, p.stack = at.Line, 0, p.stack[:0]
		p.disk.size = 0
		switch c {
		case '[':
			err = p.items(Array, 1, func(v Value) error {
				p.held = 0
				defer func() { p.disk.size = 0 }()
				return visit(&v, text, true)
			})
		case '{':
			var v Value
			if v, err = p.value(0); err == nil {
				err = visit(&v, text, false)
			}
		default:
			err = p.in.Reject(p.expected("a JSON object or array").SyntaxError)
			p.in.SkipLine()
		}
		if errors.Is(err, errNextLine) {
			err = p.in.Reject(&rdf.SyntaxError{Position: at, Reason: err.Error()})
		}
		if err != nil {
			return err
		}
	}
}

// skipToText skips what stands before a JSON text, and returns the text's first byte.
func (p *Parser) skipToText(text int) (int, error) {
	for {
		c := p.peek()
		switch {
		case p.in.Strict && text > 0 && c != endOfInput:
			return c, p.expected("the end of the document").SyntaxError
		case c == 0x1e && !p.in.Strict: // RFC 7464
		case text > 0 && (c == ';' || c == ',' || c == '}' || c == ']'):
			p.repair(scan.QuoteFirst(p.in.Rest()) + " follows the JSON")
		default:
			return c, nil
		}
		p.in.Pos++
	}
}

// repair reports a repair. It is never called in strict mode.
func (p *Parser) repair(reason string) {
	p.in.Report(rdf.Problem{Position: p.in.Position(0), Repair: RepairJSON, Reason: reason})
}

func (p *Parser) expected(what string) itemError {
	return itemError{p.in.Faultf(0, "invalid JSON: expected %s, found %s", what, scan.QuoteFirst(p.in.Rest()))}
}

// peek skips space, and comments if lenient, and returns the next byte.
func (p *Parser) peek() int {
	in := p.in
	for {
		for in.Pos < len(in.Buf) {
			switch c := in.Buf[in.Pos]; {
			case scan.IsSpace(c):
				in.Pos++
			case c != '/' && c != '\f' && c != '\v' && c < 0xc2 || in.Strict || !p.skipLenientSpace():
				return int(c)
			}
		}
		if !in.More() {
			return endOfInput
		}
	}
}

// skipLenientSpace skips a comment, or a space or an invisible character that JSON does not have.
func (p *Parser) skipLenientSpace() bool {
	rest := p.in.Need(2)
	if r, size := utf8.DecodeRune(rest); unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) {
		p.repair(fmt.Sprintf("the character %U stands between values", r))
		p.in.Pos += size
		return true
	}
	switch string(rest[:min(2, len(rest))]) {
	case "//":
		p.repair("JSON has no comments")
		p.in.SkipLine()
	case "/*":
		p.repair("JSON has no comments")
		for p.in.Pos += 2; len(p.in.Need(2)) >= 2 && !bytes.HasPrefix(p.in.Rest(), []byte("*/")); {
			p.in.Pos++
		}
		p.in.Pos = min(p.in.Pos+2, len(p.in.Buf))
	default:
		return false
	}
	return true
}

func (p *Parser) value(depth int) (v Value, err error) {
	c := p.peek()
	v.At = p.in.Position(0)
	p.held += valueWeight
	if p.held > p.in.Limits.TreeBytes {
		return v, v.Faultf("a JSON value is larger than the tree size limit of %d bytes", p.in.Limits.TreeBytes)
	}
	switch c {
	case endOfInput:
		err = p.in.CutOff("a JSON value")
	case '"', '\'':
		v.Kind = String
		v.Text, err = p.string()
		if err == nil && p.EditString != nil {
			v.Text = p.EditString(v.Text, v.At)
		}
	case '[':
		v.Kind = Array
		err = p.container(&v, depth+1)
	case '{':
		v.Kind = Object
		err = p.container(&v, depth+1)
	default:
		err = p.word(&v)
	}
	return v, err
}

func (p *Parser) container(v *Value, depth int) error {
	if depth > p.in.Limits.Nesting {
		return p.in.TooDeep(0)
	}
	first, held := len(p.stack), p.held
	err := p.items(v.Kind, depth, func(item Value) error {
		p.stack = append(p.stack, item)
		if v.Kind == Array && p.Spills && (p.held-held > spillWeight || v.spill != nil && p.held-held > chunkWeight) {
			return p.spill(v, first, held)
		}
		return nil
	})
	if err == nil && v.spill != nil {
		err = p.spill(v, first, held)
	}
	v.Items = slices.Clone(p.stack[first:])
	clear(p.stack[first:])
	p.stack = p.stack[:first]
	return err
}

// items reads an array or an object, from its opening bracket.
func (p *Parser) items(kind Kind, depth int, add func(Value) error) error {
	closer := int(']')
	if kind == Object {
		closer = '}'
	}
	p.in.Pos++
	for afterComma := false; ; {
		switch c := p.peek(); {
		case c == closer && !afterComma:
			p.in.Pos++
			return nil
		case (c == closer || c == ',') && !p.in.Strict:
			p.repair("a comma has no value after it")
			p.in.Pos++
			if c == closer {
				return nil
			}
			continue
		}
		item, err := p.item(kind, depth)
		if err == nil {
			afterComma, err = p.separator(closer, &item)
		}
		if fault, ok := err.(itemError); ok { //nolint:errorlint // It is never wrapped.
			if p.in.Strict {
				return fault.SyntaxError
			}
			if err = p.skipItem(closer); err == nil {
				p.in.Report(rdf.Problem{Position: fault.Position, Reason: fault.Reason})
				afterComma = false
				continue
			}
		}
		if err == nil {
			err = add(item)
		}
		if err != nil {
			return err
		}
	}
}

func (p *Parser) item(kind Kind, depth int) (Value, error) {
	if kind == Array {
		return p.value(depth)
	}
	if c := p.peek(); c != '"' && c != '\'' {
		return Value{}, p.unexpected("a name in quotes")
	}
	key, err := p.string()
	if err != nil {
		return Value{}, err
	}
	if p.peek() != ':' {
		return Value{}, p.unexpected(`":"`)
	}
	p.in.Pos++
	v, err := p.value(depth)
	v.Key = key
	return v, err
}

// separator reads what follows an item, and reports whether that was a comma.
func (p *Parser) separator(closer int, item *Value) (bool, error) {
	switch c := p.peek(); {
	case c == ',':
		p.in.Pos++
		return true, nil
	case c == closer:
		return false, nil
	case p.in.Strict || c == endOfInput || p.atNextText() && closer == '}':
	case c == '"' && p.in.Position(0).Line > item.At.Line, c == '{' && item.Kind == Object && closer == ']':
		p.repair("a comma is missing")
		return false, nil
	}
	return false, p.unexpected(fmt.Sprintf(`"," or "%c"`, closer))
}

func (p *Parser) unexpected(wanted string) error {
	switch {
	case p.peek() == endOfInput:
		return p.in.CutOff("a JSON value")
	case !p.in.Strict && p.atNextText():
		return errNextLine
	default:
		return p.expected(wanted)
	}
}

// atNextText reports whether an object starts the line after the one that the present text began on.
func (p *Parser) atNextText() bool {
	return p.peek() == '{' && p.in.Position(0) == rdf.Position{Line: p.topLine + 1, Column: 1}
}

// skipItem skips the rest of a broken item: to its comma, its container's end,
// or the end of a line that leaves a string open.
func (p *Parser) skipItem(closer int) error {
	depth, quoted, escaped := 0, false, false
	for ; len(p.in.Need(1)) > 0; p.in.Pos++ {
		switch c := p.in.Buf[p.in.Pos]; {
		case escaped:
			escaped = false
		case c == '"':
			quoted = !quoted
		case quoted && (c == '\n' || c == '\r'):
			quoted = false
			if depth == 0 {
				return nil
			}
		case quoted:
			escaped = c == '\\'
		case c == '[' || c == '{':
			depth++
		case depth > 0 && (c == ']' || c == '}'):
			depth--
		case depth == 0 && c == ',':
			p.in.Pos++
			return nil
		case depth == 0 && int(c) == closer:
			return nil
		}
	}
	return p.in.CutOff("a JSON value")
}
