package exec

import (
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
	"github.com/lodestone/lodestone/sparql/internal/protocol"
)

// graphs matches a slot to the named graphs.
type graphs struct {
	joiner
	all   []index.ID // nil until needed
	known map[index.ID]bool
}

func (g *graphs) push(b *batch) error {
	slot := g.step.Node.Pattern[algebra.G]
	constant, names := g.terms.id(slot.Term), g.newBatch()
	var unbound []int32
	for row := range int32(b.n) {
		id := constant
		if slot.Var != 0 {
			id = b.at(slot.Var, int(row))
		}
		if id == index.None {
			unbound = append(unbound, row)
		} else if slot.IsUnion() || g.exists(id) {
			g.left = append(g.left, row)
		}
	}
	if err := g.emit(b, nil); err != nil || len(unbound) == 0 {
		return err
	}
	names.cols[slot.Var] = g.list()
	for _, row := range unbound {
		for k := range int32(len(g.all)) {
			if err := g.pair(b, row, names, k); err != nil {
				return err
			}
		}
	}
	return g.emit(b, names)
}

func (g *graphs) exists(id index.ID) bool {
	if g.dataset != nil {
		_, found := slices.BinarySearch(g.list(), id)
		return found
	}
	found, known := g.known[id]
	if !known {
		var err error
		if g.store != nil {
			found, err = g.store.hasGraph(id)
		}
		for i := 0; i < len(g.shards) && !found && err == nil; i++ {
			var reply protocol.Answer
			reply, err = g.askShard(g.ctx, g.shards[i], protocol.Question{Method: protocol.HasGraph, Graph: g.terms.term(id)}, nil)
			found = reply.Has
		}
		g.fail(err)
		if g.known == nil || len(g.known) >= batchRows {
			g.known = map[index.ID]bool{}
		}
		g.known[id] = found
	}
	return found
}

func (g *graphs) list() []index.ID {
	if g.all != nil {
		return g.all
	}
	var err error
	switch {
	case g.dataset != nil:
		g.all = g.terms.sortedIDs(g.dataset.Named)
	case g.store != nil:
		g.all, err = g.store.Graphs()
	default:
		var names []rdf.Term
		for i := 0; i < len(g.shards) && err == nil; i++ {
			var reply protocol.Answer
			reply, err = g.askShard(g.ctx, g.shards[i], protocol.Question{Method: protocol.Graphs}, nil)
			names = append(names, reply.Terms...)
		}
		g.all = g.terms.sortedIDs(names)
	}
	g.fail(err)
	g.charge(len(g.all) * idBytes)
	return g.all
}

func graphNames(source index.Source) ([]rdf.Term, error) {
	ids, err := source.Graphs()
	names := make([]rdf.Term, len(ids))
	for i := 0; i < len(ids) && err == nil; i++ {
		names[i], err = source.AppendTerm(nil, ids[i])
	}
	return names, err
}

func hasGraphNamed(source index.Source, graph rdf.Term) (bool, error) {
	id, err := source.Lookup(graph)
	if id == index.None || err != nil {
		return false, err
	}
	return (&store{Source: source}).hasGraph(id)
}
