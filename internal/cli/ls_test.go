package cli

import (
	"fmt"
	"hash/crc32"
	"strings"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

func TestLs(t *testing.T) {
	zip := localZip(t,
		fixture.File{Name: "logs/"},
		fixture.File{Name: "logs/<a>.log", Data: []byte("hello\n"), Method: fixture.Store},
		fixture.File{Name: "latest", Link: "logs"},
		fixture.File{Name: "trace.zip", Data: fixture.Zip(file("in.txt", "abc"))},
	)
	run(t, "ls", zip, "l*{,/**}").prints(t, "           4  latest  [symlink]\n           0  logs/\n           6  logs/<a>.log\n")
	run(t, "ls", zip, "trace.zip!/**").prints(t, "           3  trace.zip!/in.txt\n")
	run(t, "ls", "--json", zip, "**/*.log").prints(t, fmt.Sprintf(
		`{"path":"logs/<a>.log","type":"file","size":6,"compressed_size":6,"crc32":"%08x"}`+"\n", crc32.ChecksumIEEE([]byte("hello\n"))))
	run(t, "ls", zip, "*.log").ends(t, exitFailure, "'**/*.log'")
	run(t, "ls", zip, "logs/*.log", "**/*.log", "latest").prints(t, "           6  logs/<a>.log\n           4  latest  [symlink]\n")
	run(t, "ls", zip, "logs", "typo").ends(t, exitFailure, "'typo'")
	run(t, "ls", "-h", localZip(t, file("a", strings.Repeat("a", 1536)))).prints(t, "     1.5 KiB  a\n")
	holds(t, run(t, "ls", "-lh", zip, "logs/*.log").stdout, "rw-r--r--  20", "6 B  logs/<a>.log\n")
	run(t, "ls", localZip(t)).prints(t, "")
}

func TestLsJoinsPages(t *testing.T) {
	many := fixture.NewMany(1, listPage+5)
	var want strings.Builder
	for i := range many.Len() {
		fmt.Fprintf(&want, "%12d  %s\n", len(many.Content(i)), many.Name(i))
	}
	run(t, "ls", save(t, many.Zip())).prints(t, want.String())
}
