package lines

import (
	"bytes"
	"net/url"
	"strconv"
	"strings"

	"github.com/lodestone/lodestone/rdf"
)

// reconcileLabels makes the TriG reader's blank nodes agree with those of the N-Quads
// reader, in a document that both read parts of. The TriG reader calls the nodes
// that it generates anon1, anon2 and so on, and escapes a document's own labels of
// that form, which the N-Quads reader leaves. line tells one run of it from another.
func reconcileLabels(line int, emit rdf.Handler) rdf.Handler {
	generatedPrefix := "0x-_line" + strconv.Itoa(line) + "_"
	var relabel func(rdf.Term) rdf.Term
	relabel = func(t rdf.Term) rdf.Term {
		switch t.Kind() {
		case rdf.KindTriple:
			s, p, o := t.Triple()
			return rdf.Triple(relabel(s), p, relabel(o))
		case rdf.KindBlank:
			if isGenerated(t.Value()) {
				return rdf.Blank(generatedPrefix + string(t.Value()))
			}
			if own, ok := bytes.CutPrefix(t.Value(), []byte("0x-")); ok && isGenerated(own) {
				if label, err := url.PathUnescape(strings.ReplaceAll(string(own), "_", "%")); err == nil {
					return rdf.Blank(label)
				}
			}
		}
		return t
	}
	return func(q rdf.Quad) error {
		return emit(rdf.Quad{Subject: relabel(q.Subject), Predicate: q.Predicate, Object: relabel(q.Object), Graph: relabel(q.Graph)})
	}
}

func isGenerated(label []byte) bool {
	number, ok := bytes.CutPrefix(label, []byte("anon"))
	return ok && len(number) > 0 && '0' <= number[0] && number[0] <= '9'
}
