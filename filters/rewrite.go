package filters

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/lodestone/lodestone/rdf"
)

// schemaSpellings are the ways in which schema.org's namespace is written. Those with no slash come last.
var schemaSpellings = []string{
	"http://schema.org/", "https://schema.org/", "http://www.schema.org/", "https://www.schema.org/", "http://schema.org", "https://schema.org",
}

// schemaNamespace returns the spelling that IRIs are folded to, or "".
func (o Options) schemaNamespace() string {
	switch {
	case !o.FoldSchema:
		return ""
	case o.FoldToHTTPS:
		return "https://schema.org/"
	default:
		return "http://schema.org/"
	}
}

// A rewriter keeps the blank nodes of archive members apart, and folds schema.org IRIs.
type rewriter struct {
	foldTo string // schema.org's namespace, or "" to leave it
	folded int64
	scope  string         // what the member's blank node labels start with
	scopes map[string]int // how often each was given out: an archive may repeat a name
	buf    []byte
}

func (w *rewriter) active() bool { return w.foldTo != "" || w.scope != "" }

// enter starts a member. Its scope comes from its name, so that labels do not
// change when other members come and go.
func (w *rewriter) enter(member string) {
	sum := sha256.Sum256([]byte(member))
	scope := "m" + hex.EncodeToString(sum[:6])
	w.scopes[scope]++
	if n := w.scopes[scope]; n > 1 {
		scope += strconv.Itoa(n)
	}
	w.scope = scope + "_"
}

func (w *rewriter) quad(q rdf.Quad) rdf.Quad {
	w.buf = w.buf[:0]
	return rdf.Quad{Subject: w.term(q.Subject), Predicate: w.term(q.Predicate), Object: w.term(q.Object), Graph: w.term(q.Graph)}
}

func (w *rewriter) term(t rdf.Term) rdf.Term {
	start := len(w.buf)
	switch t.Kind() {
	case rdf.KindBlank:
		if w.scope == "" {
			return t
		}
		w.buf = append(rdf.AppendBlank(w.buf, w.scope), t.Value()...)
	case rdf.KindIRI:
		name, ok := w.schemaName(t.Value())
		if !ok {
			return t
		}
		w.buf = append(rdf.AppendIRI(w.buf, w.foldTo), name...)
	case rdf.KindLiteral:
		name, ok := w.schemaName(t.Datatype())
		if !ok {
			return t
		}
		w.buf = rdf.AppendTyped(w.buf, t.Value(), w.foldTo+string(name))
	case rdf.KindTriple:
		s, p, o := t.Triple()
		s, p, o = w.term(s), w.term(p), w.term(o)
		start = len(w.buf)
		w.buf = rdf.AppendTriple(w.buf, s, p, o)
	default:
		return t
	}
	return w.buf[start:len(w.buf):len(w.buf)]
}

// schemaName returns what follows the namespace in an IRI that is to be folded.
func (w *rewriter) schemaName(iri []byte) ([]byte, bool) {
	const longestSpelling = len("https://www.schema.org/")
	if w.foldTo == "" || !bytes.Contains(iri[:min(len(iri), longestSpelling)], []byte("schema.org")) {
		return nil, false
	}
	for _, spelling := range schemaSpellings {
		name, ok := bytes.CutPrefix(iri, []byte(spelling))
		if !ok {
			continue
		}
		// With no slash, the rest must be a plain name: http://schema.org.example/ is another host.
		if spelling == w.foldTo || !strings.HasSuffix(spelling, "/") && (len(name) == 0 || bytes.ContainsAny(name, "./:#?@-")) {
			return nil, false
		}
		w.folded++
		return name, true
	}
	return nil, false
}
