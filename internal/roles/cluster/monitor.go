package cluster

import (
	"context"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/internal/server/listen"
)

// A Monitor is /healthz and /metrics for a role that serves nothing else over HTTP.
type Monitor struct {
	// Add makes metrics whose names start with "lodestone_".
	Add      promauto.Factory
	registry *prometheus.Registry
}

// NewMonitor returns a Monitor with the metrics of the process and the Go runtime.
func NewMonitor() *Monitor {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return &Monitor{Add: promauto.With(prometheus.WrapRegistererWithPrefix("lodestone_", registry)), registry: registry}
}

// Serve answers in the background until stop is called. /healthz is 503 while health fails.
func (m *Monitor) Serve(listener net.Listener, health func(context.Context) error) (stop func()) {
	mux := http.NewServeMux()
	metrics := promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
	address, _ := listener.Addr().(*net.TCPAddr)
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		if address.IP.IsLoopback() && !weburl.IsFixed(weburl.HostName(r.Host)) { // as after DNS rebinding
			http.Error(w, "this server answers only to localhost and to addresses", http.StatusForbidden)
			return
		}
		metrics.ServeHTTP(w, r)
	})
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), 5*time.Second)
		defer cancel()
		if err := health(ctx); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	})
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = listen.Serve(ctx, listener, mux) // a monitor that fails is seen by whoever asks it
	}()
	return func() {
		cancel()
		<-done
	}
}
