package lines

import (
	"bytes"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/internal/scan"
)

// endOfLine is what peek returns where a line ends or its comment starts.
const endOfLine = '#'

// peek skips white space and returns the next byte.
func (r *reader) peek() byte {
	for ; r.at < len(r.line); r.at++ {
		if c := r.line[r.at]; c != ' ' && c != '\t' {
			return c
		}
	}
	return endOfLine
}

func (r *reader) accept(token string) bool {
	r.peek()
	if rest := r.line[r.at:]; len(rest) < len(token) || string(rest[:len(token)]) != token {
		return false
	}
	r.at += len(token)
	return true
}

func (r *reader) expected(what string) *scan.Fault {
	if r.peek() == endOfLine {
		r.truncated = true
		return r.in.Faultf(r.at, "expected %s before the end of the line", what)
	}
	return r.in.Faultf(r.at, "expected %s, found %s", what, scan.Quote(r.line[r.at:]))
}

// termSince returns the term that has been appended to terms since start.
func (r *reader) termSince(start int) rdf.Term { return r.terms[start:len(r.terms):len(r.terms)] }

// statement reads all of a statement but its dot.
func (r *reader) statement(q *rdf.Quad) *scan.Fault {
	fault := r.triple(q, 0)
	if c := r.peek(); fault == nil && (c == '<' || c == '_') {
		if !r.graphs {
			return r.in.Faultf(r.at, `expected ".", found a fourth term, which only N-Quads allows`)
		}
		q.Graph, fault = r.node("a graph name")
	}
	if limit := r.in.Limits.TermBytes; fault == nil && max(len(q.Subject), len(q.Predicate), len(q.Object), len(q.Graph))-1 > limit {
		return r.in.TooLong(0)
	}
	return fault
}

func (r *reader) triple(q *rdf.Quad, depth int) (fault *scan.Fault) {
	if q.Subject, fault = r.node("a subject"); fault != nil {
		return fault
	}
	if q.Predicate, fault = r.iri("a predicate"); fault != nil {
		return fault
	}
	switch {
	case r.peek() == '"':
		q.Object, fault = r.literal()
	case r.accept("<<("):
		q.Object, fault = r.tripleTerm(depth + 1)
	default:
		q.Object, fault = r.node("an object")
	}
	return fault
}

func (r *reader) tripleTerm(depth int) (rdf.Term, *scan.Fault) {
	if depth > r.in.Limits.Nesting {
		return nil, r.in.TooDeep(r.at)
	}
	var q rdf.Quad
	start := len(r.terms)
	if fault := r.triple(&q, depth); fault != nil {
		return nil, fault
	}
	if !r.accept(")>>") {
		return nil, r.expected(`")>>"`)
	}
	r.text = rdf.AppendTriple(r.text[:0], q.Subject, q.Predicate, q.Object)
	r.terms = append(r.terms[:start], r.text...)
	return r.termSince(start), nil
}

func (r *reader) node(role string) (rdf.Term, *scan.Fault) {
	if r.peek() == '_' && r.accept("_:") {
		return r.blank()
	}
	return r.iri(role)
}

// iri reads an IRIREF. Without its ">", a plain one is already an rdf.Term.
func (r *reader) iri(role string) (rdf.Term, *scan.Fault) {
	if r.peek() != '<' {
		return nil, r.expected(role)
	}
	at, rest := r.at, r.line[r.at:]
	end := bytes.IndexByte(rest, '>')
	if end < 0 {
		r.truncated = true
		return nil, r.in.Faultf(at, `an IRI lacks its closing ">"`)
	}
	ref := rest[1:end]
	if scan.IsPlainIRI(ref) {
		r.at += end + 1
		return rest[:end:end], nil
	}
	switch i := bytes.IndexByte(ref, '<'); {
	case i == 0:
		return nil, r.expected(role)
	case i > 0:
		return nil, r.in.Faultf(at, `an IRI lacks its closing ">"`)
	}
	r.at += end + 1
	var fault *scan.Fault
	start := len(r.terms)
	if r.text, fault = r.in.AppendUnescaped(r.text[:0], ref, at+1, true); fault == nil {
		r.terms, fault = r.in.AppendIRI(r.terms, r.text, r.base, at)
	}
	return r.termSince(start), fault
}

func (r *reader) blank() (rdf.Term, *scan.Fault) {
	rest := r.line[r.at:]
	n := scan.LabelLength(rest)
	if after := bytes.TrimLeft(rest[n:], "."); n == 0 || len(after) > 0 && bytes.IndexByte([]byte(" \t<\")#"), after[0]) < 0 {
		n = bytes.IndexAny(rest, " \t<\"")
		if n < 0 {
			n = len(rest)
		}
		n = len(bytes.TrimRight(rest[:n], "."))
		if n == 0 {
			return nil, r.expected("a blank node label")
		}
		if fault := r.in.Repair(r.at, scan.RepairLabel, scan.Quote(rest[:n])+" is not a valid blank node label"); fault != nil {
			return nil, fault
		}
	}
	r.at += n
	start := len(r.terms)
	r.terms = scan.AppendBlank(r.terms, rest[:n], false)
	return r.termSince(start), nil
}

// literal reads a literal. Without its closing quote, a string that has no
// escapes is already an rdf.Term.
func (r *reader) literal() (rdf.Term, *scan.Fault) {
	at, rest := r.at, r.line[r.at:]
	end := 1 + scan.ClosingQuote(rest[1:], '"')
	if end == 0 {
		r.truncated = true
		return nil, r.in.Faultf(at, "a string lacks its closing quote")
	}
	r.at += end + 1
	var fault *scan.Fault
	plain := rdf.Term(rest[:end:end])
	if bytes.IndexByte(plain, '\\') >= 0 {
		start := len(r.terms)
		if r.terms, fault = r.in.AppendUnescaped(rdf.AppendString(r.terms, ""), plain[1:], at+1, false); fault != nil {
			return nil, fault
		}
		plain = r.termSince(start)
	}
	start := len(r.terms)
	switch {
	case r.peek() == '@':
		at, rest = r.at, r.line[r.at+1:]
		tag := rest[:scan.TagLength(rest)]
		r.at += 1 + len(tag)
		if len(tag) == len(rest) && (len(tag) == 0 || tag[len(tag)-1] == '-') {
			return nil, r.expected("the rest of a language tag")
		}
		r.terms, fault = r.in.AppendTagged(r.terms, plain[1:], tag, at)
	case r.accept("^^"):
		var datatype rdf.Term
		at = r.at
		if datatype, fault = r.iri("a datatype IRI"); fault != nil {
			return nil, fault
		}
		start = len(r.terms)
		r.terms, fault = r.in.AppendTyped(r.terms, plain[1:], datatype[1:], at)
	default:
		return plain, nil
	}
	return r.termSince(start), fault
}
