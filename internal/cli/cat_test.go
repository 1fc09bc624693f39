package cli

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

func TestCatIsExact(t *testing.T) {
	data, gz := string(fixture.Random(1, 3<<20)), string(fixture.Gzip([]byte("text\n")))
	zip := localZip(t, file("data", data), file("a.gz", gz), file("empty", ""), file("bad", "a\xffb\n"))
	run(t, "cat", zip, "data").prints(t, data)
	run(t, "cat", zip, "data", "--offset=2000000").prints(t, data[2000000:])
	run(t, "cat", zip, "data", "--offset=5", "--length=7").prints(t, data[5:12])
	run(t, "cat", zip, "data", "--length=0").prints(t, "")
	run(t, "cat", zip, "data", "--offset=9000000").prints(t, "")
	run(t, "cat", zip, "a.gz").prints(t, gz)
	run(t, "cat", zip, "empty").prints(t, "")
	run(t, "cat", zip, "empty", "--tail=3").prints(t, "")
	run(t, "cat", zip, "bad").prints(t, "a\xffb\n")
	run(t, "cat", zip, "bad", "--tail=1").ends(t, 0, "U+FFFD")
	run(t, "cat", zip, "data", "--tail=1").ends(t, exitFailure, "without --tail")
	run(t, "cat", zip, "Data").ends(t, exitFailure, "not found", "data")
}

func TestCatFetchesOnlyTheFile(t *testing.T) {
	store := bucket.New(bucket.Options{})
	defer store.Close()
	store.Put("huge.zip", fixture.NewHuge())
	run(t, "cat", store.SignedURL("huge.zip"), fixture.HugeBefore).prints(t, fixture.HugeBefore+"\n")
	if sent := store.BytesSent(); sent > 3<<20 {
		t.Errorf("fetched %d bytes", sent)
	}
}

func TestCatRenewsSignature(t *testing.T) {
	data := fixture.Random(1, 48<<20)
	gl := startGitLab(t, fakegitlab.Options{}, fakegitlab.Redirect, fixture.File{Name: "data", Data: data, Method: fixture.Store})
	signIn(t, gl)
	// More is left after the first write than the service reads ahead.
	var stdout, stderr strings.Builder
	expire := writerFunc(func(p []byte) (int, error) {
		if stdout.Len() == 0 {
			gl.Bucket.ExpireURLs()
		}
		return stdout.Write(p)
	})
	status := Run(t.Context(), []string{"cat", gl.JobURL(jobID), "data"}, Output{Writer: expire}, Output{Writer: &stderr})
	result{stdout.String(), stderr.String(), status}.prints(t, string(data))
	if n := len(gl.Requests()); n != 3 {
		t.Errorf("%d requests to GitLab, want one for the job and two for its archive", n)
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestCatLines(t *testing.T) {
	// Several windows long, with a line longer than two of them and no last newline.
	var lines []string
	for i := range 30_000 {
		lines = append(lines, fmt.Sprintf("%d größe 上 %s\r\n", i+1, strings.Repeat("-", i%120)))
	}
	lines[100] = strings.Repeat("é", 1<<20+9) + "\n"
	lines[29_000] = "\n"
	lines = append(lines, "end")
	text, n := strings.Join(lines, ""), len(lines)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(text))
	must(t, err)

	for _, f := range []fixture.File{
		file("deflated", text),
		{Name: "stored", Data: []byte(text), Method: fixture.Store},
		{Name: "utf16", Data: utf16, Method: fixture.Store},
		{Name: "gzip", Data: fixture.Gzip([]byte(text[:1000]), []byte(text[1000:]))},
	} {
		t.Run(f.Name, func(t *testing.T) {
			zip := localZip(t, f)
			for _, tail := range []int{0, 1, 3, 20_000, n - 101, n - 100, n, n + 1} {
				run(t, "cat", zip, f.Name, "--tail", strconv.Itoa(tail)).prints(t, strings.Join(lines[max(0, n-tail):], ""))
			}
			for arg, want := range map[string][]string{
				"2": lines[1:2], ":3": lines[:3], "101:101": lines[100:101], "99:25000": lines[98:25000],
				"5:": lines[4:], "29999:40000": lines[29998:], "40000:": nil,
			} {
				run(t, "cat", zip, f.Name, "--lines", arg).prints(t, strings.Join(want, ""))
			}
		})
	}
}

func TestReadsGoOnPastLimit(t *testing.T) {
	gl := startGitLab(t, fakegitlab.Options{}, fakegitlab.Redirect, file("log", string(fixture.LogBytes(1, 12<<20))+"the end\n"))
	signIn(t, gl)
	job := gl.JobURL(jobID)
	run(t, "cat", job, "log", "--tail=1", "--max-inflate-bytes=4MiB").prints(t, "the end\n")
	run(t, "grep", "-l", "^the end", job, "--max-inflate-bytes=4MiB").prints(t, "log\n")

	tarball := fixture.Gzip(fixture.Tar(inner("a", fixture.LogBytes(1, 12<<20)), file("b", "b\n")))
	run(t, "ls", localZip(t, inner("t.tgz", tarball)), "t.tgz!/b", "--max-inflate-bytes=4MiB").prints(t, "           2  t.tgz!/b\n")
}

func TestAllLinesOfZstdCostOnePass(t *testing.T) {
	log := fixture.LogBytes(1, 48<<20)
	archive := fixture.Zip(fixture.File{Name: "log", Data: log, Method: fixture.Zstd})
	store := bucket.New(bucket.Options{})
	defer store.Close()
	store.Put("a.zip", bucket.Bytes(archive))
	run(t, "cat", store.SignedURL("a.zip"), "log", "--lines=1:").prints(t, string(log))
	if requests, sent := len(store.Requests()), store.BytesSent(); requests > 30 || sent > int64(len(archive))+3<<20 {
		t.Errorf("%d requests for %d bytes of an archive of %d", requests, sent, len(archive))
	}
}

func TestLinesToTheEndAreReadAsInWindows(t *testing.T) {
	text := string(fixture.LogBytes(1, 1<<20)) + strings.Repeat("é上😀\n", 100_000) + strings.Repeat("😀\xf0\x9f\x98é\xff\x80\n", 100_000) + "original\xe4\xb8"
	for _, method := range []fixture.Method{fixture.Store, fixture.Deflate} {
		zip := localZip(t, fixture.File{Name: "a", Data: []byte(text), Method: method})
		streamed := run(t, "cat", zip, "a", "--lines=2:")
		if streamed.ends(t, 0, "U+FFFD"); streamed != run(t, "cat", zip, "a", "--lines=2:999999") {
			t.Errorf("method %d: the text differs", method)
		}
	}
	stored := fixture.Zip(fixture.File{Name: "a", Data: []byte(text), Method: fixture.Store})
	run(t, "cat", save(t, bytes.Replace(stored, []byte("original"), []byte("modified"), 1)), "a", "--lines=1:").ends(t, exitFailure, "CRC")
}

// hasOnly asserts the names and contents of the files in dir.
func hasOnly(t *testing.T, dir string, want map[string]string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	got := map[string]string{}
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		must(t, err)
		got[entry.Name()] = string(content)
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("the directory holds %.40q, want %q", got, want)
	}
}

