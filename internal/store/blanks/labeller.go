// Package blanks gives a document's blank nodes their stored labels.
//
// A label is a hash of the document, the archive member, and what the document
// says about the node. So reading a document again gives the same labels,
// whatever it calls its nodes, and an edit changes the labels of only the nodes
// that it touches. The algorithm and its constants are part of the stored format.
package blanks

import (
	"crypto/sha256"
	"encoding/base32"
	"encoding/binary"

	"github.com/lodestone/lodestone/rdf"
)

// A member whose statements with blank nodes pass either threshold is not held
// in memory: its nodes are told apart by the labels that the reader gave them.
const (
	maxQuads = 200_000
	maxBytes = 64 << 20
)

var labelEncoding = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

// In reports whether a quad has a blank node.
func In(q *rdf.Quad) bool {
	return within(q.Subject) || within(q.Object) || q.Graph.Kind() == rdf.KindBlank
}

func within(t rdf.Term) bool {
	if t.Kind() == rdf.KindTriple {
		s, _, o := t.Triple()
		return within(s) || within(o)
	}
	return t.Kind() == rdf.KindBlank
}

// A Labeller relabels the blank nodes of one member of one document.
type Labeller struct {
	scope     [sha256.Size]byte
	emit      rdf.Handler
	held      []rdf.Quad
	heldBytes int
	streaming bool
	buf       []byte
}

// NewLabeller returns a Labeller that passes relabelled quads to emit.
// Twin tells apart members that have the same name.
func NewLabeller(document, member string, twin int, emit rdf.Handler) *Labeller {
	scope := append(binary.AppendUvarint(nil, uint64(len(document))), document...)
	scope = append(binary.AppendUvarint(scope, uint64(twin)), member...)
	return &Labeller{scope: sha256.Sum256(scope), emit: emit}
}

// Add takes a quad that has a blank node.
func (l *Labeller) Add(q rdf.Quad) error {
	if l.streaming {
		return l.relabel(q, l.bySourceLabel)
	}
	l.held = append(l.held, q.Clone())
	l.heldBytes += len(q.Subject) + len(q.Predicate) + len(q.Object) + len(q.Graph)
	if len(l.held) <= maxQuads && l.heldBytes <= maxBytes {
		return nil
	}
	l.streaming = true
	return l.release(l.bySourceLabel)
}

// Overflowed reports whether the member passed a threshold.
func (l *Labeller) Overflowed() bool { return l.streaming }

// Close emits the quads that were held.
func (l *Labeller) Close() error {
	if len(l.held) == 0 {
		return nil
	}
	g := newGraph(l.held)
	g.refine()
	labels := make([]rdf.Term, len(g.nodes))
	for i, ordinal := range g.ordinals() {
		identity := binary.LittleEndian.AppendUint64([]byte{0}, g.nodes[i].colour)
		labels[i] = l.appendLabel(nil, binary.AppendUvarint(identity, uint64(ordinal)))
	}
	return l.release(func(dst []byte, node rdf.Term) []byte { return append(dst, labels[g.numbers[string(node)]]...) })
}

// A naming appends the stored form of a blank node.
type naming func(dst []byte, node rdf.Term) []byte

// bySourceLabel cannot collide with a label by content, whose identity starts with a zero byte.
func (l *Labeller) bySourceLabel(dst []byte, node rdf.Term) []byte { return l.appendLabel(dst, node) }

func (l *Labeller) appendLabel(dst, identity []byte) []byte {
	var room [128]byte
	sum := sha256.Sum256(append(append(room[:0], l.scope[:]...), identity...))
	return labelEncoding.AppendEncode(rdf.AppendBlank(dst, "b"), sum[:15])
}

func (l *Labeller) release(name naming) error {
	held := l.held
	l.held = nil
	for _, q := range held {
		if err := l.relabel(q, name); err != nil {
			return err
		}
	}
	return nil
}

func (l *Labeller) relabel(q rdf.Quad, name naming) error {
	l.buf = l.buf[:0]
	for _, t := range [...]*rdf.Term{&q.Subject, &q.Object, &q.Graph} {
		if within(*t) {
			start := len(l.buf)
			l.buf = appendRenamed(l.buf, *t, name)
			*t = l.buf[start:]
		}
	}
	return l.emit(q)
}

func appendRenamed(dst []byte, t rdf.Term, name naming) []byte {
	switch t.Kind() {
	case rdf.KindBlank:
		return name(dst, t)
	case rdf.KindTriple:
		s, p, o := t.Triple()
		return rdf.AppendTriple(dst, appendRenamed(nil, s, name), p, appendRenamed(nil, o, name))
	default:
		return append(dst, t...)
	}
}
