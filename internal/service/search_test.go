package service

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

// grep returns "path:line" for each line of content that holds word.
func grep(path string, content []byte, word string) (places []string) {
	for i, line := range bytes.Split(content, []byte("\n")) {
		if bytes.Contains(line, []byte(word)) {
			places = append(places, fmt.Sprint(path, ":", i+1))
		}
	}
	return places
}

// searchAll follows cursors to the end, and counts the pages by why they stopped.
func (r *rig) searchAll(req *pb.SearchRequest) (places []string, skipped map[pb.SkipReason]int64, stops map[pb.Stop]int) {
	r.Helper()
	skipped, stops = map[pb.SkipReason]int64{}, map[pb.Stop]int{}
	for refusals := 0; ; {
		page, err := r.search(req)
		if err != nil {
			// Even getting to the cursor can take several calls.
			if refusals++; r.refused(err, pb.Reason_REASON_LIMIT).GetReachedOffset() == 0 || refusals > 200 {
				r.Fatal(err)
			}
			continue
		}
		refusals = 0
		for _, match := range page.GetMatches() {
			places = append(places, fmt.Sprint(match.GetPath(), ":", match.GetLine()))
		}
		for _, s := range page.GetSummary().GetSkipped() {
			skipped[s.GetReason()] += s.GetFiles()
		}
		stops[page.GetSummary().GetStop()]++
		if req.Cursor = page.GetNextCursor(); req.GetCursor() == "" {
			return places, skipped, stops
		}
	}
}

func TestSearchOfManyFilesTakesFewRequests(t *testing.T) {
	r, many := newRig(t), fixture.NewMany(1, 11_478)
	source := r.put("a.zip", bucket.Bytes(many.Zip()))
	var want []string
	for i := range many.Len() {
		want = append(want, grep(many.Name(i), many.Content(i), "_27.")...)
	}
	got, _, _ := r.searchAll(&pb.SearchRequest{Source: source, Pattern: "_27.", Literal: true})
	if requests, fetched := r.traffic(); len(want) == 0 || !slices.Equal(got, want) || requests > 64 || fetched > source.GetSize()+1<<20 {
		t.Errorf("%d of %d matches in %d requests for %d bytes", len(got), len(want), requests, fetched)
	}
}

func TestSearchPagesMissAndRepeatNothing(t *testing.T) {
	plant := func(seed uint64, size int) []byte {
		log := fixture.LogBytes(seed, size)
		for at := 100; at+6 < size; at += size/7 + 1 {
			copy(log[at:], "needle")
		}
		return log
	}
	big, small := plant(1, 18<<20), plant(2, 5000)
	archive := fixture.Zip(
		fixture.File{Name: "small", Data: small}, fixture.File{Name: "big", Data: big},
		textFile("bin", "\x00needle"), textFile("secret", "needle"), fixture.File{Name: "link", Link: "needle"}, textFile("../up", "needle"),
		textFile("small", "needle"), textFile("dir/", ""), fixture.File{Name: "bad", Data: []byte("DAMAGE needle"), Method: fixture.Store},
		fixture.File{Name: "big.gz", Data: fixture.Gzip(big)}, fixture.File{Name: "small.gz", Data: fixture.Gzip(small)},
		fixture.File{Name: "zstd", Data: small, Method: fixture.Zstd}, fixture.File{Name: "stored", Data: big[:3<<20], Method: fixture.Store})
	archive[bytes.Index(archive, []byte("DAMAGE"))]++
	want := slices.Concat(grep("small", small, "needle"), grep("big", big, "needle"), grep("big.gz", big, "needle"),
		grep("small.gz", small, "needle"), grep("zstd", small, "needle"), grep("stored", big[:3<<20], "needle"))
	wantSkipped := map[pb.SkipReason]int64{
		pb.SkipReason_SKIP_REASON_BINARY: 1, pb.SkipReason_SKIP_REASON_EXCLUDED: 1,
		pb.SkipReason_SKIP_REASON_UNSUPPORTED: 3, pb.SkipReason_SKIP_REASON_CORRUPT: 1,
	}
	for name, tt := range map[string]struct {
		limit, pageBytes int32
		inflate          int64
		stop             pb.Stop
	}{
		"at once":       {0, 0, 8 << 30, pb.Stop_STOP_COMPLETE},
		"by limit":      {5, 0, 8 << 30, pb.Stop_STOP_PAGE_FULL},
		"by page bytes": {0, 4000, 8 << 30, pb.Stop_STOP_PAGE_FULL},
		"by inflate":    {0, 0, 3 << 20, pb.Stop_STOP_BYTE_LIMIT},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, func(c *Config) { c.Limits.Inflate = tt.inflate })
			source := r.put("a.zip", bucket.Bytes(archive))
			for range 2 { // Without checkpoints, then with.
				got, skipped, stops := r.searchAll(&pb.SearchRequest{
					Source: source, Pattern: "needle", ContextLines: 2, Limit: tt.limit, PageBytes: tt.pageBytes, ExclusionRules: []string{"secret"},
				})
				if !slices.Equal(got, want) || !maps.Equal(skipped, wantSkipped) || stops[tt.stop] == 0 {
					t.Errorf("got %v, skipped %v, stops %v\nwant %v", got, skipped, stops, want)
				}
			}
		})
	}
}

