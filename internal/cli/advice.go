package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"regexp"
	"strings"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/authz"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/client"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/glob"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

// maxSuggestions is how many near paths are worth reading at a prompt.
const maxSuggestions = 5

// An advisedError is an error with what to do about it, which is shown on a
// line of its own.
type advisedError struct {
	error
	advice string
}

func (e *advisedError) Unwrap() error { return e.error }

func advise(err error, format string, args ...any) error {
	return &advisedError{error: err, advice: fmt.Sprintf(format, args...)}
}

// explain adds advice to a failure of the service, where there is some.
func (a *archive) explain(err error) error {
	failure, ok := errors.AsType[*client.Error](err)
	if !ok {
		return err
	}
	switch reason, near := failure.GetReason(), failure.GetSuggestions(); {
	case failure.Unreachable():
		return advise(err, "check --proxy and its TLS settings, and that artifact-proxy listens there; without --proxy no service is needed")
	case failure.Unauthenticated():
		return advise(err, "set ARTIFACT_PROXY_TOKEN to the secret with which artifact-proxy was started")
	case reason == pb.Reason_REASON_SOURCE_NOT_ALLOWED && a.proxied:
		return advise(err, "start artifact-proxy with --allow %s", allowPrefix(a.grant))
	case reason == pb.Reason_REASON_SOURCE_UNAVAILABLE && strings.Contains(failure.Error(), "HTTP "):
		return advise(err, "storage answers, but is busy or failing; try again later")
	case reason == pb.Reason_REASON_SOURCE_UNAVAILABLE:
		return advise(err, "check DNS, firewalls and HTTPS_PROXY between the service and storage")
	case reason == pb.Reason_REASON_SOURCE_REDIRECTED:
		return advise(err, "have GitLab name storage by its final address, or add the redirect's target to artifact-proxy's --allow")
	case reason == pb.Reason_REASON_SOURCE_DENIED && a.grant.Storage() == authz.SignedURL:
		return advise(err, "storage refused a URL that GitLab had just signed; check GitLab's object storage keys and clock, and the bucket's policy")
	case reason == pb.Reason_REASON_LIMIT && failure.GetLimitFlag() != "":
		return advise(err, "%s", a.raise("--"+strings.TrimLeft(failure.GetLimitFlag(), "-")))
	case failure.GetInnerArchive():
		return advise(err, "to list its files: %s", a.source.listInside(failure.GetPath()))
	case failure.GetOnlyNul():
		return advise(err, "only a NUL makes it so: add -a to read it as UTF-8, or --encoding NAME; without --tail and --lines, cat gives its bytes")
	case reason == pb.Reason_REASON_BINARY:
		return advise(err, "without --tail and --lines, cat gives its bytes: %s", a.source.command("cat", failure.GetPath(), "-o", path.Base(failure.GetPath())))
	case reason == pb.Reason_REASON_NOT_A_FILE && failure.GetLinkTarget() != "":
		if target := path.Join(path.Dir(failure.GetPath()), failure.GetLinkTarget()); fs.ValidPath(target) && !path.IsAbs(failure.GetLinkTarget()) {
			return advise(err, "to read its target: %s", a.source.command("cat", target))
		}
		return advise(err, "its target lies outside the archive")
	case reason == pb.Reason_REASON_NOT_A_FILE:
		return advise(err, "to list it: %s", a.source.command("ls", glob.Quote(failure.GetPath())))
	case reason == pb.Reason_REASON_ENTRY_NOT_FOUND && len(near) > 0:
		return advise(err, "nearest paths: %s", strings.Join(near[:min(len(near), maxSuggestions)], ", "))
	}
	return err
}

// raise says where to raise the limits that flags set.
func (a *archive) raise(flags string) string {
	if a.proxied {
		return "raise " + flags + " of artifact-proxy, or leave out --proxy"
	}
	return "raise " + flags + "; artifact --help-all describes the limits"
}

var (
	// objectKey finds where GitLab's part of an object's path starts, in its
	// hashed and legacy layouts. The bucket and any configured prefix lie before.
	objectKey = regexp.MustCompile(`/(?:[0-9a-f]{2}/[0-9a-f]{2}/[0-9a-f]{64}|\d{4}_\d{2}/\d+/\d+)/`)
	// virtualHost matches a host whose first labels are the bucket's name.
	virtualHost = regexp.MustCompile(`\.(?:s3[.-]|storage\.googleapis\.com$)`)
)

// allowPrefix returns the narrowest --allow prefix that covers grant's archive
// and, for a job, those of all other jobs.
func allowPrefix(grant *authz.Grant) string {
	u, err := url.Parse(grant.Location().URL)
	if err != nil {
		return "PREFIX"
	}
	origin, whole := u.Scheme+"://"+u.Host, u.EscapedPath()
	switch key := objectKey.FindStringIndex(whole); {
	case grant.Storage() == authz.ServedByGitLab:
		const route = "/api/v4/projects/"
		root, _, _ := strings.Cut(whole, route)
		return origin + root + route
	case key != nil:
		return origin + whole[:key[0]+1]
	case grant.Storage() != authz.SignedURL:
		dir, _ := path.Split(whole)
		return origin + dir
	}
	if bucket, _, ok := strings.Cut(strings.TrimPrefix(whole, "/"), "/"); ok && !virtualHost.MatchString(u.Hostname()) {
		return origin + "/" + bucket + "/"
	}
	return origin + "/"
}
