package service

import (
	"cmp"
	"context"
	"slices"
	"sort"
	"strings"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/cache"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

const (
	defaultPageEntries = 1000
	maxPageEntries     = 10_000
	// maxPageBytes keeps a response under gRPC's usual 4 MiB.
	maxPageBytes = 2 << 20
	// itemBytes is what an entry or match costs of page_bytes beyond its text.
	itemBytes = 64
	// maxDirectories is enough to choose from and few enough to read.
	maxDirectories = 50
	// longestDirectory leaves out totals that would fill a page with one name.
	longestDirectory = 1024
)

// A selection is the entries that match a glob, in order. It is cached, so a
// page costs no more than its own entries.
type selection struct {
	entries     []uint32
	directories []*pb.DirectoryTotal
}

// ListEntries implements the RPC.
func (s *Service) ListEntries(ctx context.Context, req *pb.ListEntriesRequest) (response *pb.ListEntriesResponse, err error) {
	if req.GetLimit() < 0 || req.GetPageBytes() < 0 {
		return nil, invalid("limit and page_bytes must not be negative")
	}
	ctx, cancel := s.withCallTime(ctx)
	defer cancel()
	err = s.serve(req, s.limits.Inflate, func(c *call) (err error) {
		response, err = c.list(ctx, req)
		return err
	})
	return response, s.explainLimit(ctx, err)
}

func (c *call) list(ctx context.Context, req *pb.ListEntriesRequest) (*pb.ListEntriesResponse, error) {
	a, g, err := c.openGlob(ctx, req.GetGlob())
	if err != nil {
		return nil, err
	}
	selected, err := load(ctx, c, c.lease, a.key+"?"+g.pattern, func(account cache.Account) (*selection, error) {
		return selectEntries(ctx, a, g, account)
	})
	if err != nil {
		return nil, err
	}
	cursors := newScope(a, "list", g.pattern)
	at, err := cursors.parse(req.GetCursor(), len(selected.entries))
	if err != nil {
		return nil, err
	}
	page := selected.entries[at.entry:]
	page = page[:min(len(page), int(cmp.Or(req.GetLimit(), defaultPageEntries)), maxPageEntries)]
	response := &pb.ListEntriesResponse{TotalEntries: int64(len(selected.entries)), Entries: make([]*pb.Entry, 0, len(page))}
	room := min(int(cmp.Or(req.GetPageBytes(), maxPageBytes)), maxPageBytes)
	for _, number := range page {
		m := a.member(int(number))
		if room -= len(m.path) + itemBytes; room < 0 && len(response.GetEntries()) > 0 {
			break
		}
		response.Entries = append(response.Entries, m.describe())
	}
	if at.entry += len(response.GetEntries()); at.entry < len(selected.entries) {
		response.NextCursor, response.Directories = cursors.cursor(at), selected.directories
	}
	return response, nil
}

func selectEntries(ctx context.Context, a *archive, g glob, account cache.Account) (*selection, error) {
	const numberBytes = 4
	entries := a.Sorted()
	first, _ := slices.BinarySearchFunc(entries, g.prefix, func(number uint32, prefix string) int {
		return strings.Compare(a.Name(int(number)), prefix)
	})
	entries = entries[first:]
	entries = entries[:sort.Search(len(entries), func(i int) bool { return !strings.HasPrefix(a.Name(int(entries[i])), g.prefix) })]
	if err := account.Reserve(ctx, int64(len(entries))*numberBytes+maxDirectories*(longestDirectory+itemBytes)); err != nil {
		return nil, err
	}
	s := &selection{entries: make([]uint32, 0, len(entries))}
	for _, number := range entries {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if g.matches(a.Name(int(number))) {
			s.entries = append(s.entries, number)
		}
	}
	s.directories = totalByDirectory(a, s.entries)
	return s, nil
}

// totalByDirectory groups sorted entries one level below the directory that they
// all share, since that is where a caller can narrow them down.
func totalByDirectory(a *archive, entries []uint32) []*pb.DirectoryTotal {
	if len(entries) == 0 {
		return nil
	}
	shared := a.Name(int(entries[0]))
	shared = shared[:sharedPrefix(shared, a.Name(int(entries[len(entries)-1])))]
	shared = shared[:strings.LastIndexByte(shared, '/')+1]

	type total struct {
		directory     string
		entries, size int64
	}
	var fullest []total
	keep := func(t total) {
		at := sort.Search(len(fullest), func(i int) bool { return fullest[i].entries < t.entries })
		if t.entries > 0 && at < maxDirectories && len(t.directory) <= longestDirectory {
			fullest = slices.Insert(fullest, at, t)[:min(len(fullest)+1, maxDirectories)]
		}
	}
	direct, current := total{directory: shared}, total{}
	for _, number := range entries {
		entry, t := a.Entry(int(number)), &direct
		if slash := strings.IndexByte(entry.Name[len(shared):], '/'); slash >= 0 {
			if directory := entry.Name[:len(shared)+slash+1]; directory != current.directory {
				keep(current)
				current = total{directory: directory}
			}
			t = &current
		}
		t.entries++
		t.size += entry.Size
	}
	keep(current)
	keep(direct)

	totals := make([]*pb.DirectoryTotal, len(fullest))
	for i, t := range fullest {
		// Cloned, so that the names of an evicted directory can be freed.
		totals[i] = &pb.DirectoryTotal{Path: cmp.Or(strings.Clone(a.prefix+t.directory), "./"), Entries: t.entries, Size: t.size}
	}
	return totals
}
