// Command artifact-proxy serves files from zip archives in remote storage over
// gRPC, fetching little more than the bytes asked for.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/alecthomas/kong"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/daemon"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/flags"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/flags/cloud"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/grpcserver"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/listen"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/service"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store/filestore"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/telemetry"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/wiring"
)

const (
	name        = "artifact-proxy"
	description = "Serve files from zip archives in remote storage over gRPC. It needs --listen and --allow, " +
		"and on TCP the secret that callers must bring, in ARTIFACT_PROXY_TOKEN."
)

type command struct {
	flags.Common
	Allow prefixes `placeholder:"PREFIX" help:"Read only below these: https://host/dir/, http://host/dir/, s3://bucket/, gs://bucket/ or file:///dir/. Give several, or repeat the flag."`
	flags.Trust
	flags.Listen
	cloud.Flags
	flags.Limits
	flags.Log
}

func main() {
	var cmd command
	parsed := kong.Parse(&cmd, flags.Options(name, description)...)
	parsed.FatalIfErrorf(cmd.run(daemon.Context(), cmd.Logger(os.Stderr)))
}

// run serves until ctx ends, and drains.
func (c *command) run(ctx context.Context, logger *slog.Logger) error {
	token, err := flags.ProxyToken()
	switch {
	case err != nil:
		return err
	case c.Listen.Listen == "":
		return errors.New("--listen is needed: HOST:PORT or unix:PATH")
	case len(c.Allow) == 0:
		return errors.New("--allow is needed: the service reads only below the prefixes that it is given")
	case token == "" && !c.Unix():
		return errors.New("on TCP every call needs a secret: set ARTIFACT_PROXY_TOKEN or ARTIFACT_PROXY_TOKEN_FILE, or listen on unix:PATH")
	}

	pool, observer, err := daemon.Start(ctx, name, c.Limits, c.Listen, logger)
	if err != nil {
		return err
	}
	defer observer.Close()

	svc, err := c.newService(pool, observer, logger)
	if err != nil {
		return err
	}
	observer.Watch(svc)

	listener, tlsConfig, err := listen.Open(c.Listen, logger)
	if err != nil {
		return err
	}
	observer.SetReady(true)
	return grpcserver.Serve(ctx, listener, grpcserver.Config{
		Service: svc, Token: token, TLS: tlsConfig, Options: observer.ServerOptions(), DrainTimeout: c.DrainTimeout, Logger: logger,
	})
}

func (c *command) newService(pool *budget.Pool, observer *telemetry.Telemetry, logger *slog.Logger) (*service.Service, error) {
	allow, err := store.ParseAllowList(c.Allow)
	if err != nil {
		return nil, fmt.Errorf("--allow: %w", err)
	}
	transport, err := wiring.Transport(c.Trust)
	if err != nil {
		return nil, err
	}
	backends := c.Backends(observer.Transport(transport), allow)
	backends["file"] = filestore.New(allow.Directories())
	return wiring.Service(c.Limits, pool, allow, backends, logger), nil
}
