package service

import (
	"context"
	"io"

	"google.golang.org/grpc"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/rangezip"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

const (
	// chunkSize makes the cost of a message negligible, and fits the CPU's cache.
	chunkSize = 256 << 10
	// passMemory is a decoder with its buffers.
	passMemory = 256 << 10
)

// ReadEntry implements the RPC. It is bound by neither time nor inflate limit:
// it runs in constant memory, and no faster than its caller reads.
func (s *Service) ReadEntry(req *pb.ReadEntryRequest, stream grpc.ServerStreamingServer[pb.ReadEntryResponse]) error {
	if req.GetOffset() < 0 || req.GetLength() < 0 {
		return invalid("offset and length must not be negative")
	}
	return s.serve(req, 0, func(c *call) error {
		m, file, err := c.openPath(stream.Context(), req.GetPath())
		if err != nil {
			return err
		}
		off := min(req.GetOffset(), m.Size)
		n := m.Size - off
		if req.Length != nil {
			n = min(n, req.GetLength())
		}
		return m.blame(c.sendRange(stream.Context(), m, file, off, n, stream.Send))
	})
}

func (c *call) sendRange(ctx context.Context, m member, file *rangezip.File, off, n int64, send func(*pb.ReadEntryResponse) error) error {
	// The chunk, gRPC's copy of it, and a small file's whole content.
	if err := c.lease.Reserve(ctx, 2*min(n, chunkSize)+min(m.Size, rangezip.SmallFile)+passMemory); err != nil {
		return err
	}
	if m.Size <= rangezip.SmallFile && (n > 0 || m.Size == 0) {
		if _, err := file.Head(ctx, 0); err != nil {
			return err
		}
	}
	response := &pb.ReadEntryResponse{Entry: m.describe()}
	if n == 0 {
		return send(response)
	}
	r, err := file.OpenRange(ctx, off, n)
	if err != nil {
		return err
	}
	defer r.Close()
	buf := make([]byte, min(n, chunkSize))
	for ; n > 0; response = &(pb.ReadEntryResponse{}) {
		response.Data = buf[:min(n, chunkSize)]
		if _, err := io.ReadFull(r, response.GetData()); err != nil {
			return err
		}
		c.sent = true
		if err := send(response); err != nil {
			return err
		}
		n -= int64(len(response.GetData()))
		c.bytesServed.Add(int64(len(response.GetData())))
	}
	return nil
}
