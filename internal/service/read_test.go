package service

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

func TestLargeLog(t *testing.T) {
	log := fixture.LogBytes(1, 24<<20)
	lines := slices.Collect(strings.Lines(string(log)))
	inner := fixture.Zip(fixture.File{Name: "log", Data: log})
	r := newRig(t)
	source := r.zip(
		fixture.File{Name: "deflated", Data: log}, fixture.File{Name: "stored", Data: log, Method: fixture.Store},
		fixture.File{Name: "gzip", Data: fixture.Gzip(log[:1000], log[1000:])}, fixture.File{Name: "in.zip", Data: inner},
		fixture.File{Name: "pad", Data: fixture.Random(1, 2<<20)})
	for _, path := range []string{"deflated", "stored", "gzip", "in.zip!/log"} {
		first := r.text(&pb.ReadTextRequest{Source: source, Path: path, ByteLimit: 10})
		if first.GetContent() != string(log[:10]) || first.GetDecompressed() != (path == "gzip") || (first.TotalBytes == nil) != (path == "gzip") {
			t.Errorf("%s starts with %v", path, first)
		}
		r.traffic()
		tail := r.text(&pb.ReadTextRequest{Source: source, Path: path, Window: lastLines(3)})
		wantLine := int64(len(lines))
		if requests, fetched := r.traffic(); path == "stored" {
			if wantLine = 0; requests != 1 || fetched > 100<<10 {
				t.Errorf("the stored tail took %d requests for %d bytes", requests, fetched)
			}
		}
		if tail.GetContent() != strings.Join(lines[len(lines)-3:], "") || tail.GetLastLine() != wantLine || tail.GetTotalBytes() != int64(len(log)) {
			t.Errorf("%s ends with %v", path, tail)
		}
		for _, line := range []int{len(lines) - 5, len(lines) / 2, 2} {
			r.traffic()
			got := r.text(&pb.ReadTextRequest{Source: source, Path: path, Window: &pb.ReadTextRequest_Lines{Lines: &pb.LineRange{Start: int64(line), Limit: 2}}})
			requests, fetched := r.traffic()
			if got.GetContent() != lines[line-1]+lines[line] || line < len(lines)-5 && (requests != 1 || fetched >= 2<<20) {
				t.Errorf("%s line %d took %d requests for %d bytes: %v", path, line, requests, fetched, got)
			}
		}
		got := r.text(&pb.ReadTextRequest{Source: source, Path: path, Window: atOffset(13 << 20)})
		if requests, fetched := r.traffic(); got.GetContent() != string(log[13<<20:14<<20]) || requests != 1 || fetched >= 2<<20 {
			t.Errorf("a window of %s took %d requests for %d bytes", path, requests, fetched)
		}
	}
	for _, path := range []string{"deflated", "stored", "in.zip!/log"} {
		if got, err := r.bytes(&pb.ReadEntryRequest{Source: source, Path: path, Offset: 7}); err != nil || !bytes.Equal(got, log[7:]) {
			t.Errorf("%s streams %d bytes, %v", path, len(got), err)
		}
	}
}

func TestFirstWindowOfALargeFileTakesOneRequest(t *testing.T) {
	r, log := newRig(t), fixture.LogBytes(1, 5<<20)
	source := r.zip(textFile("a", ""), fixture.File{Name: "deflated", Data: log}, fixture.File{Name: "stored", Data: log, Method: fixture.Store})
	r.text(&pb.ReadTextRequest{Source: source, Path: "a"})
	for _, path := range []string{"deflated", "stored"} {
		r.traffic()
		got := r.text(&pb.ReadTextRequest{Source: source, Path: path})
		if requests, _ := r.traffic(); got.GetContent() != string(log[:1<<20]) || !got.GetMore() || requests != 1 {
			t.Errorf("%s took %d requests", path, requests)
		}
	}
}

func TestOffsetPastTheEnd(t *testing.T) {
	r, log := newRig(t), fixture.LogBytes(1, 32<<20)
	source := r.zip(fixture.File{Name: "log", Data: log}, fixture.File{Name: "unnamed-gzip", Data: fixture.Gzip(log[:1<<20])}, textFile("a", ""))
	r.text(&pb.ReadTextRequest{Source: source, Path: "a"})
	r.traffic()
	got := r.text(&pb.ReadTextRequest{Source: source, Path: "log", Window: atOffset(1 << 40)})
	if _, fetched := r.traffic(); got.GetStart() != 32<<20 || got.GetEnd() != 32<<20 || got.GetMore() || fetched > 100<<10 {
		t.Errorf("fetched %d bytes for %v", fetched, got)
	}
	if got := r.text(&pb.ReadTextRequest{Source: source, Path: "unnamed-gzip", Window: atOffset(1<<20 - 5)}); got.GetContent() != string(log[1<<20-5:1<<20]) {
		t.Errorf("got %v", got)
	}
}

func TestReadGoesOnAfterTheInflateLimit(t *testing.T) {
	r := newRig(t, func(c *Config) { c.Limits.Inflate = 4 << 20 })
	log := fixture.LogBytes(1, 20<<20)
	source := r.zip(fixture.File{Name: "log", Data: log}, fixture.File{Name: "log.gz", Data: fixture.Gzip(log)})
	for _, path := range []string{"log", "log.gz"} {
		for reached := int64(0); ; {
			got, err := r.ReadText(t.Context(), &pb.ReadTextRequest{Source: source, Path: path, Window: lastLines(1)})
			if err == nil {
				if reached < 10<<20 || !bytes.HasSuffix(log, []byte(got.GetContent())) || got.GetEnd() != 20<<20 {
					t.Errorf("after %d bytes: %v", reached, got)
				}
				break
			}
			f := r.refused(err, pb.Reason_REASON_LIMIT)
			if f.GetReachedOffset() <= reached || f.GetLimitFlag() != "--max-inflate-bytes" {
				t.Fatalf("after %d bytes: %v", reached, err)
			}
			reached = f.GetReachedOffset()
		}
	}
}

