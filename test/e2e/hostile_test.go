package e2e

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

const (
	// smallMemory is the least --max-memory. The process must stay under twice that.
	smallMemory = 64 * mib

	bombName = "bomb.log"
	// A bomb is this many pieces of 1 MiB.
	bombPieces = 6 << 10
	bombSize   = bombPieces * mib
)

// deployCapped starts a service with tight limits. When the test ends it must have
// kept to them, and must still serve an ordinary archive.
func deployCapped(t *testing.T, more ...string) *world {
	t.Helper()
	w := deploy(t, append([]string{fmt.Sprint("--max-memory=", smallMemory), "--max-inflate-bytes=96MiB"}, more...)...)
	t.Cleanup(func() {
		wantPeakUnder(t, w.Proxy, 2*smallMemory)
		// The test's own context has ended.
		r, err := w.try(context.Background(), w.Session, "get_artifact_file", file(w.upload(sample()), sampleName))
		if err != nil || r.Content != fixture.SampleText {
			t.Errorf("afterwards an ordinary read gives %q, %v", r.Content, err)
		}
	})
	return w
}

// rawZip holds one entry whose sizes are taken on trust.
func rawZip(t *testing.T, method uint16, compressed []byte, size uint64) []byte {
	var b bytes.Buffer
	zw := zip.NewWriter(&b)
	entry, err := zw.CreateRaw(&zip.FileHeader{Name: bombName, Method: method, CompressedSize64: uint64(len(compressed)), UncompressedSize64: size})
	check(t, err)
	_, err = entry.Write(compressed)
	check(t, err)
	check(t, zw.Close())
	return b.Bytes()
}

// deflated returns a deflate stream of piece, repeated.
func deflated(t *testing.T, piece []byte, repeats int) []byte {
	var b bytes.Buffer
	fw, err := flate.NewWriter(&b, flate.DefaultCompression)
	check(t, err)
	_, err = fw.Write(piece)
	check(t, err)
	check(t, fw.Flush())
	const lastBlock = "\x01\x00\x00\xff\xff"
	return append(bytes.Repeat(b.Bytes(), repeats), lastBlock...)
}

func TestBombs(t *testing.T) {
	t.Parallel()
	encoder, err := zstd.NewWriter(nil)
	check(t, err)
	for kind, build := range map[string]func(piece []byte) []byte{
		"deflate": func(piece []byte) []byte { return rawZip(t, zip.Deflate, deflated(t, piece, bombPieces), bombSize) },
		"zstd": func(piece []byte) []byte {
			return rawZip(t, zstd.ZipMethodWinZip, bytes.Repeat(encoder.EncodeAll(piece, nil), bombPieces), bombSize)
		},
		"gzip inside deflate": func(piece []byte) []byte {
			return fixture.Zip(fixture.File{Name: bombName, Data: bytes.Repeat(fixture.Gzip(piece), bombPieces)})
		},
	} {
		for shape, letter := range map[string]string{"one line": "a", "empty lines": "\n"} {
			t.Run(kind+", "+shape, func(t *testing.T) {
				piece := bytes.Repeat([]byte(letter), mib)
				w := deployCapped(t)
				job := w.upload(build(piece))
				w.wantFile(file(job, bombName, "byte_limit", 1000), piece[:1000])
				w.wantRefusal("get_artifact_file", file(job, bombName, "tail_lines", 1), "--max-inflate-bytes", w.downloadURL(job))
				if found := w.call("search_artifact_files", inJob(job, "pattern", "needle")); found.Stopped != "byte_limit" || found.NextCursor == "" {
					t.Errorf("the search stopped as %q with the cursor %q", found.Stopped, found.NextCursor)
				}
			})
		}
	}
}

func TestBombsThatLie(t *testing.T) {
	t.Parallel()
	w := deployCapped(t)
	job := w.upload(rawZip(t, zip.Deflate, deflated(t, bytes.Repeat([]byte("a"), mib), bombPieces), 100))
	w.wantRefusal("get_artifact_file", file(job, bombName), "corrupt", w.downloadURL(job))

	// A frame that asks for a window of 2 GiB, and then repeats one letter.
	const frame = "\x28\xb5\x2f\xfd" + "\x00\xa8" + "\x03\x00\x10a"
	job = w.upload(rawZip(t, zstd.ZipMethodWinZip, []byte(frame), bombSize))
	w.wantRefusal("get_artifact_file", file(job, bombName), "window", w.downloadURL(job))
}

// withDirectory replaces the directory of a zip, and ends it with zip64 records
// that declare the given figures.
func withDirectory(archive, directory []byte, entries, size uint64) []byte {
	le := binary.LittleEndian
	start := le.Uint32(archive[len(archive)-endSize+endDirectoryAt:])
	b := slices.Concat(archive[:start], directory)
	end64 := uint64(len(b))
	b = append(le.AppendUint64(append(b, "PK\x06\x06"...), 44), 45, 0, 45, 0, 0, 0, 0, 0, 0, 0, 0, 0)
	for _, field := range []uint64{entries, entries, size, uint64(start)} {
		b = le.AppendUint64(b, field)
	}
	b = le.AppendUint32(le.AppendUint64(append(b, "PK\x06\x07\x00\x00\x00\x00"...), end64), 1)
	return append(b, "PK\x05\x06\x00\x00\x00\x00"+strings.Repeat("\xff", 12)+"\x00\x00"...)
}

func directoryOf(archive []byte) []byte {
	end := len(archive) - endSize
	return archive[end-int(directorySize(archive)) : end]
}

