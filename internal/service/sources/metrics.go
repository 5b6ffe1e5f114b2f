package sources

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
)

// Collector returns the Prometheus series of the sources, which are read from the catalog at each scrape.
func (s *Service) Collector() prometheus.Collector { return collector{s} }

type collector struct{ service *Service }

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("lodestone_source_"+name, help, append([]string{"source"}, labels...), nil)
}

var healthSeries = describe("health", "1 for the health that a source has, and 0 for the others.", "health")

var figureSeries = map[*prometheus.Desc]func(*Status) int64{
	describe("documents", "A source's documents in the present."):                      func(s *Status) int64 { return s.Documents },
	describe("listed", "The pages that a source lists."):                               func(s *Status) int64 { return s.Listed },
	describe("fetched", "The replies in a source's last run."):                         func(s *Status) int64 { return s.Fetched },
	describe("with_data", "The URLs that had data in a source's last run."):            func(s *Status) int64 { return s.WithData },
	describe("changed", "The documents that a source's last run added or changed."):    func(s *Status) int64 { return s.Changed },
	describe("removed", "The documents that a source's last run removed."):             func(s *Status) int64 { return s.Removed },
	describe("failed", "The URLs that failed in a source's last run."):                 func(s *Status) int64 { return s.Failed },
	describe("rejected_statements", "The statements rejected in a source's last run."): func(s *Status) int64 { return s.Rejected },
	describe("last_checked_timestamp_seconds", "When a source was last run, or 0."):    func(s *Status) int64 { return max(s.LastChecked.Unix(), 0) },
	describe("last_changed_timestamp_seconds", "When a source last changed, or 0."):    func(s *Status) int64 { return max(s.LastChanged.Unix(), 0) },
}

func (collector) Describe(to chan<- *prometheus.Desc) {
	to <- healthSeries
	for series := range figureSeries {
		to <- series
	}
}

// Collect leaves the series out while the catalog is down, so that the others are still served.
func (c collector) Collect(to chan<- prometheus.Metric) {
	all, err := c.service.List(context.Background())
	for i := 0; err == nil && i < len(all); i++ {
		s := &all[i]
		for _, health := range Healths() {
			is := 0.0
			if health == s.Health {
				is = 1
			}
			to <- prometheus.MustNewConstMetric(healthSeries, prometheus.GaugeValue, is, s.Name, string(health))
		}
		for series, value := range figureSeries {
			to <- prometheus.MustNewConstMetric(series, prometheus.GaugeValue, float64(value(s)), s.Name)
		}
	}
}
