package service

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

var suffixes = map[string]fixture.Method{".gz": fixture.Deflate, ".zst": fixture.Zstd, ".xz": fixture.XZ, ".bz2": fixture.Bzip2}

func dataFile(name string, data []byte) fixture.File { return fixture.File{Name: name, Data: data} }

// padding keeps the files before it out of the first read.
func padding() fixture.File {
	return fixture.File{Name: "pad", Data: fixture.Random(1, 2<<20), Method: fixture.Store}
}

func (r *rig) paths(source *pb.Source, glob string, rules ...string) (paths []string, page *pb.ListEntriesResponse) {
	r.Helper()
	page, err := r.ListEntries(r.Context(), &pb.ListEntriesRequest{Source: source, Glob: glob, ExclusionRules: rules})
	if err != nil {
		r.Fatal(err)
	}
	for _, entry := range page.GetEntries() {
		paths = append(paths, entry.GetPath())
	}
	return paths, page
}

func caveat(caveats []*pb.Caveat, kind pb.CaveatKind) *pb.Caveat {
	if i := slices.IndexFunc(caveats, func(c *pb.Caveat) bool { return c.GetKind() == kind }); i >= 0 {
		return caveats[i]
	}
	return nil
}

func TestEveryWrappingReadsAlike(t *testing.T) {
	const content = "start\nERROR disk full\nend\n"
	log := textFile("./logs/a.log", content)
	tar := fixture.Tar(textFile("./", ""), textFile("./logs/", ""), log)
	files := []fixture.File{
		dataFile("plain.tar", tar), {Name: "bzip2", Data: log.Data, Method: fixture.Bzip2}, {Name: "xz", Data: log.Data, Method: fixture.XZ},
		dataFile("deep.zip", fixture.Zip(dataFile("b.tgz", fixture.Gzip(fixture.Tar(dataFile("c.zip", fixture.Zip(log))))))),
		dataFile("zip.gz", fixture.Gzip(fixture.Zip(log))), dataFile("twice.gz.zst", fixture.Zstd.Compress(fixture.Gzip(log.Data))),
	}
	paths := []string{"plain.tar!/logs/a.log", "bzip2", "xz", "deep.zip!/b.tgz!/c.zip!/logs/a.log", "zip.gz!/logs/a.log", "twice.gz.zst"}
	for suffix, format := range suffixes {
		files = append(files, dataFile("unnamed"+suffix[1:], format.Compress(log.Data)), dataFile("t.tar"+suffix, format.Compress(tar)))
		paths = append(paths, "unnamed"+suffix[1:], "t.tar"+suffix+"!/logs/a.log")
	}
	r := newRig(t)
	source := r.zip(files...)
	var want []string
	for _, path := range paths {
		got := r.text(&pb.ReadTextRequest{Source: source, Path: path, Window: lastLines(2)})
		if got.GetContent() != content[6:] || got.GetLastLine() != 3 || got.GetTotalBytes() != int64(len(content)) || got.GetDamage() != "" {
			t.Errorf("%s: %v", path, got)
		}
		want = append(want, path+":2")
	}
	got, skipped, _ := r.searchAll(&pb.SearchRequest{
		Source: source, Pattern: "ERROR", Limit: 1, MoreGlobs: []string{"**/*!/**", "**/*!/**/*!/**", "**/*!/**/*!/**/*!/**"},
	})
	if !slices.Equal(got, want) || len(skipped) > 0 {
		t.Errorf("found %q, skipped %v\nwant %q", got, skipped, want)
	}
}

