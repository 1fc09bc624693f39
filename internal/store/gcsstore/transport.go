package gcsstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"

	"cloud.google.com/go/auth"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
)

// A transport signs the SDK's requests and lets it see only sound replies. Left
// to itself the SDK reads a failed reply without limit and quotes it in errors.
type transport struct {
	next   http.RoundTripper
	tokens auth.TokenProvider // Nil for anonymous access.
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if t.tokens != nil {
		token, err := t.token(req.Context())
		if err != nil {
			return nil, err
		}
		req = req.Clone(req.Context())
		req.Header.Set("Authorization", "Bearer "+token)
	}
	resp, err := t.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if _, err := store.ReplyFrom(resp); err != nil {
		return nil, err
	}
	resp.Body = endOnError{resp.Body}
	return resp, nil
}

// token leaves out the SDK's error, which quotes the token service's reply.
func (t *transport) token(ctx context.Context) (string, error) {
	token, err := t.tokens.Token(ctx)
	if err == nil {
		return token.Value, nil
	}
	refusal, refused := errors.AsType[*auth.Error](err)
	if _, unreachable := errors.AsType[net.Error](err); unreachable || refused && refusal.Temporary() {
		return "", errors.New("no access token could be fetched from Google")
	}
	return "", fmt.Errorf("%w: the Google credentials gave no access token; they may be expired or revoked", store.ErrDenied)
}

// endOnError makes a broken body look short, which package store resumes. The
// SDK would reopen it at once and without limit, whatever its retry policy.
type endOnError struct{ io.ReadCloser }

func (b endOnError) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil {
		err = io.EOF
	}
	return n, err
}
