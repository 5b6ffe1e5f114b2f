package exec

import (
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
	"github.com/lodestone/lodestone/sparql/internal/value"
)

// hashJoin joins rows with all the rows of another pipeline, which it runs when the first row comes.
// If those do not fit in memory, both sides go to the disk, and are joined a partition at a time.
type hashJoin struct {
	joiner
	tableColumns []algebra.Var
	// loose are the columns, besides the keys, that rows must agree in if both have them.
	// The first are hashes of the equalities' values, and lie beyond the variables.
	loose      []algebra.Var
	equalities []equality

	// The first rows may go through lookups, which ends in looked.
	rowsGiven int64
	lookups   operator
	looked    relay

	loaded bool
	parts  []*joinPart
	bytes  int // of the parts
	// built has the other side if that was spilled, and waiting the rows that are yet to be joined with it.
	built, waiting *partitions

	hashed batch
	hashes [][]index.ID
	rows   []int32
	masks  []uint8
}

// A joinPart is the rows of a hash join's table that have the same loose columns, which are the bits of a mask.
type joinPart struct {
	mask    uint8
	rows    *batch
	indexes map[uint8]rowIndex // by the keys and some of those columns
}

type equality struct {
	sides [2]expr // ownSide and otherSide
	open  [2][]algebra.Var
}

const (
	ownSide, otherSide = 0, 1
	maxLoose           = 8
	maxEqualities      = 2
)

func newHashJoin(o outlet) *hashJoin {
	j, step := &hashJoin{joiner: newJoiner(o)}, o.step
	j.tableColumns = algebra.Scopes{}.Of(step.Node).Possible.Intersect(algebra.SetOf(step.Reads...)).With(step.Weight).List()
	if j.lineage != nil {
		j.tableColumns = append(j.tableColumns, lineageColumn)
	}
	for _, e := range step.Equalities[:min(len(step.Equalities), maxEqualities)] {
		open := algebra.SetOf(e.Open...)
		j.equalities = append(j.equalities, equality{
			[2]expr{o.compile(e.Own), o.compile(e.Other)}, [2][]algebra.Var{e.Own.Vars().Intersect(open).List(), e.Other.Vars().Intersect(open).List()},
		})
		j.loose = append(j.loose, algebra.Var(o.width+len(j.loose)), algebra.Var(o.width+len(j.loose)+1))
	}
	j.hashes = make([][]index.ID, len(j.loose))
	j.loose = append(j.loose, step.Checks[:min(len(step.Checks), maxLoose-len(j.loose))]...)
	return j
}

// classify sets hashed to b with its hashes, rows to those that can have a match, and masks to each row's loose columns.
func (j *hashJoin) classify(b *batch, side int) {
	j.hashed.view(b)
	j.rows, j.masks = everyRow(j.rows, b.n), resized(j.masks, b.n)
	for i, e := range j.equalities {
		rough, exact := resized(j.hashes[2*i], b.n), resized(j.hashes[2*i+1], b.n)
		j.rows = slices.DeleteFunc(j.rows, func(row int32) bool {
			if slices.ContainsFunc(e.open[side], func(v algebra.Var) bool { return b.at(v, int(row)) == index.None }) {
				rough[row], exact[row] = index.None, index.None
				return false
			}
			v := e.sides[side](b, int(row))
			x, y := v.Hashes()
			rough[row], exact[row] = hashAsID(x), hashAsID(y)
			return v.Kind() == value.Error
		})
		j.hashes[2*i], j.hashes[2*i+1] = rough, exact
	}
	j.hashed.cols = append(j.hashed.cols[:j.width], j.hashes...)
	clear(j.masks)
	for i, v := range j.loose {
		for row, id := range j.hashed.cols[v] {
			if id != index.None {
				j.masks[row] |= 1 << i
			}
		}
	}
}

// hashAsID folds a hash into an id that is not taken for a streamed one, and is None only for 0.
func hashAsID(hash uint64) index.ID { return index.ID(hash*0x9E3779B97F4A7C15>>4 | min(hash, 1)) }

// insert adds rows of the other side to the table.
func (j *hashJoin) insert(b *batch) {
	j.classify(b, ownSide)
	columns := slices.Concat(j.tableColumns, j.loose[:len(j.hashes)])
	for rows := j.rows; len(rows) > 0; {
		mask, n := j.masks[rows[0]], 1
		for n < len(rows) && j.masks[rows[n]] == mask {
			n++
		}
		i := slices.IndexFunc(j.parts, func(p *joinPart) bool { return p.mask == mask })
		if i < 0 {
			i, j.parts = len(j.parts), append(j.parts, &joinPart{mask, &batch{cols: make([][]index.ID, len(j.hashed.cols))}, map[uint8]rowIndex{}})
		}
		j.appendRows(j.parts[i].rows, &j.hashed, columns, rows[:n])
		rows = rows[n:]
	}
	bytes := len(j.rows) * max(1, len(columns)) * idBytes * 5 / 4
	j.bytes += bytes
	j.charge(bytes)
}

// full reports whether the table, with the index that it will need, may grow no more.
func (j *hashJoin) full() bool {
	rows := 0
	for _, part := range j.parts {
		rows += part.rows.n
	}
	return j.mustSpill(j.bytes, rows*(28+2*idBytes*(len(j.step.Keys)+len(j.loose))))
}

func (j *hashJoin) dropTable() {
	j.charge(-j.bytes)
	j.parts, j.bytes = nil, 0
}

