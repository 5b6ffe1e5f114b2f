package wire

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/lodestone/lodestone/rdf"
)

// PartSize is the size at which a part is sent. With a last quad of ordinary
// length it still fits in one message of the log.
const PartSize = 896 << 10

var errMalformed = errors.New("the commit log has a malformed entry")

// A Part carries quads to one shard. Its attempt's parts are numbered from 0.
type Part struct {
	Attempt  Attempt
	Number   int
	Sections []Section
}

// A Section holds quads of one content, which the record names by its slot.
type Section struct {
	Slot  int
	Quads []byte // as a QuadEncoder wrote them
}

// Encode returns the part's bytes.
func (p *Part) Encode() []byte {
	size := 1 + len(p.Attempt) + 2*binary.MaxVarintLen32
	for _, section := range p.Sections {
		size += len(section.Quads) + 2*binary.MaxVarintLen32
	}
	data := appendField(append(make([]byte, 0, size), formatVersion), []byte(p.Attempt))
	data = binary.AppendUvarint(data, uint64(p.Number))
	for _, section := range p.Sections {
		data = appendField(binary.AppendUvarint(data, uint64(section.Slot)), section.Quads)
	}
	return data
}

// DecodePart reads what Encode wrote. The part shares data's memory.
func DecodePart(data []byte) (*Part, error) {
	body, err := cutVersion(data)
	if err != nil {
		return nil, err
	}
	d := decoder{rest: body}
	p := &Part{Attempt: Attempt(d.field()), Number: d.number()}
	for len(d.rest) > 0 {
		p.Sections = append(p.Sections, Section{Slot: d.number(), Quads: d.field()})
	}
	return p, d.err
}

// A HashedTerm is a term and its hash.
type HashedTerm struct {
	Term rdf.Term
	Hash uint64
}

// A QuadEncoder writes quads as four numbers each. Terms are numbered from 1 as
// they first appear, and there the number is 0 and the term follows.
type QuadEncoder struct {
	buf   []byte
	terms []encodedTerm
	slots []uint32 // an open-addressed table of term numbers
}

type encodedTerm struct {
	hash       uint64
	start, end uint32
}

// Add adds a subject, predicate, object and graph.
func (e *QuadEncoder) Add(quad *[4]HashedTerm) {
	if 2*(len(e.terms)+len(quad)) > len(e.slots) {
		e.grow()
	}
	for i := range quad {
		e.addTerm(&quad[i])
	}
}

func (e *QuadEncoder) addTerm(t *HashedTerm) {
	at := e.firstSlot(t.Hash)
	for ; e.slots[at] != 0; at = (at + 1) & (len(e.slots) - 1) {
		if known := &e.terms[e.slots[at]-1]; known.hash == t.Hash && bytes.Equal(e.buf[known.start:known.end], t.Term) {
			e.buf = binary.AppendUvarint(e.buf, uint64(e.slots[at]))
			return
		}
	}
	e.buf = appendField(append(e.buf, 0), t.Term)
	e.terms = append(e.terms, encodedTerm{t.Hash, uint32(len(e.buf) - len(t.Term)), uint32(len(e.buf))})
	e.slots[at] = uint32(len(e.terms))
}

// firstSlot passes over a hash's low bits, in which a shard's subjects are alike.
func (e *QuadEncoder) firstSlot(hash uint64) int { return int(hash>>32) & (len(e.slots) - 1) }

func (e *QuadEncoder) grow() {
	e.slots = make([]uint32, max(4*len(e.slots), 256))
	for i, term := range e.terms {
		at := e.firstSlot(term.hash)
		for e.slots[at] != 0 {
			at = (at + 1) & (len(e.slots) - 1)
		}
		e.slots[at] = uint32(i + 1)
	}
}

// Len returns the number of bytes written.
func (e *QuadEncoder) Len() int { return len(e.buf) }

// Take returns the bytes written, and starts afresh.
func (e *QuadEncoder) Take() []byte {
	taken := e.buf
	e.buf, e.terms = e.buf[:0], e.terms[:0]
	if len(taken) >= PartSize { // the next will be as large
		e.buf = make([]byte, 0, PartSize+PartSize/16)
	} else {
		taken = bytes.Clone(taken)
	}
	clear(e.slots)
	return taken
}

// A QuadDecoder reads what a QuadEncoder wrote.
type QuadDecoder struct {
	terms []rdf.Term
	quads [][4]uint32
}

// Decode returns the distinct terms, and each quad as four places among them.
// They are valid until the next call.
func (q *QuadDecoder) Decode(encoded []byte) (terms []rdf.Term, quads [][4]uint32, err error) {
	d := decoder{rest: encoded}
	clear(q.terms)
	q.terms, q.quads = q.terms[:0], q.quads[:0]
	for len(d.rest) > 0 {
		var quad [4]uint32
		for i := range quad {
			n := d.number()
			if n == 0 {
				q.terms = append(q.terms, d.field())
				n = len(q.terms)
			}
			if n > len(q.terms) || len(q.terms[n-1]) == 0 {
				return nil, nil, errMalformed
			}
			quad[i] = uint32(n - 1)
		}
		q.quads = append(q.quads, quad)
	}
	return q.terms, q.quads, d.err
}

func appendField(dst, field []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(field))), field...)
}

type decoder struct {
	rest []byte
	err  error
}

func (d *decoder) number() int {
	n, size := binary.Uvarint(d.rest)
	if size <= 0 || n > 1<<31-1 {
		d.rest, d.err = nil, errMalformed
		return 0
	}
	d.rest = d.rest[size:]
	return int(n)
}

func (d *decoder) field() []byte {
	size := d.number()
	if size > len(d.rest) {
		d.rest, d.err = nil, errMalformed
		return nil
	}
	field := d.rest[:size]
	d.rest = d.rest[size:]
	return field
}
