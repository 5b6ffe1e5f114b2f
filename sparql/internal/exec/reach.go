package exec

import (
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

// pairsPerSearch is how many pairs of ends are explored together.
const pairsPerSearch = 512

// reach keeps the rows whose two ends a repeated path joins. It searches from both ends, and
// stops for a pair as soon as the searches meet or either runs out.
type reach struct {
	joiner
	graph algebra.Var
	sides [2]reachSide // forward and backward
	// These are by pair.
	met    []bool
	graphs []index.ID
}

type reachSide struct {
	hop      operator
	from     algebra.Var
	seen     *keyTable     // of pair and node
	frontier [][2]index.ID // the same, for nodes that have not been left yet
	// These count, for each pair, the nodes in seen and in frontier.
	found, waiting []int
}

func newReach(o outlet) *reach {
	r := &reach{joiner: newJoiner(o), graph: o.step.Node.Pattern[algebra.G].Var}
	for i := range r.sides {
		r.sides[i].from = o.step.Keys[i]
		r.sides[i].hop = o.build(o.step.Subs[i], sink(func(b *batch) error {
			for row, tag := range b.cols[o.step.Tag] {
				r.visit(i, tag-1, b.cols[o.step.Keys[1-i]][row])
			}
			return r.check()
		}))
	}
	return r
}

func (r *reach) visit(side int, pair, node index.ID) {
	if r.met[pair] {
		return
	}
	s, key := &r.sides[side], [2]index.ID{pair, node}
	if _, added := s.seen.addKey(key[:]); added {
		r.met[pair] = *r.sides[1-side].seen.locate(key[:]) != 0
		s.frontier = append(s.frontier, key)
		s.found[pair]++
		s.waiting[pair]++
	}
}

func (r *reach) push(b *batch) error {
	pairs := r.indexRows(b, r.step.Node.Pattern.Vars().List())
	defer pairs.release()
	for firsts := range slices.Chunk(pairs.first, pairsPerSearch) {
		if err := r.search(b, firsts); err != nil {
			return err
		}
		for pair, row := range firsts {
			for ; r.met[pair] && row != absent; row = pairs.next[row] {
				r.left = append(r.left, row)
			}
		}
	}
	slices.Sort(r.left)
	return r.emit(b, nil)
}

// search sets met for the ends of some rows.
func (r *reach) search(b *batch, rows []int32) error {
	n := len(rows)
	r.met, r.graphs = make([]bool, n), make([]index.ID, n)
	var constants [2]index.ID
	for i := range r.sides {
		s := &r.sides[i]
		s.seen, s.frontier, s.found, s.waiting = r.newPagedKeyTable(make([]algebra.Var, 2)), nil, make([]int, n), make([]int, n)
		constants[i] = r.terms.id(r.step.Ends[i].Term)
	}
	forward, backward := &r.sides[0], &r.sides[1]
	defer forward.seen.release()
	defer backward.seen.release()
	for pair, row := range rows {
		ends := constants
		for i, end := range r.step.Ends {
			if end.Var != 0 {
				ends[i] = b.at(end.Var, int(row))
			}
		}
		if r.graph != 0 {
			r.graphs[pair] = b.at(r.graph, int(row))
		}
		// The start is not among the nodes seen, so that the searches meet only after a step.
		r.visit(1, index.ID(pair), ends[1])
		forward.frontier, forward.waiting[pair] = append(forward.frontier, [2]index.ID{index.ID(pair), ends[0]}), 1
		r.met[pair] = r.step.Node.Path.Zero && ends[0] == ends[1]
	}
	const ended = -1
	turns := make([]int, n)
	for len(forward.frontier) > 0 && len(backward.frontier) > 0 {
		for pair := range turns {
			switch {
			case r.met[pair] || forward.waiting[pair] == 0 || backward.waiting[pair] == 0:
				turns[pair] = ended
			case forward.found[pair] <= 4*backward.found[pair]+32: // most paths, such as those up a hierarchy, are narrower forward
				turns[pair] = 0
			default:
				turns[pair] = 1
			}
		}
		for i := range r.sides {
			s, nodes := &r.sides[i], r.newBatch()
			s.frontier = slices.DeleteFunc(s.frontier, func(key [2]index.ID) bool {
				if turns[key[0]] == i {
					s.waiting[key[0]]--
					nodes.n, nodes.cols[r.step.Tag], nodes.cols[s.from] = nodes.n+1, append(nodes.cols[r.step.Tag], key[0]+1), append(nodes.cols[s.from], key[1])
					if r.graph != 0 {
						nodes.cols[r.graph] = append(nodes.cols[r.graph], r.graphs[key[0]])
					}
				}
				return turns[key[0]] != 1-i
			})
			var part batch
			for from := 0; from < nodes.n; from += batchRows {
				part.window(nodes, from, min(from+batchRows, nodes.n))
				if err := feed(s.hop, &part); err != nil {
					return err
				}
			}
		}
	}
	return r.check()
}
