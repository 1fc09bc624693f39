// Package flagstest parses command lines for the tests of what flags configure.
package flagstest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/flags"
)

// All embeds every group, as a command may.
type All struct {
	flags.Common
	flags.Log
	flags.Limits
	flags.GitLab
	flags.Proxy
	flags.Listen
}

// TryParse parses args.
func TryParse(args ...string) (parsed All, err error) {
	_, err = kong.Must(&parsed, flags.Options("test", "")...).Parse(args)
	return parsed, err
}

// Parse is [TryParse] for args that must be valid.
func Parse(t *testing.T, args ...string) All {
	t.Helper()
	parsed, err := TryParse(args...)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

// WantError checks that err holds text.
func WantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("error = %v, want one with %q", err, text)
	}
}

// WriteFile returns the path of a temporary file with content.
func WriteFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
