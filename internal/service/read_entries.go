package service

import (
	"strings"

	"google.golang.org/grpc"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/archive"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/extract"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

// ReadEntries implements the RPC.
func (s *Service) ReadEntries(req *pb.ReadEntriesRequest, server grpc.ServerStreamingServer[pb.ReadEntriesResponse]) error {
	out, err := startStream(server.Context(), s, req, unbounded, server.Send)
	if err != nil {
		return err
	}
	defer out.end()
	cursor := req.GetCursor()
	return out.run(func(reader *archive.Reader) error {
		selection, err := reader.Select(out.ctx, archive.Query{Globs: req.GetGlobs()})
		if err != nil {
			return err
		}
		if err := out.checkUnchanged(); err != nil {
			return err
		}
		cursors := newScope(selection.ID(), "entries")
		from, err := cursors.parse(cursor)
		if err != nil {
			return err
		}
		return extract.Run(out.ctx, selection, extract.Place{Trail: from.trail, Offset: from.count}, func(pieces []extract.Piece) error {
			next := pieces[len(pieces)-1].Next
			cursor = cursors.cursor(place{trail: next.Trail, count: next.Offset})
			response := &pb.ReadEntriesResponse{NextCursor: cursor}
			for _, piece := range pieces {
				response.Pieces = append(response.Pieces, describePiece(piece))
				s.bytesServed.Add(int64(len(piece.Data)))
			}
			return out.send(response)
		})
	})
}

func describePiece(piece extract.Piece) *pb.Piece {
	described := &pb.Piece{Data: piece.Data, Last: piece.Last}
	if piece.Member != nil {
		described.Entry = describeMember(*piece.Member)
	}
	if piece.Failure != nil {
		described.Failure = strings.ToValidUTF8(piece.Failure.Error(), "?")
	}
	return described
}
