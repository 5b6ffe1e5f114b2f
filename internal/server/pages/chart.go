package pages

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/service/summary"
)

// A chart is drawn in a box of 1000 by 100, which the page stretches.
type chart struct {
	// Label says in words what the chart shows.
	Label string
	// Top and Middle label the vertical axis, From and Until the horizontal.
	Top, Middle, From, Until string
	// Line is an SVG path from the left edge to the right.
	Line    string
	Columns []column

	top float64
}

type column struct {
	X, Y, Width, Height float64
	Title               string
	Marked              bool
	// Href is where the column leads, if anywhere.
	Href string
}

func newChart(label string, from, until time.Time, highest float64) *chart {
	c := &chart{Label: label, top: 1}
	if highest > 0 {
		unit := math.Pow(10, math.Floor(math.Log10(highest)))
		c.top = 2 * unit * math.Ceil(highest/unit/2)
	}
	layout := "2 Jan 2006"
	if span := until.Sub(from); span < time.Hour {
		layout = "2 Jan, 15:04:05"
	} else if span < 7*24*time.Hour {
		layout = "2 Jan, 15:04"
	}
	c.Top, c.Middle, c.From, c.Until = compact(c.top), compact(c.top/2), from.UTC().Format(layout), until.UTC().Format(layout)
	return c
}

func (c *chart) height(value float64) float64 { return math.Round(value/c.top*1000) / 10 }

// compact writes a number to three digits, as in 1.25M.
func compact(n float64) string {
	suffixes := []string{"", "k", "M", "G", "T"}
	for n >= 999.5 && len(suffixes) > 1 {
		n, suffixes = n/1000, suffixes[1:]
	}
	return strconv.FormatFloat(n, 'g', 3, 64) + suffixes[0]
}

// growthChart draws the archive's size as steps, with a margin before the first and after the last.
func growthChart(sizes []summary.Size) *chart {
	if len(sizes) == 0 {
		return nil
	}
	const margin = 40
	first, last, highest := sizes[0], sizes[len(sizes)-1], int64(0)
	for _, size := range sizes {
		highest = max(highest, size.Quads)
	}
	c := newChart("Quads over time, ending at "+units.Number(last.Quads), first.Time, last.Time, float64(highest))
	span := float64(max(1, last.Time.UnixMicro()-first.Time.UnixMicro()))
	var line strings.Builder
	line.WriteString("M0 100")
	for _, size := range sizes {
		x := margin + (1000-2*margin)*float64(size.Time.UnixMicro()-first.Time.UnixMicro())/span
		fmt.Fprintf(&line, "H%.0fV%.1f", x, 100-c.height(float64(size.Quads)))
	}
	c.Line = line.String() + "H1000"
	return c
}

// columnChart draws a value for each of some equal steps of time.
func columnChart(label, unit string, from time.Time, step time.Duration, values []float64) *chart {
	c := newChart(label, from, from.Add(step*time.Duration(len(values))), slices.Max(values))
	starts := make([]time.Time, len(values))
	for i := range starts {
		starts[i] = from.Add(step * time.Duration(i))
	}
	c.addColumns(unit, values, starts)
	return c
}

// addColumns fills the chart's width with a column for each value. Each has a time.
func (c *chart) addColumns(unit string, values []float64, times []time.Time) {
	width := 1000 / float64(len(values))
	for i, value := range values {
		height := c.height(value)
		c.Columns = append(c.Columns, column{
			X: math.Round(width * (float64(i) + 0.1)), Y: math.Round(1000-10*height) / 10, Width: math.Ceil(width * 0.8), Height: height,
			Title: compact(value) + " " + unit + ", " + times[i].UTC().Format("2 Jan 15:04:05"),
		})
	}
}

// mark makes a column stand out, even if its value is 0.
func (c *column) mark() {
	c.Marked, c.Height = true, max(c.Height, 3)
	c.Y = 100 - c.Height
}

// A bar is a line of a ranking.
type bar struct {
	Term term
	N    int64
	// Share is in hundredths of the largest, and Query leads to what was counted.
	Share int64
	Query string
}

// ranking makes bars of the first n counts, which have the largest first.
func ranking(counts []summary.Count, n int, name func(string) (term, string)) (bars []bar) {
	for _, count := range counts[:min(n, len(counts))] {
		shown, query := name(count.Name)
		bars = append(bars, bar{shown, count.N, max(1, 100*count.N/max(1, counts[0].N)), query})
	}
	return bars
}
