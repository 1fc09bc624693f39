package cli

import (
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
}

func TestGrepSaysWhatItLeftOut(t *testing.T) {
	zip := localZip(t,
		file("a.bin", "needle\x00"),
		fixture.File{Name: "link", Link: "needle"},
		file("long", strings.Repeat("x", 50_000)+"needle"+strings.Repeat("y", 50_000)),
	)
	got := run(t, "grep", "needle", zip)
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
	t.Setenv("NO_COLOR", "1")
	runOnTerminal(t, "grep", "hit", zip).prints(t, bare)
	run(t, "grep", "--color=always", "hit", zip).prints(t, coloured)
}
