package bucket_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
)

const digits = "0123456789"

type answer struct {
	status int
	header http.Header
	body   string
	err    error
}

func start(t *testing.T, opts bucket.Options) *bucket.Server {
	b := bucket.New(opts)
	t.Cleanup(b.Close)
	b.Put("a b/c", bucket.Bytes(digits))
	return b
}

func send(ctx context.Context, method, url string, header ...string) (*http.Response, error) {
	r, err := http.NewRequestWithContext(ctx, method, url, nil)
	if err != nil {
		return nil, err
	}
	for pair := range slices.Chunk(header, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	return (&http.Transport{DisableCompression: true, DisableKeepAlives: true}).RoundTrip(r)
}

func fetch(t *testing.T, method, url string, header ...string) answer {
	resp, err := send(t.Context(), method, url, header...)
	if err != nil {
		return answer{err: err}
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return answer{resp.StatusCode, resp.Header, string(body), err}
}

func TestRanges(t *testing.T) {
	b := start(t, bucket.Options{})
	b.Put("generated", strings.NewReader(digits))
	for _, key := range []string{"a b/c", "generated"} {
		for spec, want := range map[string]struct {
			status             int
			body, contentRange string
		}{
			"":              {200, digits, ""},
			"bytes=2-4":     {206, "234", "bytes 2-4/10"},
			"bytes=8-":      {206, "89", "bytes 8-9/10"},
			"bytes=8-99":    {206, "89", "bytes 8-9/10"},
			"bytes=-3":      {206, "789", "bytes 7-9/10"},
			"bytes=-30":     {206, digits, "bytes 0-9/10"},
			"bytes=0-1,4-5": {200, digits, ""},
			"bytes=10-":     {416, "", "bytes */10"},
		} {
			b.Reset()
			got := fetch(t, "GET", b.SignedURL(key), "Range", spec)
			if got.status != want.status || got.header.Get("Content-Range") != want.contentRange || want.body != "" && got.body != want.body {
				t.Errorf("%s, %q: got %+v, want %+v", key, spec, got, want)
			}
			if log := b.Requests(); len(log) != 1 || log[0].Range != spec || log[0].Status != want.status || b.BytesSent() != int64(len(want.body)) {
				t.Errorf("%s, %q: the log is %+v", key, spec, log)
			}
		}
	}
}

func TestSignatures(t *testing.T) {
	b := start(t, bucket.Options{})
	old := b.SignedURL("a b/c")
	b.ExpireURLs()
	fresh := b.SignedURL("a b/c")
	for _, tt := range []struct {
		name, method, url string
		want              int
	}{
		{"fresh", "GET", fresh, 200},
		{"expired on demand", "GET", old, 403},
		{"expired in time", "GET", b.Sign("GET", "a b/c", 0), 403},
		{"another method", "HEAD", fresh, 403},
		{"re-encoded", "GET", strings.ReplaceAll(fresh, "%2F", "/"), 403},
		{"unsigned", "GET", b.ObjectURL("a b/c"), 403},
		{"missing", "GET", b.SignedURL("nope"), 404},
	} {
		if got := fetch(t, tt.method, tt.url); got.status != tt.want {
			t.Errorf("%s: got %+v, want %d", tt.name, got, tt.want)
		}
	}
}

func TestReplacingChangesEveryValidator(t *testing.T) {
	b := start(t, bucket.Options{Public: true})
	url := b.ObjectURL("a b/c")
	first := fetch(t, "HEAD", url).header
	for i, replaced := range []bool{false, true} {
		if replaced {
			b.Put("a b/c", bucket.Bytes("abcdefghij"))
		}
		for _, tt := range []struct {
			condition, validator string
			want                 [2]int
		}{
			{"If-Match", "ETag", [2]int{206, 412}},
			{"If-None-Match", "ETag", [2]int{304, 206}},
			{"If-Range", "ETag", [2]int{206, 200}},
			{"If-Range", "Last-Modified", [2]int{206, 200}},
			{"If-Unmodified-Since", "Last-Modified", [2]int{206, 412}},
			{"X-Goog-If-Generation-Match", "X-Goog-Generation", [2]int{206, 412}},
		} {
			if got := fetch(t, "GET", url, "Range", "bytes=0-0", tt.condition, first.Get(tt.validator)); got.status != tt.want[i] {
				t.Errorf("%+v, replaced %t: got %d", tt, replaced, got.status)
			}
		}
	}
}

func TestFaults(t *testing.T) {
	b := start(t, bucket.Options{Public: true})
	for _, tt := range []struct {
		fault bucket.Fault
		holds func(answer) bool
	}{
		{bucket.Fault{Status: 503, RetryAfter: "2"}, func(a answer) bool {
			return a.status == 503 && a.header.Get("Retry-After") == "2" && strings.Contains(a.body, "<Code>SlowDown</Code>")
		}},
		{bucket.Fault{Drop: true}, func(a answer) bool { return a.status == 0 && a.err != nil }},
		{bucket.Fault{CutAfter: 2}, func(a answer) bool { return a.body == "56" && errors.Is(a.err, io.ErrUnexpectedEOF) }},
		{bucket.Fault{Redirect: "/b"}, func(a answer) bool { return a.status == 307 && a.header.Get("Location") == "/b" }},
		{bucket.Fault{IgnoreRange: true}, func(a answer) bool { return a.status == 200 && a.body == digits }},
		{bucket.Fault{RefuseSuffix: true}, func(a answer) bool { return a.status == 400 }},
		{bucket.Fault{WrongRange: true}, func(a answer) bool { return a.header.Get("Content-Range") == "bytes 4-8/10" && a.body == "45678" }},
		{bucket.Fault{WeakETag: true}, func(a answer) bool { return strings.HasPrefix(a.header.Get("ETag"), `W/"`) }},
		{bucket.Fault{NoETag: true, NoAcceptRanges: true}, func(a answer) bool {
			return a.status == 206 && a.header.Get("ETag")+a.header.Get("Accept-Ranges") == ""
		}},
		{bucket.Fault{Transcode: true}, func(a answer) bool {
			return a.status == 200 && a.body == digits && a.header.Get("X-Goog-Stored-Content-Encoding") == "gzip"
		}},
	} {
		b.FailNext(1, tt.fault)
		if got := fetch(t, "GET", b.ObjectURL("a b/c"), "Range", "bytes=-5"); !tt.holds(got) {
			t.Errorf("%+v: got %+v", tt.fault, got)
		}
		if got := fetch(t, "GET", b.ObjectURL("a b/c"), "Range", "bytes=-5"); got.body != "56789" {
			t.Errorf("after %+v: got %+v", tt.fault, got)
		}
	}
}

func TestStallLastsUntilRelease(t *testing.T) {
	b := start(t, bucket.Options{Public: true})
	b.FailAll(bucket.Fault{StallAfter: 4})
	resp, err := send(t.Context(), "GET", b.ObjectURL("a b/c"))
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if _, err := io.ReadFull(resp.Body, make([]byte, 4)); err != nil || b.BytesSent() != 4 {
		t.Fatalf("sent %d bytes before the stall, %v", b.BytesSent(), err)
	}
	b.Release()
	if rest, err := io.ReadAll(resp.Body); err != nil || string(rest) != digits[4:] {
		t.Errorf("then came %q, %v", rest, err)
	}
}

func TestCloseEndsStalls(t *testing.T) {
	b := start(t, bucket.Options{Public: true})
	b.SetFaults(func(int, *http.Request) bucket.Fault {
		go b.Close()
		return bucket.Fault{Stall: true}
	})
	if got := fetch(t, "GET", b.ObjectURL("a b/c")); got.err == nil {
		t.Errorf("got %+v", got)
	}
}