func TestRulesHoldAtEveryLevel(t *testing.T) {
	key := []byte("SECRET\n")
	tar := fixture.Tar(
		dataFile("key.pem", key), dataFile("key.pem.gz", fixture.Gzip(key)), fixture.File{Name: "alias", HardLink: "key.pem"},
		dataFile("keys.pem.zip", fixture.Zip(dataFile("a.pem", key))), textFile("ok", "SECRET is elsewhere\n"))
	r := newRig(t)
	source := r.zip(
		dataFile("key.pem.zst", fixture.Zstd.Compress(key)), dataFile("b.tgz", fixture.Gzip(tar)), dataFile("plain", tar),
		dataFile("hidden.tar.xz", fixture.XZ.Compress(fixture.Tar(dataFile("a", key)))), dataFile("v7", withoutMagic(tar)),
		dataFile("setup.sh", append([]byte("#!/bin/sh\n"), fixture.Zip(fixture.File{Name: "key.pem", Data: key, Method: fixture.Store})...)))
	rules := []string{"*.pem", "hidden.tar"}
	for _, path := range []string{"key.pem.zst", "b.tgz!/key.pem", "b.tgz!/key.pem.gz", "b.tgz!/alias", "plain!/keys.pem.zip!/a.pem", "hidden.tar.xz!/a"} {
		_, err := r.ReadText(t.Context(), &pb.ReadTextRequest{Source: source, Path: path, ExclusionRules: rules})
		r.refused(err, pb.Reason_REASON_EXCLUDED)
		_, err = r.bytes(&pb.ReadEntryRequest{Source: source, Path: path, ExclusionRules: rules})
		r.refused(err, pb.Reason_REASON_EXCLUDED)
	}
	for _, path := range []string{"b.tgz", "plain", "v7", "plain!/keys.pem.zip"} {
		_, err := r.ReadText(t.Context(), &pb.ReadTextRequest{Source: source, Path: path, Encoding: "utf-8", ExclusionRules: rules})
		if f := r.refused(err, pb.Reason_REASON_BINARY); f.GetOnlyNul() || !f.GetInnerArchive() {
			t.Errorf("%s: %v", path, f)
		}
	}
	got, _, _ := r.searchAll(&pb.SearchRequest{
		Source: source, Pattern: "SECRET", Encoding: "utf-8", MoreGlobs: []string{"**/*!/**", "**/*!/**/*!/**"}, ExclusionRules: rules,
	})
	if want := []string{"b.tgz!/ok:1", "plain!/ok:1", "v7!/ok:1"}; !slices.Equal(got, want) {
		t.Errorf("found %q, want %q", got, want)
	}
	// What one caller's rules let it list is not served to another.
	if open, _ := r.paths(source, "hid*!/**"); len(open) != 1 {
		t.Errorf("listed %q", open)
	}
	if hidden, page := r.paths(source, "hid*!/**", rules...); len(hidden) != 0 || page.GetSkipped()[0].GetReason() != pb.SkipReason_SKIP_REASON_EXCLUDED {
		t.Errorf("listed %v", page)
	}
}

// withoutMagic turns a tar's first header into one of the oldest format.
func withoutMagic(tar []byte) []byte {
	old := slices.Clone(tar)
	clear(old[257:512])
	copy(old[148:156], "        ")
	sum := 0
	for _, b := range old[:512] {
		sum += int(b)
	}
	copy(old[148:], fmt.Sprintf("%06o\x00 ", sum))
	return old
}

func TestASearchNamesAGlobThatOpensWhatItPassedOver(t *testing.T) {
	trace := fixture.Zip(textFile("net.txt", "status 500\n"))
	r := newRig(t)
	source := r.zip(
		dataFile("a/trace.zip", trace), dataFile("b/trace.zip", trace), dataFile("c/[x].tgz", fixture.Gzip(fixture.Tar(textFile("in/net.txt", "500")))),
		dataFile("report.zip", fixture.Zip(dataFile("resources/1", trace))), textFile("c/note.txt", ""))
	for glob, want := range map[string]int{"": 3, "?/trace.zip": 2, "c": 1, "c/**": 1, "**/*.txt": 3, "c/**/*.txt": 1, "report.zip!/**": 1, "*.zip!/": 1} {
		first, err := r.search(&pb.SearchRequest{Source: source, Pattern: "500", Glob: glob})
		hint := caveat(first.GetSummary().GetCaveats(), pb.CaveatKind_CAVEAT_KIND_INNER_ARCHIVE)
		if err != nil || len(first.GetMatches()) > 0 || hint == nil {
			t.Fatalf("%q: %v, %v", glob, first, err)
		}
		if got, _, _ := r.searchAll(&pb.SearchRequest{Source: source, Pattern: "500", Glob: hint.GetGlob()}); len(got) != want {
			t.Errorf("%q leads to %q, which finds %q; want %d", glob, hint.GetGlob(), got, want)
		}
	}
}

func TestDepthLimit(t *testing.T) {
	nested := fixture.Zip(textFile("x", "hit"))
	for range 3 {
		nested = fixture.Zip(dataFile("z.zip", nested))
	}
	r := newRig(t)
	source := r.zip(dataFile("z.zip", nested))
	_, err := r.ReadText(t.Context(), &pb.ReadTextRequest{Source: source, Path: "z.zip!/z.zip!/z.zip!/z.zip!/x"})
	if got := r.refused(err, pb.Reason_REASON_LIMIT).GetLimitFlag(); got != "--max-inner-depth" {
		t.Errorf("flag %q", got)
	}
	if _, skipped, _ := r.searchAll(&pb.SearchRequest{Source: source, Pattern: "hit", Glob: "*!/*!/*!/*!/*"}); skipped[pb.SkipReason_SKIP_REASON_LIMIT] != 1 {
		t.Errorf("skipped %v", skipped)
	}
}

