package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

func TestGrep(t *testing.T) {
	zip := localZip(t,
		file("a", "hit\n2\nhit\nhit\n5\n6\nhit\n8\n9\n10\nhit\n12\n"),
		file("d/b", "1\r\n\x1b[31mh\x1b[0mit h.t\r\nHIT"),
	)
	for args, want := range map[string]string{
		"hit":         "a:1:hit|a:3:hit|a:4:hit|a:7:hit|a:11:hit|d/b:2:hit h.t",
		"-i ^hit$":    "a:1:hit|a:3:hit|a:4:hit|a:7:hit|a:11:hit|d/b:3:HIT",
		"-F h.t":      "d/b:2:hit h.t",
		"-il hit":     "a|d/b",
		"-l -C1 hit":  "a|d/b",
		"-C0 hit":     "a:1:hit|--|a:3:hit|a:4:hit|--|a:7:hit|--|a:11:hit|--|d/b:2:hit h.t",
		"-C 1 hit":    "a:1:hit|a-2-2|a:3:hit|a:4:hit|a-5-5|a-6-6|a:7:hit|a-8-8|--|a-10-10|a:11:hit|a-12-12|--|d/b-1-1|d/b:2:hit h.t|d/b-3-HIT",
		"-C3 ^(2|5)$": "a-1-hit|a:2:2|a-3-hit|a-4-hit|a:5:5|a-6-6|a-7-hit|a-8-8",
	} {
		t.Run(args, func(t *testing.T) {
			run(t, append(strings.Fields("grep "+args), zip)...).prints(t, strings.ReplaceAll(want, "|", "\n")+"\n")
		})
	}
	if got := run(t, "grep", "absent", zip, "d/*"); got != (result{status: exitFailure}) {
		t.Errorf("no match: %+v", got)
	}
	run(t, "grep", "hit", zip, "b").ends(t, exitTrouble, "'**/b'")
	run(t, "grep", "hit", zip, "d").prints(t, "d/b:2:hit h.t\n")
	run(t, "grep", "(", zip).ends(t, exitTrouble, "pattern")
	run(t, "grep", "-hoN", "-e", "h\\.t", "-e", "^12", zip, "d", "a").prints(t, "12\nh.t\n")
	run(t, "grep", "hit", zip, "d", "typo").ends(t, exitTrouble, "'typo'")
	run(t, "grep", "hit", zip, "--include=*.go").ends(t, exitFailure, "no file was selected")
	run(t, "grep", `hit\|HIT`, zip).ends(t, exitFailure, "basic grep")
	run(t, "grep", `hit|2\nhit`, zip).ends(t, 0, "one line at a time")
}

func TestGrepSaysWhatItLeftOut(t *testing.T) {
	zip := localZip(t,
		file("a.bin", "needle\x00"),
		fixture.File{Name: "link", Link: "needle"},
		file("long", strings.Repeat("x", 50_000)+"needle"+strings.Repeat("y", 50_000)),
	)
	got := runOnTerminal(t, "grep", "--color=never", "needle", zip)
	got.ends(t, 0, "1 file not searched (binary): a.bin\n", "): link\n")
	holds(t, got.stdout, "long:1:", "xneedley", clippedMark+"\n")

	got = run(t, "grep", "needle", corruptZip(t))
	got.ends(t, exitTrouble, "(corrupt): bad.txt")
	holds(t, got.stdout, "good.txt:1:needle\n")
}

func TestGrepColour(t *testing.T) {
	zip := localZip(t, file("a", "a hit.\n"))
	const (
		bare = "a:1:a hit.\n"
		// As GNU grep writes it.
		coloured = "\x1b[35m\x1b[Ka\x1b[m\x1b[K\x1b[36m\x1b[K:\x1b[m\x1b[K\x1b[32m\x1b[K1\x1b[m\x1b[K\x1b[36m\x1b[K:\x1b[m\x1b[Ka \x1b[01;31m\x1b[Khit\x1b[m\x1b[K.\n"
	)
	runOnTerminal(t, "grep", "hit", zip).prints(t, coloured)
	runOnTerminal(t, "grep", "--color=never", "hit", zip).prints(t, bare)
	runOnTerminal(t, "grep", "--color", "never", "hit", zip).prints(t, bare)
	runOnTerminal(t, "grep", "--color", "hit", zip).prints(t, coloured)
	t.Setenv("NO_COLOR", "1")
	runOnTerminal(t, "grep", "hit", zip).prints(t, bare)
	run(t, "grep", "--color=always", "hit", zip).prints(t, coloured)
}

