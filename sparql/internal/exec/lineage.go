package exec

import (
	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
)

// lineage records what rows came from. A row holds one reference into it: to a
// quad, to a pair of references, or None.
type lineage struct {
	machine *machine
	nodes   [][4]index.ID // a quad's ids, or None and then two references
}

func (l *lineage) add(node [4]index.ID) index.ID {
	room := cap(l.nodes)
	l.nodes = append(l.nodes, node)
	if grown := cap(l.nodes) - room; grown > 0 {
		l.machine.chargeLasting(grown * len(node) * idBytes)
	}
	return index.ID(len(l.nodes))
}

func (l *lineage) both(a, b index.ID) index.ID {
	if a == index.None || b == index.None || a == b {
		return max(a, b)
	}
	return l.add([4]index.ID{1: a, 2: b})
}

// of returns a reference to quads that a shard has named.
func (l *lineage) of(quads []rdf.Quad) index.ID {
	ref, id := index.None, l.machine.terms.id
	for _, q := range quads {
		ref = l.both(ref, l.add([4]index.ID{id(q.Subject), id(q.Predicate), id(q.Object), id(q.Graph)}))
	}
	return ref
}

// quads returns the distinct quads behind a reference.
func (l *lineage) quads(ref index.ID) []rdf.Quad {
	var quads []rdf.Quad
	seen, term := map[[4]index.ID]bool{}, l.machine.terms.term
	for stack := []index.ID{ref}; len(stack) > 0; {
		ref, stack = stack[len(stack)-1], stack[:len(stack)-1]
		if ref == index.None || seen[l.nodes[ref-1]] {
			continue
		}
		node := l.nodes[ref-1]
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
