package gcsstore

import (
	"context"
	"errors"
	"fmt"
	"net"

	"cloud.google.com/go/auth"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
)

// discreetTokens leaves out the library's errors, which quote the token service's reply.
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
