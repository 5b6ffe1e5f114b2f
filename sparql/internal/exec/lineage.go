package exec

import (
	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
)

// lineage records what rows came from. A row holds one reference into it: to a
// quad, to a pair of references, or None.
type lineage struct {
	machine *machine
	nodes   pagedList[lineageNode]
	n       int
}

// A lineageNode is a quad's ids, or None and then two references.
type lineageNode [4]index.ID

func (l *lineage) add(node lineageNode) index.ID {
	if m := l.machine; l.n == len(l.nodes.items) {
		held := l.nodes.memoryBytes()
		grown := newPagedList[lineageNode](m, 2*l.n+16, l.nodes.mapping != nil || l.n > 0 && m.mustSpill(held, 2*held))
		m.chargeLasting(grown.memoryBytes() - held)
		copy(grown.items, l.nodes.items)
		l.nodes.free()
		l.nodes = grown
	}
	l.nodes.items[l.n] = node
	l.n++
	return index.ID(l.n)
}

func (l *lineage) both(a, b index.ID) index.ID {
	if a == index.None || b == index.None || a == b {
		return max(a, b)
	}
	return l.add(lineageNode{1: a, 2: b})
}

// of returns a reference to quads that a shard has named.
func (l *lineage) of(quads []rdf.Quad) index.ID {
	ref, id := index.None, l.machine.terms.id
	for _, q := range quads {
		ref = l.both(ref, l.add(lineageNode{id(q.Subject), id(q.Predicate), id(q.Object), id(q.Graph)}))
	}
	return ref
}

// quads returns the distinct quads behind a reference.
func (l *lineage) quads(ref index.ID) []rdf.Quad {
	var quads []rdf.Quad
	seen, term := map[lineageNode]bool{}, l.machine.terms.term
	for stack := []index.ID{ref}; len(stack) > 0; {
		ref, stack = stack[len(stack)-1], stack[:len(stack)-1]
		if ref == index.None || seen[l.nodes.items[ref-1]] {
			continue
		}
		node := l.nodes.items[ref-1]
		seen[node] = true
		if node[0] == index.None {
			stack = append(stack, node[2], node[1])
			continue
		}
		quad := rdf.Quad{Subject: term(node[0]), Predicate: term(node[1]), Object: term(node[2])}
		if node[3] != index.None {
			quad.Graph = term(node[3])
		}
		quads = append(quads, quad)
	}
	return quads
}
