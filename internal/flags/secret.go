package flags

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

// readSecret returns the variable name, or the content of the file that name_FILE
// names, without surrounding white space. It is "" if neither is set. Secrets
// are never flags, which every user of the machine can read.
func readSecret(name string) (string, error) {
	value, path := strings.TrimSpace(os.Getenv(name)), os.Getenv(name+"_FILE")
	if path == "" {
		return value, nil
	}
	if value != "" {
		return "", fmt.Errorf("set %s or %[1]s_FILE, not both", name)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		// The path is left out: it may be the secret, set in the wrong variable.
		return "", fmt.Errorf("cannot read the file that %s_FILE names: %w", name, errors.Unwrap(err))
	}
	if value = strings.TrimSpace(string(content)); value == "" {
		return "", fmt.Errorf("the file that %s_FILE names is empty", name)
	}
	return value, nil
}

// ProxyToken returns the secret that artifact-proxy shares with its clients, or
// "" if none is set.
func ProxyToken() (string, error) {
	token, err := readSecret("ARTIFACT_PROXY_TOKEN")
	if strings.ContainsFunc(token, func(r rune) bool { return r < ' ' || r > '~' }) {
		return "", errors.New("ARTIFACT_PROXY_TOKEN must be one line of printable ASCII, as from `openssl rand -hex 32`")
	}
	return token, err
}
