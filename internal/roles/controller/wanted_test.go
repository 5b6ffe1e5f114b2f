package controller

import (
	"slices"
	"testing"

	"github.com/lodestone/lodestone/internal/archive/catalog/memberdb"
)

func TestAllot(t *testing.T) {
	crawlers := []memberdb.Crawler{
		{MinWorkers: 1, MaxWorkers: 4, Connections: 10},
		{MinWorkers: 0, MaxWorkers: 2, Connections: 10, Labels: []string{"near"}},
		{MinWorkers: 0, MaxWorkers: 4, Connections: 10},
	}
	for _, c := range []struct {
		name   string
		demand demand
		want   []int
	}{
		{"no job", demand{}, []int{1, 0, 0}},
		{"within the minimum", demand{"": 10}, []int{1, 0, 0}},
		{"spread evenly", demand{"": 51}, []int{2, 2, 2}},
		{"more than there is room for", demand{"": 1000}, []int{4, 2, 4}},
		{"a label with nothing due", demand{"near": 0}, []int{1, 1, 0}},
		{"a label first, and its spare connections for others", demand{"near": 15, "": 15}, []int{1, 2, 0}},
		{"a label that nobody has", demand{"far": 100}, []int{1, 0, 0}},
	} {
		if got := workersPerCrawler(c.demand, crawlers); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}
