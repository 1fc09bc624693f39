package service

import (
	"cmp"
	"context"
	"errors"
	"math"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/rangezip"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

const (
	// maxWindow keeps a response under gRPC's usual 4 MiB even if every byte
	// becomes U+FFFD.
	maxWindow = 1 << 20
	// windowCopies are the raw bytes, their decoding, the string and the message.
	windowCopies = 4
	// windowMargin is more than a window's reader looks beyond its limit.
	windowMargin = 64
)

// ReadText implements the RPC.
func (s *Service) ReadText(ctx context.Context, req *pb.ReadTextRequest) (response *pb.ReadTextResponse, err error) {
	if err := validateWindow(req); err != nil {
		return nil, err
	}
	ctx, cancel := s.withCallTime(ctx)
	defer cancel()
	err = s.serve(req, s.limits.Inflate, func(c *call) error {
		m, file, err := c.openPath(ctx, req.GetPath())
		if err == nil {
			response, err = c.readText(ctx, m, file, req)
		}
		return m.blame(err)
	})
	s.bytesServed.Add(int64(len(response.GetContent())))
	return response, s.explainLimit(ctx, err)
}

func validateWindow(req *pb.ReadTextRequest) error {
	switch lines, tail := req.GetLines(), req.GetTail(); {
	case req.GetByteLimit() < 0 || req.GetByteLimit() > maxWindow:
		return invalid("byte_limit must be between 0 and %d", maxWindow)
	case req.GetByteOffset() < 0:
		return invalid("byte_offset must not be negative")
	case lines != nil && (lines.GetStart() < 1 || lines.GetLimit() < 0):
		return invalid("lines.start must be at least 1, and lines.limit must not be negative")
	case tail != nil && (tail.GetLines() < 1 || tail.GetBefore() < 0):
		return invalid("tail.lines must be at least 1, and tail.before must not be negative")
	}
	return nil
}

func (c *call) readText(ctx context.Context, m member, file *rangezip.File, req *pb.ReadTextRequest) (*pb.ReadTextResponse, error) {
	limit := int64(cmp.Or(req.GetByteLimit(), maxWindow))
	if off := req.GetByteOffset(); off > 0 && off >= m.Size {
		// Only a gzip file has content beyond its size.
		if gzipped, err := file.SniffGzip(ctx); err != nil && !errors.Is(err, rangezip.ErrCorrupt) {
			return nil, err
		} else if !gzipped {
			return &pb.ReadTextResponse{Path: m.path, Start: m.Size, End: m.Size, TotalBytes: &m.Size}, nil
		}
	}
	if err := c.lease.Reserve(ctx, windowCopies*min(limit, m.Size)+min(m.Size, rangezip.SmallFile)+passMemory); err != nil {
		return nil, err
	}
	want := int64(math.MaxInt64) // The window may lie anywhere.
	if req.GetTail() == nil && req.GetLines().GetStart() <= 1 && req.GetByteOffset() <= rangezip.SmallFile-limit {
		want = req.GetByteOffset() + limit + windowMargin
	}
	content, err := c.openContent(ctx, c.lease, m, file, want)
	if err != nil {
		return nil, err
	}
	if class, mime := text.Classify(content.head, text.Encoding{}); class != text.Text {
		return nil, fail(&pb.Failure{Reason: pb.Reason_REASON_BINARY, Path: m.path, MimeType: mime, Size: m.Size},
			"%q is binary (%s, %d bytes), not text", m.path, mime, m.Size)
	}
	if content.decompressed {
		if err := c.lease.Reserve(ctx, windowCopies*max(0, limit-m.Size)+passMemory); err != nil {
			return nil, err
		}
	}
	reader := text.Open(content, content.head, text.Options{})
	var w text.Window
	err = c.tracking(m.path, content.File, func() (err error) {
		switch lines, tail := req.GetLines(), req.GetTail(); {
		case lines != nil:
			w, err = reader.Lines(ctx, lines.GetStart(), lines.GetLimit(), text.Limit{Bytes: int(limit)})
		case tail != nil:
			w, err = reader.Tail(ctx, tail.GetLines(), tail.GetBefore(), text.Limit{Bytes: int(limit)})
		default:
			w, err = reader.Bytes(ctx, req.GetByteOffset(), text.Limit{Bytes: int(limit)})
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	response := &pb.ReadTextResponse{
		Path: m.path, Content: w.Content, Start: w.Start, End: w.End, More: w.More,
		FirstLine: w.FirstLine, LastLine: w.LastLine, Cut: w.Cut, StartsMidLine: w.StartsMidLine,
		Encoding: reader.Encoding().String(), InvalidBytes: w.InvalidBytes, Decompressed: content.decompressed,
	}
	extent := content.Extent()
	if extent.HasSize {
		response.TotalBytes = &extent.Size
	}
	if extent.HasLines {
		response.TotalLines = &extent.Lines
	}
	return response, nil
}
