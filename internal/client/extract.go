package client

import (
	"context"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/authz"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

// Extract hands handle every piece of the entries that any of globs selects in
// grant's archive, once and in order. A stream that breaks is resumed where it stopped.
func (c *Client) Extract(ctx context.Context, grant *authz.Grant, globs []string, handle func(*pb.Piece) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var cursor string
	return retry(ctx, grant, func(ctx context.Context, source *pb.Source, rules []string) (progressed bool, _ error) {
		stream, err := c.rpc.ReadEntries(ctx, &pb.ReadEntriesRequest{Source: source, ExclusionRules: rules, Globs: globs, Cursor: cursor})
		if err != nil {
			return false, err
		}
		err = receive(stream, func(next *pb.ReadEntriesResponse) error {
			cursor, progressed = next.GetNextCursor(), true
			for _, piece := range next.GetPieces() {
				if err := handle(piece); err != nil {
					return err
				}
			}
			return nil
		})
		return progressed, err
	})
}
