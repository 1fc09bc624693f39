package client

import (
	"context"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/authz"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

// A ListQuery holds the like-named fields of a ListEntriesRequest.
type ListQuery struct {
	Glob, Cursor     string
	Limit, PageBytes int32
}

// List returns one page of the entries of grant's archive.
func (c *Client) List(ctx context.Context, grant *authz.Grant, q ListQuery) (listing *pb.ListEntriesResponse, err error) {
	err = retry(ctx, grant, func(ctx context.Context, source *pb.Source, rules []string) (_ bool, err error) {
		listing, err = c.rpc.ListEntries(ctx, &pb.ListEntriesRequest{
			Source: source, ExclusionRules: rules, Glob: q.Glob, Cursor: q.Cursor, Limit: q.Limit, PageBytes: q.PageBytes,
		})
		return false, err
	})
	return listing, err
}
