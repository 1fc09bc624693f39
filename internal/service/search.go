package service

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"

	"google.golang.org/grpc"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

// A search runs in three stages. One goroutine plans tasks in the archive's
// order (search_plan.go), a goroutine for each task fetches and scans its files
// (search_task.go), and the call's own goroutine reports what they find, task by
// task (search_report.go). So results are in a stable order however work overlaps.
type search struct {
	*call
	req     *pb.SearchRequest
	pattern *text.Pattern
	archive *archive
	glob    glob
	cursors scope
	start   place
	running sync.WaitGroup
}

// Search implements the RPC.
func (s *Service) Search(req *pb.SearchRequest, stream grpc.ServerStreamingServer[pb.SearchResponse]) error {
	if req.GetPattern() == "" {
		return invalid("pattern is required")
	}
	if req.GetLimit() < 0 || req.GetPageBytes() < 0 {
		return invalid("limit and page_bytes must not be negative")
	}
	query := text.Query{Patterns: []string{req.GetPattern()}, Literal: req.GetLiteral(), IgnoreCase: req.GetIgnoreCase(), Before: int(req.GetContextLines()), After: int(req.GetContextLines())}
	pattern, err := text.Compile(query)
	if err != nil {
		return invalid("%v", err)
	}
	ctx, cancel := s.withCallTime(stream.Context())
	defer cancel()
	return s.explainLimit(ctx, s.serve(req, s.limits.Inflate, func(c *call) error {
		a, g, err := c.openGlob(ctx, req.GetGlob())
		if err != nil {
			return err
		}
		cursors := newScope(a, "search", g.pattern, fmt.Sprintf("%#v", query), strconv.FormatBool(req.GetFirstMatchOnly()))
		start, err := cursors.parse(req.GetCursor(), a.Len())
		if err != nil {
			return err
		}
		search := &search{call: c, req: req, pattern: pattern, archive: a, glob: g, cursors: cursors, start: start}
		return search.run(ctx, stream.Send)
	}))
}

func (s *search) run(ctx context.Context, send func(*pb.SearchResponse) error) error {
	r := newReport(s, send)
	err := s.collect(ctx, r)
	stop := limitReached(ctx, err)
	switch {
	case err == nil:
		stop = pb.Stop_STOP_COMPLETE
	case errors.Is(err, errPageFull):
		stop = pb.Stop_STOP_PAGE_FULL
	case stop == pb.Stop_STOP_UNSPECIFIED, r.at == s.start:
		// A cursor that has not moved would have its caller loop.
		return err
	}
	return r.flush(stop)
}

// collect hands all findings to r in order, until r or a task fails.
func (s *search) collect(ctx context.Context, r *report) error {
	ctx, cancel := context.WithCancel(ctx)
	defer s.running.Wait()
	defer cancel()
	plan, err := s.startPlan(ctx)
	if err != nil {
		return err
	}
	for t := range plan.tasks {
		for findings := range t.findings {
			if err := r.add(findings); err != nil {
				return err
			}
		}
		if t.err != nil {
			return t.err
		}
		plan.finished(t)
	}
	return plan.err
}
