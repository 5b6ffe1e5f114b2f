package exec

import (
	"math/bits"
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
	"github.com/lodestone/lodestone/sparql/internal/value"
)

// On their way to an aggregate, equal rows can travel as one, with a weight that says how many they are.
// A weight is the id of an integer, or None for 1.

// maxWeight is the largest integer that an id holds.
const maxWeight = 1e17 - 1

const errTooManyRows value.Fault = "the query aggregates more than 10^17 rows"

var zeroWeight, _ = index.Integer(0)

func weightOf(id index.ID) int64 {
	if id == index.None {
		return 1
	}
	return int64(id - zeroWeight)
}

// weightAt returns the weight of a row, given a column that may be empty.
func weightAt(weights []index.ID, row int) int64 {
	if len(weights) == 0 {
		return 1
	}
	return weightOf(weights[row])
}

// weights returns the column of a batch's weights, which is empty if it has none.
func (b *batch) weights(v algebra.Var) []index.ID {
	if v == 0 {
		return nil
	}
	return b.cols[v]
}

func (m *machine) multiplyWeights(a, b index.ID) index.ID {
	high, product := bits.Mul64(uint64(weightOf(a)), uint64(weightOf(b)))
	if high != 0 || product > maxWeight {
		m.fail(errTooManyRows)
		return index.None
	}
	return zeroWeight + index.ID(product)
}

// mergeFound keeps one of each run of found rows that have the same key and differ in nothing that is read later.
func (m *match) mergeFound() {
	n, live := m.quads.n, make([][]index.ID, 0, len(m.vars))
	for _, v := range m.vars {
		switch {
		case v == 0 || len(m.quads.cols[v]) == 0:
		case slices.Contains(m.columns, v):
			live = append(live, m.quads.cols[v])
		default:
			m.quads.cols[v] = nil
		}
	}
	m.runs = resized(m.runs, n+1)
	runs := m.runs[:findRuns(m.runs, m.owners, live)]
	if len(runs) < n {
		for _, col := range live {
			gather(col, col, runs)
		}
		for i, first := range runs {
			m.owners[i] = m.owners[first]
		}
	}
	m.quads.n, m.owners = len(runs), m.owners[:len(runs)]
	for _, v := range m.vars {
		if v != 0 && len(m.quads.cols[v]) > 0 {
			m.quads.cols[v] = m.quads.cols[v][:len(runs)]
		}
	}
	if v := m.step.Weight; v != 0 && (len(runs) < n || len(m.found.Counts) > 0) {
		m.runs[len(runs)], m.quads.cols[v] = int32(n), resized(m.quads.cols[v], len(runs))
		m.weighRuns(m.quads.cols[v], m.runs)
	}
}

// weighRuns gives each run of found rows its weight, given where they start and where the last ends.
func (m *match) weighRuns(weights []index.ID, starts []int32) {
	if len(m.found.Counts) == 0 {
		for i := range weights {
			weights[i] = zeroWeight + index.ID(starts[i+1]-starts[i])
		}
		return
	}
	m.found.FillCounts()
	for i := range weights {
		weights[i] = zeroWeight
		for _, count := range m.found.Counts[starts[i]:starts[i+1]] {
			weights[i] += index.ID(count)
		}
	}
}

// findRuns puts in firsts the rows that differ from the one before in their owner or in a column, and returns how many they are.
func findRuns(firsts, owners []int32, columns [][]index.ID) int {
	n := len(owners)
	if n == 0 {
		return 0
	}
	// The loops have no branch that depends on the data, which would be guessed wrong at the end of each run.
	differs := firsts[:n]
	differs[0] = 1
	for row := 1; row < n; row++ {
		differs[row] = oneIf(owners[row] != owners[row-1])
	}
	for _, col := range columns {
		col = col[:n]
		for row := 1; row < n; row++ {
			differs[row] |= oneIf(col[row] != col[row-1])
		}
	}
	return placesOfOnes(differs)
}

// placesOfOnes overwrites the start of a list of zeros and ones with the places of the ones, and returns how many they are.
func placesOfOnes(list []int32) (n int) {
	for place, bit := range list {
		list[n] = int32(place)
		n += int(bit)
	}
	return n
}

func oneIf(holds bool) int32 {
	if holds {
		return 1
	}
	return 0
}
