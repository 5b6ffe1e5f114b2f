package exec

import (
	"errors"
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
)

// A relay ends a pipeline within an operator. It remembers whether the steps after that operator
// returned errEnough, to tell that from a LIMIT within the pipeline.
type relay struct {
	take   func(*batch) error
	enough bool
}

func (r *relay) push(b *batch) error {
	err := r.take(b)
	r.enough = r.enough || errors.Is(err, errEnough)
	return err
}

func (*relay) flush() error { return nil }

// run feeds a pipeline that ends in r.
func (r *relay) run(op operator, b *batch) error {
	if err := feed(op, b); err != nil || !r.enough {
		return err
	}
	return errEnough
}

// each builds and runs a pipeline anew for each distinct seed.
type each struct{ joiner }

func (e *each) push(b *batch) error {
	x := e.indexRows(b, e.step.Keys)
	defer x.release()
	outer := e.seed
	defer func() { e.seed = outer }()
	for key := range int32(x.n) {
		seed := make([]index.ID, e.width)
		for i, v := range e.step.Keys {
			seed[v] = x.tuple(key)[i]
		}
		// What the pipeline holds is freed with it; what later steps take is not.
		heldLater := 0
		before := e.held
		end := &relay{take: func(r *batch) (err error) {
			held := e.held
			e.seed = outer
			for k := 0; k < r.n && err == nil; k++ {
				err = e.joinKey(b, x, key, r, int32(k))
			}
			if err == nil {
				err = e.emit(b, r)
			}
			e.seed, heldLater = seed, heldLater+e.held-held
			return err
		}}
		last := operator(end)
		if e.step.FirstMatchOnly {
			last = sink(func(r *batch) error {
				if err := end.push(r); err != nil {
					return err
				}
				return errEnough
			})
		}
		e.seed = seed
		if err := end.run(e.build(e.step.Subs[0], last), e.start(e.step.Keys)); err != nil {
			return err
		}
		e.charge(before + heldLater - e.held)
	}
	return e.check()
}

type union struct {
	outlet
	end      relay
	branches []operator
}

func newUnion(o outlet) *union {
	u := &union{outlet: o}
	u.end.take = u.send
	for _, sub := range o.step.Subs {
		u.branches = append(u.branches, o.build(sub, &u.end))
	}
	return u
}

func (u *union) push(b *batch) error {
	u.end.enough = false
	for _, branch := range u.branches {
		if err := u.end.run(branch, b); err != nil {
			return err
		}
	}
	return nil
}

type optional struct {
	joiner
	end     relay
	sub     operator
	tagged  batch
	tags    []index.ID
	matched []bool
}

func newOptional(o outlet) *optional {
	op := &optional{joiner: newJoiner(o)}
	op.end.take = func(b *batch) error {
		for _, tag := range b.cols[o.step.Tag] {
			op.matched[tag-1] = true
		}
		return op.send(b)
	}
	op.sub = o.build(o.step.Subs[0], &op.end)
	return op
}

func (o *optional) push(b *batch) error {
	o.tagged.view(b)
	o.tags, o.matched, o.end.enough = rowNumbers(o.tags, b.n), resized(o.matched, b.n), false
	o.tagged.cols[o.step.Tag] = o.tags
	clear(o.matched)
	if err := o.end.run(o.sub, &o.tagged); err != nil {
		return err
	}
	for row, matched := range o.matched {
		if !matched {
			o.left = append(o.left, int32(row))
		}
	}
	return o.emit(b, nil)
}

// exists tries each distinct key of a batch once. Its matches drop the keys that have matched, and it stops when all have.
type exists struct {
	joiner
	sub          operator
	outcome      *batch // by key: the truth in the step's Var, and the lineage of one match
	matched      []bool
	missing      int
	keys         []int32 // by row
	sorted, tags []index.ID
}

func newExists(o outlet) *exists {
	e := &exists{joiner: newJoiner(o), outcome: o.newBatch()}
	e.sub = o.build(o.step.Subs[0], sink(func(b *batch) error {
		for row, tag := range b.cols[o.step.Tag] {
			if !e.matched[tag-1] {
				e.matched[tag-1], e.missing = true, e.missing-1
				if e.lineage != nil {
					e.outcome.cols[lineageColumn][tag-1] = b.at(lineageColumn, row)
				}
			}
		}
		if e.missing == 0 {
			return errEnough
		}
		return nil
	}))
	return e
}

// distinctKeys returns a row for each key of a batch, and sets keys to their numbers.
func (e *exists) distinctKeys(b *batch) *batch {
	e.keys = resized(e.keys, b.n)
	if vars := e.step.Keys; len(vars) == 1 && len(b.cols[vars[0]]) > 0 && slices.IsSorted(b.cols[vars[0]]) {
		probes, ids := e.newBatch(), e.sorted[:0]
		for row, id := range b.cols[vars[0]] {
			if row == 0 || id != ids[len(ids)-1] {
				ids = append(ids, id)
			}
			e.keys[row] = int32(len(ids) - 1)
		}
		probes.n, probes.cols[vars[0]], e.sorted = len(ids), ids, ids
		return probes
	}
	table := e.newKeyTable(e.step.Keys)
	defer table.release()
	table.reserve(b.n)
	for row := range e.keys {
		e.keys[row], _ = table.add(b, row)
	}
	return table.asBatch()
}

func (e *exists) push(b *batch) error {
	probes := e.distinctKeys(b)
	e.tags = rowNumbers(e.tags, probes.n)
	probes.cols[e.step.Tag] = e.tags
	e.matched, e.missing = make([]bool, probes.n), probes.n
	if e.lineage != nil {
		e.outcome.cols[lineageColumn] = make([]index.ID, probes.n)
	}
	e.proven[e.step.Tag] = e.matched
	err := feed(e.sub, probes)
	delete(e.proven, e.step.Tag)
	if err != nil {
		return err
	}
	if v := e.step.Var; v != 0 {
		e.outcome.cols[v] = resized(e.outcome.cols[v], probes.n)
		for key, matched := range e.matched {
			e.outcome.cols[v][key] = index.Boolean(matched)
		}
	}
	for row, key := range e.keys {
		if e.step.Var != 0 || e.matched[key] != e.step.Negated {
			e.left, e.right = append(e.left, int32(row)), append(e.right, key)
		}
	}
	return e.emit(b, e.outcome)
}
