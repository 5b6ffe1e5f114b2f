package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A Chart compares series of values, one for each label.
type Chart struct {
	Title  string
	Kind   Kind
	Labels []string
	Series []Series
}

// A Kind is a way to draw a chart.
type Kind int

// The kinds. LogBars suit values that differ by orders of magnitude.
const (
	Bars Kind = iota
	LogBars
	Lines
)

// A Series may have fewer values than the chart has labels.
type Series struct {
	Name   string
	Values []float64
}

// Add adds a label, and its value in each series.
func (c *Chart) Add(label string, values ...float64) {
	c.Labels = append(c.Labels, label)
	for i, value := range values {
		c.Series[i].Values = append(c.Series[i].Values, value)
	}
}

// NewChart returns a chart whose series have no values yet.
func NewChart(title string, kind Kind, series ...string) Chart {
	c := Chart{Title: title, Kind: kind}
	for _, name := range series {
		c.Series = append(c.Series, Series{Name: name})
	}
	return c
}

// A Drawing is a chart's shapes, in a box that is 720 wide.
type Drawing struct {
	Height float64
	Rules  []float64 // the heights of grid lines
	Shapes []shape
	Texts  []text
}

// A shape is an SVG path in the colour of a series.
type shape struct {
	Series int
	Path   string
	Filled bool
}

type text struct {
	X, Y         float64
	Anchor, Text string
}

// Draw lays the chart out.
func (c Chart) Draw() Drawing {
	low, high := math.Inf(1), math.SmallestNonzeroFloat32
	for _, s := range c.Series {
		for _, value := range s.Values {
			if value > 0 {
				low, high = min(low, value), max(high, value)
			}
		}
	}
	switch c.Kind {
	case Lines:
		return c.lines(high)
	case LogBars:
		return c.bars(func(value float64) float64 { return math.Log(2*value/low) / math.Log(2*high/low) })
	default:
		return c.bars(func(value float64) float64 { return value / high })
	}
}

func (c Chart) bars(share func(float64) float64) (d Drawing) {
	const left, width, thickness, gap = 170, 480, 14, 10
	for i, label := range c.Labels {
		d.Texts = append(d.Texts, text{left - 8, d.Height + float64(len(c.Series))*thickness/2 + 4, "end", label})
		for k, s := range c.Series {
			if i < len(s.Values) && s.Values[i] > 0 {
				length := math.Ceil(width * share(s.Values[i]))
				d.Shapes = append(d.Shapes, shape{k % colours, fmt.Sprintf("M%d %gh%gv%dH%dz", left, d.Height, length, thickness-2, left), true})
				d.Texts = append(d.Texts, text{left + length + 5, d.Height + thickness - 4, "start", Figure(s.Values[i])})
			}
			d.Height += thickness
		}
		d.Height += gap
	}
	return d
}

// colours is the number of classes for series in the page's style.
const colours = 4

func (c Chart) lines(high float64) Drawing {
	const left, width, bottom, height, rules, labels = 70, 610, 210, 200, 4, 6
	d := Drawing{Height: bottom + 26}
	unit := math.Pow(10, math.Floor(math.Log10(high/rules)))
	interval := unit * math.Ceil(high/rules/unit)
	for i := range rules + 1 {
		y := float64(bottom - i*height/rules)
		d.Rules = append(d.Rules, y)
		d.Texts = append(d.Texts, text{left - 8, y + 4, "end", strconv.FormatFloat(float64(i)*interval, 'f', max(0, -int(math.Round(math.Log10(unit)))), 64)})
	}
	x := func(i int) float64 { return math.Round(left + width*(float64(i)+0.5)/float64(len(c.Labels))) }
	for i, label := range slices.Backward(c.Labels) {
		if (len(c.Labels)-1-i)%((len(c.Labels)+labels-1)/labels) == 0 {
			d.Texts = append(d.Texts, text{x(i), bottom + 18, "middle", label})
		}
	}
	for k, s := range c.Series {
		var points []string
		for i, value := range s.Values {
			point := fmt.Sprintf("%g %.1f", x(i), bottom-height*value/(interval*rules))
			points = append(points, point)
			d.Shapes = append(d.Shapes, shape{k % colours, "M" + point + "m-3 0a3 3 0 0 0 6 0a3 3 0 0 0-6 0", true})
		}
		if len(points) > 1 {
			d.Shapes = append(d.Shapes, shape{k % colours, "M" + strings.Join(points, "L"), false})
		}
	}
	return d
}

// Legend returns the series' names, with the class of each one's colour.
func (c Chart) Legend() (legend []Fact) {
	for k, s := range c.Series {
		legend = append(legend, Fact{s.Name, "s" + strconv.Itoa(k%colours)})
	}
	return legend
}
