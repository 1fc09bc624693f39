package main

import (
	"context"
	"errors"
	"io"
	"strings"

	"google.golang.org/grpc"

	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/stack"
)

const (
	viaGRPC     = "gRPC"
	viaReadText = "gRPC, ReadText"
)

// grpcWay is grpc-go's client, with its default settings, and artifact-proxy. It
// reads with ReadEntry from a signed URL.
func grpcWay() way { return grpcReader{}.way(viaGRPC) }

func readTextWay() way { return grpcReader{text: true}.way(viaReadText) }

type grpcReader struct {
	// scheme, if set, is that of a cloud SDK.
	scheme string
	text   bool

	ctx     context.Context
	service pb.ArchiveServiceClient
}

func (g grpcReader) way(name string) way {
	return way{name: name, start: func(b *bench) (*reader, error) {
		proxy, err := b.startProxy()
		if err != nil {
			return nil, err
		}
		conn, err := stack.Dial(proxy.Address)
		if err != nil {
			return nil, errors.Join(err, proxy.Stop())
		}
		g.ctx, g.service = b.ctx, pb.NewArchiveServiceClient(conn)
		return &reader{ask: g.ask, peak: processPeak(proxy), close: func() error { return errors.Join(conn.Close(), proxy.Stop()) }}, nil
	}}
}

// startProxy points both cloud SDKs at the bucket, and at nothing else.
func (b *bench) startProxy() (*stack.Process, error) {
	return b.bin.Proxy(
		[]string{"AWS_ACCESS_KEY_ID=bench", "AWS_SECRET_ACCESS_KEY=bench", "GCE_METADATA_HOST=" + strings.TrimPrefix(b.bucket.URL, "http://")},
		"--allow="+b.bucket.URL+"/", "--allow=s3://"+bucket.Name+"/", "--allow=gs://"+bucket.Name+"/",
		"--s3-endpoint="+b.bucket.URL, "--s3-path-style", "--gcs-endpoint="+b.bucket.URL, "--gcs-anonymous")
}

func (g grpcReader) ask(t *trial, j job, q query) error {
	source := &pb.Source{Url: j.signedURL, Size: j.size, Version: j.version()}
	if g.scheme != "" {
		source.Url = g.scheme + "://" + bucket.Name + "/" + j.key
	}
	switch {
	case q.Verb == list:
		page, err := g.service.ListEntries(g.ctx, &pb.ListEntriesRequest{Source: source, Glob: q.Path, Limit: q.Limit})
		t.stop()
		for _, e := range page.GetEntries() {
			writeEntry(t, e.GetPath(), e.GetSize())
		}
		return err
	case q.Verb == search:
		stream, err := g.service.Search(g.ctx, &pb.SearchRequest{Source: source, Glob: q.Path, Pattern: q.Pattern})
		if err != nil {
			return err
		}
		return receive(stream, func(r *pb.SearchResponse) {
			for _, m := range r.GetMatches() {
				writeMatch(t, m.GetPath(), m.GetLine(), m.GetText())
			}
		})
	case q.Verb == tail || g.text:
		request := &pb.ReadTextRequest{Source: source, Path: q.Path, ByteLimit: int32(q.Length), Window: &pb.ReadTextRequest_ByteOffset{ByteOffset: q.Offset}}
		if q.Verb == tail {
			request.Window = &pb.ReadTextRequest_Tail{Tail: &pb.Tail{Lines: int64(q.Limit)}}
		}
		window, err := g.service.ReadText(g.ctx, request)
		t.stop()
		_, _ = io.WriteString(t, window.GetContent()) // A trial takes all.
		return err
	}
	request := &pb.ReadEntryRequest{Source: source, Path: q.Path, Offset: q.Offset}
	if q.Length > 0 {
		request.Length = &q.Length
	}
	stream, err := g.service.ReadEntry(g.ctx, request)
	if err != nil {
		return err
	}
	return receive(stream, func(r *pb.ReadEntryResponse) { _, _ = t.Write(r.GetData()) })
}

func receive[T any](stream grpc.ServerStreamingClient[T], handle func(*T)) error {
	for {
		message, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		handle(message)
	}
}
