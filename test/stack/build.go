package stack

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// BinVariable names a directory that holds the three commands, such as /usr/bin
// once the package is installed. If it is set, [Build] builds nothing.
const BinVariable = "ARTIFACT_PROXY_TEST_BIN"

// Binaries is a directory that holds artifact-proxy, artifact-mcp and artifact.
type Binaries string

// Build builds the commands of the module around the working directory into its
// .cache directory, with the race detector if this program has it. Commands that
// are up to date are not linked again.
//
// Call it from a test, not from TestMain: only then does "go test" see which
// sources were used, and run the tests again when one changes.
func Build(ctx context.Context) (Binaries, error) {
	if dir := os.Getenv(BinVariable); dir != "" {
		dir, err := filepath.Abs(dir)
		return Binaries(dir), err
	}
	gomod, err := exec.CommandContext(ctx, "go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("finding the module: %w", err)
	}
	root := filepath.Dir(strings.TrimSpace(string(gomod)))
	if err := visitSources(root); err != nil {
		return "", fmt.Errorf("run this inside the repository, or set %s: %w", BinVariable, err)
	}

	dir, cgo := filepath.Join(root, ".cache", "bin"), "0"
	if Race {
		dir, cgo = dir+"-race", "1"
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	build := exec.CommandContext(ctx, "go", "build", fmt.Sprint("-race=", Race), "-buildvcs=false", "-o", dir, "./cmd/...")
	build.Dir = root
	// Linked beside its destination, a command arrives by a rename, so another
	// program that is building or running it never sees half a file.
	build.Env = append(os.Environ(), "CGO_ENABLED="+cgo, "GOTMPDIR="+dir)
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the commands: %w\n%s", err, out)
	}
	return Binaries(dir), nil
}

// visitSources puts the sizes and times of the product's files into the key under
// which "go test" caches a result. It does not see what a child process reads.
func visitSources(root string) error {
	for _, name := range []string{"go.mod", "go.sum", "cmd", "internal", "proto"} {
		err := filepath.WalkDir(filepath.Join(root, name), func(_ string, _ fs.DirEntry, err error) error { return err })
		if err != nil {
			return err
		}
	}
	return nil
}

// Command prepares the named command. Its environment is env and nothing of the
// caller's, so no real token, proxy or cloud credential reaches it.
func (b Binaries) Command(name string, env []string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(string(b), name), args...)
	cmd.Env = append([]string{
		"AWS_EC2_METADATA_DISABLED=true",
		"GORACE=halt_on_error=1 atexit_sleep_ms=0",
	}, env...)
	DieWithParent(cmd)
	return cmd
}
