package gitlab

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	// maxErrorBody holds any error that GitLab or a store sends.
	maxErrorBody = 64 << 10
	// maxQuoted is how many characters of a server's message an error repeats.
	maxQuoted = 200

	useToken = "use an access token with the read_api scope"
)

// A failure is an answer that was not a success.
type failure struct {
	cred   Credential
	status int
	header http.Header
	body   string

	// These come from a JSON body: message from a handler, code and description
	// from the token and parameter checks.
	message, code, description string
}

// readFailure consumes and closes the body of resp.
func readFailure(resp *http.Response, cred Credential) *failure {
	defer resp.Body.Close()
	// The status is enough to go on if the body is cut short or is not JSON.
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBody))
	var parsed struct {
		Message     string         `json:"message"`
		Code        string         `json:"error"`
		Description string         `json:"error_description"`
		GraphQL     []graphQLError `json:"errors"`
	}
	_ = json.Unmarshal(body, &parsed)
	if len(parsed.GraphQL) > 0 {
		parsed.Message = parsed.GraphQL[0].Message
	}
	return &failure{
		cred: cred, status: resp.StatusCode, header: resp.Header, body: string(body),
		message: parsed.Message, code: parsed.Code, description: parsed.Description,
	}
}

// denied reports whether GitLab's own handler said "missing" or "forbidden".
func (f *failure) denied() bool {
	return f.status == http.StatusNotFound && f.message != "" ||
		f.status == http.StatusForbidden && f.message == "403 Forbidden"
}

// or returns notFound for a denial, and otherwise the fault.
func (f *failure) or(notFound error) error {
	switch {
	case !f.denied():
		return f.fault()
	case f.cred.ofJob && !f.cred.Anonymous() && f.message == "404 Project Not Found":
		return fmt.Errorf("%w; a job token gets this answer, even for its own project, for anything but a download by job id, "+
			"and for that too on Enterprise Edition without Premium: check the URL, or %s", notFound, useToken)
	}
	return notFound
}

func (f *failure) fault() error {
	said := cmp.Or(f.description, f.message, f.code)
	switch {
	case f.status == http.StatusTooManyRequests:
		return &RateLimitError{RetryAfter: retryAfter(f.header)}
	case f.status >= http.StatusInternalServerError && isHTML(f.header):
		return fmt.Errorf("%w: it sent an HTML error page (HTTP %d) and may be restarting; try again in a minute", ErrUnavailable, f.status)
	case f.status >= http.StatusInternalServerError:
		return fmt.Errorf("%w (HTTP %d); try again in a minute", ErrUnavailable, f.status)
	case f.status/100 == 3:
		return fmt.Errorf("%w: a redirect (HTTP %d) to %s, which is not followed with a token; set the GitLab URL to the address that serves the API",
			ErrUnexpected, f.status, f.cred.quote(originOf(f.header.Get("Location"))))
	case said == "":
		return notAPI(f.status, f.header)
	case f.status == http.StatusUnauthorized:
		return f.tokenFault()
	case f.code == "insufficient_granular_scope", f.status == http.StatusForbidden && strings.Contains(said, "fine-grained"):
		return fmt.Errorf("%w: %s; use a fine-grained token that has it, as a group may turn every other kind away", ErrTokenScope, f.cred.quote(said))
	case f.code == "insufficient_scope":
		return fmt.Errorf("%w; %s", ErrTokenScope, useToken)
	case f.status == http.StatusForbidden && f.cred.ofJob:
		return fmt.Errorf("%w: %s; add this pipeline's project to that project's job token allowlist, with the right to read jobs, or %s",
			ErrRefused, f.cred.quote(said), useToken)
	case f.status == http.StatusForbidden:
		return fmt.Errorf("%w: %s; ask the project's owner or GitLab's administrator", ErrRefused, f.cred.quote(said))
	case f.status == http.StatusBadRequest:
		return fmt.Errorf("%w: %s", ErrBadRequest, f.cred.quote(said))
	}
	return fmt.Errorf("%w (HTTP %d): %s; check the GitLab URL", ErrUnexpected, f.status, f.cred.quote(said))
}

func (f *failure) tokenFault() error {
	switch {
	case f.cred.Anonymous():
		return fmt.Errorf("%w; %s", ErrTokenMissing, useToken)
	case strings.Contains(f.description, "expired"):
		return fmt.Errorf("%w; refresh it or create a new one", ErrTokenExpired)
	case strings.Contains(f.description, "revoked"):
		return fmt.Errorf("%w; create a new one", ErrTokenRevoked)
	case f.cred.ofJob:
		return fmt.Errorf("%w: a job token works only while its job runs, and only for downloads; %s", ErrTokenInvalid, useToken)
	case f.description != "":
		return fmt.Errorf("%w: %s", ErrTokenInvalid, f.cred.quote(f.description))
	}
	return fmt.Errorf("%w; check that it is current, was made on this GitLab and has the read_api scope", ErrTokenInvalid)
}

// notAPI describes an answer that GitLab's API cannot have written.
func notAPI(status int, header http.Header) error {
	what := "something other than the expected JSON"
	if isHTML(header) {
		what = "an HTML page"
	}
	return fmt.Errorf("%w: %s (HTTP %d); check the GitLab URL, and that no sign-in page or firewall stands before the API", ErrUnexpected, what, status)
}

// transportFault describes a request or a body that did not complete.
func transportFault(ctx context.Context, cred Credential, err error) error {
	var certErr *tls.CertificateVerificationError
	var netErr net.Error
	switch {
	case errors.Is(ctx.Err(), context.Canceled) && !errors.Is(context.Cause(ctx), errSilence):
		return ctx.Err()
	case ctx.Err() != nil, errors.As(err, &netErr) && netErr.Timeout():
		return fmt.Errorf("%w; it may be overloaded, so try again in a minute", ErrTimeout)
	case errors.As(err, &certErr):
		return fmt.Errorf("%w: %w; for a private certificate authority, set GITLAB_CA_CERT_PATH", ErrUnavailable, certErr)
	}
	return fmt.Errorf("%w: the connection failed with %s; check the GitLab URL and the network, then try again", ErrUnavailable, cred.quote(err.Error()))
}

func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(value); err == nil {
		return max(0, time.Until(at).Round(time.Second))
	}
	return 0
}

func mediaType(header http.Header) string {
	// A malformed type is as good as none.
	name, _, _ := mime.ParseMediaType(header.Get("Content-Type"))
	return name
}

func isHTML(header http.Header) bool { return mediaType(header) == "text/html" }

// originOf drops the parts of a URL that may be secret.
func originOf(location string) string {
	u, err := parseWebURL(location)
	if err != nil {
		return "another page"
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host}).String()
}