// load runs the other side for some rows.
func (j *hashJoin) load(start *batch) error {
	divide := func(b *batch) {
		j.rows = everyRow(j.rows, b.n)
		j.built.divide(b, j.rows)
	}
	before := j.held
	err := feed(j.build(j.step.Subs[0], sink(func(b *batch) error {
		if j.built != nil {
			divide(b)
			return j.check()
		}
		j.insert(b)
		if j.full() {
			j.built = j.newPartitions(j.step.Keys, j.tableColumns, 0)
			for _, part := range j.parts {
				divide(part.rows)
			}
			j.dropTable()
		}
		return j.check()
	})), start)
	kept := j.bytes
	if j.built != nil {
		j.built.sealAll()
		kept += j.built.bufferBytes()
	}
	j.charge(before + kept - j.held) // the other side's operators are done with
	return err
}

func (j *hashJoin) push(b *batch) error {
	if j.step.PassKeys {
		return j.pushKeys(b)
	}
	j.rowsGiven += int64(b.n)
	if len(j.step.Subs) > 1 && j.rowsGiven <= j.step.Limit {
		return j.lookUp(b)
	}
	if !j.loaded {
		j.loaded = true
		if err := j.load(j.start(j.step.Seed)); err != nil {
			return err
		}
	}
	return j.join(b)
}

func (j *hashJoin) lookUp(b *batch) error {
	if j.lookups == nil {
		j.looked.take = j.send
		j.lookups = j.build(j.step.Subs[1], &j.looked)
	}
	j.looked.enough = false
	return j.looked.run(j.lookups, b)
}

// pushKeys runs the other side for just the keys of a batch.
func (j *hashJoin) pushKeys(b *batch) error {
	keys := j.newKeyTable(j.step.Keys)
	for row := range b.n {
		keys.add(b, row)
	}
	start := keys.asBatch()
	keys.release()
	err := j.load(start)
	if err == nil {
		err = j.join(b)
	}
	if err == nil {
		err = j.joinWaiting()
	}
	j.dropTable()
	if j.built != nil {
		j.built.close()
		j.built = nil
	}
	return err
}

func (j *hashJoin) join(b *batch) error {
	if j.built == nil {
		return j.probe(b)
	}
	if j.waiting == nil {
		j.waiting = j.newPartitions(j.step.Keys, j.given(), 0)
	}
	j.rows = everyRow(j.rows, b.n)
	j.waiting.divide(b, j.rows)
	return j.check()
}

func (j *hashJoin) flush() error { return j.finish(j.joinWaiting()) }

// joinWaiting joins each partition of the waiting rows with that of the other side, as much of that at a time as fits.
func (j *hashJoin) joinWaiting() (err error) {
	waiting := j.waiting
	if waiting == nil {
		return nil
	}
	j.waiting = nil
	defer waiting.close()
	waiting.sealAll()
	for i := 0; i < fanOut && err == nil; i++ {
		if len(waiting.runs[i].blocks) == 0 {
			continue
		}
		probeAll := func() error {
			defer j.dropTable()
			return waiting.read(&waiting.runs[i], j.probe)
		}
		err = j.built.read(&j.built.runs[i], func(b *batch) error {
			j.insert(b)
			if j.full() {
				return probeAll()
			}
			return nil
		})
		if err == nil && len(j.parts) > 0 {
			err = probeAll()
		}
	}
	return err
}

// probe joins rows with the table.
func (j *hashJoin) probe(b *batch) error {
	j.classify(b, otherSide)
	for _, part := range j.parts {
		var x rowIndex
		var indexed uint8
		for _, row := range j.rows {
			if mask := j.masks[row] & part.mask; x.keyTable == nil || mask != indexed {
				x, indexed = j.indexOf(part, mask), mask
			}
			if key := x.find(&j.hashed, int(row)); key != absent {
				if err := j.pairUp(b, row, part.rows, x, key); err != nil {
					return err
				}
			}
		}
		if err := j.emit(b, part.rows); err != nil {
			return err
		}
	}
	return j.check()
}

func (j *hashJoin) indexOf(part *joinPart, mask uint8) rowIndex {
	x, known := part.indexes[mask]
	if !known {
		vars := slices.Clone(j.step.Keys)
		for i, v := range j.loose {
			if mask&(1<<i) != 0 {
				vars = append(vars, v)
			}
		}
		x = j.indexRows(part.rows, vars)
		part.indexes[mask], j.bytes = x, j.bytes+x.bytes
	}
	return x
}

// pairUp pairs a row with those of the table that have a key.
func (j *hashJoin) pairUp(b *batch, row int32, table *batch, x rowIndex, key int32) error {
	// If the index has all the checked columns, the rows with one key bind the same ones.
	exact := len(j.loose)-len(j.hashes) == len(j.step.Checks)
	if !exact && j.ctx.Err() != nil {
		return j.check()
	}
	for k := x.first[key]; k != absent; k = x.next[k] {
		disjoint := j.step.Overlap != nil && !j.overlap(b, row, table, k)
		if disjoint && exact {
			break
		}
		if disjoint || !exact && !compatible(b, row, table, k, j.step.Checks) {
			continue
		}
		if err := j.pair(b, row, table, k); err != nil || j.step.FirstMatchOnly {
			return err
		}
	}
	return nil
}

// overlap reports whether two rows both bind a variable that stands for no constant.
func (j *hashJoin) overlap(b *batch, row int32, table *batch, k int32) bool {
	return slices.ContainsFunc(j.step.Overlap, func(v algebra.Var) bool {
		constant := slices.Contains(j.step.Seed, v) && j.seed[v] != index.None
		return !constant && b.at(v, int(row)) != index.None && table.at(v, int(k)) != index.None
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
