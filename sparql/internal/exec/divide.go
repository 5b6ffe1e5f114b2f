package exec

import (
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
	"github.com/lodestone/lodestone/sparql/internal/plan"
)

// The scan that starts a query can be divided among cores. Each runs the same step, and reads only its own part of the keys.

// divideScan returns the parts, in order, of a step that starts a query. It returns none unless that is a scan which can be divided.
func (m *machine) divideScan(step *plan.Step, rows int) (parts []index.Range) {
	if m.store.bulk == nil || step.Kind != plan.Match || step.FirstMatchOnly {
		return nil
	}
	scan := newMatch(outlet{machine: m, step: step})
	scan.in, scan.rows = m.start(nil), []int32{0}
	scan.groupByKey(0)
	if scan.empty || scan.scan.Graphs != nil || scan.depth == 0 && scan.bound[algebra.O] {
		return nil
	}
	rest := index.Prefix()
	for _, within := range scan.rangesOf(0, nil) {
		cuts, err := m.store.bulk.Divide(scan.order, within, rows)
		m.fail(err)
		if m.budget.Tuning.Cores > 1 {
			cuts = append(cuts, scan.someKeys(within)...)
			slices.SortFunc(cuts, compareKeys)
		}
		for i := 0; i < len(cuts) && scan.tally > 0; i++ {
			cuts[i] = index.Prefix(cuts[i][:scan.tally]...).Last
		}
		for _, cut := range slices.Compact(cuts) {
			parts, rest.First = append(parts, index.Range{First: rest.First, Last: cut}), index.After(cut)
		}
	}
	return append(parts, rest)
}

// someKeys returns the first and the third key of a range, so that tests divide even the smallest.
func (m *match) someKeys(within index.Range) (keys []index.Key) {
	var rows index.Batch
	cursor := m.cursor()
	cursor.Seek(within)
	_, err := cursor.Next(&rows, 3)
	m.fail(err)
	for i := 0; i < rows.Len(); i += 2 {
		keys = append(keys, index.Key{rows.Keys[0][i], rows.Keys[1][i], rows.Keys[2][i]})
	}
	return keys
}

func compareKeys(a, b index.Key) int { return slices.Compare(a[:], b[:]) }

// clip returns what a range has in common with the part that the machine scans, if the step is the divided one.
func (m *match) clip(within index.Range) (_ index.Range, some bool) {
	if m.step != m.dividedStep {
		return within, true
	}
	if compareKeys(m.part.First, within.First) > 0 {
		within.First = m.part.First
	}
	if compareKeys(m.part.Last, within.Last) < 0 {
		within.Last = m.part.Last
	}
	return within, compareKeys(within.First, within.Last) <= 0
}
