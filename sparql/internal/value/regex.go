package value

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
	"unicode/utf8"
)

// maxPatterns bounds the cache of compiled patterns, which may come from the data.
const maxPatterns = 256

type patternKey struct{ text, flags string }

type pattern struct {
	*regexp.Regexp
	literal bool // the q flag
	needle  needle
}

// pattern compiles an XPath regular expression, with its flags if there are
// any. It returns nil for one that is not valid.
func (c *Context) pattern(text Value, flags []Value) *pattern {
	if text.kind != String || !allStrings(flags) {
		return nil
	}
	var letters []byte
	if len(flags) > 0 {
		letters = flags[0].text
	}
	if c.lastPattern != nil && c.lastKey.text == string(text.text) && c.lastKey.flags == string(letters) {
		return c.lastPattern
	}
	key := patternKey{string(text.text), string(letters)}
	p, known := c.patterns[key]
	if !known {
		if c.patterns == nil || len(c.patterns) >= maxPatterns {
			c.patterns = map[patternKey]*pattern{}
		}
		var err error
		if p, err = compilePattern(key); errors.Is(err, ErrBadQuery) {
			c.Err = err
		}
		c.patterns[key] = p
	}
	c.lastKey, c.lastPattern = key, p
	return p
}

func compilePattern(key patternKey) (*pattern, error) {
	if strings.Trim(key.flags, "smixq") != "" {
		return nil, errors.New("unknown flag")
	}
	p := &pattern{literal: strings.Contains(key.flags, "q")}
	text := regexp.QuoteMeta(key.text)
	var err error
	if !p.literal {
		if text, err = translatePattern(key); err != nil {
			return nil, err
		}
	}
	for _, flag := range "smi" {
		if strings.ContainsRune(key.flags, flag) {
			text = "(?" + string(flag) + ")" + text
		}
	}
	p.Regexp, err = regexp.Compile(text)
	if refusal, ok := errors.AsType[*syntax.Error](err); ok && beyondRegexp[refusal.Code] != "" {
		return nil, unsupported(key, beyondRegexp[refusal.Code])
	} else if err != nil {
		return nil, err
	}
	p.needle = needleOf(text)
	return p, nil
}

// beyondRegexp names what package regexp refuses in patterns that are valid in XPath, or in other engines.
var beyondRegexp = map[syntax.ErrorCode]string{
	syntax.ErrInvalidRepeatSize: "a group that is repeated more than 1,000 times", syntax.ErrLarge: "too many parts", syntax.ErrNestingDepth: "too many levels",
	syntax.ErrInvalidPerlOp: "a look-ahead or an unknown flag", syntax.ErrInvalidNamedCapture: "a look-behind",
}

func unsupported(key patternKey, what string) error {
	return Fault(fmt.Sprintf("the regular expression %.80q has %s, which is not supported", key.text, what))
}

// regexpRepeat is the largest count that package regexp takes, and maxRepeat the largest that is made up of such.
const (
	regexpRepeat = 1000
	maxRepeat    = 100_000
)

var countedRepeat = regexp.MustCompile(`^\{(\d+)(,(\d*))?\}(\??)`)

// spellRepeat rewrites the count that follows an atom, given as the parts of countedRepeat. A large
// one is split among copies of the atom, unless that is a group: copies would change the groups' numbers.
func spellRepeat(key patternKey, atom string, parts []string) (string, error) {
	least, _ := strconv.Atoi(parts[1]) // too large a number comes back as the largest
	most, lazy, endless := least, parts[4], parts[2] == ","
	if parts[3] != "" {
		most, _ = strconv.Atoi(parts[3])
	}
	switch {
	case most < least:
		return "", errors.New("a repeat's bounds are the wrong way round")
	case most > maxRepeat:
		return "", unsupported(key, "a repeat of more than 100,000")
	}
	var out strings.Builder
	for most > regexpRepeat && atom != "" {
		fmt.Fprintf(&out, "{%d,%d}%s%s", min(least, regexpRepeat), regexpRepeat, lazy, atom)
		least, most = max(0, least-regexpRepeat), most-regexpRepeat
	}
	if endless {
		return fmt.Sprintf("%s{%d,}%s", &out, least, lazy), nil
	}
	return fmt.Sprintf("%s{%d,%d}%s", &out, least, most, lazy), nil
}

// classEscapes holds what XPath's escapes stand for within brackets, where Go's differ.
var classEscapes = map[byte]string{
	'd': `\p{Nd}`, 'D': `\P{Nd}`, 'w': `\p{L}\p{M}\p{N}\p{S}`, 'W': `\p{P}\p{Z}\p{C}`,
	'i': `\p{L}_:`, 'c': `\p{L}\p{M}\p{Nd}._:\x{B7}\-`,
	's': ` \t\n\r`, 'S': `\x00-\x08\x0B\x0C\x0E-\x1F!-\x{10FFFF}`,
}

