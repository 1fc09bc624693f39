package service

import (
	"cmp"
	"context"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/archive"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

const (
	defaultPageEntries = 1000
	maxPageEntries     = 10_000
	// maxPageBytes keeps a response under gRPC's usual 4 MiB.
	maxPageBytes = 2 << 20
	// entryBytes is what an entry costs of page_bytes beyond its strings.
	entryBytes = 64
	// entryMemory is a generous weight for an entry in a response and in its encoding.
	entryMemory = 512
)

// ListEntries implements the RPC.
func (s *Service) ListEntries(ctx context.Context, req *pb.ListEntriesRequest) (*pb.ListEntriesResponse, error) {
	if req.GetLimit() < 0 || req.GetPageBytes() < 0 {
		return nil, invalid("limit and page_bytes must not be negative")
	}
	return serve(ctx, s, req, func(ctx context.Context, reader *archive.Reader) (*pb.ListEntriesResponse, error) {
		selection, err := reader.Select(ctx, archive.Query{Globs: []string{req.GetGlob()}})
		if err != nil {
			return nil, err
		}
		listing, err := selection.List(ctx)
		if err != nil {
			return nil, err
		}
		cursors := newScope(selection.ID(), "list")
		at, err := cursors.parse(req.GetCursor())
		if err != nil || at.count > int64(listing.Len()) {
			return nil, errBadCursor
		}
		first := int(at.count)
		n := min(listing.Len()-first, int(cmp.Or(req.GetLimit(), defaultPageEntries)), maxPageEntries)
		if _, err := reader.Funds().Lease.Reserve(ctx, int64(n)*entryMemory); err != nil {
			return nil, err
		}
		response := &pb.ListEntriesResponse{
			TotalEntries: int64(listing.Len()),
			Entries:      listPage(listing, first, n, min(int(cmp.Or(req.GetPageBytes(), maxPageBytes)), maxPageBytes)),
		}
		response.Skipped, response.Caveats = describeGaps(listing.Gaps)
		if at.count += int64(len(response.GetEntries())); at.count < response.GetTotalEntries() {
			response.NextCursor = cursors.cursor(at)
			for _, d := range listing.Directories {
				response.Directories = append(response.Directories, &pb.DirectoryTotal{Path: d.Path, Entries: d.Entries, Size: d.Size})
			}
		}
		return response, nil
	})
}

// listPage returns up to n entries from first on: as many as fit in room, and at least one.
func listPage(listing archive.Listing, first, n, room int) []*pb.Entry {
	entries := make([]*pb.Entry, 0, n)
	for i := range n {
		entry := describeMember(listing.At(first + i))
		if room -= len(entry.GetPath()) + len(entry.GetLinkTarget()) + len(entry.GetUnreadable()) + entryBytes; room < 0 && i > 0 {
			break
		}
		entries = append(entries, entry)
	}
	return entries
}
