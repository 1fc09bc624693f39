package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
)

const (
	// maxRedirects is net/http's own limit.
	maxRedirects = 10
	// probeTimeout bounds the one-byte requests that the command makes itself.
	probeTimeout = 30 * time.Second
)

// followRedirects returns where a web URL leads. It sends no credential, and no
// Referer, which would pass on a signature. It asks with GET, because a
// redirect is signed for the method that caused it.
func followRedirects(ctx context.Context, transport http.RoundTripper, rawURL string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	for range maxRedirects + 1 {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, rawURL, nil)
		if err != nil {
			return "", errors.New("SOURCE redirects to a malformed URL")
		}
		req.Header = http.Header{"Range": {store.RangeHeader(0, 1)}, "User-Agent": {"artifact-proxy"}}
		resp, err := transport.RoundTrip(req)
		if err != nil {
			return "", fmt.Errorf("following the redirects of SOURCE at %s: %w", req.URL.Host, err)
		}
		resp.Body.Close()
		if resp.StatusCode/100 != 3 {
			return rawURL, nil
		}
		next, err := resp.Location()
		switch {
		case err != nil:
			return "", errors.New("SOURCE redirects to a missing or malformed URL")
		case next.Scheme != "https" && next.Scheme != req.URL.Scheme:
			return "", fmt.Errorf("SOURCE redirects from %s to %s, which is not followed", req.URL.Scheme, next.Scheme)
		}
		rawURL = next.String()
	}
	return "", fmt.Errorf("SOURCE redirects more than %d times", maxRedirects)
}
