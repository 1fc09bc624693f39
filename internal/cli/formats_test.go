package cli

import (
	"archive/zip"
	"bytes"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

const threeLines = "start\nERROR disk full\nend\n"

func inner(name string, data []byte) fixture.File { return fixture.File{Name: name, Data: data} }

// rawZip holds threeLines under each header, as it stands.
func rawZip(t *testing.T, headers ...zip.FileHeader) []byte {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for _, header := range headers {
		create := w.CreateHeader
		if header.Method != zip.Store {
			create, header.CompressedSize64, header.UncompressedSize64 = w.CreateRaw, uint64(len(threeLines)), uint64(len(threeLines))
		}
		content, err := create(&header)
		must(t, err)
		_, err = content.Write([]byte(threeLines))
		must(t, err)
	}
	must(t, w.Close())
	return archive.Bytes()
}

// follow runs the command that ends the first note to hold a phrase. No word of it has a space.
func (r result) follow(t *testing.T, phrase string) result {
	t.Helper()
	_, rest, _ := strings.Cut(r.stderr, phrase)
	line, _, _ := strings.Cut(rest, "\n")
	_, command, found := strings.Cut(line, ": artifact ")
	if !found {
		t.Fatalf("no command follows %q in %q", phrase, r.stderr)
	}
	return run(t, strings.Fields(strings.ReplaceAll(command, "'", ""))...)
}

func TestInnerArchives(t *testing.T) {
	trace := fixture.Zip(file("net.txt", "status 500\n"))
	zip := localZip(t,
		inner("logs.tar.gz", fixture.Deflate.Compress(fixture.Tar(file("api.log", "FATAL boom\n"), fixture.File{Name: "latest", Link: "api.log"}))),
		inner("a/trace.zip", trace), inner("b/trace.zip", trace),
		inner("report.zip", fixture.Zip(inner("a/trace.zip", trace))),
	)
	run(t, "ls", zip, "logs.tar.gz!/**").prints(t, "          11  logs.tar.gz!/api.log\n           0  logs.tar.gz!/latest  [symlink to api.log]\n")
	run(t, "grep", "FATAL", zip, "logs.tar.gz!/*.log").prints(t, "logs.tar.gz!/api.log:1:FATAL boom\n")
	run(t, "grep", "500", zip, "**/trace.zip!/**").prints(t, "a/trace.zip!/net.txt:1:status 500\nb/trace.zip!/net.txt:1:status 500\n")
	run(t, "cat", zip, "report.zip!/a/trace.zip!/net.txt").prints(t, "status 500\n")

	missed := run(t, "grep", "-i", "fatal", zip)
	missed.ends(t, exitFailure, "4 files not opened (inner archive)")
	holds(t, missed.follow(t, "to look inside").stdout, "api.log:1:FATAL boom\n")
	holds(t, run(t, "cat", zip, "logs.tar.gz", "--tail=1").follow(t, "to list its files").stdout, "api.log")
	link := run(t, "cat", zip, "logs.tar.gz!/latest")
	link.ends(t, exitFailure, `symbolic link to "api.log"`)
	link.follow(t, "to read its target").prints(t, "FATAL boom\n")
	run(t, "grep", "500", zip, "*.zip!/*/*.zip!/**", "--max-inner-depth=1").ends(t, exitFailure, "past a limit", "--max-inner-depth")
}

func TestCompressedAndCutShort(t *testing.T) {
	gz := fixture.Gzip([]byte("start\nERROR last words\n"))
	tar := fixture.Tar(file("whole.log", threeLines), file("half.log", strings.Repeat("line\n", 1000)))
	archive := localZip(t,
		inner("a.log.gz", gz[:len(gz)-8]), inner("more.log.gz", append(gz, "killed\n"...)), inner("cut.tar", tar[:2036]),
		fixture.File{Name: "bzip2.log", Data: []byte(threeLines), Method: fixture.Bzip2},
		fixture.File{Name: "xz.log", Data: []byte(threeLines), Method: fixture.XZ},
		inner("z.log.zst", fixture.Zstd.Compress([]byte(threeLines))),
	)
	for _, tt := range []struct{ args, stdout, note string }{
		{"grep ERROR ZIP a.log.gz", "a.log.gz:2:ERROR last words\n", "cut short"},
		{"cat ZIP a.log.gz --tail 1", "ERROR last words\n", "cut short"},
		{"grep ERROR ZIP more.log.gz", "more.log.gz:2:ERROR last words\n", "other bytes after"},
		{"cat ZIP cut.tar!/half.log", strings.Repeat("line\n", 100), "cut short"},
		{"ls ZIP cut.tar!/half.log", "         500  cut.tar!/half.log\n", "cut short"},
		{"cat ZIP bzip2.log", threeLines, ""},
		{"cat ZIP xz.log", threeLines, ""},
		{"cat ZIP z.log.zst --lines 1:", threeLines, ""},
	} {
		got := run(t, strings.Fields(strings.Replace(tt.args, "ZIP", archive, 1))...)
		if got.ends(t, 0, tt.note); got.stdout != tt.stdout {
			t.Errorf("%s: got %q, want %q", tt.args, got.stdout, tt.stdout)
		}
	}
	const lzma = 14
	run(t, "grep", "a", save(t, rawZip(t, zip.FileHeader{Name: "lzma.log", Method: lzma}))).follow(t, "to see why").ends(t, exitFailure, "LZMA")
	broken := run(t, "ls", localZip(t, file("bad.zip", "junk")), "*.zip!/**")
	broken.ends(t, exitFailure, "not fully listed (corrupt): bad.zip")
	broken.follow(t, "to see the fault").ends(t, exitFailure, "too few for a zip file")
	run(t, "grep", "a", corruptZip(t)).follow(t, "to see the fault").ends(t, exitFailure, "bad.txt")
}

func TestTextAsAPersonSeesIt(t *testing.T) {
	var progress string
	for i := range 300 {
		progress += fmt.Sprintf("\r%3d%%|%40s| %d/300", i/3, "", i)
	}
	zip := localZip(t,
		file("sgr0.log", "\x1b[31mFAIL\x1b(B\x1b[m test_a\n"),
		file("link.log", "warning [\x1b]8;;https://example.com\a-Wunused\x1b]8;;\a] here\n"),
		file("cr.log", "start\n"+progress+"\r\x1b[KERROR disk full\nend\n"),
		file("title.log", "\x1b]0;title\a\x1b[31ma\u202eb\x1b[m\r\n"),
	)
	run(t, "grep", "FAIL test_a", zip).prints(t, "sgr0.log:1:FAIL test_a\n")
	run(t, "grep", "-F", "[-Wunused] here", zip).prints(t, "link.log:1:warning [-Wunused] here\n")
	run(t, "grep", "-o", "^ERROR", zip).prints(t, "cr.log:2:ERROR\n")

	plain := run(t, "cat", zip, "cr.log", "--tail=2", "--plain")
	if plain.ends(t, 0, "--plain dropped"); plain.stdout != "ERROR disk full\nend\n" {
		t.Errorf("--plain gives %q", plain.stdout)
	}
	raw := run(t, "cat", zip, "cr.log", "--tail=2")
	raw.ends(t, 0, "--plain leaves them out")
	holds(t, raw.stdout, progress)

	runOnTerminal(t, "cat", zip, "title.log", "--tail=1").prints(t, `a\u202eb`+"\n")
	runOnTerminal(t, "cat", zip, "sgr0.log", "--tail=1", "--no-plain").prints(t, run(t, "cat", zip, "sgr0.log").stdout)
}

func TestEncodings(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String("ERROR disk full\r\n")
	must(t, err)
	zip := localZip(t,
		file("cp1252.log", "start\nPr\xfcfung: 5 \x80\n"),
		file("nul.log", "start\n\x00\nERROR disk full\n"),
		file("long.log", strings.Repeat("a line of plain UTF-8 text\n", 400)+utf16),
	)
	holds(t, run(t, "grep", "ERROR", zip, "long.log").stdout, "long.log:401:ERROR disk full\n")
	run(t, "grep", "absent", zip, "long.log").ends(t, exitFailure, "--encoding utf-16le")
	run(t, "grep", "Prüfung", zip, "cp1252.log").follow(t, "name it").prints(t, "cp1252.log:2:Prüfung: 5 €\n")
	holds(t, run(t, "grep", "ERROR", zip, "nul.log").follow(t, "to read as text").stdout, "nul.log:3:ERROR disk full\n")

	run(t, "cat", zip, "cp1252.log", "--tail=1").ends(t, 0, "--encoding")
	run(t, "cat", zip, "cp1252.log", "--encoding=windows-1252").prints(t, "start\nPrüfung: 5 €\n")
	run(t, "cat", zip, "nul.log", "--tail=1").ends(t, exitFailure, "add -a")
	run(t, "cat", zip, "nul.log", "--tail=1", "-a").prints(t, "ERROR disk full\n")
	run(t, "cat", zip, "nul.log", "--encoding=klingon").ends(t, exitFailure, "klingon")
}

func TestNames(t *testing.T) {
	const unix = 3 << 8
	archive := save(t, rawZip(t,
		zip.FileHeader{Name: "logs/Pru\u0308fung.log"},
		zip.FileHeader{Name: "dos/Pr\x81fung.log", NonUTF8: true},
		zip.FileHeader{Name: `units/dev-by\x2dlabel.log`, CreatorVersion: unix},
		zip.FileHeader{Name: "twice.log"}, zip.FileHeader{Name: "twice.log"},
		zip.FileHeader{Name: "app/[id]/page.log"},
		zip.FileHeader{Name: "results/junit.xml"},
	))
	run(t, "cat", archive, "logs/Pr\u00fcfung.log").prints(t, threeLines)
	run(t, "ls", archive, "dos").prints(t, "          26  dos/Prüfung.log\n")
	run(t, "ls", archive, "units/*.log").prints(t, `          26  units/dev-by\x2dlabel.log`+"\n")
	run(t, "ls", archive).ends(t, 0, "twice.log: a second entry has this name")
	run(t, "cat", archive, "twice.log").ends(t, 0, "a second entry")
	run(t, "grep", "ERROR", archive, "app/[id]/*.log").prints(t, "app/[id]/page.log:2:ERROR disk full\n")
	run(t, "cat", archive, "junit.xml").ends(t, exitFailure, "results/junit.xml")
}
