// Package client calls the archive service, over the network or in this
// process. Every call takes an [authz.Grant], which supplies both the source
// and the exclusion rules, and outlives an expired signature or a restart of
// the service. It draws on the share of the context's [budget.Caller].
package client

import (
	"context"
	"hash/fnv"
	"net/url"
	"strconv"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/authz"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/service"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

// archiveHeader is the metadata key on which calls are balanced, so that one
// archive's calls find the replica that has it cached.
const archiveHeader = "x-archive-key"

// A Client is safe for concurrent use.
type Client struct {
	conn *grpc.ClientConn
	rpc  pb.ArchiveServiceClient
	stop func() // Stops an embedded service.
}

func newClient(conn *grpc.ClientConn, stop func()) *Client {
	return &Client{conn: conn, rpc: pb.NewArchiveServiceClient(conn), stop: stop}
}

// Close ends all calls in progress.
func (c *Client) Close() error {
	if c.stop != nil {
		defer c.stop()
	}
	return c.conn.Close()
}

// address returns the context and source with which to call for grant's archive.
func address(ctx context.Context, grant *authz.Grant) (context.Context, *pb.Source) {
	src := grant.Location()
	source := &pb.Source{Url: src.URL, Size: src.Size, Version: src.Version, Metered: src.Metered, ForwardedFor: src.ForwardedFor}
	if src.HeaderName != "" {
		source.Credential = &pb.Credential{Header: src.HeaderName, Value: src.HeaderValue}
	}
	key := fnv.New64a()
	_, _ = key.Write([]byte(store.Identity(src.URL)))
	pairs := []string{archiveHeader, strconv.FormatUint(key.Sum64(), 16)}
	if caller := budget.Caller(ctx); caller != "" {
		pairs = append(pairs, service.CallerHeader, url.QueryEscape(caller))
	}
	return metadata.AppendToOutgoingContext(ctx, pairs...), source
}
