package service

import (
	"cmp"
	"context"
	"errors"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/archive"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/fault"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/seekable"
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
func (s *Service) ReadText(ctx context.Context, req *pb.ReadTextRequest) (*pb.ReadTextResponse, error) {
	if err := validateWindow(req); err != nil {
		return nil, err
	}
	encoding, err := text.LookupEncoding(req.GetEncoding())
	if err != nil {
		return nil, invalid("%v", err)
	}
	response, err := serve(ctx, s, req, func(ctx context.Context, reader *archive.Reader) (*pb.ReadTextResponse, error) {
		m, err := reader.Member(ctx, req.GetPath())
		if err != nil {
			return nil, err
		}
		response, err := readText(ctx, m, reader.Funds(), encoding, req)
		return response, m.Blame(err)
	})
	s.bytesServed.Add(int64(len(response.GetContent())))
	return response, err
}

func validateWindow(req *pb.ReadTextRequest) error {
	switch lines, tail := req.GetLines(), req.GetTail(); {
	case req.GetByteLimit() < 0 || req.GetByteLimit() > maxWindow:
		return invalid("byte_limit must be between 0 and %d", maxWindow)
	case req.GetByteOffset() < 0 || req.GetJsonLimit() < 0:
		return invalid("byte_offset and json_limit must not be negative")
	case lines != nil && (lines.GetStart() < 1 || lines.GetLimit() < 0):
		return invalid("lines.start must be at least 1, and lines.limit must not be negative")
	case tail != nil && (tail.GetLines() < 1 || tail.GetBefore() < 0):
		return invalid("tail.lines must be at least 1, and tail.before must not be negative")
	}
	return nil
}

func readText(ctx context.Context, m archive.Member, funds archive.Funds, encoding text.Encoding, req *pb.ReadTextRequest) (*pb.ReadTextResponse, error) {
	if off := req.GetByteOffset(); off > 0 && off >= m.Size {
		// Only a compressed file has content beyond its size.
		if compressed, err := m.IsCompressed(ctx, funds); err != nil && !errors.Is(err, fault.ErrCorrupt) {
			return nil, err
		} else if !compressed {
			return &pb.ReadTextResponse{Path: m.Path, Start: m.Size, End: m.Size, TotalBytes: &m.Size}, nil
		}
	}
	limit := int64(cmp.Or(req.GetByteLimit(), maxWindow))
	if _, err := funds.Lease.Reserve(ctx, windowCopies*min(limit, m.Size)+m.Memory()); err != nil {
		return nil, err
	}
	want := int64(archive.Anywhere)
	if req.GetTail() == nil && req.GetLines().GetStart() <= 1 && req.GetByteOffset() <= seekable.Small-limit {
		want = req.GetByteOffset() + limit + windowMargin
	}
	file, err := m.OpenText(ctx, funds, encoding, want)
	if err != nil {
		return nil, err
	}
	if file.Decompressed {
		if _, err := funds.Lease.Reserve(ctx, windowCopies*max(0, limit-m.Size)+seekable.PassMemory); err != nil {
			return nil, err
		}
	}
	reader := text.Open(file, file.Start, text.Options{Encoding: encoding, Plain: req.GetPlain(), Budget: funds.Lease})
	w, err := readWindow(ctx, reader, req, text.Limit{Bytes: int(limit), JSON: int(req.GetJsonLimit())})
	if err != nil {
		return nil, err
	}
	response := &pb.ReadTextResponse{
		Path: m.Path, Content: w.Content, Start: w.Start, End: w.End, More: w.More,
		FirstLine: w.FirstLine, LastLine: w.LastLine, Cut: w.Cut, StartsMidLine: w.StartsMidLine,
		Encoding: reader.Encoding().String(), InvalidBytes: w.InvalidBytes, InvisibleBytes: w.Noise,
		Decompressed: file.Decompressed, Damage: m.DamageNote(file),
	}
	extent := reader.Extent()
	if extent.HasSize {
		response.TotalBytes = &extent.Size
	}
	if extent.HasLines {
		response.TotalLines = &extent.Lines
	}
	return response, nil
}

func readWindow(ctx context.Context, reader text.Reader, req *pb.ReadTextRequest, limit text.Limit) (text.Window, error) {
	switch lines, tail := req.GetLines(), req.GetTail(); {
	case lines != nil:
		return reader.Lines(ctx, lines.GetStart(), lines.GetLimit(), limit)
	case tail != nil:
		return reader.Tail(ctx, tail.GetLines(), tail.GetBefore(), limit)
	}
	return reader.Bytes(ctx, req.GetByteOffset(), limit)
}
