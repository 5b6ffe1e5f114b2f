package rdftest

import (
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/rdf"
)

// Isomorphic reports whether two datasets are the same but for order,
// repetition and the labels of blank nodes, those in triple terms included.
func Isomorphic(a, b []rdf.Quad) bool {
	unmatched := map[uint64][]*component{}
	left, right := components(a), components(b)
	for _, c := range right {
		unmatched[c.signature()] = append(unmatched[c.signature()], c)
	}
	for _, c := range left {
		key := c.signature()
		i := slices.IndexFunc(unmatched[key], func(d *component) bool { return match(c, d, c.colours, d.colours) })
		if i < 0 {
			return false
		}
		unmatched[key] = slices.Delete(unmatched[key], i, i+1)
	}
	return len(left) == len(right)
}

// Diff returns "" if two datasets are isomorphic, and otherwise says how they differ.
func Diff(got, want []rdf.Quad) string {
	if Isomorphic(got, want) {
		return ""
	}
	surplus := map[string]int{}
	for _, p := range patterns(got) {
		surplus[p.shape]++
	}
	for _, p := range patterns(want) {
		surplus[p.shape]--
	}
	var lines []string
	for _, shape := range slices.Sorted(maps.Keys(surplus)) {
		if n := surplus[shape]; n > 0 {
			lines = append(lines, "unexpected: "+shape)
		} else if n < 0 {
			lines = append(lines, "missing:    "+shape)
		}
	}
	if len(lines) == 0 {
		return "the same quads, but their blank nodes are joined differently"
	}
	return fmt.Sprintf("%d differences:\n%s", len(lines), strings.Join(lines[:min(len(lines), 20)], "\n"))
}

// Distinct returns how many different quads there are.
func Distinct(quads []rdf.Quad) int { return len(patterns(quads)) }

// A pattern is a quad with its blank nodes taken out and numbered.
type pattern struct {
	shape  string
	blanks []int
}

func (p pattern) key(rename func(int) uint64) string {
	key := []byte(p.shape)
	for _, blank := range p.blanks {
		key = fmt.Append(key, " ", rename(blank))
	}
	return string(key)
}

// patterns returns the distinct quads as patterns.
func patterns(quads []rdf.Quad) []pattern {
	var all []pattern
	numbers, seen := map[string]int{}, make(map[string]bool, len(quads))
	var blanks []int
	var hide func(t rdf.Term) rdf.Term
	hide = func(t rdf.Term) rdf.Term {
		switch t.Kind() {
		case rdf.KindBlank:
			if _, ok := numbers[string(t)]; !ok {
				numbers[string(t)] = len(numbers)
			}
			blanks = append(blanks, numbers[string(t)])
			return rdf.Blank("")
		case rdf.KindTriple:
			s, p, o := t.Triple()
			return rdf.Triple(hide(s), hide(p), hide(o))
		default:
			return t
		}
	}
	var line []byte
	for _, q := range quads {
		blanks = nil
		line = rdf.Quad{Subject: hide(q.Subject), Predicate: hide(q.Predicate), Object: hide(q.Object), Graph: hide(q.Graph)}.AppendNQuads(line[:0])
		p := pattern{string(line), blanks}
		if key := p.key(func(blank int) uint64 { return uint64(blank) }); !seen[key] {
			seen[key], all = true, append(all, p)
		}
	}
	return all
}

// A component is a quad without blank nodes, or all the quads that blank nodes
// join. Each blank node has a colour that depends only on its surroundings.
type component struct {
	patterns []pattern
	colours  colouring
}

type colouring map[int]uint64

var seed = maphash.MakeSeed()

func mix(a, b uint64) uint64 { return maphash.Comparable(seed, [2]uint64{a, b}) }

func components(quads []rdf.Quad) []*component {
	all, parent := patterns(quads), map[int]int{}
	var root func(int) int
	root = func(blank int) int {
		if up, ok := parent[blank]; ok && up != blank {
			parent[blank] = root(up)
			return parent[blank]
		}
		return blank
	}
	for _, p := range all {
		for _, blank := range p.blanks {
			parent[root(blank)] = root(p.blanks[0])
		}
	}
	var list []*component
	byRoot := map[int]*component{}
	for i, p := range all {
		if len(p.blanks) == 0 {
			list = append(list, &component{patterns: all[i : i+1]})
			continue
		}
		c := byRoot[root(p.blanks[0])]
		if c == nil {
			c = &component{colours: colouring{}}
			byRoot[root(p.blanks[0])], list = c, append(list, c)
		}
		c.patterns = append(c.patterns, p)
		for _, blank := range p.blanks {
			c.colours[blank] = 0
		}
	}
	for _, c := range byRoot {
		c.colours = c.refine(c.colours)
	}
	return list
}

func (p pattern) hash(colours colouring) uint64 {
	h := maphash.String(seed, p.shape)
	for _, blank := range p.blanks {
		h = mix(h, colours[blank])
	}
	return h
}

func (c *component) signature() (sum uint64) {
	for _, p := range c.patterns {
		sum += p.hash(c.colours)
	}
	return sum
}

// refine recolours blank nodes by their neighbours until no class splits.
func (c *component) refine(colours colouring) colouring {
	for {
		next := make(colouring, len(colours))
		for _, p := range c.patterns {
			h := p.hash(colours)
			for place, blank := range p.blanks {
				next[blank] += mix(h, uint64(place))
			}
		}
		if len(next.classes()) <= len(colours.classes()) {
			return next
		}
		colours = next
	}
}

func (c colouring) classes() map[uint64][]int {
	classes := map[uint64][]int{}
	for blank, colour := range c {
		classes[colour] = append(classes[colour], blank)
	}
	return classes
}

// with returns the colouring in which one blank node stands apart from its class.
func (c colouring) with(blank int) colouring {
	c = maps.Clone(c)
	c[blank] = mix(c[blank], 0)
	return c
}

// match searches for a renaming that keeps colours and turns a into b.
func match(a, b *component, ofA, ofB colouring) bool {
	classesA, classesB := ofA.classes(), ofB.classes()
	if !maps.EqualFunc(classesA, classesB, func(x, y []int) bool { return len(x) == len(y) }) {
		return false
	}
	for colour, class := range classesA {
		if len(class) > 1 {
			chosen := a.refine(ofA.with(class[0]))
			return slices.ContainsFunc(classesB[colour], func(blank int) bool {
				return match(a, b, chosen, b.refine(ofB.with(blank)))
			})
		}
	}
	return slices.Equal(a.keys(ofA), b.keys(ofB))
}

func (c *component) keys(colours colouring) []string {
	keys := make([]string, len(c.patterns))
	for i, p := range c.patterns {
		keys[i] = p.key(func(blank int) uint64 { return colours[blank] })
	}
	slices.Sort(keys)
	return keys
}
