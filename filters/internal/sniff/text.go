package sniff

import (
	"bytes"
	"regexp"

	"github.com/lodestone/lodestone/rdf"
)

const (
	iriPattern     = `<[^<>"\s]*>`
	subjectPattern = `(?:` + iriPattern + `|_:[^\s<]+|\[\s*\]?)`
)

var (
	directive = regexp.MustCompile(`^(?i:@?prefix\s+[^\s:]*:\s*<|@prefix\s|@?base\s*<|@?version\s*["'])`)
	statement = regexp.MustCompile(`^(?:` + subjectPattern + `\s*(?:` + iriPattern + `|a\s|\{)|` +
		`(?i:graph)\s*` + subjectPattern + `\s*\{|\{\s*(?:` + iriPattern + `|_:|\[)|<<\(?\s*` + subjectPattern + `|\([^()]*\)\s*` + iriPattern + `)`)
	query = regexp.MustCompile(`^(?i:select|ask|construct|describe|insert|delete|with|load|clear|drop)(?:\s|[{*]|$)`)
	page  = regexp.MustCompile(`(?i)<(?:!doctype\s+html|html|head|body)[\s>]`)
)

// window keeps the patterns from running far into a long line.
func window(text []byte) []byte { return text[:min(len(text), 4096)] }

func isDirective(text []byte) bool {
	if bytes.HasPrefix(text, []byte("@prefix ")) {
		return true
	}
	return len(text) > 0 && bytes.IndexByte([]byte("@PpBbVv"), text[0]) >= 0 && directive.Match(window(text))
}

func startsStatement(text []byte) bool {
	if bytes.HasPrefix(text, []byte("<http://")) || bytes.HasPrefix(text, []byte("<https://")) {
		if _, rest, _ := bytes.Cut(window(text), []byte(">")); bytes.HasPrefix(rest, []byte(" <")) {
			return true
		}
	}
	return statement.Match(window(text))
}

// skipComments returns text from its first line that is neither blank nor a comment.
func skipComments(text []byte) []byte {
	for {
		text = bytes.TrimLeft(text, space)
		if len(text) == 0 || text[0] != '#' {
			return text
		}
		text = afterLine(text)
	}
}

func afterLine(text []byte) []byte {
	if end := bytes.IndexAny(text, "\r\n"); end >= 0 {
		return text[end+1:]
	}
	return nil
}

// plainText tells Turtle and its relatives from prose, and from HTML that starts with some.
func plainText(text []byte, whole bool, hint Hint) Result {
	found := func(reason string) Result { return Result{Kind: Text, Syntax: rdf.Turtle, Reason: reason} }
	body := skipComments(text)
	switch {
	case len(body) == 0 && !whole:
		return Result{Kind: Text, Syntax: rdf.Turtle, Reason: "a long run of comments", needsMore: true}
	case len(body) == 0:
		return empty(len(text) > 0, hint)
	case startsStatement(body):
		return found("the text starts with a statement")
	case isDirective(body):
		for isDirective(body) {
			body = skipComments(afterLine(body))
		}
		if len(body) > 0 && bytes.IndexByte([]byte("SsAaCcDdIiWwLl"), body[0]) >= 0 && query.Match(window(body)) {
			return Result{Kind: Text, Reason: "a SPARQL query or update"}
		}
		return found("the text starts with a Turtle directive")
	case hint.Syntax == rdf.HTML && bytes.IndexByte(body, '<') >= 0 && !mostlyStatements(body), page.Match(body[:min(len(body), 1024)]) && hint.Extension != ".md":
		return htmlPage(text, "", false)
	case hint.TurtleFamily():
		return found("text that is declared to be " + string(hint.Syntax))
	case mostlyStatements(body):
		return found("the first line is broken, but statements follow")
	default:
		return Result{Kind: Text, Reason: "text that is in no RDF syntax", needsMore: !whole && len(body) < 4096}
	}
}

// empty judges a file with nothing but comments or space in it, which is sound Turtle.
func empty(comments bool, hint Hint) Result {
	what := "an empty file"
	if comments {
		what = "a file of comments"
	}
	unlabelled := hint.Syntax == "" && hint.MediaType == "" && !hint.Member && hint.Extension != ".md"
	if hint.TurtleFamily() || unlabelled {
		return Result{Kind: Text, Syntax: rdf.Turtle, Reason: what}
	}
	return Result{Kind: Text, Reason: what}
}

// mostlyStatements reports whether text that starts badly goes on as RDF. Prose
// that quotes some RDF does not: it has more lines first, or fences.
func mostlyStatements(text []byte) bool {
	statements, lines := 0, 0
	for ; len(text) > 0 && lines < 100; text = skipComments(afterLine(text)) {
		lines++
		switch {
		case bytes.HasPrefix(text, []byte("```")):
			return false
		case isDirective(text) && lines <= 4:
			return true
		case isDirective(text) || startsStatement(text):
			statements++
		case lines == 1 && text[0] == '<' && bytes.Contains(window(text), []byte("://")):
			statements++
		}
	}
	return 2*statements >= lines
}