func TestCutFilesSaySo(t *testing.T) {
	log := append(fixture.LogBytes(1, 300<<10), "last words\n"...)
	gzip := fixture.Gzip(log)
	tar := fixture.Tar(textFile("first", "last words\n"), dataFile("log", log), textFile("lost", "last words\n"))
	cutTar := fixture.Gzip(tar[:3*512+len(log)-1])
	r := newRig(t)
	source := r.zip(dataFile("cut.gz", gzip[:len(gzip)-8]), dataFile("more.gz", append(gzip, "Killed\n"...)), dataFile("cut.tgz", cutTar[:len(cutTar)-8]))
	for path, want := range map[string]string{"cut.gz": "gzip data is cut short", "more.gz": "followed by other bytes", "cut.tgz!/log": "archive is cut short"} {
		if got := r.text(&pb.ReadTextRequest{Source: source, Path: path, Window: lastLines(1)}); !strings.Contains(got.GetContent(), "last words") || !strings.Contains(got.GetDamage(), want) {
			t.Errorf("%s: %v", path, got)
		}
	}
	for glob, matches := range map[string]int{"*.gz": 2, "cut.tgz!/**": 2, "*.tgz!/**": 2} {
		got, err := r.search(&pb.SearchRequest{Source: source, Pattern: "last words", Glob: glob})
		if err != nil || len(got.GetMatches()) != matches || caveat(got.GetSummary().GetCaveats(), pb.CaveatKind_CAVEAT_KIND_CUT_SHORT).GetFiles() != 1 {
			t.Errorf("%s: %v, %v", glob, got, err)
		}
	}
	for _, glob := range []string{"cut.tgz!/**", "*.tgz!/**"} {
		if paths, page := r.paths(source, glob); len(paths) != 2 || !page.GetEntries()[1].GetCutShort() || len(page.GetCaveats()) != 1 {
			t.Errorf("%s: %v", glob, page)
		}
	}
}

// logsOf returns n logs of size bytes, of which every tenth ends in a needle.
func logsOf(n, size int) (files []fixture.File, needles int) {
	for i := range n {
		data := fixture.LogBytes(uint64(i), size)
		if i%10 == 0 {
			data, needles = append(data, "needle\n"...), needles+1
		}
		files = append(files, dataFile(fmt.Sprintf("pod-%03d.log", i), data))
	}
	return files, needles
}

func TestAWindowOfATarballCostsOneSpan(t *testing.T) {
	logs, _ := logsOf(12, 3<<20)
	r := newRig(t, func(c *Config) { c.Limits.Inflate = 10 << 20 })
	source := r.zip(fixture.File{Name: "t.tgz", Data: fixture.Gzip(fixture.Tar(logs...)), Method: fixture.Store}, padding())
	calls := 1
	for reached := int64(0); ; calls++ {
		_, err := r.ListEntries(t.Context(), &pb.ListEntriesRequest{Source: source, Glob: "t.tgz!/**"})
		if err == nil {
			break
		}
		f := r.refused(err, pb.Reason_REASON_LIMIT)
		if f.GetReachedOffset() <= reached {
			t.Fatalf("after %d bytes: %v", reached, err)
		}
		reached = f.GetReachedOffset()
	}
	if calls < 3 {
		t.Errorf("the limit did not apply: %d calls", calls)
	}
	for _, i := range []int{9, 2, 11} {
		req := &pb.ReadTextRequest{Source: source, Path: "t.tgz!/" + logs[i].Name, ByteLimit: 1000}
		r.text(req) // Judges its start.
		r.traffic()
		req.Window = atOffset(2 << 20)
		got := r.text(req)
		if requests, fetched := r.traffic(); got.GetContent() != string(logs[i].Data[2<<20:][:1000]) || requests != 1 || fetched > 600<<10 {
			t.Errorf("a window of member %d took %d requests for %d bytes", i, requests, fetched)
		}
	}
}

