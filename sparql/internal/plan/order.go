package plan

import (
	"math"
	"slices"

	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

// Costs are in units of one scanned row.
const (
	seekCost     = 80  // finding a key that is far from the last
	pairCost     = 16  // finding one that is near
	sortCost     = 4   // putting a row of a batch in order
	passCost     = 0.5 // passing over a row in a merge, which reads only its key
	buildCost    = 12  // adding a row to a hash table
	probeCost    = 8   // looking for a row in one
	outputCost   = 2   // passing a row on
	textCost     = 40  // testing a condition on a term's text
	numberCost   = 20  // moving a row between a shard and the coordinator, once its terms have gone
	shippingCost = 150 // moving it with its terms
)

// BatchRows is how many rows the evaluator handles at a time.
const BatchRows = 4096

// JoinRows is how many rows it gathers before it sorts them for a Match.
const JoinRows = 8 * BatchRows

// maxExhaustive is the most operands whose orders are all weighed. Beyond it, the
// cheapest next operand is taken each time.
const maxExhaustive = 10

// An operand is one input of a join, with what ordering needs to know of it.
type operand struct {
	node *algebra.Node
	estimate
	vars          []algebra.Var // those it is certain to bind
	possible      algebra.VarSet
	mustBeUnbound algebra.VarSet
	// isolated is set if it must be evaluated on its own, and hash-joined.
	// plain is set if fixing a variable of it is the same as joining with it.
	isolated, plain bool
	// passRate is the share of its rows that pass the conditions on them alone.
	passRate float64
	filtered bool // a condition reads the text of its object
	// scanned is how many rows a scan of it reads, given its spans.
	scanned float64
	ranges  []IDRange
	ranged  []*condition
	// equalities can join it by hashing. Those that are aliases can by lookups too.
	equalities, aliases []Equality
	takesKeys           bool
}

func (p *builder) operand(n *algebra.Node) *operand {
	certain := p.scopes.Of(n).Certain
	o := &operand{node: n, estimate: p.estimate(n), vars: certain.List(), possible: p.scopes.Of(n).Possible, passRate: 1}
	mustBeUnbound, ok := p.mustBeUnbound(n)
	o.mustBeUnbound, o.isolated, o.scanned = mustBeUnbound, !ok || mustBeUnbound.Meets(p.boundEarlier), o.rows
	o.plain = n.Op == algebra.Triple || n.Op == algebra.Fragment || n.Op == algebra.Values || n.Op == algebra.Unpack
	o.equalities, o.takesKeys = p.equalities(n), takesKeys(n) && !p.scopes.Of(n).Mentioned.Meets(p.fixed)
	for _, e := range o.equalities {
		if p.isAlias(e, n) {
			o.aliases = append(o.aliases, e)
		}
	}
	object := n.Pattern[algebra.O].Var
	if n.Op == algebra.Triple && n.Pattern[algebra.S].Var != 0 && n.Pattern[algebra.P].Var == 0 {
		o.ranges, o.ranged = p.rangesOf(object)
		if o.ranges != nil {
			o.scanned = p.size(n.Pattern, o.ranges).Rows
			o.passRate = o.scanned / max(1, o.rows)
		}
	}
	for _, c := range p.pending {
		if !c.done && !c.needs.Empty() && c.needs.Within(certain) && !slices.Contains(o.ranged, c) && !c.expr.HasExists() {
			o.passRate *= selectivity(c.expr)
			o.filtered = o.filtered || c.needs.Within(algebra.SetOf(object))
		}
	}
	return o
}

// A choice is the last of a sequence of joins, with the outcome of them all.
type choice struct {
	before  *choice
	operand *operand
	hashed  bool

	cost, rows float64
	sorted     [2]algebra.Var // the rows can be in the order of either
	distinct   []float64      // by variable; 0 if it is unbound
	possible   algebra.VarSet
}

// order returns the sequence in which to join the operands.
func (p *builder) order(operands []*operand) []*choice {
	start := &choice{rows: p.rows, distinct: make([]float64, len(p.Names)), possible: p.possible}
	copy(start.sorted[:], p.sorted.List())
	for _, v := range p.certain.List() {
		start.distinct[v] = max(1, p.distinct[v])
	}
	last := start
	if len(operands) <= maxExhaustive {
		best := make([]*choice, 1<<len(operands))
		best[0] = start
		for set, before := range best {
			before.complete()
			for i, o := range operands {
				if larger := set | 1<<i; larger != set {
					best[larger] = p.cheaper(best[larger], before, o)
				}
			}
		}
		last = best[len(best)-1]
	} else {
		for left := slices.Clone(operands); len(left) > 0; {
			var next *choice
			for _, o := range left {
				next = p.cheaper(next, last, o)
			}
			next.complete()
			last, left = next, slices.DeleteFunc(left, func(o *operand) bool { return o == next.operand })
		}
	}
	var order []*choice
	for ; last != start; last = last.before {
		order = append(order, last)
	}
	slices.Reverse(order)
	return order
}

// complete fills in what only a choice that others will build on needs.
func (c *choice) complete() {
	if c.before == nil {
		return
	}
	c.distinct, c.possible = slices.Clone(c.before.distinct), c.before.possible.Union(c.operand.possible)
	for _, v := range c.operand.vars {
		if count := max(1, c.operand.distinct[v]); c.distinct[v] == 0 || count < c.distinct[v] {
			c.distinct[v] = count
		}
	}
}

// withAliases returns c as an operand sees it, once the variables that it must equal are copied to its own.
func (c *choice) withAliases(o *operand) *choice {
	for _, alias := range o.aliases {
		if count := c.distinct[alias.Other.Var]; count > 0 && !c.possible.Has(alias.Own.Var) {
			c = new(*c)
			c.distinct = slices.Clone(c.distinct)
			c.distinct[alias.Own.Var] = count
		}
	}
	return c
}

// cheaper returns the choice of joining o after previous, unless best is cheaper.
func (p *builder) cheaper(best, previous *choice, o *operand) *choice {
	before := previous.withAliases(o)
	bound := func(v algebra.Var) bool { return before.distinct[v] > 0 }
	n, matches, shared := before.rows, before.rows*o.rows, 0
	for _, v := range o.vars {
		if bound(v) {
			matches /= max(before.distinct[v], o.distinct[v])
			shared++
		}
	}
	if shared > 0 && shared == len(o.vars) {
		// An operand that binds nothing new is there to reject rows.
		matches *= 0.7
	}
	next := choice{before: previous, operand: o, rows: clampRows(matches * o.passRate)}
	hashing := o.work*o.scanned/max(1, o.rows) + o.rows*o.passRate*buildCost + n*probeCost + seekCost
	cost := math.Inf(1)
	switch op := o.node.Op; {
	case before.before == nil && p.single:
		cost, hashing = o.work*o.scanned/max(1, o.rows), math.Inf(1)
		if op == algebra.Triple {
			matches = o.scanned
			cost, next.sorted = p.matchCost(before, o, matches)
		} else if subject, ok := localSubject(o.node, true); ok && op == algebra.Union {
			next.sorted[0] = subject.Var
		}
	case op == algebra.Triple:
		if shared == 0 {
			matches = n * o.scanned
		}
		cost, next.sorted = p.matchCost(before, o, matches)
	case o.isolated || slices.ContainsFunc(o.mustBeUnbound.List(), bound):
	case shared > 0:
		cost = n*o.lookups*seekCost + matches
		if op == algebra.Fragment {
			// A term goes once as text, and after that as a number.
			cost = (n+matches)*numberCost + (shippedKeys(before, o)+min(matches, o.rows))*shippingCost
			if shared > 1 {
				cost += n * seekCost
			} else if bound(o.node.Pattern[algebra.S].Var) {
				hashing = math.Inf(1) // each subject goes to one shard, once, which is never much worse than fetching them all
			}
		}
		if op == algebra.Unpack && !slices.ContainsFunc(p.scopes.Of(o.node.Input()).Certain.List(), bound) {
			cost = n * o.work
		}
	default:
		cost = max(1, n) * o.work
	}
	if o.takesKeys && shared > 0 {
		hashing = min(hashing, passKeysCost(n, o.estimate))
	}
	linked := slices.ContainsFunc(o.equalities, func(e Equality) bool { return !bound(e.Own.Var) && e.Other.Vars().Within(before.possible) })
	if equal := max(n, o.rows); linked && matches > equal {
		// A hash join makes only the pairs that are equal. Any other makes them all.
		cost, matches, next.rows = cost+(matches-equal)*textCost, equal, clampRows(equal*o.passRate)
	}
	if o.node.Op == algebra.Service {
		hashing = math.Inf(1)
		if endpoint := o.node.Pattern[algebra.S].Var; endpoint != 0 && !bound(endpoint) {
			cost = maxRows * maxRows
		}
	}
	// A hash table delays the first row, and one that needs a seed is built again for each.
	if (p.wantsFew && shared > 0 || !o.plain && !p.fixed.Empty()) && !math.IsInf(cost, 1) {
		hashing = math.Inf(1)
	}
	if hashing < cost {
		cost, next.hashed, next.sorted = hashing, true, before.sorted
	}
	if o.filtered {
		cost += matches * textCost
	}
	next.cost = before.cost + cost + (matches+next.rows)*outputCost
	if best != nil && best.cost <= next.cost {
		return best
	}
	chosen := next
	return &chosen
}

// shippedKeys returns how many terms go to the shards when a fragment is joined with some rows.
func shippedKeys(before *choice, o *operand) (keys float64) {
	const shards = 4 // a guess; keys that lack the subject go to all
	for _, v := range o.vars {
		keys += min(before.rows, before.distinct[v])
	}
	if subject := o.node.Pattern[algebra.S].Var; subject != 0 && before.distinct[subject] == 0 {
		return keys * shards
	}
	return keys
}

// matchCost is the cost of a Match, which for each batch of rows either seeks
// their keys or merges them with a scan. It also says how the result is sorted.
func (p *builder) matchCost(before *choice, o *operand, matches float64) (cost float64, sorted [2]algebra.Var) {
	pattern, n := o.node.Pattern, before.rows
	subject, predicate, object := pattern[algebra.S].Var, pattern[algebra.P].Var, pattern[algebra.O].Var
	batches, passes := math.Ceil(n/BatchRows), math.Ceil(n/JoinRows)
	var key algebra.Var
	for _, v := range []algebra.Var{pattern[algebra.G].Var, predicate, object, subject} {
		if before.distinct[v] > 0 {
			key = v
		}
	}
	switch {
	case key == 0 && subject == 0:
		return batches * (seekCost + o.scanned), sorted
	case key == 0 && o.ranges == nil && !o.filtered:
		return batches * (seekCost + o.scanned), [2]algebra.Var{subject, object}
	case key == 0:
		return batches * (seekCost + o.scanned), [2]algebra.Var{object}
	case key == pattern[algebra.G].Var:
		return n * min(o.rows, 10*seekCost+matches/max(1, n)), sorted
	case predicate != 0 && key == object:
		return n * 4 * seekCost, sorted
	case key == subject && before.distinct[object] > 0 && object != subject: // each pair is a seek, if only a short one
		return min(n*seekCost, passes*o.rows+n*pairCost) + 2*n*sortCost, sorted
	case slices.Contains(before.sorted[:], key):
		return min(n*seekCost, o.rows*passCost+n) + n, [2]algebra.Var{key}
	case batches <= 1:
		sorted[0] = key
	}
	return min(n*seekCost, passes*o.rows*passCost+n) + n*sortCost, sorted
}
