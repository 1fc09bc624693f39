package gitlab_test

import (
	"net/http"
	"strings"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
	fake "gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
)

func from(peer string, forwarded ...string) gitlab.Credential {
	return dev.From(&http.Request{RemoteAddr: peer, Header: http.Header{"X-Forwarded-For": forwarded}})
}

func TestForwardedFor(t *testing.T) {
	for want, cred := range map[string]gitlab.Credential{
		"":                                   from("@"),
		"192.0.2.1":                          from("[::ffff:192.0.2.1]:5"),
		"192.0.2.2":                          from("@", "192.0.2.2"),
		"192.0.2.1, 192.0.2.2, ::2, fe80::1": from("[fe80::1%eth0]:5", "192.0.2.1,192.0.2.2:80", "::2"),
		"192.0.2.2, 127.0.0.1":               from("127.0.0.1:5", "192.0.2.1, unknown, 192.0.2.2"),
		strings.Repeat("::2, ", 15) + "::1":  from("[::1]:5", strings.Repeat(",::2", 1000)),
	} {
		if got := cred.ForwardedFor(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestIPRestriction(t *testing.T) {
	const office, outside, server = "192.0.2.7", "203.0.113.9", "192.0.2.1"
	for name, tt := range map[string]struct {
		cred             gitlab.Credential
		trusted, allowed bool
	}{
		"from the office":       {from(office + ":5"), true, true},
		"through a local proxy": {from("127.0.0.1:5", office), true, true},
		"from outside":          {from(outside + ":5"), true, false},
		"with a made-up header": {from(outside+":5", office), true, false},
		// GitLab then judges the server's own address.
		"through a server that GitLab does not trust": {from(outside + ":5"), false, true},
	} {
		options := fake.Options{PeerAddress: server}
		if tt.trusted {
			options.TrustedProxies = []string{server + "/32"}
		}
		gl, c := start(t, options)
		gl.UpdateProject(42, func(p *fake.Project) { p.AllowedIPs = []string{"192.0.2.0/24"} })
		errs := eachRoute(t.Context(), c, tt.cred)
		for _, route := range []string{"archive", "job", "rules", "log"} {
			if (errs[route] == nil) != tt.allowed {
				t.Errorf("%s, %s: %v", name, route, errs[route])
			}
		}
	}
}

func TestPassingFaultIsRetried(t *testing.T) {
	gl, c := start(t, fake.Options{})
	gl.FailNext(2, fake.BadGateway())
	if _, err := c.LocateArchive(t.Context(), dev, "42", 7); err != nil || len(gl.Requests()) != 3 {
		t.Errorf("%v after %d requests", err, len(gl.Requests()))
	}
	for _, lasting := range []http.Handler{fake.RateLimited(1), fake.Answer(503, "text/plain", "", "Retry-After", "60")} {
		gl.FailNext(1, lasting)
		if _, err := c.LocateArchive(t.Context(), dev, "42", 7); err == nil {
			t.Error("GitLab was asked again, though it said when to come back")
		}
	}
}
