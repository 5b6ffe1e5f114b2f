package bench

import (
	"fmt"

	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/cli/bench/report"
)

const mebibyte = 1 << 20

func (r *IngestResult) name() string {
	if r.Server {
		return "the server, " + units.Count(int64(r.Shards), "shard")
	}
	return units.Count(int64(r.Shards), "shard")
}

func (s Step) rate() float64 { return float64(s.Quads) / s.Seconds }

func ingestSections(results []*IngestResult) (sections []report.Section) {
	totals := report.Section{Title: "The whole load", Headings: []string{"ARCHIVE", "QUADS", "SECONDS", "CPU S", "QUADS/S", "PEAK HEAP MiB", "BYTES/QUAD", "LAST STEP/FIRST"}}
	inserts := report.Section{Title: "Small inserts, ms", Headings: []string{"ARCHIVE", "EMPTY", "P95", "FULL", "P95", "FULL/EMPTY"}}
	oneShots := oneShotSection()
	pace := report.NewChart("Seconds for a million quads, as the archive grows", report.Lines)
	heap := report.NewChart("Peak heap, MiB", report.Lines)
	size := report.NewChart("Size on disk, MiB", report.Lines)
	latency := report.NewChart("Median ms", report.Bars, "empty", "full")
	for _, r := range results {
		if len(r.Steps) == 0 {
			continue
		}
		sections = append(sections, r.stepSection())
		r.addTotal(&totals)
		r.plot(&pace, func(s Step) float64 { return 1e6 / s.rate() })
		r.plot(&heap, func(s Step) float64 { return float64(s.PeakHeapBytes) / mebibyte })
		r.plot(&size, func(s Step) float64 { return float64(s.DiskBytes) / mebibyte })
		totals.Charts = []report.Chart{pace, size, heap}
		if r.Server {
			totals.Charts = totals.Charts[:2]
		}
		if empty, full := r.InsertBefore, r.InsertAfter; full.Runs > 0 {
			inserts.Row(r.name(), report.Figure(empty.Median), report.Figure(empty.P95), report.Figure(full.Median), report.Figure(full.P95), report.Ratio(full.Median, empty.Median))
			latency.Add(r.name(), empty.Median, full.Median)
		}
		if r.QuadsBefore > 0 {
			inserts.Notes = append(inserts.Notes, fmt.Sprintf("The server was not empty: it held %s, which its size includes.", units.Count(r.QuadsBefore, "quad")))
		}
		r.OneShot.addTo(&oneShots, r.name())
	}
	totals.Notes = []string{fmt.Sprintf("The data alone is made at %s quads a second, on one core. That work is included.", report.Figure(results[0].SourceRate))}
	inserts.Charts = []report.Chart{latency}
	return append(sections, totals, inserts, oneShots)
}

func (r *IngestResult) stepSection() report.Section {
	section := report.Section{Title: "Steps, " + r.name(), Headings: []string{"QUADS", "DOCUMENTS", "SECONDS", "CPU S", "QUADS/S", "PEAK HEAP MiB", "DISK"}}
	for _, s := range r.Steps {
		section.Row(units.Number(s.TotalQuads), units.Number(s.Documents), report.Figure(s.Seconds), report.Figure(s.CPUSeconds),
			report.Figure(s.rate()), report.Figure(float64(s.PeakHeapBytes)/mebibyte), units.Bytes(s.DiskBytes))
	}
	return section
}

func (r *IngestResult) addTotal(section *report.Section) {
	all := Step{Cost: Cost{Seconds: r.CloseSeconds}}
	growth := "-"
	for i, s := range r.Steps {
		all.Quads, all.DiskBytes, all.PeakHeapBytes = s.TotalQuads, s.DiskBytes, max(all.PeakHeapBytes, s.PeakHeapBytes)
		all.Seconds, all.CPUSeconds = all.Seconds+s.Seconds, all.CPUSeconds+s.CPUSeconds
		if i > 0 && s.Quads > r.StepQuads/2 { // a short remainder says little
			growth = report.Ratio(r.Steps[0].rate(), s.rate())
		}
	}
	if r.ClosedBytes > 0 {
		all.DiskBytes = r.ClosedBytes
	}
	section.Row(r.name(), units.Number(all.Quads), report.Figure(all.Seconds), report.Figure(all.CPUSeconds), report.Figure(all.rate()),
		report.Figure(float64(all.PeakHeapBytes)/mebibyte), report.Figure(float64(all.DiskBytes)/float64(all.Quads+r.QuadsBefore)), growth)
}

func (r *IngestResult) plot(chart *report.Chart, value func(Step) float64) {
	series := report.Series{Name: r.name()}
	for i, s := range r.Steps {
		series.Values = append(series.Values, value(s))
		if i == len(chart.Labels) {
			chart.Labels = append(chart.Labels, report.Figure(float64(s.TotalQuads)/1e6)+"M")
		}
	}
	chart.Series = append(chart.Series, series)
}
