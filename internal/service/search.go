package service

import (
	"errors"
	"fmt"

	"google.golang.org/grpc"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/archive"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/search"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

var searchModes = map[pb.Output]text.Mode{
	pb.Output_OUTPUT_UNSPECIFIED: text.Excerpts, pb.Output_OUTPUT_WHOLE_LINES: text.WholeLines,
	pb.Output_OUTPUT_COUNTS: text.CountOnly, pb.Output_OUTPUT_ALL_COUNTS: text.CountOnly,
}

// Search implements the RPC.
func (s *Service) Search(req *pb.SearchRequest, server grpc.ServerStreamingServer[pb.SearchResponse]) error {
	query, err := searchQuery(req)
	if err != nil {
		return err
	}
	page, err := search.New(query, search.Page{Results: int64(req.GetLimit()), Bytes: int64(req.GetPageBytes()), Scanned: s.limits.Inflate})
	if err != nil {
		return invalid("%v", err)
	}
	out, err := startStream(server.Context(), s, req, bounded, server.Send)
	if err != nil {
		return err
	}
	defer out.end()
	call := &searchStream{stream: out, service: s, req: req, query: query, page: page}
	return out.run(call.read)
}

func searchQuery(req *pb.SearchRequest) (q search.Query, err error) {
	mode, known := searchModes[req.GetOutput()]
	switch {
	case req.GetPattern() == "":
		return q, invalid("pattern is required")
	case req.GetLimit() < 0 || req.GetPageBytes() < 0 || req.GetMaxPerFile() < 0:
		return q, invalid("limit, page_bytes and max_per_file must not be negative")
	case !known:
		return q, invalid("output %d is unknown", req.GetOutput())
	}
	q = search.Query{MaxPerFile: req.GetMaxPerFile(), CountAll: req.GetOutput() == pb.Output_OUTPUT_ALL_COUNTS, Query: text.Query{
		Patterns: append([]string{req.GetPattern()}, req.GetMorePatterns()...),
		Literal:  req.GetLiteral(), IgnoreCase: req.GetIgnoreCase(), WholeWord: req.GetWholeWord(), Invert: req.GetInvert(),
		Before: int(req.GetContextLines()), After: int(req.GetContextLines()), Mode: mode,
	}}
	if req.BeforeLines != nil {
		q.Before = int(req.GetBeforeLines())
	}
	if req.AfterLines != nil {
		q.After = int(req.GetAfterLines())
	}
	if req.GetFirstMatchOnly() {
		q.MaxPerFile, q.OneMatchPerLine = 1, true
	}
	if q.Encoding, err = text.LookupEncoding(req.GetEncoding()); err != nil {
		return q, invalid("%v", err)
	}
	return q, nil
}

// A searchStream is one Search RPC.
type searchStream struct {
	stream  *stream[*pb.SearchResponse]
	service *Service
	req     *pb.SearchRequest
	query   search.Query

	page    *search.Search
	cursors scope
	ended   bool
}

func (s *searchStream) read(reader *archive.Reader) error {
	if s.ended {
		return nil // The caller paused at the last message.
	}
	err := s.search(reader)
	stop := s.stream.limitReached(err)
	switch {
	case err == nil:
		stop = pb.Stop_STOP_COMPLETE
	case errors.Is(err, search.ErrPageFull):
		stop = pb.Stop_STOP_PAGE_FULL
	case stop == pb.Stop_STOP_UNSPECIFIED, !s.page.Moved():
		// A cursor that has not moved would have its caller loop.
		return err
	}
	s.ended = true
	return s.send(s.page.Unsent(), stop)
}

func (s *searchStream) search(reader *archive.Reader) error {
	ctx, req := s.stream.ctx, s.req
	selection, err := reader.Select(ctx, archive.Query{
		Globs: append([]string{req.GetGlob()}, req.GetMoreGlobs()...), Include: req.GetIncludeGlobs(), Exclude: req.GetExcludeGlobs(),
	})
	if err != nil {
		return err
	}
	if err := s.stream.checkUnchanged(); err != nil {
		return err
	}
	if s.stream.answered == "" {
		q := s.query
		q.Encoding = text.Encoding{}
		s.cursors = newScope(selection.ID(), "search", fmt.Sprintf("%#v", q), s.query.Encoding.String())
		from, err := s.cursors.parse(req.GetCursor())
		if err != nil {
			return err
		}
		s.page.Start(search.Place{Trail: from.trail, Position: from.position, Lines: from.count})
	}
	return s.page.Run(ctx, selection, func(results search.Results) error { return s.send(results, pb.Stop_STOP_UNSPECIFIED) })
}

func (s *searchStream) send(results search.Results, stop pb.Stop) error {
	summary := s.page.Summary()
	response := &pb.SearchResponse{Summary: &pb.SearchSummary{FilesSearched: summary.Files, BytesSearched: summary.Bytes, Stop: stop}}
	response.Summary.Skipped, response.Summary.Caveats = describeGaps(summary.Gaps)
	if stop != pb.Stop_STOP_UNSPECIFIED {
		response.Summary.PatternHint = s.page.Hint()
	}
	if at := s.page.Place(); stop != pb.Stop_STOP_COMPLETE {
		response.NextCursor = s.cursors.cursor(place{trail: at.Trail, count: at.Lines, position: at.Position})
	}
	for i := range results.Matches {
		response.Matches = append(response.Matches, describeMatch(&results.Matches[i]))
	}
	for _, count := range results.Counts {
		response.Counts = append(response.Counts, &pb.FileCount{Path: count.Path, Lines: count.Lines})
	}
	s.service.bytesServed.Add(results.Bytes)
	return s.stream.send(response)
}

func describeMatch(match *search.Match) *pb.Match {
	described := &pb.Match{
		Path: match.Path, Line: match.Line, ByteOffset: match.Offset, Text: match.Text, Clipped: match.Clipped,
		Before: describeLines(match.Before), After: describeLines(match.After),
	}
	for _, span := range match.Spans {
		described.Spans = append(described.Spans, &pb.Span{Start: int32(span[0]), End: int32(span[1])})
	}
	return described
}

func describeLines(lines []text.Line) []*pb.Line {
	described := make([]*pb.Line, len(lines))
	for i, line := range lines {
		described[i] = &pb.Line{Number: line.Number, Text: line.Text}
	}
	return described
}
