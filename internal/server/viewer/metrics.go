package viewer

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

type metrics struct {
	registry *prometheus.Registry
	queries  *prometheus.HistogramVec
}

func newMetrics(v *Viewer) *metrics {
	m := &metrics{registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.registry.MustRegister(v.sources.Collector())
	if v.Metrics != nil {
		m.registry.MustRegister(v.Metrics)
	}
	add := promauto.With(prometheus.WrapRegistererWithPrefix("lodestone_", m.registry))
	m.queries = add.NewHistogramVec(prometheus.HistogramOpts{
		Name: "query_seconds", Help: "Time taken by the queries that were evaluated.", Buckets: prometheus.ExponentialBuckets(0.0005, 4, 10),
	}, []string{"outcome"})
	gauge := func(name, help string, value func() int64) {
		add.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(value()) })
	}
	gauge("queries_running", "Queries and exports that are running.", v.queries.Reads.Running)
	gauge("queries_waiting", "Queries and exports that wait for their turn.", v.queries.Reads.Waiting)
	gauge("epoch_position", "The position in the commit log of the latest epoch.", func() int64 { return int64(v.Archive.Store.Now().Epoch().Position) })

	stats := v.queries.CacheStats
	counter := func(name, help string, value func() int64) {
		add.NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help}, func() float64 { return float64(value()) })
	}
	counter("cache_hits_total", "Queries answered from the cache.", func() int64 { return stats().Hits })
	counter("cache_shared_total", "Hits on an answer that was still being evaluated.", func() int64 { return stats().Shared })
	counter("cache_misses_total", "Queries that the cache could not answer.", func() int64 { return stats().Misses })
	counter("cache_stale_total", "Misses on an answer that a commit had ended.", func() int64 { return stats().Stale })
	gauge("cache_answers", "Answers in the cache.", func() int64 { return stats().Answers })
	gauge("cache_bytes", "The size of the answers in the cache.", func() int64 { return stats().Bytes })
	return m
}

func (m *metrics) observeQuery(took time.Duration, err error) {
	outcome := "answered"
	if err != nil {
		outcome = "failed"
	}
	m.queries.WithLabelValues(outcome).Observe(took.Seconds())
}

func (m *metrics) serve(w http.ResponseWriter, r *http.Request) error {
	promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}).ServeHTTP(w, r)
	return nil
}
