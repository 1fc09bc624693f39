package service

import (
	"errors"
	"io"
	"net"
	"testing"

	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A rig is a service and a bucket on loopback.
type rig struct {
	*testing.T
	pb.ArchiveServiceClient
	service *Service
	bucket  *bucket.Server
}

func newRig(t *testing.T, adjust ...func(*Config)) *rig {
	t.Helper()
	b := bucket.New(bucket.Options{})
	t.Cleanup(b.Close)
	allow, err := store.ParseAllowList([]string{b.URL})
	if err != nil {
		t.Fatal(err)
	}
	config := Config{Limits: DefaultLimits(), Store: store.Config{Allow: allow, Backends: store.HTTPBackends(store.NewTransport(nil), allow)}}
	for _, f := range adjust {
		f(&config)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	svc := New(config)
	server := svc.NewServer(grpc.WaitForHandlers(true))
	go func() { _ = server.Serve(listener) }()
	conn, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = conn.Close()
		server.Stop()
		if held := svc.pool.Stats().Held; held != 0 {
			t.Errorf("%d bytes of the pool are still held", held)
		}
	})
	return &rig{T: t, ArchiveServiceClient: pb.NewArchiveServiceClient(conn), service: svc, bucket: b}
}

// put stores an archive, and returns a versioned source for it.
func (r *rig) put(key string, object bucket.Object) *pb.Source {
	r.bucket.Put(key, object)
	return &pb.Source{Url: r.bucket.SignedURL(key), Size: object.Size(), Version: "1"}
}

func (r *rig) zip(files ...fixture.File) *pb.Source {
	return r.put("a.zip", bucket.Bytes(fixture.Zip(files...)))
}

// traffic returns the requests and bytes since it was last called.
func (r *rig) traffic() (requests int, bytes int64) {
	defer r.bucket.Reset()
	return len(r.bucket.Requests()), r.bucket.BytesSent()
}

func (r *rig) text(req *pb.ReadTextRequest) *pb.ReadTextResponse {
	r.Helper()
	response, err := r.ReadText(r.Context(), req)
	if err != nil {
		r.Fatal(err)
	}
	return response
}

func (r *rig) bytes(req *pb.ReadEntryRequest) (data []byte, err error) {
	stream, err := r.ReadEntry(r.Context(), req)
	for err == nil {
		var piece *pb.ReadEntryResponse
		piece, err = stream.Recv()
		data = append(data, piece.GetData()...)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return data, err
}

// search returns the last message, with the matches of all.
func (r *rig) search(req *pb.SearchRequest) (all *pb.SearchResponse, _ error) {
	stream, err := r.Search(r.Context(), req)
	for err == nil {
		var next *pb.SearchResponse
		if next, err = stream.Recv(); err == nil {
			next.Matches, next.Counts = append(all.GetMatches(), next.GetMatches()...), append(all.GetCounts(), next.GetCounts()...)
			all = next
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return all, err
}

// refused checks that err is a failure for the given reason, and returns it.
func (r *rig) refused(err error, want pb.Reason) *pb.Failure {
	r.Helper()
	st := status.Convert(err)
	for _, detail := range st.Details() {
		if f, ok := detail.(*pb.Failure); ok && f.GetReason() == want && st.Code() == codeOf(want) {
			return f
		}
	}
	r.Fatalf("got %v, want %v", err, want)
	return nil
}

func textFile(name, content string) fixture.File {
	return fixture.File{Name: name, Data: []byte(content)}
}

func atOffset(off int64) *pb.ReadTextRequest_ByteOffset {
	return &pb.ReadTextRequest_ByteOffset{ByteOffset: off}
}

func lastLines(n int64) *pb.ReadTextRequest_Tail {
	return &pb.ReadTextRequest_Tail{Tail: &pb.Tail{Lines: n}}
}
