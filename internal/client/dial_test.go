package client_test

import (
	"bytes"
	"fmt"
	"net"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/resolver"
	"google.golang.org/grpc/resolver/manual"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/authz"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/client"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/service"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

func TestParseTarget(t *testing.T) {
	for address, local := range map[string]bool{
		"unix:/run/a.sock": true, "unix:a.sock": true, "127.0.0.1:1": true, "[::1]:1": true, "localhost:1": true, ":1": true,
		"dns:///localhost:1": true, "dns://127.0.0.1:53/localhost:1": false, "dns:///proxy.example:1": false,
		"192.0.2.1:1": false, "localhost.example:1": false,
	} {
		target, err := client.ParseTarget(address)
		if err != nil || target.Local() != local {
			t.Errorf("ParseTarget(%q): local = %v, %v; want %v", address, target.Local(), err, local)
		}
	}
	for _, address := range []string{"", "unix:", "proxy", "proxy:", "http://proxy:1", "dns:///proxy", "dns://proxy:1", "/run/a.sock"} {
		if _, err := client.ParseTarget(address); err == nil {
			t.Errorf("ParseTarget(%q) succeeded", address)
		}
	}
}

// A replica is a service on a listener of its own.
type replica struct {
	*service.Service
	server  *grpc.Server
	address string
}

func startReplica(t *testing.T, network, address string) replica {
	t.Helper()
	listener, err := net.Listen(network, address)
	if err != nil {
		t.Fatal(err)
	}
	svc := service.New(service.Config{
		Store:  store.Config{Allow: store.AllowAny(), Backends: store.HTTPBackends(store.NewTransport(nil), store.AllowAny())},
		Limits: service.DefaultLimits(),
	})
	server := svc.NewServer()
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return replica{Service: svc, server: server, address: listener.Addr().String()}
}

func dialAddress(t *testing.T, address string, opts ...grpc.DialOption) *client.Client {
	t.Helper()
	target, err := client.ParseTarget(address)
	if err != nil {
		t.Fatal(err)
	}
	c, err := client.Dial(target, client.DialConfig{Options: opts})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return c
}

// dialReplicas starts three replicas under one name.
func dialReplicas(t *testing.T) (*client.Client, []replica) {
	t.Helper()
	var (
		replicas []replica
		state    resolver.State
	)
	for range 3 {
		r := startReplica(t, "tcp", "127.0.0.1:0")
		replicas = append(replicas, r)
		state.Addresses = append(state.Addresses, resolver.Address{Addr: r.address})
	}
	dns := manual.NewBuilderWithScheme("dns")
	dns.InitialState(state)
	return dialAddress(t, "dns:///replicas.test:1", grpc.WithResolvers(dns)), replicas
}

// A shelf is a bucket of numbered archives, each with one file of its own.
type shelf struct {
	bucket   *bucket.Server
	contents [][]byte
}

func newShelf(t *testing.T, archives, size int) *shelf {
	s := &shelf{bucket: bucket.New(bucket.Options{})}
	t.Cleanup(s.bucket.Close)
	for i := range archives {
		content := fixture.Random(uint64(i), size)
		s.contents = append(s.contents, content)
		s.bucket.Put(fmt.Sprint(i), bucket.Bytes(fixture.Zip(fixture.File{Name: "file", Data: content})))
	}
	return s
}

// read checks the file of archive i, whose URL has a new signature each time.
func (s *shelf) read(t *testing.T, c *client.Client, i int) {
	t.Helper()
	var got bytes.Buffer
	err := c.Copy(t.Context(), &got, authz.Own(s.bucket.SignedURL(fmt.Sprint(i))), client.CopyQuery{Path: "file"})
	if err != nil || !bytes.Equal(got.Bytes(), s.contents[i]) {
		t.Errorf("archive %d: got %d bytes, error %v; want its %d bytes", i, got.Len(), err, len(s.contents[i]))
	}
}

func TestDialKeepsAnArchiveOnOneReplica(t *testing.T) {
	// All three replicas get one of this many, but for one run in a billion.
	const archives = 64
	c, replicas := dialReplicas(t)
	s := newShelf(t, archives, 100)
	homes := map[string]int{}
	for i := range archives {
		var before []int64
		for _, r := range replicas {
			before = append(before, r.Stats().Storage.Requests)
		}
		for range 4 {
			s.read(t, c, i)
		}
		asked := 0
		for n, r := range replicas {
			if r.Stats().Storage.Requests > before[n] {
				asked++
				homes[r.address]++
			}
		}
		if asked != 1 {
			t.Errorf("archive %d was read by %d replicas, want 1", i, asked)
		}
	}
	if len(homes) != len(replicas) {
		t.Errorf("archives per replica = %v, want some on each", homes)
	}
}

func TestDialOutlivesAReplicaKilledUnderLoad(t *testing.T) {
	const archives, callers = 12, 8
	c, replicas := dialReplicas(t)
	s := newShelf(t, archives, 600<<10) // Several messages each.
	killBusiest := func() {
		busiest := replicas[0]
		for _, r := range replicas {
			if r.Stats().Storage.Requests > busiest.Stats().Storage.Requests {
				busiest = r
			}
		}
		busiest.server.Stop()
	}
	var (
		group sync.WaitGroup
		reads atomic.Int64
	)
	for caller := range callers {
		group.Go(func() {
			for i := range 2 * archives {
				s.read(t, c, (caller+i)%archives)
				if reads.Add(1) == callers*archives/2 {
					killBusiest()
				}
			}
		})
	}
	group.Wait()
}

func TestDialRidesOutARestart(t *testing.T) {
	t.Chdir(t.TempDir())
	absolute, err := filepath.Abs("a #1%.sock")
	if err != nil {
		t.Fatal(err)
	}
	s := newShelf(t, 1, 100)
	for _, tt := range []struct{ name, network, listen, scheme string }{
		{"tcp", "tcp", "127.0.0.1:0", ""},
		{"one replica", "tcp", "127.0.0.1:0", "dns:///"},
		{"absolute socket", "unix", absolute, "unix:"},
		{"relative socket", "unix", "b #1%.sock", "unix:"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			first := startReplica(t, tt.network, tt.listen)
			c := dialAddress(t, tt.scheme+first.address)
			s.read(t, c, 0)
			first.server.Stop()
			var group sync.WaitGroup
			group.Go(func() { s.read(t, c, 0) })
			time.Sleep(150 * time.Millisecond) // Long enough for a connection to be refused.
			second := startReplica(t, tt.network, first.address)
			group.Wait()
			if second.Stats().Storage.Requests == 0 {
				t.Error("the restarted service was not used")
			}
		})
	}
}
