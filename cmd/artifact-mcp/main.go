// Command artifact-mcp lets an agent read GitLab CI job artifacts over MCP, with
// the rights of its user's token.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/daemon"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/flags"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/glab"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/listen"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/mcpserver"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/telemetry"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/tools"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/wiring"
)

const (
	name        = "artifact-mcp"
	description = "Let an agent read GitLab CI job artifacts over MCP. It serves on stdio, with the token in GITLAB_TOKEN or else glab's. " +
		"With --listen it serves HTTP at /mcp, and each request brings its own token."
)

type command struct {
	flags.Common
	flags.GitLab
	DefaultByteLimit flags.Size    `placeholder:"SIZE" help:"Default of get_artifact_file's byte_limit, at most 1MiB (default: what fits in 32KiB of JSON, as clients cut longer results)."`
	DryRun           bool          `env:"GITLAB_DRY_RUN" help:"Make gitlab_file_get return the request that it would send, and send nothing."`
	CallTimeout      time.Duration `default:"50s" group:"Limits" help:"Time taken by one tool call, GitLab's answers included."`
	flags.Listen
	AllowedHost   []string `placeholder:"NAME" group:"Listening" help:"Host names by which clients reach this server, besides localhost, IP addresses and GitLab's own."`
	PublicURL     *url.URL `placeholder:"URL" group:"Signing in" help:"Address at which clients reach /mcp (default: as each request tells)."`
	OAuthClientID string   `name:"oauth-client-id" placeholder:"ID" group:"Signing in" help:"Application ID of the one GitLab application whose OAuth tokens are accepted. Access tokens always are."`
	flags.Proxy
	flags.Limits
	flags.Log
}

func main() {
	var cmd command
	parsed := kong.Parse(&cmd, flags.Options(name, description)...)
	parsed.FatalIfErrorf(cmd.run(daemon.Context(), cmd.Logger(os.Stderr)))
}

func (c *command) check() error {
	switch {
	case c.DefaultByteLimit > tools.MaxByteLimit:
		return fmt.Errorf("--default-byte-limit must be at most %d", tools.MaxByteLimit)
	case c.CallTimeout <= 0:
		return errors.New("--call-timeout must be above 0")
	case slices.ContainsFunc(c.AllowedHost, func(host string) bool { return host == "" || strings.ContainsAny(host, "/* ") }):
		return errors.New("--allowed-host takes a host name such as mcp.example.com, with no scheme or wildcard")
	case c.Listen.Listen == "" && (c.PublicURL != nil || c.OAuthClientID != ""):
		return errors.New("--public-url and --oauth-client-id need --listen")
	case c.PublicURL != nil && !isPlainWebURL(c.PublicURL):
		return errors.New("--public-url takes an address such as https://mcp.example.com/mcp, with no user, query or fragment")
	}
	return nil
}

func isPlainWebURL(u *url.URL) bool {
	return (u.Scheme == "https" || u.Scheme == "http") && u.Host != "" && u.User == nil && u.RawQuery == "" && u.Fragment == ""
}

// publicURL returns --public-url without a final slash, and with /mcp if it has no path.
func (c *command) publicURL() *url.URL {
	if c.PublicURL == nil {
		return nil
	}
	return &url.URL{Scheme: c.PublicURL.Scheme, Host: c.PublicURL.Host, Path: cmp.Or(strings.TrimRight(c.PublicURL.Path, "/"), "/mcp")}
}

// run serves until ctx ends or, on stdio, the client leaves.
func (c *command) run(ctx context.Context, logger *slog.Logger) error {
	if err := c.check(); err != nil {
		return err
	}
	pool, observer, err := daemon.Start(ctx, name, c.Limits, c.Listen, logger)
	if err != nil {
		return err
	}
	defer observer.Close()

	config, err := c.connect(pool, observer, logger)
	if err != nil {
		return err
	}
	defer config.Archives.Close()
	server := mcpserver.New(mcpserver.Config{
		Name: name, Version: flags.Version(), Tools: tools.All(config), Pool: pool,
		CallTimeout: c.CallTimeout, Logger: logger, Telemetry: observer,
	})
	if c.Listen.Listen != "" {
		return c.serveHTTP(ctx, server, config.GitLab, observer, logger)
	}
	cred, err := c.Credential()
	if err != nil {
		return err
	}
	credential := func() gitlab.Credential { return cred }
	if cred.Anonymous() && !c.DryRun {
		// Clients hide why a server did not start, but show why a call failed.
		logger.Warn("GITLAB_TOKEN is not set, so artifacts can be read only if glab is signed in")
		credential = glab.NewHelper(config.GitLab).Credential
	}
	observer.SetReady(true)
	return server.ServeStdio(ctx, os.Stdin, os.Stdout, credential)
}

// connect prepares the clients of GitLab and the service. It makes no request.
func (c *command) connect(pool *budget.Pool, observer *telemetry.Telemetry, logger *slog.Logger) (config tools.Config, err error) {
	base, err := wiring.Transport(c.Trust)
	if err != nil {
		return config, err
	}
	transport := observer.Transport(base)
	config = tools.Config{DefaultByteLimit: int32(c.DefaultByteLimit), DryRun: c.DryRun}
	if config.GitLab, err = c.Client(transport); err != nil {
		return config, err
	}
	config.Archives, err = wiring.Client(c.Proxy, wiring.Embedded{
		Limits: c.Limits, Pool: pool, Backends: store.HTTPBackends(transport, store.AllowAny()), Logger: logger,
		ServerOptions: observer.ServerOptions(), Started: observer.Watch,
	}, observer.DialOptions()...)
	return config, err
}

func (c *command) serveHTTP(ctx context.Context, server *mcpserver.Server, gl *gitlab.Client, observer *telemetry.Telemetry, logger *slog.Logger) error {
	listener, tlsConfig, err := listen.Open(c.Listen, logger)
	if err != nil {
		return err
	}
	observer.SetReady(true)
	return server.Serve(ctx, listener, mcpserver.HTTPConfig{
		GitLab: gl, OAuthClientID: c.OAuthClientID, DryRun: c.DryRun, PublicURL: c.publicURL(),
		Hosts: c.AllowedHost, TLS: tlsConfig, DrainTimeout: c.DrainTimeout,
	})
}
