package client_test

import (
	"context"
	"fmt"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/authz"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/client"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/service"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

// This searches a tarball inside a zip in storage, and reads on from the match.
func Example() {
	ctx := context.Background()
	storage := bucket.New(bucket.Options{})
	defer storage.Close()
	logs := fixture.Tar(fixture.File{Name: "api.log", Data: []byte("starting\nFATAL no database\nexit 1\n")})
	storage.Put("artifacts.zip", bucket.Bytes(fixture.Zip(fixture.File{Name: "logs.tgz", Data: fixture.Gzip(logs)})))

	// client.Dial reaches a service in another process instead.
	backends := store.HTTPBackends(store.NewTransport(nil), store.AllowAny())
	archives, err := client.Embed(service.New(service.Config{
		Store: store.Config{Allow: store.AllowAny(), Backends: backends}, Limits: service.DefaultLimits(),
	}), nil)
	if err != nil {
		panic(err)
	}
	defer archives.Close()
	grant := authz.Own(storage.SignedURL("artifacts.zip"))

	page, err := archives.SearchPage(ctx, grant, &pb.SearchRequest{Pattern: "FATAL", Glob: "**/*!/**", Limit: 10})
	if err != nil {
		panic(err)
	}
	match := page.GetMatches()[0]
	window, err := archives.ReadText(ctx, grant, client.TextQuery{Path: match.GetPath(), StartLine: match.GetLine()})
	if err != nil {
		panic(err)
	}
	fmt.Printf("%s:\n%s", window.GetPath(), window.GetContent())
	// Output:
	// logs.tgz!/api.log:
	// FATAL no database
	// exit 1
}
