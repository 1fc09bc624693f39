package main

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	reflectionpb "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/authz"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/client"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

func TestAllowTakesSeveralValues(t *testing.T) {
	got := parse[command]("--allow", "s3://a/", "s3://b/x,y/", "--listen", "unix:a", "--allow=gs://c/", "gs://d/").Allow
	if want := (prefixes{"s3://a/", "s3://b/x,y/", "gs://c/", "gs://d/"}); !slices.Equal(got, want) {
		t.Errorf("--allow = %q, want %q", got, want)
	}
}

func TestRefusesToStart(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("ARTIFACT_PROXY_TOKEN", "")
	for args, want := range map[string]string{
		"--allow s3://a/":                                   "--listen",
		"--listen unix:a":                                   "--allow",
		"--listen unix:a --allow /dir/":                     "--allow",
		"--listen unix:a --allow s3://a/ --max-memory 1MiB": "--max-memory",
		"--listen 127.0.0.1:0 --allow s3://a/":              "ARTIFACT_PROXY_TOKEN",
	} {
		err := parse[command](strings.Fields(args)...).run(t.Context(), slog.New(slog.DiscardHandler))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error = %v, want one that names %s", args, err, want)
		}
	}
}

func TestReadsOnlyBelowItsPrefixes(t *testing.T) {
	allowed, other := t.TempDir(), t.TempDir()
	for _, dir := range []string{allowed, other} {
		if err := os.WriteFile(filepath.Join(dir, "a.zip"), archive(), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(t.TempDir())
	c := start(t, "--listen=unix:a.sock", "--allow", "file://"+allowed).dial(t, nil)
	if err := read(t.Context(), t, c, "file://"+allowed+"/a.zip"); err != nil {
		t.Error(err)
	}
	err := read(t.Context(), t, c, "file://"+other+"/a.zip")
	if failure, ok := errors.AsType[*client.Error](err); !ok || failure.GetReason() != pb.Reason_REASON_SOURCE_NOT_ALLOWED {
		t.Errorf("error = %v, want a refusal", err)
	}
}

func (d *program) rawConn(t *testing.T) *grpc.ClientConn {
	conn := must(grpc.NewClient(d.address, grpc.WithTransportCredentials(insecure.NewCredentials())))
	t.Cleanup(func() { conn.Close() })
	return conn
}

func TestEveryCallNeedsTheSecret(t *testing.T) {
	d := start(t)
	conn := d.rawConn(t)
	calls := map[string]func(context.Context) error{
		"list": func(ctx context.Context) error {
			_, err := pb.NewArchiveServiceClient(conn).ListEntries(ctx, &pb.ListEntriesRequest{Source: &pb.Source{Url: d.bucket.SignedURL("a.zip")}})
			return err
		},
		"health": func(ctx context.Context) error {
			_, err := healthpb.NewHealthClient(conn).Check(ctx, &healthpb.HealthCheckRequest{Service: pb.ArchiveService_ServiceDesc.ServiceName})
			return err
		},
		"reflection": func(ctx context.Context) error {
			stream := must(reflectionpb.NewServerReflectionClient(conn).ServerReflectionInfo(ctx))
			_ = stream.Send(&reflectionpb.ServerReflectionRequest{MessageRequest: &reflectionpb.ServerReflectionRequest_ListServices{}})
			_, err := stream.Recv()
			return err
		},
	}
	for name, call := range calls {
		for _, values := range [][]string{nil, {""}, {"Bearer "}, {secret}, {"Basic " + secret}, {"Bearer " + secret[1:]}, {"Bearer " + secret + "x"}} {
			err := call(metadata.NewOutgoingContext(t.Context(), metadata.MD{"authorization": values}))
			if status.Code(err) != codes.Unauthenticated || strings.Contains(err.Error(), secret[1:]) {
				t.Errorf("%s with %q: error = %v, want Unauthenticated", name, values, err)
			}
		}
	}
	if n := len(d.bucket.Requests()); n != 0 {
		t.Errorf("refused calls made %d storage requests", n)
	}
	for name, call := range calls {
		if err := call(metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+secret)); err != nil {
			t.Errorf("%s with the secret: %v", name, err)
		}
	}
}

func TestMutualTLS(t *testing.T) {
	serverCert, serverKey := fixture.Certificate(t.TempDir(), "proxy.test")
	clientCert, clientKey := fixture.Certificate(t.TempDir(), "proxy.test")
	otherCert, otherKey := fixture.Certificate(t.TempDir(), "proxy.test")
	serve := []string{"--tls-cert", serverCert, "--tls-key", serverKey}
	oneWay, mutual := start(t, serve...), start(t, append(serve, "--tls-client-ca", clientCert)...)
	trust := "--proxy-tls-ca=" + serverCert
	for _, tt := range []struct {
		name   string
		daemon *program
		args   []string
		served bool
	}{
		{"trusted server", oneWay, []string{trust}, true},
		{"by another name", oneWay, []string{trust, "--proxy-tls-server-name=proxy.test"}, true},
		{"by a wrong name", oneWay, []string{trust, "--proxy-tls-server-name=other.test"}, false},
		{"untrusted server", oneWay, []string{"--proxy-tls"}, false},
		{"plaintext", oneWay, nil, false},
		{"trusted client", mutual, []string{trust, "--proxy-tls-cert", clientCert, "--proxy-tls-key", clientKey}, true},
		{"untrusted client", mutual, []string{trust, "--proxy-tls-cert", otherCert, "--proxy-tls-key", otherKey}, false},
		{"no client certificate", mutual, []string{trust}, false},
	} {
		t.Run(tt.name, func(t *testing.T) {
			// The client would take a failed handshake for a restart, and wait.
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			giveUp := grpc.WithUnaryInterceptor(func(ctx context.Context, method string, req, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
				defer cancel()
				return invoke(ctx, method, req, reply, conn, opts...)
			})
			_, err := tt.daemon.dial(t, tt.args, giveUp).List(ctx, authz.Own(tt.daemon.bucket.SignedURL("a.zip")), client.ListQuery{})
			if served := err == nil; served != tt.served {
				t.Errorf("error = %v, want served = %v", err, tt.served)
			}
		})
	}
}

func TestRenewedCertificateNeedsNoRestart(t *testing.T) {
	cert, key := fixture.Certificate(t.TempDir(), "proxy.test")
	d := start(t, "--tls-cert", cert, "--tls-key", key)
	newCert, newKey := fixture.Certificate(t.TempDir(), "proxy.test")
	if err := errors.Join(os.Chtimes(newCert, time.Time{}, time.Now().Add(time.Minute)), os.Rename(newCert, cert), os.Rename(newKey, key)); err != nil {
		t.Fatal(err)
	}
	if err := read(t.Context(), t, d.dial(t, []string{"--proxy-tls-ca", cert}), d.bucket.SignedURL("a.zip")); err != nil {
		t.Error(err)
	}
}

// startStalledRead returns once a read is waiting for the bucket.
func startStalledRead(ctx context.Context, t *testing.T, d *program) <-chan error {
	d.bucket.FailNext(1, bucket.Fault{Stall: true})
	c, ended := d.dial(t, nil), make(chan error, 1)
	go func() { ended <- read(ctx, t, c, d.bucket.SignedURL("a.zip")) }()
	eventually(t, "the read reaches the bucket", func() bool { return len(d.bucket.Requests()) > 0 })
	return ended
}

func TestDrainFinishesCallsInProgress(t *testing.T) {
	d := start(t, "--drain-timeout=1h")
	health := healthpb.NewHealthClient(d.rawConn(t))
	ctx := metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+secret)
	watch := must(health.Watch(ctx, &healthpb.HealthCheckRequest{}))
	first := must(watch.Recv()).GetStatus()
	ended := startStalledRead(t.Context(), t, d)
	if ready, _ := d.get("/readyz"); ready != http.StatusOK {
		t.Errorf("/readyz = %d while serving", ready)
	}

	d.terminate()
	if last := must(watch.Recv()).GetStatus(); first != healthpb.HealthCheckResponse_SERVING || last != healthpb.HealthCheckResponse_NOT_SERVING {
		t.Errorf("health went from %v to %v", first, last)
	}
	eventually(t, "it is not ready", func() bool {
		ready, _ := d.get("/readyz")
		return ready == http.StatusServiceUnavailable
	})
	eventually(t, "new calls are refused", func() bool {
		_, err := health.Check(ctx, &healthpb.HealthCheckRequest{})
		return status.Code(err) == codes.Unavailable
	})
	if live, _ := d.get("/healthz"); live != http.StatusOK {
		t.Errorf("/healthz = %d while draining", live)
	}
	d.bucket.Release()
	if err := errors.Join(<-ended, d.wait()); err != nil {
		t.Error(err)
	}
}

func TestDrainIsBounded(t *testing.T) {
	d := start(t, "--drain-timeout=10ms", "--stall-timeout=1h")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	ended := startStalledRead(ctx, t, d)
	d.terminate()
	if err := errors.Join(d.wait(), ctx.Err()); err != nil {
		t.Errorf("the command waited for a stalled call: %v", err)
	}
	cancel()
	if <-ended == nil {
		t.Error("the stalled read succeeded")
	}
}