func TestOverlappingEntries(t *testing.T) {
	t.Parallel()
	// These names for the same 16 MiB would be over 300 GiB.
	const names = 20_000
	kernel := fixture.Zip(fixture.File{Name: bombName, Data: bytes.Repeat([]byte("a\n"), 8*mib)})
	var directory []byte
	for i := range names {
		directory = append(directory, bytes.Replace(directoryOf(kernel), []byte(bombName), fmt.Appendf(nil, "%0*d", len(bombName), i), 1)...)
	}
	w := deployCapped(t)
	job := w.upload(withDirectory(kernel, directory, names, uint64(len(directory))))
	found := w.call("search_artifact_files", inJob(job, "pattern", "needle"))
	if len(found.Skipped) != 1 || found.Skipped[0].Reason != "corrupt" || found.Skipped[0].Files != names-1 || found.Stopped != "complete" {
		t.Errorf("the search stopped as %q and skipped %v, want all but one file as corrupt", found.Stopped, found.Skipped)
	}
	w.wantRefusal("get_artifact_file", file(job, "00000005"), "corrupt", "overlap")
}

func TestForgedDirectories(t *testing.T) {
	t.Parallel()
	directory, entries := directoryOf(sample()), uint64(len(fixture.Sample()))
	size := uint64(len(directory))
	w := deployCapped(t)
	w.wantFile(file(w.upload(withDirectory(sample(), directory, entries, size)), sampleName), []byte(fixture.SampleText))
	for _, tt := range []struct {
		entries, size uint64
		cause         string
	}{
		{1 << 40, size, "corrupt"},
		{1_999_999, size, "corrupt"},
		{entries, 1 << 40, "corrupt"},
		{entries, 255 * mib, "corrupt"},
		{1<<64 - 1, 1<<64 - 1, "corrupt"},
	} {
		job := w.upload(withDirectory(sample(), directory, tt.entries, tt.size))
		w.wantRefusal("list_artifact_files", inJob(job), tt.cause, w.downloadURL(job))
	}
}

// The refusal comes from the first read, and names the flag.
func TestDirectoryPastALimit(t *testing.T) {
	t.Parallel()
	for flag, value := range map[string]string{"--max-entries": "199999", "--max-directory-bytes": "16MiB"} {
		t.Run(flag, func(t *testing.T) {
			w := deployCapped(t, flag+"="+value)
			job := w.upload(files200k().zip)
			w.wantRefusal("list_artifact_files", inJob(job), flag, w.downloadURL(job))
			w.wantCost("the refusal", anyNumber, 2*mib)
		})
	}
}

func TestInnerArchivesGoThreeLevelsDeep(t *testing.T) {
	t.Parallel()
	wrap := func(inner []byte) []byte { return fixture.Zip(fixture.File{Name: "a.zip", Data: inner}) }
	w := deployCapped(t)
	w.wantFile(file(w.upload(wrap(wrap(wrap(sample())))), "a.zip!/a.zip!/a.zip!/"+sampleName), []byte(fixture.SampleText))
	w.wantRefusal("get_artifact_file", file(w.upload(wrap(wrap(wrap(wrap(sample()))))), "a.zip!/a.zip!/a.zip!/a.zip!/"+sampleName), "--max-inner-depth")
}

// A matcher that backtracks would finish none of these within --call-timeout.
func TestPathologicalGlobsAndPatterns(t *testing.T) {
	t.Parallel()
	w := deployCapped(t)
	job := w.upload(fixture.Zip(
		fixture.File{Name: strings.Repeat("a", 250), Data: bytes.Repeat([]byte("a"), 100<<10)},
		fixture.File{Name: strings.Repeat("a/", 200) + "a"},
	))
	for _, glob := range []string{
		strings.Repeat("*a", 100) + "[b]",
		strings.Repeat("**/a/", 60) + "[b]",
		strings.Repeat("**/", 100) + "[b]",
		strings.Repeat("*{a,aa}", 6) + "[b]",
		strings.Repeat("**/{a,*}/", 6) + "[b]",
		strings.Repeat("*{a}", 100) + "[b]",
	} {
		if list := w.call("list_artifact_files", inJob(job, "glob", glob)); list.TotalFiles != 0 {
			t.Errorf("%s matches %v", glob, list.Files)
		}
	}
	w.wantRefusal("list_artifact_files", inJob(job, "glob", strings.Repeat("{a,b}", 40)), "glob", "alternatives")
	w.wantRefusal("list_artifact_files", inJob(job, "glob", strings.Repeat("*", 10_000)), "glob")

	for _, pattern := range []string{`(a*)*[bc]`, `(a|aa)+\d`, `^(a+)+\s$`, strings.Repeat("a?", 30) + strings.Repeat("a", 30) + `\d`} {
		if found := w.call("search_artifact_files", inJob(job, "pattern", pattern)); len(found.Matches) != 0 || found.Stopped != "complete" {
			t.Errorf("%s stopped as %q with %d matches", pattern, found.Stopped, len(found.Matches))
		}
	}
	for _, pattern := range []string{`((a{1000}){1000}){1000}`, strings.Repeat(`\pL{1000}`, 100), strings.Repeat("(", 50_000)} {
		w.wantRefusal("search_artifact_files", inJob(job, "pattern", pattern), "pattern")
	}
}

func TestSearchStopsAtTheTimeLimit(t *testing.T) {
	t.Parallel()
	w := deployCapped(t, "--max-call-time=500ms", "--max-inflate-bytes=8GiB")
	job := w.addJob(fakegitlab.Job{Archive: huge()})
	w.call("list_artifact_files", inJob(job))
	if found := w.call("search_artifact_files", inJob(job, "pattern", `\w{40}\d{40}`)); found.Stopped != "time_limit" || found.NextCursor == "" {
		t.Errorf("the search stopped as %q with the cursor %q", found.Stopped, found.NextCursor)
	}
}
