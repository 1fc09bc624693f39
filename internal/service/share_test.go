package service

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

func leastMemory(wait time.Duration) func(*Config) {
	return func(c *Config) { c.Pool = budget.NewPool(budget.Limits{Memory: MinMemory, Wait: wait}) }
}

// drain returns the rest of a stream.
func drain[M any](stream grpc.ServerStreamingClient[M]) (all []*M, _ error) {
	for {
		next, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return all, err
		}
		all = append(all, next)
	}
}

// The streams need several times the caller's share, so each starts only because
// those before it have given their memory back.
func TestPausedStreamsGiveWayAndStillFinish(t *testing.T) {
	const streams = 8
	log := fixture.LogBytes(1, 20<<20)
	r := newRig(t, leastMemory(time.Minute), func(c *Config) { c.Limits.CallTime = time.Hour })
	source := r.zip(fixture.File{Name: "zstd", Data: log, Method: fixture.Zstd}, dataFile("deflated", log))
	var finish []func() (got int, err error)
	for range streams {
		read, err := r.ReadEntry(t.Context(), &pb.ReadEntryRequest{Source: source, Path: "zstd"})
		if err != nil {
			t.Fatal(err)
		}
		first, err := read.Recv()
		if err != nil {
			t.Fatal(err)
		}
		finish = append(finish, func() (int, error) {
			rest, err := drain(read)
			got := first.GetData()
			for _, piece := range rest {
				got = append(got, piece.GetData()...)
			}
			if !bytes.Equal(got, log) {
				return 0, err
			}
			return bytes.Count(got, []byte("\n")), err
		})
	}
	for range streams / 2 {
		search, err := r.Search(t.Context(), &pb.SearchRequest{Source: source, Pattern: "$", Glob: "deflated"})
		if err != nil {
			t.Fatal(err)
		}
		first, err := search.Recv()
		if err != nil {
			t.Fatal(err)
		}
		finish = append(finish, func() (lines int, _ error) {
			rest, err := drain(search)
			for _, page := range append([]*pb.SearchResponse{first}, rest...) {
				for _, match := range page.GetMatches() {
					if match.GetLine() == int64(lines)+1 {
						lines++
					} else {
						return 0, err
					}
				}
			}
			return lines, err
		})
	}
	for i, f := range finish {
		if lines, err := f(); err != nil || lines != bytes.Count(log, []byte("\n")) {
			t.Errorf("stream %d gave %d lines, %v", i, lines, err)
		}
	}
}

func TestOnlyTheGreedyCallerIsRefused(t *testing.T) {
	r := newRig(t, leastMemory(time.Millisecond))
	source := r.zip(dataFile("log", fixture.LogBytes(1, 2<<20)), padding(), textFile("small", "hit"))
	r.text(&pb.ReadTextRequest{Source: source, Path: "small"})
	r.bucket.FailAll(bucket.Fault{Stall: true})

	greedy := metadata.AppendToOutgoingContext(t.Context(), CallerHeader, "greedy")
	refusals := make(chan error, 20)
	var calls sync.WaitGroup
	t.Cleanup(calls.Wait)
	for range cap(refusals) {
		calls.Go(func() {
			_, err := r.ReadText(greedy, &pb.ReadTextRequest{Source: source, Path: "log"})
			refusals <- err
		})
	}
	r.refused(<-refusals, pb.Reason_REASON_OVERLOADED)
	if got := r.text(&pb.ReadTextRequest{Source: source, Path: "small"}); got.GetContent() != "hit" {
		t.Errorf("got %v", got)
	}
}

func TestACrowdOfTailsFetchesTheLogOnce(t *testing.T) {
	log := fixture.LogBytes(1, 64<<20)
	r := newRig(t, leastMemory(time.Minute))
	source := r.zip(dataFile("log", log), padding())
	var crowd sync.WaitGroup
	for range 100 {
		crowd.Go(func() {
			got, err := r.ReadText(t.Context(), &pb.ReadTextRequest{Source: source, Path: "log", Window: lastLines(50)})
			if got.GetContent() != string(fixture.LastLines(log, 50)) {
				t.Error(err)
			}
		})
	}
	crowd.Wait()
	if _, fetched := r.traffic(); fetched > source.GetSize()*11/10 {
		t.Errorf("fetched %d bytes of %d", fetched, source.GetSize())
	}
	r.text(&pb.ReadTextRequest{Source: source, Path: "log", ByteLimit: 32 << 10, Window: atOffset(40 << 20)})
	if requests, fetched := r.traffic(); requests != 1 || fetched > 512<<10 {
		t.Errorf("a later window took %d requests for %d bytes", requests, fetched)
	}
}

// A search runs ahead into later archives, and must not thereby take the memory
// that it needs for the one that it is reporting.
func TestASearchOfManyTarballsFitsTheLeastMemory(t *testing.T) {
	log := append(fixture.LogBytes(1, 3<<20), "needle\n"...)
	tarball := fixture.Zstd.Compress(fixture.Tar(dataFile("a.log", log), dataFile("b.log.zst", fixture.Zstd.Compress(log))))
	var files []fixture.File
	for i := range 8 {
		files = append(files, fixture.File{Name: fmt.Sprint(i), Data: tarball, Method: fixture.Store})
	}
	r := newRig(t, leastMemory(5*time.Second))
	if got, skipped, _ := r.searchAll(&pb.SearchRequest{Source: r.zip(files...), Pattern: "needle", Glob: "*!/*"}); len(got) != 2*len(files) {
		t.Errorf("found %q, skipped %v", got, skipped)
	}
}

func TestACrowdOfReadersOfDifferentZstdFilesAllFinish(t *testing.T) {
	packed := fixture.Zstd.Compress(fixture.LogBytes(1, 5<<20))
	var files []fixture.File
	for i := range 40 {
		files = append(files, fixture.File{Name: fmt.Sprint(i), Data: packed, Method: fixture.Store})
	}
	r := newRig(t, leastMemory(20*time.Second))
	source := r.zip(files...)
	var crowd sync.WaitGroup
	for _, file := range files {
		crowd.Go(func() {
			if _, err := r.ReadText(t.Context(), &pb.ReadTextRequest{Source: source, Path: file.Name, ByteLimit: 32 << 10, Window: lastLines(1)}); err != nil {
				t.Error(err)
			}
		})
	}
	crowd.Wait()
}
