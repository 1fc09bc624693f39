package telemetry

import (
	"context"
	"path"
	"strings"

	"go.opentelemetry.io/otel/propagation"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

// ServerOptions record the ArchiveService's calls. Put them before interceptors
// whose refusals should count.
func (t *Telemetry) ServerOptions() []grpc.ServerOption {
	if t.metrics == nil && t.tracer == nil {
		return nil
	}
	return []grpc.ServerOption{
		grpc.ChainUnaryInterceptor(func(ctx context.Context, req any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (resp any, err error) {
			err = t.serveRPC(ctx, info.FullMethod, func(ctx context.Context) (err error) {
				resp, err = handler(ctx, req)
				return err
			})
			return resp, err
		}),
		grpc.ChainStreamInterceptor(func(srv any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
			return t.serveRPC(stream.Context(), info.FullMethod, func(ctx context.Context) error {
				return handler(srv, &tracedStream{ServerStream: stream, ctx: ctx})
			})
		}),
	}
}

// serveRPC sees only registered methods, which keeps the label's values few.
func (t *Telemetry) serveRPC(ctx context.Context, fullMethod string, handle func(context.Context) error) error {
	name := strings.TrimPrefix(fullMethod, "/")
	if path.Dir(name) != pb.ArchiveService_ServiceDesc.ServiceName {
		return handle(ctx)
	}
	var measure *callMetrics
	if t.metrics != nil {
		measure = t.metrics.rpcs
	}
	traceparent := strings.Join(metadata.ValueFromIncomingContext(ctx, traceHeader), ",")
	ctx, finish := t.startCall(ctx, measure, path.Base(name), name, traceparent)
	err := handle(ctx)
	finish(status.Code(err).String(), err != nil)
	return err
}

type tracedStream struct {
	grpc.ServerStream
	ctx context.Context
}

func (s *tracedStream) Context() context.Context { return s.ctx }

// DialOptions make the service's spans children of the caller's.
func (t *Telemetry) DialOptions() []grpc.DialOption {
	if t.tracer == nil {
		return nil
	}
	return []grpc.DialOption{grpc.WithPerRPCCredentials(currentSpan{})}
}

// currentSpan is gRPC's one hook that adds metadata to unary and streaming calls alike.
type currentSpan struct{}

func (currentSpan) GetRequestMetadata(ctx context.Context, _ ...string) (map[string]string, error) {
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier, nil
}

func (currentSpan) RequireTransportSecurity() bool { return false }
