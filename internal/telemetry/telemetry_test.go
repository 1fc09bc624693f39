package telemetry

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
)

func start(t *testing.T, listener net.Listener) *Telemetry {
	t.Helper()
	telemetry, err := Start(t.Context(), Config{Name: "test", Listener: listener, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(telemetry.Close)
	return telemetry
}

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return listener
}

func TestAddsNothingUnlessAsked(t *testing.T) {
	for _, setting := range []string{"OTEL_EXPORTER_OTLP_ENDPOINT=", "OTEL_SDK_DISABLED=true", "OTEL_TRACES_EXPORTER=none"} {
		t.Run(setting, func(t *testing.T) {
			collector := httptest.NewServer(http.NotFoundHandler())
			defer collector.Close()
			t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL)
			name, value, _ := strings.Cut(setting, "=")
			t.Setenv(name, value)
			off := start(t, nil)
			ctx, end := off.ToolCall(t.Context(), "read", "")
			end("ok")
			if ctx != t.Context() || off.ServerOptions() != nil || off.DialOptions() != nil || off.Transport(http.DefaultTransport) != http.DefaultTransport {
				t.Error("telemetry that is off wraps calls")
			}
		})
	}
}

func TestUnknownSettingsAreRefused(t *testing.T) {
	for _, name := range []string{"OTEL_TRACES_EXPORTER", "OTEL_EXPORTER_OTLP_PROTOCOL"} {
		t.Setenv("OTEL_TRACES_EXPORTER", "otlp")
		t.Setenv(name, "pigeon")
		if _, err := Start(t.Context(), Config{Logger: slog.New(slog.DiscardHandler)}); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("error = %v, want one that names %s", err, name)
		}
	}
}

type collector struct {
	collectorpb.UnimplementedTraceServiceServer
	spans chan *tracepb.Span
}

func (c collector) Export(_ context.Context, req *collectorpb.ExportTraceServiceRequest) (*collectorpb.ExportTraceServiceResponse, error) {
	c.spans <- req.GetResourceSpans()[0].GetScopeSpans()[0].GetSpans()[0]
	return &collectorpb.ExportTraceServiceResponse{}, nil
}

func TestFailedToolCall(t *testing.T) {
	sink, server, listener := collector{spans: make(chan *tracepb.Span, 1)}, grpc.NewServer(), listen(t)
	collectorpb.RegisterTraceServiceServer(server, sink)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://"+listener.Addr().String())
	telemetry := start(t, listen(t))

	_, end := telemetry.ToolCall(t.Context(), "read", "malformed")
	end("denied")

	page := httptest.NewRecorder()
	telemetry.handler().ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	if want := `artifact_proxy_tool_calls_total{outcome="denied",tool="read"} 1`; !strings.Contains(page.Body.String(), want) {
		t.Errorf("/metrics lacks %s", want)
	}
	if err := telemetry.provider.ForceFlush(t.Context()); err != nil {
		t.Fatal(err)
	}
	if span := <-sink.spans; span.GetName() != "tools/call read" || span.GetStatus().GetCode() != tracepb.Status_STATUS_CODE_ERROR {
		t.Errorf("span = %v, want a failed tools/call read", span)
	}
}
