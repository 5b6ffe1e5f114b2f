package api

import (
	"time"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/service/watch/trend"
	"github.com/lodestone/lodestone/rdfstore"
)

// A TrendRequest holds the parameters of GET /api/trends.
type TrendRequest struct {
	trend.Selection
	Window time.Duration
	// Top is how many of the busiest hosts, classes and predicates get a series.
	Top int
}

// Trends is the reply to GET /api/trends.
type Trends struct {
	Epoch  rdfstore.Epoch `json:"epoch"`
	Window crawl.Duration `json:"window"`
	From   time.Time      `json:"from"`
	To     time.Time      `json:"to"`
	// Findings are the spikes and dips in the windows that the watermark has passed.
	Findings []trend.Finding `json:"findings"`
	// Series are the counts of the hosts, classes and predicates that changed most.
	Series []trend.Series `json:"series"`
}

// A Declaration is the body of PUT /api/watermark/sources/{name}.
type Declaration struct {
	Watermark time.Time `json:"watermark"`
}
