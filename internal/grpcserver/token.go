package grpcserver

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// requireToken refuses every call, health and reflection included, that lacks
// the metadata "authorization: Bearer TOKEN".
func requireToken(token string) []grpc.ServerOption {
	// Comparing digests hides the secret's length as well.
	want := sha256.Sum256([]byte(token))
	check := func(ctx context.Context) error {
		values := metadata.ValueFromIncomingContext(ctx, "authorization")
		if len(values) != 1 {
			return status.Error(codes.Unauthenticated, `artifact-proxy needs its secret: set ARTIFACT_PROXY_TOKEN, or send "authorization: Bearer SECRET"`)
		}
		scheme, secret, _ := strings.Cut(values[0], " ")
		got := sha256.Sum256([]byte(secret))
		if subtle.ConstantTimeCompare(got[:], want[:]) != 1 || !strings.EqualFold(scheme, "Bearer") {
			return status.Error(codes.Unauthenticated, "artifact-proxy refused the secret: ARTIFACT_PROXY_TOKEN must be the same on both sides")
		}
		return nil
	}
	return []grpc.ServerOption{
		grpc.ChainUnaryInterceptor(func(ctx context.Context, req any, _ *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
			if err := check(ctx); err != nil {
				return nil, err
			}
			return handler(ctx, req)
		}),
		grpc.ChainStreamInterceptor(func(srv any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
			if err := check(stream.Context()); err != nil {
				return err
			}
			return handler(srv, stream)
		}),
	}
}
