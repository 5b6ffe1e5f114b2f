package dictionary

import (
	"maps"
	"slices"
	"sync"

	"github.com/lodestone/lodestone/rdf"
)

// A literal's term is a head, which has its language or datatype, and then its text. Data has few heads,
// so whoever knows them can look up all the literals that have some text.

// maxHeads is the most that are worth trying.
const maxHeads = 4096

type headSet map[string]bool

func (s headSet) add(term rdf.Term) {
	if term.Kind() != rdf.KindLiteral || len(s) > maxHeads {
		return
	}
	if head := term[:len(term)-len(term.Value())]; !s[string(head)] {
		s[string(head)] = true
	}
}

// fileHeads are the heads of a file's literals, which take a pass over it to find.
type fileHeads struct {
	mu    sync.Mutex
	heads headSet // nil until then
	// effort is how many terms have been read elsewhere for want of them.
	effort int64
}

// headsFor returns the file's heads, once that has been worth as much effort as finding them takes. It returns the effort that is left.
func (f *File) headsFor(effort int64) (_ headSet, left int64) {
	h := &f.heads
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.heads != nil {
		return h.heads, effort
	}
	h.effort += effort
	left = h.effort - int64(f.Terms()/2) // terms are read faster in order
	if left < 0 {
		return nil, 0
	}
	var term rdf.Term
	var group termGroup
	found := headSet{}
	for number := f.first; number < f.end; number++ {
		if !group.has(number) {
			group = f.groupOf(number)
		}
		term = group.appendTerm(term[:0], number)
		found.add(term)
	}
	h.heads = found
	return found, left
}

// LiteralsWithText returns the dictionary's literals that have some text. Effort is how many
// terms the caller will read if that is not known, as it is not while finding out would take longer.
func (d *Dictionary) LiteralsWithText(text []byte, effort int64) (literals []rdf.Term, known bool) {
	const termsInMemoryPerRead = 8
	if int64(len(d.tail.ends)) > termsInMemoryPerRead*effort {
		return nil, false
	}
	all := headSet{}
	for _, f := range d.files {
		heads, left := f.headsFor(effort)
		if heads == nil {
			return nil, false
		}
		effort = left
		maps.Copy(all, heads)
	}
	for i := range d.tail.ends {
		all.add(d.tail.term(i))
	}
	if len(all) > maxHeads {
		return nil, false
	}
	for _, head := range slices.Sorted(maps.Keys(all)) {
		if term := append(rdf.Term(head), text...); d.find(term, fingerprint(term)) != 0 {
			literals = append(literals, term)
		}
	}
	return literals, true
}