func TestCallTime(t *testing.T) {
	r := newRig(t, func(c *Config) { c.Limits.CallTime = 20 * time.Millisecond })
	r.bucket.FailAll(bucket.Fault{Stall: true})
	_, err := r.ReadText(t.Context(), &pb.ReadTextRequest{Source: r.zip(textFile("a", "")), Path: "a"})
	if got := r.refused(err, pb.Reason_REASON_LIMIT).GetLimitFlag(); got != "--max-call-time" {
		t.Errorf("flag %q", got)
	}
}

func TestRefusals(t *testing.T) {
	r := newRig(t, func(c *Config) { c.Limits.InnerDepth = 1 })
	inner := fixture.Zip(textFile("key.pem", "k"), textFile("ok", "ok"), fixture.File{Name: "deep.zip", Data: fixture.Zip(textFile("x", ""))})
	source := r.zip(
		textFile("secret/a", "s"), textFile("dir/", ""), fixture.File{Name: "link", Link: "secret/a"}, textFile("bin", "\x89PNG\r\n\x1a\n"),
		fixture.File{Name: "t.zip", Data: inner}, fixture.File{Name: "hidden.zip", Data: inner}, textFile("wow!/a", "literal"),
		fixture.File{Name: "key.pem.gz", Data: fixture.Gzip([]byte("k"))})
	rules := []string{"secret/a", "key.pem", "hidden.zip"}
	for path, want := range map[string]pb.Reason{
		"../a": pb.Reason_REASON_INVALID_REQUEST, "dir/": pb.Reason_REASON_INVALID_REQUEST,
		"dir": pb.Reason_REASON_NOT_A_FILE, "link": pb.Reason_REASON_NOT_A_FILE, "link!/a": pb.Reason_REASON_NOT_A_FILE,
		"bin": pb.Reason_REASON_BINARY, "bin!/a": pb.Reason_REASON_CORRUPT,
		"nope": pb.Reason_REASON_ENTRY_NOT_FOUND, "t.zip!/nope": pb.Reason_REASON_ENTRY_NOT_FOUND,
		"t.zip!/deep.zip!/x": pb.Reason_REASON_LIMIT,
		"secret/a":           pb.Reason_REASON_EXCLUDED, `.\secret//a`: pb.Reason_REASON_EXCLUDED, "key.pem.gz": pb.Reason_REASON_EXCLUDED,
		"t.zip!/./key.pem": pb.Reason_REASON_EXCLUDED, "./hidden.zip!/ok": pb.Reason_REASON_EXCLUDED,
	} {
		t.Run(path, func(t *testing.T) {
			_, err := r.ReadText(t.Context(), &pb.ReadTextRequest{Source: source, Path: path, ExclusionRules: rules})
			(&rig{T: t}).refused(err, want)
		})
	}
	for path, want := range map[string]string{"t.zip!/ok": "ok", "wow!/a": "literal"} {
		if got := r.text(&pb.ReadTextRequest{Source: source, Path: path, ExclusionRules: rules}); got.GetContent() != want || got.GetPath() != path {
			t.Errorf("%s: %v", path, got)
		}
	}
	_, err := r.ListEntries(t.Context(), &pb.ListEntriesRequest{Source: source, Glob: "hidden.zip!/**", ExclusionRules: rules})
	r.refused(err, pb.Reason_REASON_EXCLUDED)
}

func TestSuggestionsAreNearestFirst(t *testing.T) {
	r := newRig(t)
	want := []string{"logs/TEST.log", "build/logs/test.log", "other/test.log", "x/Test.log", "logs/tests.log", "z.log"}
	files := []fixture.File{textFile("logs/", "")}
	for i := range 30 {
		files = append(files, textFile(strings.Repeat("a", i+1), ""))
	}
	for _, name := range slices.Backward(want) {
		files = append(files, textFile(name, ""))
	}
	_, err := r.ReadText(t.Context(), &pb.ReadTextRequest{Source: r.zip(files...), Path: "logs/test.log"})
	if got := r.refused(err, pb.Reason_REASON_ENTRY_NOT_FOUND).GetSuggestions(); len(got) != 20 || !slices.Equal(got[:len(want)], want) {
		t.Errorf("suggested %q", got)
	}
}

func TestBeyond4GiB(t *testing.T) {
	r, huge := newRig(t), fixture.NewHuge()
	source := r.put("huge.zip", huge)
	if got := r.text(&pb.ReadTextRequest{Source: source, Path: fixture.HugeAfter}).GetContent(); got != fixture.HugeAfter+"\n" {
		t.Errorf("got %q", got)
	}
	want := make([]byte, 100)
	_, _ = huge.Filler.ReadAt(want, 4<<30+5)
	got, err := r.bytes(&pb.ReadEntryRequest{Source: source, Path: fixture.HugeFiller, Offset: 4<<30 + 5, Length: new(int64(100))})
	if _, fetched := r.traffic(); err != nil || !bytes.Equal(got, want) || fetched > 2<<20+1000 {
		t.Errorf("fetched %d bytes for %q, %v", fetched, got, err)
	}
}
