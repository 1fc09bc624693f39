package service

import (
	"context"
	"runtime"

	"google.golang.org/grpc"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/fault"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

const (
	// maxRequestBytes is far above any real request; exclusion rules are the
	// largest part of one.
	maxRequestBytes = 1 << 20
	// writeBuffer sends a large reply in few system calls.
	writeBuffer = 256 << 10
)

// NewServer returns a gRPC server that serves s. Interceptors among opts see a
// call's final status.
func (s *Service) NewServer(opts ...grpc.ServerOption) *grpc.Server {
	server := grpc.NewServer(append(opts,
		grpc.MaxRecvMsgSize(maxRequestBytes),
		grpc.WriteBufferSize(writeBuffer),
		// Requests are small. Sizing the windows to them would cost a ping for each.
		grpc.StaticStreamWindowSize(maxRequestBytes),
		grpc.StaticConnWindowSize(maxRequestBytes),
		// Workers keep their grown stacks from call to call.
		grpc.NumStreamWorkers(uint32(8*runtime.GOMAXPROCS(0))),
		grpc.ChainUnaryInterceptor(func(ctx context.Context, req any, _ *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (resp any, err error) {
			err = fault.Guard(func() (err error) {
				resp, err = handler(ctx, req)
				return err
			})
			return resp, s.toStatus(err)
		}),
		grpc.ChainStreamInterceptor(func(srv any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
			return s.toStatus(fault.Guard(func() error { return handler(srv, stream) }))
		}),
	)...)
	pb.RegisterArchiveServiceServer(server, s)
	return server
}
