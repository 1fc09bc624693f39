package service

import (
	"google.golang.org/grpc"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/archive"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/extract"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

// ReadEntry implements the RPC.
func (s *Service) ReadEntry(req *pb.ReadEntryRequest, server grpc.ServerStreamingServer[pb.ReadEntryResponse]) error {
	if req.GetOffset() < 0 || req.GetLength() < 0 {
		return invalid("offset and length must not be negative")
	}
	out, err := startStream(server.Context(), s, req, unbounded, server.Send)
	if err != nil {
		return err
	}
	defer out.end()
	var sent int64
	return out.run(func(reader *archive.Reader) error {
		m, err := reader.Member(out.ctx, req.GetPath())
		if err != nil {
			return err
		}
		if err := out.checkUnchanged(); err != nil {
			return err
		}
		if _, err := reader.Funds().Lease.Reserve(out.ctx, m.Memory()); err != nil {
			return err
		}
		content, err := m.Open(out.ctx, reader.Funds())
		if err != nil {
			return err
		}
		off := min(req.GetOffset(), m.Size)
		n := m.Size - off
		if req.Length != nil {
			n = min(n, req.GetLength())
		}
		if m.Size == 0 {
			_, err = content.Head(out.ctx, 0) // Even an empty file is verified.
		}
		if err != nil {
			return m.Blame(err)
		}
		if n == 0 {
			return out.send(&pb.ReadEntryResponse{Entry: describeMember(m)})
		}
		return m.Blame(extract.Chunks(out.ctx, content, off+sent, n-sent, off == 0, func(chunk []byte) error {
			response := &pb.ReadEntryResponse{Data: chunk}
			if sent == 0 {
				response.Entry = describeMember(m)
			}
			sent += int64(len(chunk))
			s.bytesServed.Add(int64(len(chunk)))
			return out.send(response)
		}))
	})
}
