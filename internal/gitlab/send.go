package gitlab

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"time"
)

const (
	// A request that meets a passing fault is sent up to maxAttempts times. The
	// pause starts at about firstPause and triples.
	maxAttempts = 3
	firstPause  = 50 * time.Millisecond
)

// errSilence ends a request that has waited for GitLab too long.
var errSilence = errors.New("no answer")

// send makes a request, a POST if it has a body. Every request only reads, so
// one that meets a passing fault is repeated.
func (c *Client) send(ctx context.Context, cred Credential, target string, header http.Header, body []byte) (*http.Response, error) {
	if !cred.wellFormed() {
		return nil, fmt.Errorf("%w: it holds a blank or a character outside ASCII; copy it again", ErrTokenInvalid)
	}
	for attempt, pause := 1, firstPause; ; attempt, pause = attempt+1, pause*3 {
		resp, err := c.sendOnce(ctx, cred, target, header, body)
		if err != nil || attempt == maxAttempts || !mayPass(resp) {
			return resp, err
		}
		discard(resp)
		select {
		case <-time.After(pause/2 + rand.N(pause)):
		case <-ctx.Done():
			return nil, transportFault(ctx, cred, ctx.Err())
		}
	}
}

// mayPass reports whether resp is a fault that may be gone in a moment. One
// that says when to come back is taken at its word.
func mayPass(resp *http.Response) bool {
	switch resp.StatusCode {
	case http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return retryAfter(resp.Header) == 0
	}
	return false
}

// sendOnce uses the transport directly: http.Client would put URLs into errors
// and look at redirects.
func (c *Client) sendOnce(ctx context.Context, cred Credential, target string, header http.Header, body []byte) (*http.Response, error) {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	ctx, cancel := context.WithCancelCause(ctx)
	req, err := http.NewRequestWithContext(ctx, method, target, bytes.NewReader(body))
	if err != nil {
		cancel(nil)
		return nil, fmt.Errorf("%w: %w", ErrBadRequest, err)
	}
	maps.Copy(req.Header, header)
	req.Header.Set("User-Agent", "artifact-proxy")
	if name, value := cred.Header(); name != "" {
		req.Header.Set(name, value)
	}
	if cred.forwardedFor != "" {
		req.Header.Set(forwardedForHeader, cred.forwardedFor)
	}
	silence := time.AfterFunc(c.timeout, func() { cancel(errSilence) })
	resp, err := c.transport.RoundTrip(req)
	silence.Stop()
	if err != nil {
		defer cancel(nil)
		return nil, transportFault(ctx, cred, err)
	}
	resp.Body = &timedBody{body: resp.Body, ctx: ctx, cancel: cancel, cred: cred, silence: silence, timeout: c.timeout}
	return resp, nil
}

// A timedBody gives up on a read that gets nothing within the timeout. Time
// between reads does not count, so a long log may be read slowly.
type timedBody struct {
	body    io.ReadCloser
	ctx     context.Context
	cancel  context.CancelCauseFunc
	cred    Credential
	silence *time.Timer
	timeout time.Duration
}

func (b *timedBody) Read(p []byte) (int, error) {
	b.silence.Reset(b.timeout)
	n, err := b.body.Read(p)
	b.silence.Stop()
	if err != nil && !errors.Is(err, io.EOF) {
		err = transportFault(b.ctx, b.cred, err)
	}
	return n, err
}

func (b *timedBody) Close() error {
	defer b.cancel(nil)
	return b.body.Close()
}

// discard reads a short body to its end, so that the connection is used again.
func discard(resp *http.Response) {
	if resp.ContentLength <= maxErrorBody {
		// A failure here costs only the connection.
		_, _ = io.CopyN(io.Discard, resp.Body, maxErrorBody)
	}
	resp.Body.Close()
}
