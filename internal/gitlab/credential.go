package gitlab

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// A Credential is what one call presents to GitLab. The zero value is anonymous.
type Credential struct {
	token string
	ofJob bool
}

// Token returns the credential for an OAuth token or a personal, project or
// group access token. An empty token is anonymous.
func Token(token string) Credential { return Credential{token: strings.TrimSpace(token)} }

// JobToken returns the credential for a CI_JOB_TOKEN. An empty token is anonymous.
func JobToken(token string) Credential {
	return Credential{token: strings.TrimSpace(token), ofJob: true}
}

// Anonymous reports whether c has no token.
func (c Credential) Anonymous() bool { return c.token == "" }

// Header returns the HTTP header that carries c, or two empty strings.
func (c Credential) Header() (name, value string) {
	switch {
	case c.Anonymous():
		return "", ""
	case c.ofJob:
		return "JOB-TOKEN", c.token
	default:
		return "Authorization", "Bearer " + c.token
	}
}

// String tells credentials apart in a log by the start of the token's SHA-256.
func (c Credential) String() string {
	if c.Anonymous() {
		return "anonymous"
	}
	sum := sha256.Sum256([]byte(c.token))
	return fmt.Sprintf("token:%x", sum[:4])
}

// GoString keeps the token out of %#v.
func (c Credential) GoString() string { return c.String() }

func (c Credential) wellFormed() bool {
	return !strings.ContainsFunc(c.token, func(r rune) bool { return r <= ' ' || r > '~' })
}

// quote makes text from a server fit for an error: short, on one line, and
// without the token, should the server have echoed it.
func (c Credential) quote(text string) string {
	if !c.Anonymous() {
		text = strings.ReplaceAll(text, c.token, "[token]")
	}
	return fmt.Sprintf("%.*q", maxQuoted, text)
}