func TestLongLine(t *testing.T) {
	line := strings.Repeat(strings.Repeat(`{"status":"passed"},`, 15_000)+`{"status":"failed"},`, 3)
	zip := localZip(t, file("r.json", "1\n"+line+"\n3\n"))
	run(t, "grep", `"status":"failed"`, zip).prints(t, "r.json:2:"+line+"\n")
	got := runOnTerminal(t, "grep", "--color=never", "-C1", `"status":"failed"`, zip)
	if strings.Count(got.stdout, "failed") != 3 || strings.Count(got.stdout, "\n") != 5 || len(got.stdout) > 2000 {
		t.Errorf("a terminal gets %d bytes: %.2000s", len(got.stdout), got.stdout)
	}
	runOnTerminal(t, "grep", "--color=never", "-o", "failed", zip).prints(t, strings.Repeat("r.json:2:failed\n", 3))
	runOnTerminal(t, "grep", "--color=never", "-c", "failed", zip).prints(t, "r.json:1\n")
}

func TestAgainstGNUGrep(t *testing.T) {
	grep, dir := program(t, "GREP"), t.TempDir()
	files := []fixture.File{
		file("a.log", "error one\nwarn\nError two, error three\n\nerrors\nok\nok\nok\n--- FAIL: x\nan_error\nerror\nok\nlast error"),
		file("empty.txt", ""),
		file("logs/b.log", "ok\n"+strings.Repeat("padding ", 300)+"error ab abc\nerror\nerror\nfine a.c\ngröße GRÖSSE\n"),
		file("logs/c.txt", "nothing\nat all\n"),
		file("vendor/d.log", "error\n"),
	}
	var names []string
	for _, f := range files {
		must(t, os.MkdirAll(filepath.Join(dir, filepath.Dir(f.Name)), 0o700))
		must(t, os.WriteFile(filepath.Join(dir, f.Name), f.Data, 0o600))
		names = append(names, f.Name)
	}
	zip := localZip(t, files...)
	patterns := [][]string{
		{"error"}, {"absent"}, {""}, {"^$"}, {"ab|abc"}, {`\<err`}, {"o*"}, {"GRÖ.E"}, {"warn\nfine"},
		{"-e", "--- FAIL", "-e", "a.c"}, {"-e", "", "-e", "ok"},
	}
	for _, flags := range []string{
		"", "-i", "-v", "-w", "-x", "-o", "-c", "-l", "-L", "-q", "-h", "-F", "-m0", "-m1", "-m -1", "-A1", "-B 2", "-C1", "-C0", "-C2 -A0",
		"-iw", "-vc", "-vl", "-vx", "-vo", "-oh", "-ow", "-oi", "-ch", "-cl", "-cm2", "-vm2", "-om1", "-m1 -A2", "-vC1", "-oC1", "-hA1", "-Fx", "-Fw", "-hH", "-RnsI",
		"--include=*.log", "--exclude=*.log", "--include *.log --exclude b*", "-c --include=[a-c].*",
	} {
		for _, pattern := range patterns {
			if flags == "-vc" && pattern[0] == "" {
				continue // GNU grep sees that nothing can be selected, and leaves out the zeros.
			}
			args := append(strings.Fields(flags), pattern...)
			syntax := "-rnHE"
			if strings.HasPrefix(flags, "-F") {
				syntax = "-rnH"
			}
			cmd := exec.Command(grep, slices.Concat([]string{syntax}, args, names)...)
			cmd.Dir, cmd.Env = dir, []string{"LC_ALL=C.UTF-8"}
			want, _ := cmd.Output() // The status is compared.
			got := run(t, slices.Concat([]string{"grep", syntax}, args, []string{zip})...)
			if got.stdout != string(want) || got.status != cmd.ProcessState.ExitCode() {
				t.Errorf("%q: status %d, %.300q\nGNU grep: status %d, %.300q", args, got.status, got.stdout+got.stderr, cmd.ProcessState.ExitCode(), want)
			}
		}
	}
	run(t, "grep", "-l", "error", zip, "--exclude-dir=vendor/", "--exclude-dir", "lo*").prints(t, "a.log\n")
}
