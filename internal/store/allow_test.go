package store_test

import (
	"errors"
	"net/url"
	"path"
	"slices"
	"strings"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store/internal/storetest"
)

// opener returns a function that judges sources. It can make no request.
func opener(tb testing.TB, allow store.AllowList) func(store.Address) error {
	tb.Helper()
	idle := backendFunc(nil)
	s := storetest.NewStore(store.Config{Allow: allow, Backends: map[string]store.Backend{"http": idle, "https": idle, "s3": idle, "gs": idle, "file": idle}})
	return func(src store.Address) error {
		_, err := s.Open(src, budget.Unlimited)
		return err
	}
}

func allowing(tb testing.TB, prefixes ...string) store.AllowList {
	tb.Helper()
	allow, err := store.ParseAllowList(prefixes)
	if err != nil {
		tb.Fatal(err)
	}
	return allow
}

func TestAllowList(t *testing.T) {
	open := opener(t, allowing(t, "https://files.test/dir/", "http://[::1]:9000/a b", "s3://bucket/", "gs://bucket/x/y", "file:///srv/data/"))
	for want, urls := range map[error][]string{
		nil: {
			"https://files.test/dir/a.zip?sig=secret", "HTTPS://FILES.test:443/dir/sub/a.zip", "https://files.test/%64ir/a.zip",
			"https://files.test/dir/..a/b../.../.c", "https://files.test/dir/a?next=../..", "http://[::1]:9000/a%20b/c",
			"s3://bucket/a%3F.zip", "gs://bucket/x/y/z", "file:///srv/data/100%25.zip",
		},
		store.ErrNotAllowed: {
			"http://files.test/dir/a?sig=secret", "http://files.test:443/dir/a", "https://files.test:8443/dir/a", "http://[::1]/a%20b/c",
			"https://files.test.other.test/dir/a", "https://sub.files.test/dir/a", "https://fİles.test/dir/a",
			"https://files.test/dir", "https://files.test/dir2/a", "https://files.test/DIR/a", "https://files.test/dir%2Fa",
			"https://files.test//dir/a", "https://files.test/?/dir/a", "https://files.test#/dir/a",
			"s3://bucket2/a", "s3://Bucket/a", "gs://bucket/a", "gs://bucket/x/yz", "file:///srv/database/a",
		},
		store.ErrInvalid: {
			"", "/srv/data/a", "ftp://files.test/dir/a", "https:files.test/dir/a", "https:///dir/a",
			"https://user:secret@files.test/dir/a", "https://files.test@other.test/dir/a",
			"https://files.test/dir/%zz?sig=secret", "https://files.test/dir/a\n?sig=secret",
			"s3://bucket/", "s3://bucket/a?versionId=1", "gs://bucket/x/y/z#1", "file://host/srv/data/a", "file:srv/data/a",
		},
	} {
		for _, u := range urls {
			t.Run(u, func(t *testing.T) {
				if err := open(store.Address{URL: u}); want == nil {
					must(t, err)
				} else {
					storetest.WantError(t, err, want)
				}
			})
		}
	}
	storetest.WantError(t, opener(t, store.AllowList{})(store.Address{URL: "https://files.test/a"}), store.ErrNotAllowed)
}

func TestDotSegmentsAreRefused(t *testing.T) {
	dots := []string{".", "%2e", "%2E", "%252e", "%25252E", "%25%32%65", "%" + strings.Repeat("25", 20) + "2e"}
	segments := slices.Clone(dots)
	for _, first := range dots {
		for _, second := range dots {
			segments = append(segments, first+second)
		}
	}
	for _, prefix := range []string{"https://files.test/dir/", "s3://bucket/dir/", "gs://bucket/dir/", "file:///dir/"} {
		for _, open := range []func(store.Address) error{opener(t, allowing(t, prefix)), opener(t, store.AllowAny())} {
			for _, segment := range segments {
				for _, before := range []string{"", "a/", "a%2F", "a%252f", `a\`, "a%5C"} {
					for _, after := range []string{"", "/b", "%2fb", `\b`, "%255cb", ";x/b", "%3Bx/b"} {
						if u := prefix + before + segment + after; !errors.Is(open(store.Address{URL: u}), store.ErrNotAllowed) {
							t.Fatalf("%s is not refused", u)
						}
					}
				}
			}
		}
	}
}

func TestParseAllowList(t *testing.T) {
	for _, prefix := range []string{"", "files.test/dir", "/dir", "file://dir/", "s3://", "https://h/a/../b", "https://h/a?sig=secret", "https://u:secret@h/", "https://h/#secret"} {
		if _, err := store.ParseAllowList([]string{prefix}); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("ParseAllowList(%q) gave the error %v", prefix, err)
		}
	}
	got := allowing(t, "file:///a%20b/c/", "s3://bucket/d", "file:///e", "file:///").Directories()
	if want := []string{"/a b/c", "/e", "/"}; !slices.Equal(got, want) {
		t.Errorf("Directories = %q, want %q", got, want)
	}
}

func TestOpenRefusesBadSources(t *testing.T) {
	open := opener(t, store.AllowAny())
	for _, src := range []store.Address{
		{URL: "https://h/a", Size: -1},
		{URL: "https://h/a", Credential: store.Credential{Header: "Host", Value: "secret"}},
		{URL: "https://h/a", Credential: store.Credential{Value: "secret"}},
		{URL: "https://h/a", Credential: store.Credential{Header: "Authorization", Value: "secret\r\nRange: bytes=0-"}},
		{URL: "s3://b/a", Credential: store.Credential{Header: "Authorization", Value: "secret"}},
	} {
		storetest.WantError(t, open(src), store.ErrInvalid)
	}
	_, err := storetest.Over("s3", backendFunc(nil)).Open(store.Address{URL: "gs://b/a"}, budget.Unlimited)
	storetest.WantError(t, err, store.ErrInvalid, "not supported")
}

// FuzzAllowList checks that an allowed URL stays below its prefix for a server
// that decodes and cleans its path, however many times.
func FuzzAllowList(f *testing.F) {
	for _, seed := range []string{"/dir/a", "/dir/%2e%2e/a", `/dir/a\..\..\b`, "/dir/..;/a", "/dir/%252e./a", "@h/dir/a", ":443/dir/a?b#c", "/dir/é%2f.."} {
		f.Add("https://files.test" + seed)
	}
	open := opener(f, allowing(f, "https://files.test/dir/"))
	f.Fuzz(func(t *testing.T, raw string) {
		if open(store.Address{URL: raw}) != nil {
			return
		}
		u, err := url.Parse(raw)
		must(t, err)
		host := strings.TrimSuffix(strings.TrimSuffix(u.Host, ":443"), ":")
		if u.Scheme != "https" || u.User != nil || len(host) != len("files.test") || !strings.EqualFold(host, "files.test") {
			t.Fatalf("%q is allowed on another origin", raw)
		}
		for seen, last := u.Path, ""; err == nil && seen != last; seen, err = url.PathUnescape(seen) {
			if last = seen; !strings.HasPrefix(path.Clean(strings.ReplaceAll(seen, `\`, "/"))+"/", "/dir/") {
				t.Fatalf("%q is allowed, and can be read as %q", raw, seen)
			}
		}
	})
}
