package table

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"sort"
	"testing"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/store/blockfile"
)

// randomColumn returns a source of values in one of the shapes that encodings are chosen by.
func randomColumn(r *rand.Rand) func() index.ID {
	spread, tags := uint64(1)<<r.IntN(60), 1+r.IntN(3)*r.IntN(5)
	draw := func() index.ID { return index.NewID(index.Tag(r.IntN(tags)), r.Uint64N(spread)) }
	if r.IntN(2) == 0 {
		return draw
	}
	few := make([]index.ID, 1+r.IntN(80))
	for i := range few {
		few[i] = draw()
	}
	return func() index.ID { return few[r.IntN(len(few))] }
}

func compareRows(a, b Row) int { return slices.Compare(a[:], b[:]) }

func write(rows []Row) *Table {
	out, w := blockfile.Create(blockfile.Place{}, runFormat), new(Writer)
	w.Begin(out, 4)
	for i := range rows {
		w.Add(&rows[i])
	}
	w.End()
	file, _ := out.Finish()
	return Open(file, 0)
}

func TestUnionOfTablesYieldsEveryRangeInOrder(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		a, b, c, d := randomColumn(r), randomColumn(r), randomColumn(r), randomColumn(r)
		var all []Row
		var tables []*Table
		for range 1 + r.IntN(4) {
			rows := make([]Row, r.IntN(900))
			for i := range rows {
				rows[i] = Row{a(), b(), c(), d()}
			}
			all = append(all, rows...)
			Sort(rows, make([]Row, len(rows)))
			if !slices.IsSortedFunc(rows, compareRows) {
				t.Fatalf("seed %d: not sorted", seed)
			}
			tables = append(tables, write(rows))
		}
		slices.SortFunc(all, compareRows)
		union := NewUnion(tables)
		for range 40 {
			key := Row{a(), b(), c()}
			if len(all) > 0 && r.IntN(3) > 0 {
				key = all[r.IntN(len(all))]
			}
			within := index.Prefix(key[:r.IntN(4)]...)
			from := sort.Search(len(all), func(i int) bool { return slices.Compare(all[i][:3], within.First[:]) >= 0 })
			want := all[from:sort.Search(len(all), func(i int) bool { return slices.Compare(all[i][:3], within.Last[:]) > 0 })]
			var got []Row
			union.Seek(within)
			for _, cursor, n := union.Next(50); n > 0; _, cursor, n = union.Next(1 + r.IntN(200)) {
				for i := range n {
					got = append(got, Row{cursor.Column(0)[i], cursor.Column(1)[i], cursor.Column(2)[i], cursor.Column(3)[i]})
				}
			}
			inOrder := slices.IsSortedFunc(got, func(x, y Row) int { return slices.Compare(x[:3], y[:3]) })
			slices.SortFunc(got, compareRows)
			counted := 0
			for _, table := range tables {
				counted += table.Count(within)
			}
			if !inOrder || !slices.Equal(got, want) || counted != len(want) {
				t.Fatalf("seed %d, range %x: %d rows, %d counted, want %d; in order: %v", seed, within, len(got), counted, len(want), inOrder)
			}
		}
	}
}

func TestPairsAreSortedAcrossRuns(t *testing.T) {
	var pairs Pairs
	for i := range index.ID(2*pairsPerRun + 7) {
		pairs.Add(i*7919%1000, i%900)
	}
	out := blockfile.Create(blockfile.Place{}, runFormat)
	pairs.WriteTable(new(Writer), out)
	file, _ := out.Finish()
	table := Open(file, 0)
	got := table.AppendPaired(nil, 0)
	want := []index.ID{0, 100, 200, 300, 400, 500, 600, 700, 800}
	if table.Rows() != 9000 || slices.CompareFunc(got, want, cmp.Compare) != 0 {
		t.Errorf("%d rows; 0 is paired with %v", table.Rows(), got)
	}
}
