package client

import (
	"context"
	"net"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/test/bufconn"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/service"
)

// pipeSize holds one message of a streamed file, so that the two ends overlap.
const pipeSize = 512 << 10

// Embed runs svc in this process, on a connection that nobody else can reach.
func Embed(svc *service.Service, serverOpts []grpc.ServerOption, dialOpts ...grpc.DialOption) (*Client, error) {
	listener := bufconn.Listen(pipeSize)
	conn, err := grpc.NewClient("passthrough:///embedded", append(slices.Concat(flowControl(), dialOpts),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) }),
	)...)
	if err != nil {
		return nil, err
	}
	server := svc.NewServer(serverOpts...)
	go func() { _ = server.Serve(listener) }() // It returns only once stopped.
	conn.Connect()
	return newClient(conn, server.Stop), nil
}

// flowControl lets a whole text window through without waiting for an
// acknowledgement, which gRPC's initial 64 KiB would not.
func flowControl() []grpc.DialOption {
	const streamWindow, connectionWindow = 4 << 20, 16 << 20
	return []grpc.DialOption{
		grpc.WithStaticStreamWindowSize(streamWindow),
		grpc.WithStaticConnWindowSize(connectionWindow),
		grpc.WithReadBufferSize(256 << 10),
	}
}
