// Package telemetry gives a daemon Prometheus metrics, liveness and readiness
// probes, and OpenTelemetry traces. Each part costs nothing until it is asked for.
//
// Labels and spans hold names that the program chose, and never a URL, path,
// secret or error message.
package telemetry

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

const (
	// flushTimeout keeps a collector that is away from holding up an exit.
	flushTimeout = 3 * time.Second
	// headerTimeout drops a connection that never sends its request.
	headerTimeout = 10 * time.Second
)

// Config describes a [Telemetry].
type Config struct {
	// Name and Version are the command's.
	Name, Version string
	// Listener, if set, is served /metrics, /healthz and /readyz.
	Listener net.Listener
	Logger   *slog.Logger
}

// A Telemetry is safe for concurrent use.
type Telemetry struct {
	ready atomic.Bool

	// Nil without a listener.
	metrics *metrics
	server  *http.Server

	// Nil unless the OTEL_* variables ask for traces.
	provider *sdktrace.TracerProvider
	tracer   trace.Tracer
}

// Start begins to serve and export. The daemon is not ready until [Telemetry.SetReady].
func Start(ctx context.Context, config Config) (*Telemetry, error) {
	provider, err := newTracerProvider(ctx, config)
	if err != nil {
		return nil, err
	}
	t := &Telemetry{provider: provider}
	if provider != nil {
		t.tracer = provider.Tracer(config.Name)
	}
	if config.Listener != nil {
		t.metrics = newMetrics(config)
		t.server = &http.Server{
			Handler:           t.handler(),
			ReadHeaderTimeout: headerTimeout,
			ErrorLog:          slog.NewLogLogger(config.Logger.Handler(), slog.LevelWarn),
		}
		go func() { _ = t.server.Serve(config.Listener) }() // It returns only once closed.
	}
	return t, nil
}

func (t *Telemetry) handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", t.metrics.handler())
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !t.ready.Load() {
			http.Error(w, "starting or draining", http.StatusServiceUnavailable)
		}
	})
	return mux
}

// SetReady sets the answer of /readyz.
func (t *Telemetry) SetReady(ready bool) { t.ready.Store(ready) }

// Close stops serving and sends the last spans. Losing those is logged, and
// fails nothing.
func (t *Telemetry) Close() {
	if t.server != nil {
		_ = t.server.Close()
	}
	if t.provider != nil {
		ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
		defer cancel()
		if err := t.provider.Shutdown(ctx); err != nil {
			otel.Handle(err)
		}
	}
}
