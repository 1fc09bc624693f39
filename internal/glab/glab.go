// Package glab takes GitLab's address and a token from glab, GitLab's own
// command line, so that someone who has signed in there has nothing to paste.
//
// It runs glab rather than read its files: the token may be in a keyring, and
// only glab may refresh one.
package glab

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
)

const (
	// timeout leaves time to unlock a keyring or to refresh a token.
	timeout = 15 * time.Second
	// memory is how long a token is used before glab is asked again, since its
	// user may have signed out, or in as someone else.
	memory = time.Minute
	// expiryMargin lets a token outlive the requests that it is fetched for.
	expiryMargin = 10 * time.Second
)

var (
	// hostVariables name glab's GitLab, the first that is set.
	hostVariables = []string{"GITLAB_HOST", "GITLAB_URI", "GL_HOST"}
	// tokenVariables hold a token that glab would give out for any host at all.
	tokenVariables = []string{"GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN", "OAUTH_TOKEN"}
)

// URL returns the GitLab that glab's variables name, or "" if none is set.
func URL() string {
	for _, name := range hostVariables {
		switch host := strings.TrimSpace(os.Getenv(name)); {
		case strings.Contains(host, "://"):
			return host
		case host != "":
			return "https://" + host
		}
	}
	return ""
}

// A Helper asks glab for the token of one GitLab. It is safe for concurrent use.
type Helper struct {
	base string

	mu    sync.Mutex
	cred  gitlab.Credential
	until time.Time
}

// NewHelper returns a Helper for the GitLab that client calls. That must be one
// that the user configured, never one that only a pasted URL names: glab may
// answer for any host with a token that was meant for another.
func NewHelper(client *gitlab.Client) *Helper { return &Helper{base: client.BaseURL()} }

// Credential returns glab's token. It is anonymous if glab is not installed, or
// is not signed in to this GitLab.
func (h *Helper) Credential() gitlab.Credential {
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Now().Before(h.until) {
		return h.cred
	}
	token, expiry := h.ask()
	h.cred = gitlab.Token(token)
	if token != "" {
		h.until = time.Now().Add(memory)
	}
	if due := expiry.Add(-expiryMargin); !expiry.IsZero() && due.Before(h.until) {
		h.until = due
	}
	return h.cred
}

func (h *Helper) ask() (token string, expiry time.Time) {
	var answer struct {
		InstanceURL string `json:"instance_url"`
		Token       struct {
			Type, Token string
			Expiry      time.Time `json:"expiry_timestamp"`
		}
	}
	// Whatever its exit status, only glab's output tells how it went.
	out := h.run("", "auth", "credential-helper")
	if json.NewDecoder(bytes.NewReader(out)).Decode(&answer) != nil {
		return h.askAsGit(), time.Time{}
	}
	// A token that glab sends over HTTPS is not sent in the clear.
	named, err := gitlab.New(gitlab.Config{URL: cmp.Or(answer.InstanceURL, "none")})
	if err != nil || named.BaseURL() != h.base || answer.Token.Type != "pat" && answer.Token.Type != "oauth2" {
		return "", time.Time{}
	}
	return answer.Token.Token, answer.Token.Expiry
}

// askAsGit serves for releases before 1.85, which speak only Git's protocol. That
// does not say whether glab would use plain HTTP, so it is for HTTPS alone.
func (h *Helper) askAsGit() string {
	u, err := url.Parse(h.base)
	if err != nil || u.Scheme != "https" {
		return ""
	}
	for line := range strings.Lines(string(h.run("protocol=https\nhost="+u.Host+"\n\n", "auth", "git-credential", "get"))) {
		if token, ok := strings.CutPrefix(line, "password="); ok {
			return strings.TrimSpace(token)
		}
	}
	return ""
}

// run returns what glab prints, which is nothing if it is not installed.
func (h *Helper) run(input string, args ...string) []byte {
	// No caller may cancel it: ending glab while it refreshes a token would sign its user out.
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "glab", args...)
	cmd.Stdin, cmd.WaitDelay = strings.NewReader(input), time.Second
	// Outside any repository, no remote or local setting can choose another host.
	cmd.Dir = string(os.PathSeparator)
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(tokenVariables, name)
	}), hostVariables[0]+"="+h.base, "GIT_DIR="+os.DevNull, "GLAB_CHECK_UPDATE=false", "GLAB_SEND_TELEMETRY=false")
	out, _ := cmd.Output()
	return out
}
