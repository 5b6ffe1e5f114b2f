package rdf

// A Quad is a triple and the graph that holds it. An empty Graph is the default graph.
type Quad struct {
	Subject, Predicate, Object, Graph Term
}

// Clone returns a copy of q that outlives the buffer it was read into.
func (q Quad) Clone() Quad {
	buf := make([]byte, 0, len(q.Subject)+len(q.Predicate)+len(q.Object)+len(q.Graph))
	keep := func(t Term) Term {
		if len(t) == 0 {
			return nil
		}
		start := len(buf)
		buf = append(buf, t...)
		return buf[start:len(buf):len(buf)]
	}
	return Quad{keep(q.Subject), keep(q.Predicate), keep(q.Object), keep(q.Graph)}
}

// A Handler receives quads one by one. The terms are valid only during the
// call: Clone what must be kept. An error stops the sender, which returns it.
type Handler func(Quad) error

// A Writer writes quads in some syntax. It keeps no term after Write returns.
// Close ends the document and flushes it; it leaves the underlying stream open.
type Writer interface {
	Write(Quad) error
	Close() error
}