func TestStreamsWithoutCheckpointsAreDecodedAFewTimesAtMost(t *testing.T) {
	small, smallNeedles := logsOf(400, 50<<10)
	large, largeNeedles := logsOf(11, 2<<20)
	logs, needles := slices.Concat(small[:200], large, small[200:]), smallNeedles+largeNeedles
	for i := range logs {
		logs[i].Name, logs[i].Method = fmt.Sprint(i), fixture.Store
	}
	var inner []fixture.File
	for group := range slices.Chunk(logs, 40) {
		inner = append(inner, dataFile(group[0].Name+".zip", fixture.Zip(group...)))
	}
	var whole []byte
	for _, log := range logs {
		whole = append(whole, log.Data...)
	}
	for glob, file := range map[string]fixture.File{
		"f":           {Data: whole, Method: fixture.Zstd},
		"f!/**":       {Data: fixture.Zip(logs...), Method: fixture.Zstd},
		"f!/*":        {Data: fixture.Zstd.Compress(fixture.Tar(logs...))},
		"f!/*.zip!/*": {Data: fixture.Zstd.Compress(fixture.Tar(inner...))},
	} {
		file.Name = "f"
		archive := fixture.Zip(file, padding())
		for name, tt := range map[string]struct {
			limit   int32
			inflate int64
			times   int64
		}{"at once": {0, 8 << 30, 6}, "by limit": {5, 8 << 30, 12}, "by inflate": {0, 10 << 20, 16}} {
			t.Run(glob+" "+name, func(t *testing.T) {
				r := newRig(t, func(c *Config) { c.Limits.Inflate = tt.inflate })
				source := r.put("a.zip", bucket.Bytes(archive))
				got, _, stops := r.searchAll(&pb.SearchRequest{Source: source, Pattern: "needle", Glob: glob, Limit: tt.limit})
				stored := source.GetSize() - 2<<20
				requests, fetched := r.traffic()
				// Each call drops what it had fetched ahead, which is much of so small an entry.
				if len(got) != needles || fetched-2<<20 > tt.times*stored {
					t.Errorf("%d of %d matches, in %d requests for %d bytes of %d; %v", len(got), needles, requests, fetched, stored, stops)
				}
			})
		}
	}
}

// Reading a zip's directory and then its entries takes two decoders, even if they are
// more than one file's share of the cache.
func TestZipsInAZstdTarballAreNotEachReachedFromItsStart(t *testing.T) {
	zip := fixture.Zip(fixture.File{Name: "log", Data: append(fixture.LogBytes(1, 5<<20), "needle\n"...), Method: fixture.Store})
	var zips []fixture.File
	for i := range 12 {
		zips = append(zips, dataFile(fmt.Sprint(i, ".zip"), zip))
	}
	r := newRig(t, func(c *Config) { c.Limits.Checkpoints = 8 << 20; c.Limits.Inflate = 240 << 20 })
	source := r.zip(fixture.File{Name: "t", Data: fixture.Zstd.Compress(fixture.Tar(zips...)), Method: fixture.Store})
	if got, _, stops := r.searchAll(&pb.SearchRequest{Source: source, Pattern: "needle", Glob: "t!/*!/*"}); len(got) != len(zips) || len(stops) > 1 {
		t.Errorf("found %q, and stopped %v", got, stops)
	}
}

func TestPagingAZstdEntryIsLinear(t *testing.T) {
	log := fixture.LogBytes(1, 40<<20)
	r := newRig(t)
	source := r.zip(fixture.File{Name: "log", Data: log, Method: fixture.Zstd}, padding())
	var got []byte
	for req := (&pb.ReadTextRequest{Source: source, Path: "log"}); len(got) < len(log); {
		req.Window = &pb.ReadTextRequest_Lines{Lines: &pb.LineRange{Start: int64(bytes.Count(got, []byte("\n"))) + 1}}
		got = append(got, r.text(req).GetContent()...)
	}
	if _, fetched := r.traffic(); !bytes.Equal(got, log) || fetched > 2*source.GetSize() {
		t.Errorf("fetched %d bytes of %d", fetched, source.GetSize())
	}
}

func TestABombIsRefusedAtTheLimit(t *testing.T) {
	frame := fixture.Zstd.Compress(bytes.Repeat([]byte("a\n"), 8<<20))
	r := newRig(t, func(c *Config) { c.Limits.Inflate = 20 << 20 })
	_, err := r.ReadText(t.Context(), &pb.ReadTextRequest{Source: r.zip(dataFile("bomb", bytes.Repeat(frame, 1000))), Path: "bomb", Window: lastLines(1)})
	if f := r.refused(err, pb.Reason_REASON_LIMIT); f.GetLimitFlag() != "--max-inflate-bytes" || f.GetReachedOffset() > 21<<20 {
		t.Errorf("got %v", f)
	}
}
