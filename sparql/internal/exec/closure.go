package exec

import (
	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

// originsPerSearch is how many starting points a closure explores together. More make
// larger batches; fewer, a smaller table of what has been visited.
const originsPerSearch = 1024

// closure follows a path breadth first, passing the whole frontier through the
// pipeline for one step. A node's lineage is one shortest way to it.
type closure struct {
	joiner
	sub        operator
	from, to   algebra.Var
	graph      algebra.Var
	start, end index.ID // if they are constants

	in      *batch
	origins rowIndex
	visited *keyTable // of origin, node and graph, in the order in which they were found
	refs    []index.ID
}

func newClosure(o outlet) *closure {
	step := o.step
	c := &closure{
		joiner: newJoiner(o), from: step.Keys[0], to: step.Keys[1], graph: step.Node.Pattern[algebra.G].Var,
		start: o.terms.id(step.Ends[0].Term), end: o.terms.id(step.Ends[1].Term),
	}
	c.sub = o.build(step.Subs[0], sink(func(b *batch) error {
		for row := range b.n {
			c.visit(b.cols[step.Tag][row], b.cols[c.to][row], c.graphAt(b, row), b.at(lineageColumn, row))
		}
		return c.check()
	}))
	return c
}

func (c *closure) graphAt(b *batch, row int) index.ID {
	if c.graph == 0 {
		return index.None
	}
	return b.at(c.graph, row)
}

func (c *closure) visit(origin, node, graph, ref index.ID) {
	if _, added := c.visited.addKey([]index.ID{origin, node, graph}); added && c.lineage != nil {
		c.refs = append(c.refs, ref)
	}
}

func (c *closure) push(b *batch) error {
	c.in, c.origins = b, c.indexRows(b, algebra.SetOf(c.step.Ends[0].Var, c.graph).List())
	defer c.origins.release()
	for first := 0; first < c.origins.n; first += originsPerSearch {
		if err := c.search(first, min(first+originsPerSearch, c.origins.n)); err != nil {
			return err
		}
	}
	return nil
}

func (c *closure) search(first, last int) error {
	c.visited, c.refs = c.newPagedKeyTable(make([]algebra.Var, 3)), c.refs[:0]
	defer c.visited.release()
	path, frontier := c.step.Node.Path, c.newBatch()
	for key := first; key < last; key++ {
		row, node := int(c.origins.first[key]), c.start
		if node == index.None {
			node = c.in.at(c.step.Ends[0].Var, row)
		}
		c.enter(frontier, c.from, index.ID(key+1), node, c.graphAt(c.in, row))
		if path.Zero {
			c.visit(index.ID(key+1), node, c.graphAt(c.in, row), index.None)
		}
	}
	expanded := c.visited.n
	if err := feed(c.sub, frontier); err != nil {
		return err
	}
	for reported := 0; reported < c.visited.n || path.Many && expanded < c.visited.n; {
		var err error
		if reported < c.visited.n {
			until := min(reported+batchRows, c.visited.n)
			reported, err = until, c.report(c.reached(c.to, reported, until))
		} else {
			until := min(expanded+batchRows, c.visited.n)
			expanded, err = until, feed(c.sub, c.reached(c.from, expanded, until))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *closure) enter(b *batch, v algebra.Var, origin, node, graph index.ID) {
	b.n, b.cols[c.step.Tag], b.cols[v] = b.n+1, append(b.cols[c.step.Tag], origin), append(b.cols[v], node)
	if c.graph != 0 {
		b.cols[c.graph] = append(b.cols[c.graph], graph)
	}
}

// reached returns some of the visits as rows, with their nodes in v.
func (c *closure) reached(v algebra.Var, from, to int) *batch {
	b := c.newBatch()
	for number := from; number < to; number++ {
		visit := c.visited.tuple(int32(number))
		c.enter(b, v, visit[0], visit[1], visit[2])
	}
	if c.lineage != nil {
		b.cols[lineageColumn] = c.refs[from:to]
	}
	return b
}

// report joins the rows with the nodes that they have reached.
func (c *closure) report(r *batch) error {
	end, nodes := c.step.Ends[1].Var, r.cols[c.to]
	var checks []algebra.Var
	if end != 0 && end != c.graph {
		r.cols[end], checks = nodes, []algebra.Var{end}
	}
	for k, node := range nodes {
		if end == 0 && node != c.end || end != 0 && end == c.graph && node != r.cols[end][k] {
			continue
		}
		for row := c.origins.first[r.cols[c.step.Tag][k]-1]; row != absent; row = c.origins.next[row] {
			if compatible(c.in, row, r, int32(k), checks) {
				if err := c.pair(c.in, row, r, int32(k)); err != nil {
					return err
				}
			}
		}
	}
	return c.emit(c.in, r)
}
