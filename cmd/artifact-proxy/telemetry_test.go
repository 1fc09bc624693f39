package main

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/telemetry"
)

func TestMetrics(t *testing.T) {
	d := start(t)
	if err := read(t.Context(), t, d.dial(t, nil), d.bucket.SignedURL("a.zip")); err != nil {
		t.Fatal(err)
	}
	t.Setenv("ARTIFACT_PROXY_TOKEN", "wrong")
	if read(t.Context(), t, d.dial(t, nil), d.bucket.SignedURL("a.zip")) == nil {
		t.Error("a wrong secret was served")
	}
	_, page := d.get("/metrics")
	for _, want := range []string{
		`rpc_calls_total{code="OK",method="ReadEntry"} 1`,
		`rpc_calls_total{code="Unauthenticated",method="ReadEntry"} 1`,
		`rpc_duration_seconds_count{method="ReadEntry"} 2`,
		`rpc_calls_in_flight{method="ReadEntry"} 0`,
		fmt.Sprint("storage_requests_total ", len(d.bucket.Requests())),
		fmt.Sprint("fetched_bytes_total ", d.bucket.BytesSent()),
		fmt.Sprint("served_bytes_total ", len(content)),
	} {
		if !strings.Contains(page, "\nartifact_proxy_"+want+"\n") {
			t.Errorf("/metrics lacks %s", want)
		}
	}
}

// A collector receives OTLP over HTTP. Joined messages decode as one.
type collector struct {
	mu       sync.Mutex
	received bytes.Buffer
}

func (c *collector) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	must(io.Copy(&c.received, r.Body))
}

func TestTraceSpansBothProcesses(t *testing.T) {
	var sink collector
	server := httptest.NewServer(&sink)
	defer server.Close()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", server.URL)
	d := start(t)
	front := must(telemetry.Start(t.Context(), telemetry.Config{Name: "front", Logger: slog.New(slog.DiscardHandler)}))
	signed := d.bucket.SignedURL("a.zip")
	const traceID = "0af7651916cd43dd8448eb211c80319c"
	ctx, end := front.ToolCall(t.Context(), "read", "00-"+traceID+"-b7ad6b7169203331-01")
	if err := read(ctx, t, d.dial(t, nil, front.DialOptions()...), signed); err != nil {
		t.Fatal(err)
	}
	end("ok")
	front.Close()
	d.terminate()
	if err := d.wait(); err != nil {
		t.Fatal(err)
	}
	server.Close()

	var export collectorpb.ExportTraceServiceRequest
	if err := proto.Unmarshal(sink.received.Bytes(), &export); err != nil {
		t.Fatal(err)
	}
	spans := map[string]*tracepb.Span{}
	for _, resource := range export.GetResourceSpans() {
		for _, span := range resource.GetScopeSpans()[0].GetSpans() {
			spans[span.GetName()] = span
		}
	}
	parent := "b7ad6b7169203331"
	for _, name := range []string{"tools/call read", "artifactproxy.v1.ArchiveService/ReadEntry", "GET"} {
		span := spans[name]
		if got, want := fmt.Sprintf("%x %x", span.GetTraceId(), span.GetParentSpanId()), traceID+" "+parent; got != want {
			t.Errorf("span %q: trace and parent = %s, want %s", name, got, want)
		}
		parent = fmt.Sprintf("%x", span.GetSpanId())
	}
	for _, private := range []string{secret, "a.zip", "private.txt", must(url.Parse(signed)).Query().Get("X-Amz-Signature")} {
		if strings.Contains(sink.received.String(), private) {
			t.Errorf("the trace holds %q", private)
		}
	}
}
