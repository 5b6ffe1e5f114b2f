package exec

import (
	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/value"
)

// terms maps between terms and ids. A term that the source lacks gets an id with
// TagLocal, so two ids are still equal exactly when their terms are.
type terms struct {
	machine  *machine
	source   index.Source     // nil on a coordinator, where every id is inline or local
	bulk     index.BulkSource // the source again, if it is one
	computed *computedTerms
	borrowed bool // computed is another machine's
	// arena holds fetched text. It is only appended to, and replaced when full,
	// so what was fetched stays valid for as long as something refers to it.
	arena   []byte
	scratch []byte
	// recent has the terms last fetched, since expressions read one variable many times and neighbouring rows share terms.
	recent [recentTerms]recentTerm

	// streamed is a stack of terms whose rows are only passing through. They
	// are neither looked up nor kept, so a stream of any length fits the budget.
	streamed      []rdf.Term
	streamedCount uint64
}

const recentTerms = 64

type recentTerm struct {
	id   index.ID
	term rdf.Term
}

// The payload of a streamed term's id is streamedBit, a count that tells it from
// the terms that had its place before, and that place in the stack.
const (
	streamedBit = 1 << 59
	placeBits   = 28
)

// stream returns an id for a term that will not be compared. It is valid until dropStreamed.
func (t *terms) stream(term rdf.Term) index.ID {
	if len(term) == 0 {
		return index.None
	}
	t.streamed, t.streamedCount = append(t.streamed, term), t.streamedCount+1
	return index.NewID(index.TagLocal, streamedBit|t.streamedCount<<placeBits%streamedBit|uint64(len(t.streamed)-1))
}

// dropStreamed cuts the stack back to an earlier height.
func (t *terms) dropStreamed(height int) {
	clear(t.streamed[height:])
	t.streamed = t.streamed[:height]
}

func (t *terms) localTerm(id index.ID) rdf.Term {
	if id&streamedBit != 0 {
		return t.streamed[id%(1<<placeBits)]
	}
	return t.computed.term(t.machine, id.Payload())
}

func isStreamed(id index.ID) bool { return id >= index.TagLocal.First()|streamedBit }

// keep returns an id for the same term that can be compared, and that lasts.
func (t *terms) keep(id index.ID) index.ID {
	if isStreamed(id) {
		return t.id(t.localTerm(id))
	}
	return id
}

const arenaBytes = 64 << 10

func (t *terms) id(term rdf.Term) index.ID { return t.find(term, true) }

// find returns a term's id. If it has none yet, it is given one if add is set.
func (t *terms) find(term rdf.Term, add bool) index.ID {
	if len(term) == 0 {
		return index.None
	}
	if id, ok := index.Inline(term); ok {
		return id
	}
	if t.source != nil {
		id, err := t.source.Lookup(term)
		t.machine.fail(err)
		if id != index.None {
			return id
		}
	}
	if place := t.computed.find(t.machine, term, add); place != 0 {
		return index.NewID(index.TagLocal, place)
	}
	return index.None
}

// A streamer gives passing ids to the values that an operator computes.
type streamer struct {
	*terms
	text   []byte
	height int // of the stack before
}

// streamBytes is how much computed text an operator gathers before it sends the rows on.
const streamBytes = 256 << 10

func (s *streamer) begin()     { s.height = len(s.streamed) }
func (s *streamer) full() bool { return len(s.text) >= streamBytes }

func (s *streamer) add(v value.Value) index.ID {
	if id, ok := v.Inline(); ok {
		return id
	}
	start, room := len(s.text), cap(s.text)
	s.text = v.AppendTerm(s.text)
	if grown := cap(s.text) - room; grown > 0 {
		s.machine.charge(grown)
	}
	if id, ok := index.Inline(s.text[start:]); ok {
		return id
	}
	return s.stream(s.text[start:len(s.text):len(s.text)])
}

// end drops the terms, once their rows have been sent.
func (s *streamer) end() {
	s.dropStreamed(s.height)
	s.text = s.text[:0]
}

// room returns where the arena's next term will start.
func (t *terms) room() int {
	if cap(t.arena)-len(t.arena) < max(512, cap(t.arena)/16) {
		t.arena = make([]byte, 0, min(2*cap(t.arena)+1024, arenaBytes))
	}
	return len(t.arena)
}

func (t *terms) append(dst []byte, id index.ID) []byte {
	switch {
	case id == index.None:
		return dst
	case id.Tag() == index.TagLocal:
		return append(dst, t.localTerm(id)...)
	case id.IsInline():
		return index.AppendInline(dst, id)
	}
	longer, err := t.source.AppendTerm(dst, id)
	if err != nil {
		t.machine.fail(err)
		return dst
	}
	return longer
}

func (t *terms) term(id index.ID) rdf.Term {
	if id.Tag() == index.TagLocal {
		return t.localTerm(id)
	}
	recent := &t.recent[id%recentTerms]
	if recent.id != id {
		start := t.room()
		t.arena = t.append(t.arena, id)
		recent.id, recent.term = id, t.arena[start:len(t.arena):len(t.arena)]
	}
	return recent.term
}

func (t *terms) value(id index.ID) value.Value {
	if id.IsInline() {
		return value.OfInline(id)
	}
	return value.Of(t.term(id))
}

func (t *terms) idOf(v value.Value) index.ID {
	if id, ok := v.Inline(); ok {
		return id
	}
	t.scratch = v.AppendTerm(t.scratch[:0])
	return t.id(t.scratch)
}

// kind returns what sort of term an id stands for, without fetching it.
func (t *terms) kind(id index.ID) rdf.Kind {
	switch tag := id.Tag(); {
	case id == index.None:
		return rdf.KindNone
	case tag == index.TagLocal:
		return t.term(id).Kind()
	case tag == index.TagIRI:
		return rdf.KindIRI
	case tag == index.TagBlank:
		return rdf.KindBlank
	case tag == index.TagTriple:
		return rdf.KindTriple
	}
	return rdf.KindLiteral
}
