package service

import (
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/rangezip"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

const (
	// contextLineBytes is what a line of context costs of page_bytes beyond its text.
	contextLineBytes = 32
	// messageBytes of matches make a message.
	messageBytes = 256 << 10
	maxExamples  = 5
)

var errPageFull = errors.New("the page is full")

// A report turns findings into messages. Its summary and its place always
// describe exactly what it has accepted, so a search can stop at any point.
type report struct {
	*search
	send func(*pb.SearchResponse) error

	at      place
	summary *pb.SearchSummary
	counted int // The last file counted as searched.

	matches, bytes int64 // Accepted in this call.
	unsent         []*pb.Match
	unsentBytes    int64
}

func newReport(s *search, send func(*pb.SearchResponse) error) *report {
	return &report{search: s, send: send, at: s.start, summary: &pb.SearchSummary{}, counted: -1}
}

func (r *report) add(findings []finding) error {
	for i := range findings {
		if f := &findings[i]; f.done {
			r.finishFile(f)
		} else if err := r.addProgress(f); err != nil {
			return err
		}
	}
	if len(r.unsent) == 0 {
		return nil
	}
	return r.flush(pb.Stop_STOP_UNSPECIFIED)
}

func (r *report) addProgress(f *finding) error {
	if r.summary.GetBytesSearched() >= r.limits.Inflate {
		return rangezip.ErrInflateLimit
	}
	for i := range f.Matches {
		if err := r.addMatch(f.number, &f.Matches[i]); err != nil {
			return err
		}
	}
	r.count(f.number)
	r.summary.BytesSearched += f.Scanned
	if r.at.entry <= f.number {
		r.at = place{entry: f.number, Position: f.Next}
	}
	return nil
}

func (r *report) addMatch(number int, match *text.Match) error {
	path := r.archive.prefix + r.archive.Name(number)
	cost := matchBytes(path, match)
	limit, room := int64(r.req.GetLimit()), int64(r.req.GetPageBytes())
	// Stopping only at a match that does not fit means that a cursor is never for nothing.
	if limit > 0 && r.matches == limit || room > 0 && r.matches > 0 && r.bytes+cost > room {
		return errPageFull
	}
	r.count(number)
	r.matches, r.bytes, r.unsentBytes = r.matches+1, r.bytes+cost, r.unsentBytes+cost
	r.unsent = append(r.unsent, describeMatch(path, match))
	r.at = place{entry: number, Position: match.Next}
	if r.req.GetFirstMatchOnly() {
		r.at = place{entry: number + 1}
	}
	if r.unsentBytes < messageBytes {
		return nil
	}
	return r.flush(pb.Stop_STOP_UNSPECIFIED)
}

func (r *report) count(number int) {
	if r.counted != number {
		r.counted = number
		r.summary.FilesSearched++
	}
}

func (r *report) finishFile(f *finding) {
	r.at = place{entry: f.number + 1}
	if f.skip == pb.SkipReason_SKIP_REASON_UNSPECIFIED {
		r.count(f.number)
		return
	}
	i := slices.IndexFunc(r.summary.GetSkipped(), func(s *pb.Skipped) bool { return s.GetReason() == f.skip })
	if i < 0 {
		i = len(r.summary.GetSkipped())
		r.summary.Skipped = append(r.summary.Skipped, &pb.Skipped{Reason: f.skip})
	}
	skipped := r.summary.GetSkipped()[i]
	if skipped.Files++; len(skipped.GetExamples()) < maxExamples {
		skipped.Examples = append(skipped.Examples, r.archive.prefix+r.archive.Name(f.number))
	}
}

func (r *report) flush(stop pb.Stop) error {
	r.summary.Stop = stop
	response := &pb.SearchResponse{Matches: r.unsent, Summary: proto.CloneOf(r.summary)}
	if stop != pb.Stop_STOP_COMPLETE {
		response.NextCursor = r.cursors.cursor(r.at)
	}
	r.bytesServed.Add(r.unsentBytes)
	r.sent, r.unsent, r.unsentBytes = true, nil, 0
	return r.send(response)
}

// matchBytes returns what match costs of page_bytes.
func matchBytes(path string, match *text.Match) int64 {
	n := itemBytes + len(path) + len(match.Text)
	for _, lines := range [...][]text.Line{match.Before, match.After} {
		for _, line := range lines {
			n += contextLineBytes + len(line.Text)
		}
	}
	return int64(n)
}

func describeMatch(path string, match *text.Match) *pb.Match {
	described := &pb.Match{
		Path: path, Line: match.Line, ByteOffset: match.Offset, Text: match.Text, Clipped: match.Clipped,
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
