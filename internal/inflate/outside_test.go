package inflate

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// TestStreamsFromOtherPrograms runs the programs that ARTIFACT_PROXY_TEST_PIGZ and
// ARTIFACT_PROXY_TEST_7ZIP name. On one thread pigz writes zlib's own stream, and at
// level 11 Zopfli's.
func TestStreamsFromOtherPrograms(t *testing.T) {
	content := append(logText(1<<20), mixture(1<<20)...)
	for _, tt := range []struct {
		program, args string
		size          int
	}{
		{"PIGZ", "-p1 -b4096 -1", whole},
		{"PIGZ", "-p1 -b4096 -6", whole},
		{"PIGZ", "-p1 -b4096 -9", whole},
		{"PIGZ", "-p1 --huffman", whole},
		{"PIGZ", "-p1 --rle", whole},
		{"PIGZ", "-p2", whole},
		{"PIGZ", "-p2 --independent -b32", whole},
		{"PIGZ", "-p2 --rsyncable", whole},
		{"PIGZ", "-p1 -11 --iterations 1", 200 << 10},
		{"7ZIP", "a -tgzip -si -so -an -mx1", whole},
		{"7ZIP", "a -tgzip -si -so -an -mx7", whole},
	} {
		t.Run(tt.program+" "+tt.args, func(t *testing.T) {
			variable := "ARTIFACT_PROXY_TEST_" + tt.program
			if os.Getenv(variable) == "" {
				t.Skip(variable + " is not set")
			}
			content := content[max(0, len(content)-tt.size):]
			cmd := exec.CommandContext(t.Context(), os.Getenv(variable), strings.Fields(tt.args)...)
			cmd.Stdin, cmd.Stderr = bytes.NewReader(content), t.Output()
			file, err := cmd.Output()
			if err != nil {
				t.Fatal(err)
			}
			afterHeader := bytes.NewReader(file)
			if _, err := gzip.NewReader(afterHeader); err != nil {
				t.Fatal(err)
			}
			stream, _ := io.ReadAll(afterHeader)
			if got := checkSound(t, stream, content); got.helped == 0 && tt.size == whole {
				t.Error("no worker helped")
			}
		})
	}
}
