package telemetry

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/service"
)

const namespace = "artifact_proxy_"

type metrics struct {
	registry    *prometheus.Registry
	rpcs, tools *callMetrics
}

func newMetrics(config Config) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(registry)
	factory.NewGauge(prometheus.GaugeOpts{
		Name: namespace + "build_info", Help: "Always 1; the labels name the program.",
		ConstLabels: prometheus.Labels{"command": config.Name, "version": config.Version},
	}).Set(1)
	return &metrics{
		registry: registry,
		rpcs:     newCallMetrics(factory, "rpc", "method", "code"),
		tools:    newCallMetrics(factory, "tool", "tool", "outcome"),
	}
}

func (m *metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

// callMetrics measure one kind of call.
type callMetrics struct {
	total    *prometheus.CounterVec
	inFlight *prometheus.GaugeVec
	duration *prometheus.HistogramVec
}

func newCallMetrics(factory promauto.Factory, kind, nameLabel, outcomeLabel string) *callMetrics {
	prefix, byName := namespace+kind, []string{nameLabel}
	return &callMetrics{
		total:    factory.NewCounterVec(prometheus.CounterOpts{Name: prefix + "_calls_total", Help: "Calls finished."}, []string{nameLabel, outcomeLabel}),
		inFlight: factory.NewGaugeVec(prometheus.GaugeOpts{Name: prefix + "_calls_in_flight", Help: "Calls in progress."}, byName),
		duration: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: prefix + "_duration_seconds", Help: "Time from a call's start to its end.",
			// From a cached read to the longest search.
			Buckets: []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60},
		}, byName),
	}
}

// Watch publishes the figures of svc, the process's only service.
func (t *Telemetry) Watch(svc *service.Service) {
	if t.metrics == nil {
		return
	}
	factory := promauto.With(t.metrics.registry)
	type stats = service.Stats
	counter := func(name, help string, pick func(stats) int64) {
		factory.NewCounterFunc(prometheus.CounterOpts{Name: namespace + name, Help: help}, func() float64 { return float64(pick(svc.Stats())) })
	}
	gauge := func(name, help string, pick func(stats) int64) {
		factory.NewGaugeFunc(prometheus.GaugeOpts{Name: namespace + name, Help: help}, func() float64 { return float64(pick(svc.Stats())) })
	}
	counter("storage_requests_total", "Requests made to storage.", func(s stats) int64 { return s.Storage.Requests })
	counter("storage_retries_total", "Requests that replaced a failed or stalled one.", func(s stats) int64 { return s.Storage.Retries })
	counter("fetched_bytes_total", "Bytes received from storage.", func(s stats) int64 { return s.Storage.Bytes })
	counter("served_bytes_total", "Bytes of files and matched lines sent to callers.", func(s stats) int64 { return s.BytesServed })
	counter("cache_hits_total", "Look-ups answered from the cache.", func(s stats) int64 { return s.Cache.Hits })
	counter("cache_misses_total", "Look-ups that the cache could not answer.", func(s stats) int64 { return s.Cache.Misses })
	counter("cache_evictions_total", "Items dropped to make room.", func(s stats) int64 { return s.Cache.Evictions })
	gauge("cache_used_bytes", "Bytes cached or reserved.", func(s stats) int64 { return s.Cache.Used })
	gauge("cache_budget_bytes", "The most that can be cached or reserved.", func(s stats) int64 { return s.Cache.Budget })
}