func TestSearchOptions(t *testing.T) {
	r := newRig(t)
	source := r.zip(textFile("a", "x\nHit\nhit\n"), textFile("b", "\x1b[31mh\x1b[0mit"),
		fixture.File{Name: "t.zip", Data: fixture.Zip(textFile("in", "hit"), textFile("secret", "hit"))})
	for want, req := range map[string]*pb.SearchRequest{
		"a:3 b:1":     {},
		"a:2 b:1":     {IgnoreCase: true, FirstMatchOnly: true, Limit: 1},
		"b:1":         {Glob: "b"},
		"t.zip!/in:1": {Glob: "t.zip!/**", ExclusionRules: []string{"secret"}},
	} {
		req.Source, req.Pattern = source, "hit"
		if got, _, _ := r.searchAll(req); strings.Join(got, " ") != want {
			t.Errorf("got %q, want %s", got, want)
		}
	}

	// A cursor carries no rights, and fits one query.
	first, _ := r.search(&pb.SearchRequest{Source: source, Pattern: "hit", Limit: 1})
	if got, _, _ := r.searchAll(&pb.SearchRequest{Source: source, Pattern: "hit", Cursor: first.GetNextCursor(), ExclusionRules: []string{"b"}}); len(got) != 0 {
		t.Errorf("got %q", got)
	}
	for _, req := range []*pb.SearchRequest{{Pattern: "x", Cursor: first.GetNextCursor()}, {Pattern: "("}, {}, {Pattern: "x", ContextLines: -1}} {
		req.Source = source
		_, err := r.search(req)
		r.refused(err, pb.Reason_REASON_INVALID_REQUEST)
	}
}

// stalledLog stores a small file and a log, and then stalls every request for the log.
func (r *rig) stalledLog() *pb.Source {
	source := r.zip(textFile("first", "hit"), fixture.File{Name: "log", Data: fixture.LogBytes(1, 17<<20), Method: fixture.Store})
	r.text(&pb.ReadTextRequest{Source: source, Path: "first"})
	r.bucket.SetFaults(func(_ int, req *http.Request) bucket.Fault {
		return bucket.Fault{Stall: !strings.Contains(req.Header.Get("Range"), "=0-")}
	})
	return source
}

func TestSearchReturnsACursorAtTheTimeLimit(t *testing.T) {
	for name, tt := range map[string]struct{ callTime, deadline time.Duration }{
		"the service's": {2 * time.Second, time.Hour}, "the caller's": {time.Hour, 5 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, func(c *Config) { c.Limits.CallTime = tt.callTime })
			source := r.stalledLog()
			ctx, cancel := context.WithTimeout(t.Context(), tt.deadline)
			defer cancel()
			stream, err := r.Search(ctx, &pb.SearchRequest{Source: source, Pattern: "^hit$"})
			if err != nil {
				t.Fatal(err)
			}
			pages, err := drain(stream)
			if err != nil || len(pages) != 2 || len(pages[0].GetMatches()) != 1 || pages[1].GetSummary().GetStop() != pb.Stop_STOP_TIME_LIMIT || pages[1].GetNextCursor() == "" {
				t.Errorf("got %v, %v", pages, err)
			}
		})
	}
}

