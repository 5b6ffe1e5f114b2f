package graph

import (
	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql"
)

// local reads one shard's indexes.
type local struct {
	source index.Source
	graphs []index.ID
	memory int64
	absent numbering // the terms that the shard lacks
	// Focus nodes come in ascending order, so with a cursor for each predicate most seeks are short.
	cursors map[cursorKey]index.Cursor
	batch   index.Batch
}

type cursorKey struct {
	order     index.Order
	predicate Node
}

func newLocal(source index.Source, options sparql.Options) (*local, error) {
	l := &local{source: source, memory: options.Memory, cursors: make(map[cursorKey]index.Cursor)}
	if options.Graphs == nil {
		return l, nil
	}
	l.graphs = []index.ID{}
	for _, name := range options.Graphs.Default {
		id, err := source.Lookup(rdf.IRI(name))
		if err != nil {
			return nil, err
		}
		l.graphs = append(l.graphs, id)
	}
	l.graphs = Set(l.graphs)
	return l, nil
}

func (l *local) node(term rdf.Term) (Node, error) {
	id, err := l.source.Lookup(term)
	if id == index.None {
		id = index.NewID(index.TagLocal, l.absent.number(term))
	}
	return id, err
}

func (l *local) appendTerm(dst []byte, n Node) ([]byte, error) {
	if n.Tag() == index.TagLocal {
		return l.absent.appendTerm(dst, n), nil
	}
	return l.source.AppendTerm(dst, n)
}

// appendColumn appends the distinct values that follow a prefix of keys.
func (l *local) appendColumn(dst []Node, key cursorKey, prefix ...Node) (_ []Node, err error) {
	const batchRows, nodeBytes = 1024, 8
	for _, n := range prefix {
		if n.Tag() == index.TagLocal {
			return dst, nil
		}
	}
	cursor := l.cursors[key]
	if cursor == nil {
		cursor = l.source.Cursor(index.Scan{Order: key.order, Graphs: l.graphs})
		l.cursors[key] = cursor
	}
	cursor.Seek(index.Prefix(prefix...))
	last := index.None
	for more := true; more; {
		l.batch.Reset()
		if more, err = cursor.Next(&l.batch, batchRows); err != nil {
			return nil, err
		}
		for _, n := range l.batch.Keys[len(prefix)] {
			if n != last {
				dst, last = append(dst, n), n
			}
		}
		if int64(len(dst))*nodeBytes > l.memory {
			return nil, &sparql.MemoryError{Budget: l.memory}
		}
	}
	return dst, nil
}

func (l *local) appendNeighbours(dst []Node, order index.Order, predicate, from Node) ([]Node, error) {
	return l.appendColumn(dst, cursorKey{order, predicate}, predicate, from)
}

func (l *local) ends(order index.Order, predicate Node) ([]Node, error) {
	return l.appendColumn(nil, cursorKey{order, predicate}, predicate)
}

func (l *local) predicates(subject Node) ([]Node, error) {
	return l.appendColumn(nil, cursorKey{order: index.SPO}, subject)
}
