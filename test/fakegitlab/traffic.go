package fakegitlab

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// barrierPatience only ends a test that has already failed: one whose client
// waits for an answer before it sends the next request.
const barrierPatience = 5 * time.Second

// A Request is one entry of the request log.
type Request struct {
	Method string
	Path   string // as sent: still escaped, and with the relative root
	Query  url.Values
	Header http.Header
	Body   string
}

// traffic is what tests observe of requests, and do to them.
type traffic struct {
	mu        sync.Mutex
	log       []Request
	queued    []http.Handler
	intercept func(*http.Request) http.Handler
	barrier   *barrier
}

type barrier struct {
	missing int // guarded by traffic.mu
	full    chan struct{}
	broken  bool // guarded by traffic.mu
}

// Requests returns the requests since the last Reset, in order of arrival.
func (s *Server) Requests() []Request {
	s.traffic.mu.Lock()
	defer s.traffic.mu.Unlock()
	return slices.Clone(s.traffic.log)
}

// Reset empties the request log. The bucket has its own.
func (s *Server) Reset() {
	s.traffic.mu.Lock()
	defer s.traffic.mu.Unlock()
	s.traffic.log = nil
}

// Intercept shows hook each request. It returns the answer, such as
// [RateLimited], or nil to let GitLab answer. It runs concurrently, and may call
// the Server, or block to be slow (until the request's context ends, at most).
// Nil clears it.
func (s *Server) Intercept(hook func(*http.Request) http.Handler) {
	s.traffic.mu.Lock()
	defer s.traffic.mu.Unlock()
	s.traffic.intercept = hook
}

// FailNext queues an answer for n requests. The queue goes before Intercept.
func (s *Server) FailNext(n int, answer http.Handler) {
	s.traffic.mu.Lock()
	defer s.traffic.mu.Unlock()
	s.traffic.queued = append(s.traffic.queued, slices.Repeat([]http.Handler{answer}, n)...)
}

// Barrier holds the next n requests until all have arrived, which proves that
// they cost one round trip; met reports whether they did. If they do not, the
// barrier gives way after five seconds.
//
//	met := gl.Barrier(3)
//	call()
//	if !met() || len(gl.Requests()) != 3 { ... }
func (s *Server) Barrier(n int) (met func() bool) {
	t := &s.traffic
	t.mu.Lock()
	defer t.mu.Unlock()
	b := &barrier{missing: n, full: make(chan struct{})}
	t.barrier = b
	return func() bool {
		t.mu.Lock()
		defer t.mu.Unlock()
		return b.missing == 0 && !b.broken
	}
}

func (t *traffic) await(ctx context.Context) {
	t.mu.Lock()
	b := t.barrier
	if b == nil || b.missing == 0 || b.broken {
		t.mu.Unlock()
		return
	}
	if b.missing--; b.missing == 0 {
		close(b.full)
	}
	t.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, barrierPatience)
	defer cancel()
	select {
	case <-b.full:
	case <-ctx.Done():
		t.mu.Lock()
		defer t.mu.Unlock()
		b.broken = b.broken || b.missing > 0
	}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	path, _, _ := strings.Cut(r.RequestURI, "?")
	sent := Request{Method: r.Method, Path: path, Query: r.URL.Query(), Header: r.Header.Clone(), Body: string(body)}

	var answer http.Handler
	t := &s.traffic
	t.mu.Lock()
	t.log = append(t.log, sent)
	hook := t.intercept
	if len(t.queued) > 0 {
		answer, t.queued, hook = t.queued[0], t.queued[1:], nil
	}
	t.mu.Unlock()

	t.await(r.Context())
	if hook != nil {
		answer = hook(r)
	}
	if answer == nil {
		answer = s.decide(sent)
	}
	answer.ServeHTTP(w, r)
}

// RateLimited is the general throttle's 429, with Retry-After in seconds.
func RateLimited(seconds int) http.Handler {
	reset := time.Now().Add(time.Duration(seconds) * time.Second)
	return Answer(http.StatusTooManyRequests, "text/plain", "Retry later\n",
		"Retry-After", strconv.Itoa(seconds),
		"RateLimit-Name", "throttle_authenticated_api",
		"RateLimit-Limit", "7200", "RateLimit-Observed", "7201", "RateLimit-Remaining", "0",
		"RateLimit-Reset", decimal(reset.Unix()), "RateLimit-ResetTime", reset.UTC().Format(http.TimeFormat))
}

// BadGateway is the HTML page of a GitLab that is restarting.
func BadGateway() http.Handler {
	return Answer(http.StatusBadGateway, "text/html; charset=utf-8",
		"<!DOCTYPE html>\n<html><head><title>502</title></head><body><h1>GitLab is not responding</h1></body></html>\n")
}
