package trend

import (
	"maps"
	"math"
	"slices"
	"time"
)

const (
	day = 24 * time.Hour
	// The baseline is the same time of day on up to rhythmDays earlier days, once
	// there are minDays of them. Until then it is the last recentWindows windows,
	// or the last day's, once there are minWindows.
	baselineDays, minDays     = 7, 3
	recentWindows, minWindows = 28, 8
	// noiseWindows is how many earlier windows tell how erratic a subject is.
	noiseWindows = 336
	// minChange is the least departure worth a finding, in quads.
	minChange = 10
	// A spike is factor times the most of its baseline, and a dip as far below the least.
	// A dip is also dipFactor times below what is expected.
	factor, dipFactor = 2, 3
	// sigmas is how many standard deviations of a Poisson count a finding must be from what is expected.
	sigmas = 4.5
)

// A series is one subject's counts.
type series struct {
	counts map[windowIndex]changeCount
	active []windowIndex // ascending
	sizes  []int64       // at the end of each active slot
	// period is the number of windows in a day, or 0 if they do not divide it.
	period windowIndex
	// needsDay is set for windows so long that part of a day says little about the rest.
	needsDay bool
}

func (c *Counter) series(flows map[windowIndex]changeCount) *series {
	s := &series{counts: flows, active: slices.Sorted(maps.Keys(flows))}
	if c.Window < day && day%c.Window == 0 {
		s.period, s.needsDay = windowIndex(day/c.Window), c.Window >= time.Hour
	}
	var size int64
	for _, at := range s.active {
		size += flows[at].added - flows[at].removed
		s.sizes = append(s.sizes, size)
	}
	return s
}

func (s *series) changes(at windowIndex) float64 {
	return float64(s.counts[at].added + s.counts[at].removed)
}

func (s *series) size(at windowIndex) int64 {
	if i, _ := slices.BinarySearch(s.active, at+1); i > 0 {
		return s.sizes[i-1]
	}
	return 0
}

// A baseline is what earlier windows say about one.
type baseline struct {
	expected, least, most float64
	daily                 bool
}

// baseline returns a window's baseline, if there is history enough for one.
// The subject's first window, in which all of it was new, is no part of that.
func (s *series) baseline(at windowIndex) (b baseline, ok bool) {
	history := at - s.active[0] - 1
	var samples, neighbours []float64
	switch {
	case s.period > 0 && history >= minDays*s.period:
		b.daily = true
		for days := windowIndex(1); days <= min(baselineDays, history/s.period); days++ {
			then := at - days*s.period
			samples, neighbours = append(samples, s.changes(then)), append(neighbours, s.changes(max(then-1, s.active[0]+1)), s.changes(then+1))
		}
	case history < minWindows || s.needsDay && history < s.period:
		return b, false
	default:
		for back := windowIndex(1); back <= min(history, max(recentWindows, min(s.period, noiseWindows))); back++ {
			samples = append(samples, s.changes(at-back))
		}
		if s.period > 0 && history >= s.period {
			neighbours = []float64{s.changes(at - s.period), s.changes(at - s.period + 1)}
		}
	}
	// A busy time that drifts by a window is no spike, so neighbours raise the most. One
	// earlier spike or dip must not hide the next, so a long baseline loses its extremes.
	extremes, all := 0, slices.Concat(samples, neighbours)
	if len(samples) > minDays+1 && (b.daily || !s.needsDay) {
		extremes = 1
	}
	slices.Sort(all)
	b.expected = quantile(samples, 0.5)
	b.least, b.most = samples[extremes], all[len(all)-1-extremes]
	if !b.daily && len(neighbours) > 0 { // yesterday lies beyond the recent windows
		b.least, b.most = min(b.least, neighbours[0]), max(b.most, neighbours[0])
	}
	return b, true
}

// noise returns how far the windows before one have often been from their baselines.
func (s *series) noise(at windowIndex, daily bool) float64 {
	departures := []float64{0}
	for then := at - 1; then > max(s.active[0], at-noiseWindows); then-- {
		if b, ok := s.baseline(then); ok && b.daily == daily {
			departures = append(departures, math.Abs(s.changes(then)-b.expected))
		}
	}
	return quantile(departures, 0.95)
}

// quantile sorts values, and returns the one that a share of them lie below.
func quantile(values []float64, share float64) float64 {
	slices.Sort(values)
	return values[int(share*float64(len(values)-1))]
}

// finding returns what is remarkable about a window, or a Finding with no Kind.
func (s *series) finding(at windowIndex) Finding {
	// A size that falls every night, or that falls back after a spike, is no loss.
	size, usual := s.size(at), min(s.size(at-1), s.size(max(at-2, s.active[0])))
	if s.period > 0 && at-s.period >= s.active[0] {
		usual = min(usual, s.size(at-s.period))
	}
	if size*factor < usual && usual-size >= minChange {
		return Finding{Kind: Dip, Measure: Size, Value: size, Expected: s.size(at - 1)}
	}
	b, ok := s.baseline(at)
	seen := s.changes(at)
	departure := math.Abs(seen - b.expected)
	if !ok || departure < sigmas*math.Sqrt(b.expected) {
		return Finding{}
	}
	f := Finding{Measure: Changes, Value: int64(seen), Expected: int64(b.expected)}
	switch {
	case seen > factor*b.most && seen-b.most >= minChange && departure > factor*s.noise(at, b.daily):
		f.Kind = Spike
	case seen*factor < b.least && b.least-seen >= minChange && seen*dipFactor < b.expected:
		f.Kind = Dip
	}
	return f
}

// candidates returns the windows from one to just before another that can hold a
// finding: those with changes, and quiet ones whose baseline may expect some.
func (s *series) candidates(from, to windowIndex) []windowIndex {
	wanted := map[windowIndex]bool{}
	want := func(at windowIndex) {
		if from <= at && at < to {
			wanted[at] = true
		}
	}
	first, _ := slices.BinarySearch(s.active, from-max(2*s.period, 2))
	for _, at := range s.active[first:] {
		for _, later := range []windowIndex{0, 1, 2, s.period, 2 * s.period} {
			want(at + later)
		}
	}
	return slices.Sorted(maps.Keys(wanted))
}
