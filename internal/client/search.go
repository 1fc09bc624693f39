package client

import (
	"context"

	"google.golang.org/protobuf/proto"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/authz"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

// SearchPage returns one page of what req finds in grant's archive, as one message.
// The grant supplies req's source and rules. The page is held in memory, so req
// should bound it.
func (c *Client) SearchPage(ctx context.Context, grant *authz.Grant, req *pb.SearchRequest) (page *pb.SearchResponse, err error) {
	err = retry(ctx, grant, func(ctx context.Context, source *pb.Source, rules []string) (bool, error) {
		page = nil
		return false, c.search(ctx, req, source, rules, req.GetCursor(), func(next *pb.SearchResponse) error {
			next.Matches, next.Counts = append(page.GetMatches(), next.GetMatches()...), append(page.GetCounts(), next.GetCounts()...)
			page = next
			return nil
		})
	})
	return page, err
}

// SearchAll hands every message of a search to handle, in order, going on past the
// service's limits and broken streams. It returns a summary of all that it covered,
// also with an error.
func (c *Client) SearchAll(
	ctx context.Context, grant *authz.Grant, req *pb.SearchRequest, handle func(*pb.SearchResponse) error,
) (all *pb.SearchSummary, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	all = &pb.SearchSummary{}
	cursor, complete := req.GetCursor(), false
	call := func(ctx context.Context, source *pb.Source, rules []string) (progressed bool, _ error) {
		var summary *pb.SearchSummary
		err := c.search(ctx, req, source, rules, cursor, func(next *pb.SearchResponse) error {
			progressed = progressed || next.GetNextCursor() != cursor
			cursor, summary = next.GetNextCursor(), next.GetSummary()
			return handle(next)
		})
		if summary != nil {
			addSummary(all, summary)
		}
		if complete = summary.GetStop() == pb.Stop_STOP_COMPLETE; complete && ctx.Err() == nil && isStatus(err) {
			return progressed, nil // The stream broke after all had come.
		}
		return progressed, err
	}
	for !complete && err == nil {
		// With a cold cache, even getting to the cursor can take several calls.
		err = Persist(func() error { return retry(ctx, grant, call) })
	}
	return all, err
}

func (c *Client) search(ctx context.Context, req *pb.SearchRequest, source *pb.Source, rules []string, cursor string, handle func(*pb.SearchResponse) error) error {
	req = proto.CloneOf(req)
	req.Source, req.ExclusionRules, req.Cursor = source, rules, cursor
	stream, err := c.rpc.Search(ctx, req)
	if err != nil {
		return err
	}
	return receive(stream, handle)
}
