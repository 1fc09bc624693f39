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

// A transport lets the SDK see only sound replies. Left to itself the SDK reads
// a failed reply without limit and quotes it in errors.
type transport struct{ next http.RoundTripper }

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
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

// discreetTokens leaves out the SDK's errors, which quote the token service's reply.
type discreetTokens struct{ auth.TokenProvider }

func (d discreetTokens) Token(ctx context.Context) (*auth.Token, error) {
	token, err := d.TokenProvider.Token(ctx)
	if err == nil {
		return token, nil
	}
	if untrusted := store.CertificateError("Google's token service", err); untrusted != nil {
		return nil, untrusted
	}
	refusal, refused := errors.AsType[*auth.Error](err)
	if _, unreachable := errors.AsType[net.Error](err); unreachable || refused && refusal.Temporary() {
		return nil, errors.New("no access token could be fetched from Google")
	}
	return nil, fmt.Errorf("%w: the Google credentials gave no access token; they may be expired or revoked", store.ErrDenied)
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
