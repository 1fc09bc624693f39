package telemetry

import (
	"net/http"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
)

// Transport gives each request of a traced call a span, which ends when the
// reply's headers arrive. It names the host, and adds nothing to the request.
func (t *Telemetry) Transport(base http.RoundTripper) http.RoundTripper {
	if t.tracer == nil {
		return base
	}
	return &tracedTransport{base: base, tracer: t.tracer}
}

type tracedTransport struct {
	base   http.RoundTripper
	tracer trace.Tracer
}

func (t *tracedTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if !trace.SpanContextFromContext(req.Context()).IsSampled() {
		return t.base.RoundTrip(req)
	}
	_, span := t.tracer.Start(req.Context(), req.Method, trace.WithSpanKind(trace.SpanKindClient),
		trace.WithAttributes(attribute.String("server.address", req.URL.Hostname())))
	defer span.End()
	resp, err := t.base.RoundTrip(req)
	if err == nil {
		span.SetAttributes(attribute.Int("http.response.status_code", resp.StatusCode))
	}
	if err != nil || resp.StatusCode >= http.StatusBadRequest {
		span.SetStatus(codes.Error, "")
	}
	return resp, err
}