func TestCountsAndFilters(t *testing.T) {
	r := newRig(t, func(c *Config) { c.Limits.Inflate = 2 << 20 })
	source := r.zip(
		textFile("a.log", "hit\nhit hit\nx\n"), textFile("none.log", "x\n"), textFile("app.min.js", "hit"),
		dataFile("big.log", bytes.Repeat([]byte("hit\n"), 1<<20)), dataFile("t.zip", fixture.Zip(textFile("in.log", "hit"), textFile("in.js", "hit"))))
	for want, req := range map[string]*pb.SearchRequest{
		"a.log=2 app.min.js=1 big.log=1048576": {Output: pb.Output_OUTPUT_COUNTS, Limit: 1},
		"a.log=2 none.log=0 big.log=400000":    {Output: pb.Output_OUTPUT_ALL_COUNTS, ExcludeGlobs: []string{"**/*.js"}, MaxPerFile: 400_000},
		"a.log=1 none.log=1":                   {Output: pb.Output_OUTPUT_COUNTS, Invert: true},
		"t.zip!/in.log=1":                      {Output: pb.Output_OUTPUT_COUNTS, Glob: "*!/**", IncludeGlobs: []string{"*.log"}},
	} {
		var got []string
		for req.Source, req.Pattern = source, "hit"; ; {
			page, err := r.search(req)
			if err != nil {
				t.Fatal(err)
			}
			for _, count := range page.GetCounts() {
				got = append(got, fmt.Sprint(count.GetPath(), "=", count.GetLines()))
			}
			if req.Cursor = page.GetNextCursor(); req.GetCursor() == "" {
				break
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("got %q, want %s", got, want)
		}
	}
	for _, limit := range []int32{0, 1, 2} {
		got, _, _ := r.searchAll(&pb.SearchRequest{Source: source, Pattern: "hit", Glob: "*.log", MaxPerFile: 2, Limit: limit})
		if want := "a.log:1 a.log:2 big.log:1 big.log:2"; strings.Join(got, " ") != want {
			t.Errorf("in pages of %d: %q", limit, got)
		}
	}
}

func TestWhatMayHideAMatchIsNamed(t *testing.T) {
	r := newRig(t)
	source := r.zip(textFile("cp1252", "Pr\xfcfung\n"), textFile("nul", "\x00\nPrüfung\n"), textFile("mixed", strings.Repeat("a\n", 5000)+"P\x00r\x00\xfc\x00"))
	got, err := r.search(&pb.SearchRequest{Source: source, Pattern: `Prüfung\|x`})
	if err != nil || got.GetSummary().GetPatternHint() == "" {
		t.Fatalf("got %v, %v", got, err)
	}
	for kind, want := range map[pb.CaveatKind]string{
		pb.CaveatKind_CAVEAT_KIND_INVALID_BYTES: "cp1252", pb.CaveatKind_CAVEAT_KIND_NUL: "nul", pb.CaveatKind_CAVEAT_KIND_UTF16: "mixed",
	} {
		if c := caveat(got.GetSummary().GetCaveats(), kind); !slices.Contains(c.GetExamples(), want) {
			t.Errorf("%v: %v", kind, c)
		}
	}
	for encoding, want := range map[string]string{"windows-1252": "cp1252:1", "utf-8": "nul:2"} {
		if got, _, _ := r.searchAll(&pb.SearchRequest{Source: source, Pattern: "Prüfung", Encoding: encoding}); strings.Join(got, " ") != want {
			t.Errorf("in %s: %q", encoding, got)
		}
	}
}

func TestMeteredSearchTakesTheFewestRequests(t *testing.T) {
	var files []fixture.File
	for i := range 100 {
		files = append(files, textFile(fmt.Sprint(i, ".log"), "hit"), fixture.File{Name: fmt.Sprint(i, ".bin"), Data: fixture.Random(1, 300<<10), Method: fixture.Store})
	}
	files[51].Data = fixture.Random(1, 3<<20)
	files[60] = fixture.File{Name: "large.log", Data: append(fixture.LogBytes(1, 3<<20), "hit"...), Method: fixture.Store}
	archive := fixture.Zip(files...)
	for _, glob := range []string{"*.log", ""} {
		r := newRig(t)
		source := r.put("a.zip", bucket.Bytes(archive))
		source.Metered = true
		got, _, _ := r.searchAll(&pb.SearchRequest{Source: source, Pattern: "^hit", Glob: glob})
		if requests, _ := r.traffic(); len(got) != 100 || requests != 2 {
			t.Errorf("%q: %d matches in %d requests", glob, len(got), requests)
		}
	}
}
