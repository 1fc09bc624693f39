package telemetry

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// traceHeader carries a caller's span, in the W3C's format. No other header is
// taken from a caller, so none can put text of its own into a trace.
const traceHeader = "traceparent"

// ToolCall records an MCP tool call, which lasts until end is called with "ok" or
// a word for its failure. Both tool and outcome become labels, so they must come
// from fixed sets and not from the client. traceparent is the client's, or "".
func (t *Telemetry) ToolCall(ctx context.Context, tool, traceparent string) (_ context.Context, end func(outcome string)) {
	var measure *callMetrics
	if t.metrics != nil {
		measure = t.metrics.tools
	}
	ctx, finish := t.startCall(ctx, measure, tool, "tools/call "+tool, traceparent)
	return ctx, func(outcome string) { finish(outcome, outcome != "ok") }
}

// startCall records a call that this process serves. measure may be nil.
func (t *Telemetry) startCall(ctx context.Context, measure *callMetrics, name, spanName, traceparent string) (_ context.Context, finish func(outcome string, failed bool)) {
	start := time.Now()
	if measure != nil {
		measure.inFlight.WithLabelValues(name).Inc()
	}
	var span trace.Span
	if t.tracer != nil {
		ctx = propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{traceHeader: traceparent})
		ctx, span = t.tracer.Start(ctx, spanName, trace.WithSpanKind(trace.SpanKindServer))
	}
	return ctx, func(outcome string, failed bool) {
		if measure != nil {
			measure.inFlight.WithLabelValues(name).Dec()
			measure.total.WithLabelValues(name, outcome).Inc()
			measure.duration.WithLabelValues(name).Observe(time.Since(start).Seconds())
		}
		if span != nil {
			if failed {
				span.SetAttributes(attribute.String("error.type", outcome))
				span.SetStatus(codes.Error, "")
			}
			span.End()
		}
	}
}
