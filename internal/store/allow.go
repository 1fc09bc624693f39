package store

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// An AllowList says which URLs may be read. The zero value allows none.
type AllowList struct {
	prefixes []location
	any      bool
}

// AllowAny allows every URL that a caller names, and no redirect from it. It is
// for a service that only its own process can call.
func AllowAny() AllowList { return AllowList{any: true} }

// ParseAllowList allows the URLs below any of prefixes, compared on scheme,
// host, port and whole path segments.
func ParseAllowList(prefixes []string) (AllowList, error) {
	var list AllowList
	for i, prefix := range prefixes {
		u, err := url.Parse(prefix)
		if err != nil || u.RawQuery != "" || u.Fragment != "" || u.User != nil {
			// The prefix may be a pasted signed URL, so it is not quoted.
			return AllowList{}, fmt.Errorf("allowed prefix %d must be a URL with no user, query or fragment", i+1)
		}
		loc, err := locate(u)
		if err != nil {
			return AllowList{}, fmt.Errorf("allowed prefix %q: %w", prefix, err)
		}
		if last := len(loc.segments) - 1; last >= 0 && loc.segments[last] == "" {
			loc.segments = loc.segments[:last]
		}
		list.prefixes = append(list.prefixes, loc)
	}
	return list, nil
}

// Directories returns the paths of the list's file:// prefixes.
func (l AllowList) Directories() []string {
	var dirs []string
	for _, prefix := range l.prefixes {
		if prefix.scheme == "file" {
			dirs = append(dirs, "/"+strings.Join(prefix.segments, "/"))
		}
	}
	return dirs
}

func (l AllowList) check(u *url.URL) error {
	loc, err := locate(u)
	switch {
	case errors.Is(err, errDotSegment):
		return fmt.Errorf("%w: %w", ErrNotAllowed, err)
	case err != nil:
		return fmt.Errorf("%w: %w", ErrInvalid, err)
	case l.any, slices.ContainsFunc(l.prefixes, loc.isBelow):
		return nil
	}
	return fmt.Errorf("%w: the URL, on %s://%s, is below no --allow prefix", ErrNotAllowed, u.Scheme, u.Host)
}

// allowsRedirect judges a URL that storage chose and the caller did not.
func (l AllowList) allowsRedirect(u *url.URL) bool {
	l.any = false
	return isHTTP(u.Scheme) && l.check(u) == nil
}

// A location is a URL in the form in which it is compared.
type location struct {
	scheme, host string
	segments     []string // Percent-decoded.
}

var errDotSegment = errors.New(`the path has a "." or ".." segment`)

func locate(u *url.URL) (location, error) {
	loc := location{scheme: u.Scheme, host: u.Host} // Buckets can differ by case alone.
	switch u.Scheme {
	case "http":
		loc.host = net.JoinHostPort(lowerASCII(u.Hostname()), cmp.Or(u.Port(), "80"))
	case "https":
		loc.host = net.JoinHostPort(lowerASCII(u.Hostname()), cmp.Or(u.Port(), "443"))
	case "s3", "gs", "file":
		if u.RawQuery != "" || u.ForceQuery || u.Fragment != "" {
			return location{}, errors.New(`write a name's "?" as %3F and "#" as %23`)
		}
	default:
		return location{}, errors.New("the URL must start with https://, http://, s3://, gs:// or file:///")
	}
	switch {
	case u.User != nil:
		return location{}, errors.New("the URL must not hold a user name or password")
	case u.Scheme == "file" && (u.Host != "" || !strings.HasPrefix(u.Path, "/")):
		return location{}, errors.New("a file URL must have no host and an absolute path, as in file:///dir/")
	case u.Scheme != "file" && u.Hostname() == "":
		return location{}, errors.New("the URL has no host or bucket")
	case hasDotSegment(u.Path):
		return location{}, errDotSegment
	}
	// Split before decoding: to an HTTP server, %2F need not be a separator.
	for segment := range strings.SplitSeq(strings.TrimPrefix(u.EscapedPath(), "/"), "/") {
		decoded, _ := url.PathUnescape(segment) // EscapedPath is always valid.
		loc.segments = append(loc.segments, decoded)
	}
	return loc, nil
}

// lowerASCII leaves other letters alone: Unicode lowers "İ" to "i", but in DNS
// they are different hosts.
func lowerASCII(host string) string {
	lower := []byte(host)
	for i, c := range lower {
		if 'A' <= c && c <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	return string(lower)
}

// hasDotSegment looks for "." and ".." as any server on the way might come to
// see them: decoded again, split on backslashes, or cut at a ";" parameter.
func hasDotSegment(path string) bool {
	// Enough for any real chain of proxies. A path nested deeper is refused.
	const maxDecodings = 8
	for range maxDecodings {
		for segment := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' || r == '\\' }) {
			if name, _, _ := strings.Cut(segment, ";"); name == "." || name == ".." {
				return true
			}
		}
		if !strings.Contains(path, "%") {
			return false
		}
		decoded := percentEscape.ReplaceAllStringFunc(path, func(escape string) string {
			char, _ := url.PathUnescape(escape)
			return char
		})
		if decoded == path {
			return false
		}
		path = decoded
	}
	return true
}

var percentEscape = regexp.MustCompile(`%[[:xdigit:]]{2}`)

func (l location) isBelow(prefix location) bool {
	return l.scheme == prefix.scheme && l.host == prefix.host &&
		len(l.segments) > len(prefix.segments) && slices.Equal(l.segments[:len(prefix.segments)], prefix.segments)
}
