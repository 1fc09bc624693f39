package mcpserver

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
)

const (
	// maxHeaderBytes holds any token. net/http adds 4 KiB to it.
	maxHeaderBytes = 8 << 10

	// These keep a slow or silent client from holding a connection, or a result.
	headerTimeout = 10 * time.Second
	readTimeout   = 30 * time.Second
	writeTimeout  = time.Minute
	idleTimeout   = 2 * time.Minute
)

// HTTPConfig describes how to serve HTTP.
type HTTPConfig struct {
	// GitLab checks tokens, and is where clients sign in.
	GitLab *gitlab.Client
	// OAuthClientID, if set, is the one application whose OAuth tokens are accepted.
	OAuthClientID string
	// DryRun leaves it to the tools whether GitLab is asked anything, unless
	// OAuthClientID is set. All callers then have one share.
	DryRun bool
	// PublicURL is the endpoint's address for clients. If nil, each request tells.
	PublicURL *url.URL
	// Hosts are the names by which clients may reach the server, besides localhost,
	// IP addresses, GitLab's and that of PublicURL. A port in one is ignored.
	Hosts []string
	// TLS is nil for plain HTTP.
	TLS *tls.Config
	// DrainTimeout is how long calls get to finish once the context ends.
	DrainTimeout time.Duration
}

// Serve serves streamable HTTP at /mcp until ctx ends, and drains.
func (s *Server) Serve(ctx context.Context, listener net.Listener, config HTTPConfig) error {
	lease := s.lease(ctx, "lobby")
	defer lease.Release()
	lobby := newLobby(lease)
	// Without HTTP/2 a connection carries one request at a time, which bounds what it holds.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	server := &http.Server{
		Handler: s.newEndpoint(config, lobby), TLSConfig: config.TLS, Protocols: &protocols, MaxHeaderBytes: maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout, ReadTimeout: readTimeout, WriteTimeout: s.config.CallTimeout + writeTimeout, IdleTimeout: idleTimeout,
		ConnState: lobby.track,
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, conn)
		},
		ErrorLog: slog.NewLogLogger(s.config.Logger.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() {
		if config.TLS != nil {
			failed <- server.ServeTLS(listener, "", "")
		} else {
			failed <- server.Serve(listener)
		}
	}()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), config.DrainTimeout)
	defer cancel()
	if server.Shutdown(drain) != nil {
		s.config.Logger.Warn("calls were still running after --drain-timeout, and were cut off")
	}
	return server.Close()
}
