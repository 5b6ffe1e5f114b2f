package exec

import (
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

// hashJoin joins rows with all the rows of another pipeline, which it runs when the first row comes.
type hashJoin struct {
	joiner
	table *batch
	index rowIndex
}

func (j *hashJoin) load() error {
	step := j.step
	possible := algebra.Scopes{}.Of(step.Node).Possible
	vars := possible.Intersect(algebra.SetOf(slices.Concat(step.Keep, step.Keys, step.Checks)...)).List()
	if j.lineage != nil {
		vars = append(vars, lineageColumn)
	}
	j.table = j.newBatch()
	err := feed(j.build(step.Subs[0], sink(func(b *batch) error {
		j.charge(b.n * max(1, len(vars)) * idBytes)
		j.table.extend(b, vars)
		return j.check()
	})), j.start(step.Seed))
	if err == nil {
		j.index = j.indexRows(j.table, step.Keys)
	}
	return err
}

func (j *hashJoin) push(b *batch) error {
	if j.table == nil {
		if err := j.load(); err != nil {
			return err
		}
	}
	for row := range int32(b.n) {
		key := j.index.find(b, int(row))
		if key == absent {
			continue
		}
		if len(j.step.Checks) > 0 && j.ctx.Err() != nil {
			return j.check()
		}
		for k := j.index.first[key]; k != absent; k = j.index.next[k] {
			if !compatible(b, row, j.table, k, j.step.Checks) || j.step.Overlap != nil && !j.overlap(b, row, k) {
				continue
			}
			if err := j.pair(b, row, j.table, k); err != nil {
				return err
			}
			if j.step.FirstMatchOnly {
				break
			}
		}
	}
	return j.emit(b, j.table)
}

// overlap reports whether two rows both bind a variable that stands for no constant.
func (j *hashJoin) overlap(b *batch, row, k int32) bool {
	return slices.ContainsFunc(j.step.Overlap, func(v algebra.Var) bool {
		constant := slices.Contains(j.step.Seed, v) && j.seed[v] != index.None
		return !constant && b.at(v, int(row)) != index.None && j.table.at(v, int(k)) != index.None
	})
}

// joinKey joins the rows of b that have a key with one row of r.
func (j *joiner) joinKey(b *batch, x rowIndex, key int32, r *batch, k int32) error {
	for row := x.first[key]; row != absent; row = x.next[row] {
		if compatible(b, row, r, k, j.step.Checks) {
			if err := j.pair(b, row, r, k); err != nil {
				return err
			}
		}
	}
	return nil
}
