// Package wiring builds what the commands share from their flags: the memory
// pool, the HTTP transport, the service and its client.
package wiring

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"net/http"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/certs"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/flags"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/service"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
)

// Pool checks the limits and returns the process's one pool. Unless GOMEMLIMIT
// is set, it also sets the process's soft memory limit.
func Pool(l flags.Limits) (*budget.Pool, error) {
	if err := l.Check(); err != nil {
		return nil, err
	}
	budget.LimitHeap(int64(l.MaxMemory))
	return budget.NewPool(budget.Limits{Memory: int64(l.MaxMemory), Turns: l.MaxSearches, Wait: l.MaxWait}), nil
}

// Service returns a service that keeps to l and draws on pool.
func Service(l flags.Limits, pool *budget.Pool, allow store.AllowList, backends map[string]store.Backend, logger *slog.Logger) *service.Service {
	return service.New(service.Config{
		Store:  store.Config{Allow: allow, Backends: backends, StallTimeout: l.StallTimeout},
		Limits: serviceLimits(l),
		Pool:   pool,
		Logger: logger,
	})
}

func serviceLimits(l flags.Limits) service.Limits {
	return service.Limits{
		Checkpoints:    int64(l.MaxCheckpointBytes),
		Entries:        l.MaxEntries,
		DirectoryBytes: int64(l.MaxDirectoryBytes),
		Inflate:        int64(l.MaxInflateBytes),
		CallTime:       l.MaxCallTime,
		InnerDepth:     l.MaxInnerDepth,
	}
}

// Transport returns the transport for GitLab and storage. Sharing it lets a read
// of bytes that GitLab serves reuse the permission check's connection.
func Transport(t flags.Trust) (*http.Transport, error) {
	if t.CACert == "" {
		return store.NewTransport(nil), nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, fmt.Errorf("reading the system's certificates: %w", err)
	}
	if err := certs.AddTo(roots, t.CACert); err != nil {
		return nil, fmt.Errorf("--ca-cert or GITLAB_CA_CERT_PATH: %w", err)
	}
	return store.NewTransport(&tls.Config{RootCAs: roots}), nil
}