// translatePattern rewrites an XPath pattern for package regexp.
func translatePattern(key patternKey) (string, error) {
	var out strings.Builder
	inClass, atom := false, 0 // where in out the last character, escape or class starts
	for rest := key.text; rest != ""; {
		_, size := utf8.DecodeRuneInString(rest)
		c, piece := rest[0], rest[:size]
		if !inClass && strings.Contains(key.flags, "x") && strings.IndexByte(" \t\r\n", c) >= 0 {
			rest = rest[1:]
			continue
		}
		start, within := out.Len(), inClass
		var err error
		switch repeat := countedRepeat.FindStringSubmatch(rest); {
		case c == '\\' && len(rest) > 1:
			piece, size, err = translateEscape(key, rest, inClass)
		case inClass && strings.HasPrefix(rest, "-["):
			err = unsupported(key, "a subtraction of classes")
		case inClass:
			inClass = c != ']'
		case repeat != nil:
			repeated := out.String()[atom:]
			if repeated == ")" {
				repeated = ""
			}
			piece, err = spellRepeat(key, repeated, repeat)
			size = len(repeat[0])
		case c == '.' && !strings.Contains(key.flags, "s"):
			piece = `[^\n\r]`
		default:
			inClass = c == '['
		}
		if err != nil {
			return "", err
		}
		if !within {
			atom = start
		}
		out.WriteString(piece)
		rest = rest[size:]
	}
	return out.String(), nil
}

// translateEscape rewrites the escape that text starts with, and says how long it was.
func translateEscape(key patternKey, text string, inClass bool) (piece string, size int, err error) {
	letter := text[1]
	switch class, differs := classEscapes[letter]; {
	case '1' <= letter && letter <= '9':
		err = unsupported(key, "a back-reference")
	case letter|0x20 == 'p' && strings.HasPrefix(text[2:], "{Is"):
		err = unsupported(key, "a Unicode block")
	case (letter|0x20 == 'p' || letter == 'x') && strings.HasPrefix(text[2:], "{") && strings.Contains(text, "}"):
		size = strings.Index(text, "}") + 1
		return text[:size], size, nil
	case (letter == 'I' || letter == 'C') && inClass:
		err = unsupported(key, `\I or \C within brackets`)
	case letter == 'I' || letter == 'C':
		piece = "[^" + classEscapes[letter|0x20] + "]"
	case !differs:
		piece = text[:2]
	case inClass:
		piece = class
	default:
		piece = "[" + class + "]"
	}
	return piece, 2, err
}

func matches(c *Context, args []Value) Value {
	p := c.pattern(args[1], args[2:])
	if p == nil || !args[0].isText() {
		return Value{}
	}
	found, certain := p.needle.search(args[0].text)
	return NewBoolean(found && (certain || p.Match(args[0].text)))
}

func replace(c *Context, args []Value) Value {
	p := c.pattern(args[1], args[3:])
	if p == nil || !args[0].isText() || args[2].kind != String || p.Match(nil) {
		return Value{}
	}
	template, ok := p.template(args[2].text)
	if !ok {
		return Value{}
	}
	var out []byte
	text, done := args[0].text, 0
	for _, match := range p.FindAllSubmatchIndex(text, -1) {
		out, done = p.Expand(append(out, text[done:match[0]]...), template, text, match), match[1]
		if len(out) > maxText {
			c.Err = errTooLong
			return Value{}
		}
	}
	return args[0].withText(append(out, text[done:]...))
}

// template rewrites the replacement of fn:replace for Regexp.Expand.
func (p *pattern) template(replacement []byte) (template []byte, ok bool) {
	digit := func(i int) bool { return i < len(replacement) && allDigits(replacement[i:i+1]) }
	for i := 0; i < len(replacement); i++ {
		switch c := replacement[i]; {
		case p.literal:
		case c == '\\':
			i++
			if i == len(replacement) || replacement[i] != '\\' && replacement[i] != '$' {
				return nil, false
			}
		case c == '$':
			i++
			if !digit(i) {
				return nil, false
			}
			group := int(replacement[i] - '0')
			for ; digit(i+1) && group*10+int(replacement[i+1]-'0') <= p.NumSubexp(); i++ {
				group = group*10 + int(replacement[i+1]-'0')
			}
			template = fmt.Appendf(template, "${%d}", group)
			continue
		}
		template = append(template, replacement[i])
		if replacement[i] == '$' {
			template = append(template, '$')
		}
	}
	return template, true
}
