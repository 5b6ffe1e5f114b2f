package value

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// maxPatterns bounds the cache of compiled patterns, which may come from the data.
const maxPatterns = 256

type patternKey struct{ text, flags string }

type pattern struct {
	*regexp.Regexp
	literal bool // the q flag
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
		if p, err = compilePattern(key); errors.Is(err, errors.ErrUnsupported) {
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
	if p.Regexp, err = regexp.Compile(text); err != nil {
		return nil, err
	}
	return p, nil
}

// classEscapes holds what XPath's escapes stand for within brackets, where Go's differ.
var classEscapes = map[byte]string{
	'd': `\p{Nd}`, 'D': `\P{Nd}`, 'w': `\p{L}\p{M}\p{N}\p{S}`, 'W': `\p{P}\p{Z}\p{C}`,
	'i': `\p{L}_:`, 'c': `\p{L}\p{M}\p{Nd}._:\x{B7}\-`,
}

// translatePattern rewrites an XPath pattern for package regexp.
func translatePattern(key patternKey) (string, error) {
	unsupported := func(what string) error {
		return fmt.Errorf("the regular expression %.80q has %s, which is an %w", key.text, what, errors.ErrUnsupported)
	}
	var out strings.Builder
	inClass := false
	for i, text := 0, key.text; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text):
			i++
			switch class, differs := classEscapes[text[i]]; {
			case '1' <= text[i] && text[i] <= '9':
				return "", unsupported("a back-reference")
			case text[i]|0x20 == 'p' && strings.HasPrefix(text[i+1:], "{Is"):
				return "", unsupported("a Unicode block")
			case !differs:
				out.WriteString(text[i-1 : i+1])
			case inClass:
				out.WriteString(class)
			default:
				out.WriteString("[" + class + "]")
			}
		case inClass && strings.HasPrefix(text[i:], "-["):
			return "", unsupported("a subtraction of classes")
		case !inClass && c == '.' && !strings.Contains(key.flags, "s"):
			out.WriteString(`[^\n\r]`)
		case !inClass && strings.Contains(key.flags, "x") && strings.IndexByte(" \t\r\n", c) >= 0:
		default:
			inClass = c == '[' || inClass && c != ']'
			out.WriteByte(c)
		}
	}
	return out.String(), nil
}

func matches(c *Context, args []Value) Value {
	p := c.pattern(args[1], args[2:])
	if p == nil || !args[0].isText() {
		return Value{}
	}
	return NewBoolean(p.Match(args[0].text))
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
