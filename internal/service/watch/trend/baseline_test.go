package trend

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func poisson(random *rand.Rand, mean float64) (n int64) {
	for sum := random.ExpFloat64(); sum < mean; sum += random.ExpFloat64() {
		n++
	}
	return n
}

const hours = 14 * 24

// steady holds ways in which a healthy publisher may change in an hour.
var steady = map[string]func(random *rand.Rand, hour int) int64{
	"flat":  func(r *rand.Rand, _ int) int64 { return poisson(r, 40) },
	"faint": func(r *rand.Rand, _ int) int64 { return poisson(r, 2) },
	"wave": func(r *rand.Rand, h int) int64 {
		return poisson(r, 110+100*math.Sin(float64(h)*math.Pi/12))
	},
	"office hours": func(r *rand.Rand, h int) int64 { return poisson(r, []float64{1, 200, 1}[h%24/8]) },
	"nightly dump": func(r *rand.Rand, h int) int64 {
		if h%24 == 2 {
			return 900 + r.Int64N(200)
		}
		return 0
	},
	"growing": func(r *rand.Rand, h int) int64 { return poisson(r, 30+float64(h)/4) },
	"erratic": func(r *rand.Rand, _ int) int64 { return 60 + r.Int64N(80) },
}

func findings(counts []int64) []Finding {
	c := NewCounter(time.Hour)
	flows := map[windowIndex]changeCount{}
	for hour, n := range counts {
		if n > 0 {
			flows[windowIndex(hour)] = changeCount{added: n}
		}
	}
	c.counts = map[Subject]map[windowIndex]changeCount{{Host, "a.test"}: flows}
	return c.Findings(Selection{From: c.start(0), To: c.start(hours)})
}

func TestSteadyDataRaisesNothingAndPlantedDataIsFound(t *testing.T) {
	for name, changes := range steady {
		for seed := range uint64(20) {
			random, counts := rand.New(rand.NewPCG(seed, 1)), make([]int64, hours)
			for hour := range counts {
				counts[hour] = changes(random, hour)
			}
			if found := findings(counts); len(found) > 0 {
				t.Errorf("%s, seed %d: %+v", name, seed, found[0])
			}
			at := 5*24 + random.IntN(8*24)
			usual := counts[at]
			expect := func(kind Kind, n int64) {
				counts[at] = n
				if found := findings(counts); len(found) != 1 || found[0].Kind != kind || found[0].Start.Unix() != int64(at)*3600 {
					t.Errorf("%s, seed %d: %d in place of %d at hour %d gave %+v", name, seed, n, usual, at, found)
				}
			}
			if expect(Spike, 6*slices.Max(counts[at-1:at+2])+80); usual >= 30 {
				expect(Dip, 0)
			}
		}
	}
}
