package client

import (
	"context"
	"errors"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/authz"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

// A SearchQuery holds the like-named fields of a SearchRequest.
type SearchQuery struct {
	Pattern, Glob                       string
	Literal, IgnoreCase, FirstMatchOnly bool
	ContextLines                        int32
}

// A Page bounds one [Client.SearchPage], which holds its matches in memory.
type Page struct {
	Cursor           string
	Limit, PageBytes int32
}

// SearchPage returns one page of matches in grant's archive.
func (c *Client) SearchPage(ctx context.Context, grant *authz.Grant, q SearchQuery, page Page) (result *pb.SearchResponse, err error) {
	err = retry(ctx, grant, func(ctx context.Context, source *pb.Source, rules []string) (bool, error) {
		result = nil
		return false, c.search(ctx, q.request(source, rules, page), func(next *pb.SearchResponse) error {
			next.Matches = append(result.GetMatches(), next.GetMatches()...)
			result = next
			return nil
		})
	})
	return result, err
}

// SearchAll hands every match in grant's archive to handle, in order, going on
// past the service's limits and broken streams. It returns what was skipped;
// a reason may stand more than once.
func (c *Client) SearchAll(ctx context.Context, grant *authz.Grant, q SearchQuery, handle func([]*pb.Match) error) (skipped []*pb.Skipped, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var page Page
	err = retry(ctx, grant, func(ctx context.Context, source *pb.Source, rules []string) (progressed bool, _ error) {
		for reached := int64(0); ; {
			var summary *pb.SearchSummary
			err := c.search(ctx, q.request(source, rules, page), func(next *pb.SearchResponse) error {
				progressed = progressed || next.GetNextCursor() != page.Cursor
				page.Cursor, summary = next.GetNextCursor(), next.GetSummary()
				return handle(next.GetMatches())
			})
			skipped = append(skipped, summary.GetSkipped()...)
			if summary.GetStop() == pb.Stop_STOP_COMPLETE {
				return progressed, nil
			}
			// With a cold cache, even getting to the cursor can take several calls.
			if failure, ok := errors.AsType[*Error](fromStatus(ctx, err)); ok && failure.GetReachedOffset() > reached {
				reached = failure.GetReachedOffset()
			} else if err != nil {
				return progressed, err
			}
		}
	})
	return skipped, err
}

func (c *Client) search(ctx context.Context, req *pb.SearchRequest, handle func(*pb.SearchResponse) error) error {
	stream, err := c.rpc.Search(ctx, req)
	if err != nil {
		return err
	}
	return receive(stream, handle)
}

func (q SearchQuery) request(source *pb.Source, rules []string, page Page) *pb.SearchRequest {
	return &pb.SearchRequest{
		Source: source, ExclusionRules: rules,
		Pattern: q.Pattern, Glob: q.Glob, Literal: q.Literal, IgnoreCase: q.IgnoreCase,
		FirstMatchOnly: q.FirstMatchOnly, ContextLines: q.ContextLines,
		Cursor: page.Cursor, Limit: page.Limit, PageBytes: page.PageBytes,
	}
}
