package gitlab

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

const (
	forwardedForHeader = "X-Forwarded-For"
	// maxHops is more proxies than any request passes.
	maxHops = 16
)

// A Credential is what one call presents to GitLab. The zero value is anonymous.
type Credential struct {
	token        string
	ofJob        bool
	forwardedFor string
}

// Token returns the credential for an OAuth token or a personal, project or
// group access token. An empty token is anonymous.
func Token(token string) Credential { return Credential{token: strings.TrimSpace(token)} }

// JobToken returns the credential for a CI_JOB_TOKEN. An empty token is anonymous.
func JobToken(token string) Credential {
	return Credential{token: strings.TrimSpace(token), ofJob: true}
}

// From returns c for the caller who sent r. As a reverse proxy does, it adds r's
// peer to the addresses in r's X-Forwarded-For. GitLab reads them from the right
// and stops at the first that it does not trust, so a caller gains nothing by
// inventing some.
func (c Credential) From(r *http.Request) Credential {
	var hops []string
	// A peer on a Unix socket has no address.
	if peer, ok := parseHop(r.RemoteAddr); ok {
		hops = append(hops, peer)
	}
	for rest := strings.Join(r.Header.Values(forwardedForHeader), ","); len(hops) < maxHops; {
		comma := strings.LastIndexByte(rest, ',')
		// GitLab would pass over what is no address, and believe what stands before it.
		hop, ok := parseHop(strings.TrimSpace(rest[comma+1:]))
		if !ok {
			break
		}
		hops, rest = append(hops, hop), rest[:max(comma, 0)]
	}
	slices.Reverse(hops)
	c.forwardedFor = strings.Join(hops, ", ")
	return c
}

// parseHop reads an IP address, with or without a port.
func parseHop(text string) (string, bool) {
	addr, err := netip.ParseAddr(text)
	if withPort, portErr := netip.ParseAddrPort(text); portErr == nil {
		addr, err = withPort.Addr(), nil
	}
	return addr.Unmap().WithZone("").String(), err == nil
}

// ForwardedFor returns the X-Forwarded-For header that goes with c, or "".
func (c Credential) ForwardedFor() string { return c.forwardedFor }

// Key identifies c's token without holding it.
func (c Credential) Key() [sha256.Size]byte { return sha256.Sum256([]byte(c.token)) }

// Anonymous reports whether c has no token.
func (c Credential) Anonymous() bool { return c.token == "" }

// OfUser reports whether c has a token other than a job's.
func (c Credential) OfUser() bool { return !c.Anonymous() && !c.ofJob }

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
	sum := c.Key()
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
