// Package grpcserver puts the archive service on a network: it adds the shared
// secret, health checks, reflection, keepalive and a bounded drain.
package grpcserver

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/service"
)

const (
	// A client that is silent for pingAfter is pinged, and dropped if it stays
	// so: one that vanished must not keep a call's memory.
	pingAfter = 30 * time.Second
	// minClientPing is below the 10 s that gRPC's clients keep to.
	minClientPing = 5 * time.Second
	// maxConnectionAge makes clients look the name up again, which is how they
	// find new replicas. Calls in progress are left to finish.
	maxConnectionAge = 5 * time.Minute
	// handshakeTimeout drops a connection that says nothing, which would also
	// hold up a drain.
	handshakeTimeout = 10 * time.Second
	// maxHeaderBytes holds the secret and a trace's context many times over.
	maxHeaderBytes = 16 << 10
)

// Config describes a server.
type Config struct {
	Service *service.Service
	// Token, if set, is the secret that every call must bring.
	Token string
	// TLS is nil for plaintext.
	TLS *tls.Config
	// Options come first, so their interceptors see refused calls too.
	Options []grpc.ServerOption
	// DrainTimeout is how long calls may go on once the server is told to stop.
	DrainTimeout time.Duration
	Logger       *slog.Logger
}

// Serve serves on listener until ctx ends. It then takes no new call, and returns
// when those in progress have finished or DrainTimeout has passed.
func Serve(ctx context.Context, listener net.Listener, config Config) error {
	server := config.Service.NewServer(config.serverOptions()...)
	registerHealth(ctx, server)
	reflection.Register(server)

	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(listener) }()
	select {
	case err := <-stopped:
		server.Stop()
		return err
	case <-ctx.Done():
	}

	config.Logger.Info("draining", "timeout", config.DrainTimeout.String())
	drained := make(chan struct{})
	go func() {
		server.GracefulStop()
		close(drained)
	}()
	select {
	case <-drained:
	case <-time.After(config.DrainTimeout):
		config.Logger.Warn("ending the calls that outlasted --drain-timeout")
		go server.Stop() // It can wait on a handler that is stuck in a system call.
	}
	return nil
}

func (c Config) serverOptions() []grpc.ServerOption {
	opts := append(slices.Clone(c.Options),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingAfter, MaxConnectionAge: maxConnectionAge}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: minClientPing, PermitWithoutStream: true}),
		grpc.ConnectionTimeout(handshakeTimeout),
		grpc.MaxHeaderListSize(maxHeaderBytes),
	)
	if c.TLS != nil {
		opts = append(opts, grpc.Creds(credentials.NewTLS(c.TLS)))
	}
	if c.Token != "" {
		opts = append(opts, requireToken(c.Token)...)
	}
	return opts
}