func TestCatToFile(t *testing.T) {
	zip, dir := corruptZip(t), t.TempDir()
	t.Chdir(dir)
	must(t, os.WriteFile("old", []byte("old"), 0o700))
	must(t, os.Symlink("old", "link"))

	for _, name := range []string{"new", "old"} {
		run(t, "cat", zip, "bad.txt", "-o", name).ends(t, exitFailure, "bad.txt")
		run(t, "cat", zip, "missing", "-o", name).ends(t, exitFailure, "not found")
	}
	hasOnly(t, dir, map[string]string{"old": "old", "link": "old"})

	run(t, "cat", zip, "good.txt", "-o", "new").prints(t, "")
	run(t, "cat", zip, "good.txt", "-o", "link", "--tail=1").prints(t, "")
	hasOnly(t, dir, map[string]string{"new": "needle\n", "old": "needle\n", "link": "needle\n"})
	if info, err := os.Stat("old"); err != nil || info.Mode() != 0o700 {
		t.Errorf("the replaced file is %v, %v", info, err)
	}

	run(t, "cat", zip, "good.txt", "-o", os.DevNull).prints(t, "")
	run(t, "cat", zip, "good.txt", "-o", "/dev/stdout").prints(t, "needle\n")
	run(t, "cat", zip, "good.txt", "-o", ".").ends(t, exitFailure, "is a directory")
	run(t, "cat", zip, "good.txt", "-o", "no/such").ends(t, exitFailure, "cannot create no/such")
	runOnTerminal(t, "cat", zip, "good.txt", "-o", "new").ends(t, 0, "100% [====================] 7 B of 7 B")

	opened, err := os.OpenFile("new", os.O_WRONLY|os.O_APPEND, 0)
	must(t, err)
	defer opened.Close()
	run(t, "cat", zip, "good.txt", "-o", fmt.Sprintf("/dev/fd/%d", opened.Fd())).prints(t, "")
	hasOnly(t, dir, map[string]string{"new": "needle\nneedle\n", "old": "needle\n", "link": "needle\n"})
}

func TestInterruptKeepsOldFile(t *testing.T) {
	store := bucket.New(bucket.Options{})
	defer store.Close()
	store.Put("huge.zip", fixture.NewHuge())
	dir := t.TempDir()
	old := filepath.Join(dir, "old")
	must(t, os.WriteFile(old, []byte("old"), 0o600))

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	store.SetFaults(func(n int, _ *http.Request) bucket.Fault {
		if n == 40 { // Well into the file.
			interrupt()
		}
		return bucket.Fault{}
	})
	if got := runOn(ctx, false, "cat", store.SignedURL("huge.zip"), fixture.HugeFiller, "-o", old); got != (result{status: exitInterrupted}) {
		t.Errorf("got %+v", got)
	}
	hasOnly(t, dir, map[string]string{"old": "old"})
}
