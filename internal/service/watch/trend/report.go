package trend

import (
	"cmp"
	"slices"
	"time"
)

// A Kind is the direction of a finding.
type Kind string

// The kinds of finding.
const (
	Spike Kind = "spike"
	Dip   Kind = "dip"
)

// A Measure is what a finding is about.
type Measure string

// Changes are those added plus those removed in a window. Size is what is left at its end.
const (
	Changes Measure = "changes"
	Size    Measure = "size"
)

// A Finding is a window in which a subject broke with its baseline.
type Finding struct {
	Kind Kind `json:"kind"`
	Subject
	Start    time.Time `json:"start"`
	End      time.Time `json:"end"`
	Measure  Measure   `json:"measure"`
	Value    int64     `json:"value"`
	Expected int64     `json:"expected"`
	Added    int64     `json:"added"`
	Removed  int64     `json:"removed"`
}

// A Selection chooses subjects, by whichever of its fields are set, and the
// windows that lie between two times.
type Selection struct {
	Subject
	From, To time.Time
}

func (sel Selection) has(s Subject) bool {
	return cmp.Or(sel.By, s.By) == s.By && cmp.Or(sel.Key, s.Key) == s.Key
}

// Findings returns the spikes and dips of a selection, the oldest first.
func (c *Counter) Findings(sel Selection) []Finding {
	findings := []Finding{}
	for subject, flows := range c.counts {
		if !sel.has(subject) {
			continue
		}
		s := c.series(flows)
		for _, at := range s.candidates(c.indexOf(sel.From), c.indexOf(sel.To)) {
			if f := s.finding(at); f.Kind != "" {
				f.Subject, f.Start, f.End, f.Added, f.Removed = subject, c.start(at), c.start(at+1), flows[at].added, flows[at].removed
				findings = append(findings, f)
			}
		}
	}
	slices.SortFunc(findings, func(a, b Finding) int { return cmp.Or(a.Start.Compare(b.Start), a.compare(b.Subject)) })
	return findings
}

func (s Subject) compare(t Subject) int {
	return cmp.Or(cmp.Compare(s.By, t.By), cmp.Compare(s.Key, t.Key))
}

// A Series is a subject's counts over a selection's windows.
type Series struct {
	Subject
	Added   int64 `json:"added"`
	Removed int64 `json:"removed"`
	// Points leaves out the windows in which nothing changed.
	Points []Point `json:"points"`
}

// A Point is a subject's counts in one window.
type Point struct {
	Start   time.Time `json:"start"`
	Added   int64     `json:"added"`
	Removed int64     `json:"removed"`
	Size    int64     `json:"size"`
	// Expected is the baseline for Added plus Removed, if there is one yet.
	Expected *int64 `json:"expected,omitempty"`
}

// Busiest returns the series of the n subjects in each dimension that changed most.
func (c *Counter) Busiest(sel Selection, n int) []Series {
	from, to := c.indexOf(sel.From), c.indexOf(sel.To)
	var all []Series
	for subject, flows := range c.counts {
		total := Series{Subject: subject}
		for at, f := range flows {
			if from <= at && at < to {
				total.Added, total.Removed = total.Added+f.added, total.Removed+f.removed
			}
		}
		if sel.has(subject) && total.Added+total.Removed > 0 {
			all = append(all, total)
		}
	}
	slices.SortFunc(all, func(a, b Series) int {
		return cmp.Or(cmp.Compare(a.By, b.By), cmp.Compare(b.Added+b.Removed, a.Added+a.Removed), a.compare(b.Subject))
	})
	busiest, taken := []Series{}, map[Dimension]int{}
	for _, one := range all {
		taken[one.By]++
		if taken[one.By] <= n {
			one.Points = c.points(c.series(c.counts[one.Subject]), from, to)
			busiest = append(busiest, one)
		}
	}
	return busiest
}

func (c *Counter) points(s *series, from, to windowIndex) (points []Point) {
	for i, at := range s.active {
		if from <= at && at < to {
			p := Point{Start: c.start(at), Added: s.counts[at].added, Removed: s.counts[at].removed, Size: s.sizes[i]}
			if b, ok := s.baseline(at); ok {
				p.Expected = new(int64(b.expected))
			}
			points = append(points, p)
		}
	}
	return points
}
