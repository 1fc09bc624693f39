// Package daemon starts and stops what artifact-proxy and artifact-mcp have in
// common. It stands apart from package wiring so that the artifact command does
// not link the telemetry.
package daemon

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/flags"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/listen"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/telemetry"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/wiring"
)

// Context returns a context that ends on SIGTERM or an interrupt. A second signal
// ends the process, and so the drain.
func Context() context.Context {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	context.AfterFunc(ctx, stop)
	return ctx
}

// Start returns the process's pool and its telemetry, which the caller closes.
// The process is ready from when the caller says so until ctx ends.
func Start(ctx context.Context, name string, limits flags.Limits, listening flags.Listen, logger *slog.Logger) (*budget.Pool, *telemetry.Telemetry, error) {
	pool, err := wiring.Pool(limits)
	if err != nil {
		return nil, nil, err
	}
	budget.AddBallast(int64(limits.MaxMemory))
	probes, err := listen.OpenMetrics(listening, logger)
	if err != nil {
		return nil, nil, err
	}
	observer, err := telemetry.Start(ctx, telemetry.Config{Name: name, Version: flags.Version(), Listener: probes, Logger: logger})
	if err != nil {
		return nil, nil, err
	}
	context.AfterFunc(ctx, func() { observer.SetReady(false) })
	return pool, observer, nil
}
