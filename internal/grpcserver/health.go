package grpcserver

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

// registerHealth reports the server and its ArchiveService as serving until
// running ends.
func registerHealth(running context.Context, server *grpc.Server) {
	statuses := health.NewServer()
	statuses.SetServingStatus(pb.ArchiveService_ServiceDesc.ServiceName, healthpb.HealthCheckResponse_SERVING)
	context.AfterFunc(running, statuses.Shutdown)
	healthpb.RegisterHealthServer(server, healthServer{statuses})
}

type healthServer struct{ *health.Server }

// Watch ends once it has said NOT_SERVING: it would otherwise hold up the drain.
func (s healthServer) Watch(req *healthpb.HealthCheckRequest, stream healthpb.Health_WatchServer) error {
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	return s.Server.Watch(req, &watchStream{Health_WatchServer: stream, ctx: ctx, end: cancel})
}

type watchStream struct {
	healthpb.Health_WatchServer
	ctx context.Context
	end context.CancelFunc
}

func (s *watchStream) Context() context.Context { return s.ctx }

func (s *watchStream) Send(resp *healthpb.HealthCheckResponse) error {
	if resp.GetStatus() == healthpb.HealthCheckResponse_NOT_SERVING {
		defer s.end()
	}
	return s.Health_WatchServer.Send(resp)
}
