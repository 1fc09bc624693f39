package client

import (
	"context"
	"errors"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/authz"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

type (
	// A SearchResult holds matches, what was searched and skipped, and the cursor.
	SearchResult = pb.SearchResponse
	// A Match is one matching line.
	Match = pb.Match
	// A Line is a line of context.
	Line = pb.Line
	// Skipped counts the files that a search passed over for one reason.
	Skipped = pb.Skipped
	// A SkipReason says why a file was not searched, or not all of it.
	SkipReason = pb.SkipReason
)

// Why a search ended.
const (
	StopComplete  = pb.Stop_STOP_COMPLETE
	StopPageFull  = pb.Stop_STOP_PAGE_FULL
	StopByteLimit = pb.Stop_STOP_BYTE_LIMIT
	StopTimeLimit = pb.Stop_STOP_TIME_LIMIT
)

// Why a file was skipped.
const (
	SkipBinary      = pb.SkipReason_SKIP_REASON_BINARY
	SkipExcluded    = pb.SkipReason_SKIP_REASON_EXCLUDED
	SkipUnsupported = pb.SkipReason_SKIP_REASON_UNSUPPORTED
	SkipCorrupt     = pb.SkipReason_SKIP_REASON_CORRUPT
	SkipLongLine    = pb.SkipReason_SKIP_REASON_LONG_LINE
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
func (c *Client) SearchPage(ctx context.Context, grant *authz.Grant, q SearchQuery, page Page) (result *SearchResult, err error) {
	err = retry(ctx, grant, func(ctx context.Context, source *pb.Source, rules []string) (bool, error) {
		result = nil
		return false, c.search(ctx, q.request(source, rules, page), func(next *SearchResult) error {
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
func (c *Client) SearchAll(ctx context.Context, grant *authz.Grant, q SearchQuery, handle func([]*Match) error) (skipped []*Skipped, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var page Page
	err = retry(ctx, grant, func(ctx context.Context, source *pb.Source, rules []string) (progressed bool, _ error) {
		for reached := int64(0); ; {
			var summary *pb.SearchSummary
			err := c.search(ctx, q.request(source, rules, page), func(next *SearchResult) error {
				progressed = progressed || next.GetNextCursor() != page.Cursor
				page.Cursor, summary = next.GetNextCursor(), next.GetSummary()
				return handle(next.GetMatches())
			})
			skipped = append(skipped, summary.GetSkipped()...)
			if summary.GetStop() == StopComplete {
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

func (c *Client) search(ctx context.Context, req *pb.SearchRequest, handle func(*SearchResult) error) error {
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
