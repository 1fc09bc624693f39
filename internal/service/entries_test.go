package service

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"
	"testing"

	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

// An extracted entry is all of its pieces.
type extracted struct {
	*pb.Entry
	data    []byte
	failure string
}

// extract reads what req selects. With perCall above 0, it takes that many messages
// of each stream and resumes at the cursor.
func (r *rig) extract(req *pb.ReadEntriesRequest, perCall int) map[string]*extracted {
	r.Helper()
	all := map[string]*extracted{}
	var current *extracted
	for {
		ctx, cancel := context.WithCancel(r.Context())
		stream, err := r.ReadEntries(ctx, req)
		for n := 0; err == nil && (perCall == 0 || n < perCall); n++ {
			var next *pb.ReadEntriesResponse
			if next, err = stream.Recv(); err == nil {
				req.Cursor = next.GetNextCursor()
			}
			for _, piece := range next.GetPieces() {
				if (current == nil) != (piece.GetEntry() != nil) {
					r.Fatalf("a piece with the entry %v follows %v", piece.GetEntry(), current)
				}
				if current == nil {
					current = &extracted{Entry: piece.GetEntry()}
				}
				if current.data, current.failure = append(current.data, piece.GetData()...), piece.GetFailure(); piece.GetLast() {
					all[current.GetPath()], current = current, nil
				}
			}
		}
		if cancel(); errors.Is(err, io.EOF) {
			return all
		} else if err != nil {
			r.Fatal(err)
		}
	}
}

func TestReadEntries(t *testing.T) {
	big := fixture.LogBytes(1, 3<<20)
	archive := fixture.Zip(
		textFile("dir/", ""), textFile("dir/a", "a"), textFile("empty", ""), fixture.File{Name: "link", Link: "dir/a"}, textFile("secret", "s"),
		dataFile("big", big), fixture.File{Name: "stored", Data: big, Method: fixture.Store}, textFile("../up", "x"),
		fixture.File{Name: "bad", Data: append([]byte("DAMAGE"), big...), Method: fixture.Store},
		dataFile("t.tgz", fixture.Gzip(fixture.Tar(dataFile("in", big[:400<<10]), fixture.File{Name: "same", HardLink: "in"}, fixture.File{Name: "l", Link: "in"}))))
	archive[bytes.Index(archive, []byte("DAMAGE"))]++
	want := map[string]string{
		"dir/": "", "dir/a": "a", "empty": "", "link": "-> dir/a", "big": string(big), "stored": string(big),
		"secret": "failed: is covered by an exclusion rule", "../up": "failed: unsupported entry", "bad": "failed: corrupt entry",
		"t.tgz!/in": string(big[:400<<10]), "t.tgz!/same": string(big[:400<<10]), "t.tgz!/l": "-> in",
	}
	for _, perCall := range []int{0, 1, 3} {
		r := newRig(t)
		got := map[string]string{}
		req := &pb.ReadEntriesRequest{Source: r.put("a.zip", bucket.Bytes(archive)), Globs: []string{"[!t]*", "dir/", "**/up", "*.tgz!/*"}, ExclusionRules: []string{"secret"}}
		for path, e := range r.extract(req, perCall) {
			switch got[path] = string(e.data); {
			case e.failure != "":
				kind, _, _ := strings.Cut(e.failure, ":")
				got[path] = "failed: " + kind
			case e.GetLinkTarget() != "":
				got[path] = "-> " + e.GetLinkTarget()
			case e.GetType() == pb.EntryType_ENTRY_TYPE_FILE && (e.GetMode() != 0o644 || e.GetModifiedUnix() != 1_767_268_800):
				t.Errorf("%s is %v", path, e.Entry)
			}
		}
		if !maps.Equal(got, want) {
			t.Errorf("with %d messages a call: %.40q", perCall, got)
		}
	}
}

func TestReadEntriesOfNeighboursShareRequests(t *testing.T) {
	r, many := newRig(t), fixture.NewMany(1, 11_478)
	source := r.put("a.zip", bucket.Bytes(many.Zip()))
	got := r.extract(&pb.ReadEntriesRequest{Source: source}, 0)
	for i := range many.Len() {
		if e := got[many.Name(i)]; e == nil || !bytes.Equal(e.data, many.Content(i)) {
			t.Fatalf("%s is %s", many.Name(i), fmt.Sprint(e)[:100])
		}
	}
	if requests, fetched := r.traffic(); requests > 64 || fetched > source.GetSize()+1<<20 {
		t.Errorf("%d requests for %d bytes", requests, fetched)
	}
}
