package blanks

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/lodestone/lodestone/rdf"
)

// maxRounds is how far from a node its neighbours are looked at to tell it from a twin.
const maxRounds = 16

// A graph is the blank nodes of some quads, each with a colour: a hash of what
// is said about it. Nodes of one colour are twins, which an ordinal tells apart,
// so a collision of colours never merges two nodes.
type graph struct {
	numbers map[string]int // by source label, in order of appearance
	nodes   []node
}

type node struct {
	colour uint64
	edges  []edge
}

// An edge leads to another blank node of the same statement.
type edge struct {
	role uint64 // the statement's shape, and the two nodes' places in it
	to   int
}

// newGraph colours each node by the set of its statements, in which other blank
// nodes all look alike. A change to one node therefore leaves the others' colours.
func newGraph(quads []rdf.Quad) *graph {
	g := &graph{numbers: make(map[string]int)}
	var roles [][]uint64
	var shape []byte
	var places []int
	erase := func(dst []byte, blank rdf.Term) []byte {
		number, known := g.numbers[string(blank)]
		if !known {
			number = len(g.nodes)
			g.numbers[string(blank)], g.nodes, roles = number, append(g.nodes, node{}), append(roles, nil)
		}
		places = append(places, number)
		return rdf.AppendBlank(dst, "")
	}
	for _, q := range quads {
		shape, places = shape[:0], places[:0]
		for _, t := range [...]rdf.Term{q.Subject, q.Predicate, q.Object, q.Graph} {
			shape = appendRenamed(shape, t, erase)
			shape = binary.LittleEndian.AppendUint32(shape, uint32(len(shape)))
		}
		statement := xxh3.Hash(shape)
		for place, number := range places {
			role := mix(statement, uint64(place))
			roles[number] = append(roles[number], role)
			// Neighbouring places suffice to link the statement's nodes, however many it has.
			for _, other := range [...]int{place - 1, place + 1} {
				if 0 <= other && other < len(places) {
					g.nodes[number].edges = append(g.nodes[number].edges, edge{mix(role, uint64(other)), places[other]})
				}
			}
		}
	}
	for i := range g.nodes {
		g.nodes[i].colour = hashSet(roles[i])
	}
	return g
}

// refine mixes their neighbours' colours into those of twins, for as long as
// that tells some of them apart. A node that has no twin keeps its colour.
func (g *graph) refine() {
	byColour := make(map[uint64][]int)
	for i, n := range g.nodes {
		byColour[n.colour] = append(byColour[n.colour], i)
	}
	next := make([]uint64, len(g.nodes))
	var seen []uint64
	for range maxRounds {
		var split []int
		for colour, twins := range byColour {
			if len(twins) > 1 {
				for _, i := range twins {
					seen = seen[:0]
					for _, e := range g.nodes[i].edges {
						seen = append(seen, mix(e.role, g.nodes[e.to].colour))
					}
					next[i] = mix(colour, hashSet(seen))
				}
				if !slices.ContainsFunc(twins, func(i int) bool { return next[i] != next[twins[0]] }) {
					continue
				}
				split = append(split, twins...)
			}
			delete(byColour, colour)
		}
		if len(split) == 0 {
			return
		}
		for _, i := range split {
			g.nodes[i].colour = next[i]
			byColour[next[i]] = append(byColour[next[i]], i)
		}
	}
}

// ordinals numbers the nodes of each colour. It goes from a twin straight on to
// the twins that it is linked to, so that copies of a structure get the same
// labels in whatever order their statements come.
func (g *graph) ordinals() []int {
	total := make(map[uint64]int)
	for _, n := range g.nodes {
		total[n.colour]++
	}
	starts := make([]int, 0, len(g.nodes))
	for i, n := range g.nodes {
		if total[n.colour] > 1 {
			starts = append(starts, i)
		}
	}
	slices.SortStableFunc(starts, func(a, b int) int { return cmp.Compare(g.nodes[b].colour, g.nodes[a].colour) })

	ordinals, given := make([]int, len(g.nodes)), make(map[uint64]int)
	for stack := starts; len(stack) > 0; {
		i := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		n := &g.nodes[i]
		if ordinals[i] != 0 || total[n.colour] == 1 {
			continue
		}
		given[n.colour]++
		ordinals[i] = given[n.colour]
		slices.SortStableFunc(n.edges, func(a, b edge) int {
			return cmp.Or(cmp.Compare(a.role, b.role), cmp.Compare(g.nodes[a.to].colour, g.nodes[b.to].colour))
		})
		for _, e := range n.edges {
			stack = append(stack, e.to)
		}
	}
	for i := range ordinals { // the first twin keeps the label that it would have alone
		ordinals[i] = max(ordinals[i]-1, 0)
	}
	return ordinals
}

func mix(a, b uint64) uint64 {
	var both [16]byte
	binary.LittleEndian.PutUint64(both[:], a)
	binary.LittleEndian.PutUint64(both[8:], b)
	return xxh3.Hash(both[:])
}

// hashSet hashes the distinct values among hashes, which it reorders.
func hashSet(hashes []uint64) uint64 {
	slices.Sort(hashes)
	sum := uint64(0)
	for _, h := range slices.Compact(hashes) {
		sum = mix(sum, h)
	}
	return sum
}
