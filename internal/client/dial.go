package client

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/balancer/ringhash"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/resolver/dns"
)

const (
	// maxRedialDelay finds a restarted service several times over within
	// restartTime; gRPC's own delay grows to two minutes.
	maxRedialDelay = time.Second
	// connectTimeout moves on from a replica whose machine is gone.
	connectTimeout = 3 * time.Second
	// A silent connection with calls on it is tested after pingAfter, the least
	// that gRPC allows, and dropped pingTimeout later.
	pingAfter   = 10 * time.Second
	pingTimeout = 10 * time.Second
)

// When a connection ends, gRPC looks the name up again, but by default at most
// every 30 s: too late to find a replica that came back at another address. The
// setting exists only for the whole process.
func init() { dns.SetMinResolutionInterval(maxRedialDelay) }

// byArchive sends all calls for one archive to one replica, and moves only that
// replica's archives when it goes.
const byArchive = `{"loadBalancingConfig": [{"` + ringhash.Name + `": {"requestHashHeader": "` + archiveHeader + `"}}]}`

// A Target is the address of a service.
type Target struct {
	uri        string // In gRPC's syntax.
	local      bool
	replicated bool
}

// ParseTarget takes unix:PATH, HOST:PORT, or dns:///NAME:PORT for a name whose
// addresses are replicas. dns://SERVER/NAME:PORT asks that DNS server.
func ParseTarget(address string) (Target, error) {
	if path, ok := strings.CutPrefix(address, "unix:"); ok && path != "" {
		// gRPC reads the target as a URL, in which "#", "?" and "%" are not part of a path.
		path, err := filepath.Abs(strings.TrimPrefix(path, "//"))
		return Target{uri: (&url.URL{Scheme: "unix", Path: path}).String(), local: true}, err
	}
	// Without a resolver, HOST is looked up afresh for each connection.
	target, server, hostPort := Target{uri: "passthrough:///" + address}, "", address
	if rest, ok := strings.CutPrefix(address, "dns://"); ok {
		target = Target{uri: address, replicated: true}
		server, hostPort, _ = strings.Cut(rest, "/")
	}
	host, port, err := net.SplitHostPort(hostPort)
	if err != nil || port == "" || strings.ContainsAny(hostPort, "/@") {
		return Target{}, fmt.Errorf("%q is none of unix:PATH, HOST:PORT and dns:///NAME:PORT", address)
	}
	target.local = host == "" || host == "localhost" && server == "" || net.ParseIP(host).IsLoopback()
	return target, nil
}

// Local reports whether traffic to t stays on this machine.
func (t Target) Local() bool { return t.local }

// DialConfig describes a connection. Each field may be left zero.
type DialConfig struct {
	// Token is the service's shared secret.
	Token string
	// TLS is nil for plaintext.
	TLS     *tls.Config
	Options []grpc.DialOption
}

// Dial starts to connect to target and does not wait. The connection is direct:
// HTTPS_PROXY is for GitLab and storage.
func Dial(target Target, config DialConfig) (*Client, error) {
	transport := insecure.NewCredentials()
	if config.TLS != nil {
		transport = credentials.NewTLS(config.TLS)
	}
	redial := backoff.DefaultConfig
	redial.BaseDelay, redial.MaxDelay = redialPause, maxRedialDelay
	opts := append(flowControl(),
		grpc.WithTransportCredentials(transport),
		grpc.WithNoProxy(),
		grpc.WithDisableServiceConfig(), // DNS has no say in how calls are balanced.
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: redial, MinConnectTimeout: connectTimeout}),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingAfter, Timeout: pingTimeout}),
	)
	if config.Token != "" {
		opts = append(opts, grpc.WithPerRPCCredentials(bearer{"authorization": "Bearer " + config.Token}))
	}
	if target.replicated {
		opts = append(opts, grpc.WithDefaultServiceConfig(byArchive))
	}
	conn, err := grpc.NewClient(target.uri, append(opts, config.Options...)...)
	if err != nil {
		return nil, err
	}
	conn.Connect()
	return newClient(conn, nil), nil
}

// bearer is the metadata that carries the shared secret.
type bearer map[string]string

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return b, nil
}

// RequireTransportSecurity leaves that choice to [DialConfig.TLS].
func (bearer) RequireTransportSecurity() bool { return false }
