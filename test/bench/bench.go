package main

import (
	"context"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
	"gitlab.com/artifact-proxy/artifact-proxy/test/stack"
)

const (
	// A cloud bucket waits about this long before each first byte, and sends this
	// many bytes per second on each request.
	cloudDelay = 20 * time.Millisecond
	cloudRate  = 90_000_000

	projectID   = 42
	pipelineID  = 1
	gitlabToken = "bench-token"

	// warmUpEntries makes an archive too large to arrive with its first read.
	warmUpEntries = 1000
)

// A scale holds the sizes of the inputs.
type scale struct {
	mediumEntries, largeEntries int
	// A log is one segment of text, repeated.
	segmentBytes, logSegments int
	// sources is the directory of the Go distribution that supplies real files.
	sources string
	// reads is the length of one run with many callers.
	reads int
}

func newScale(quick bool) scale {
	if quick {
		return scale{mediumEntries: 1000, largeEntries: 2000, segmentBytes: 5 << 20, logSegments: 4, sources: "src/go/ast", reads: 256}
	}
	return scale{mediumEntries: 11_478, largeEntries: 200_000, segmentBytes: 16 << 20, logSegments: 32, sources: "src", reads: 2048}
}

// A bench is what all scenarios share: the commands, the bucket and GitLab.
type bench struct {
	options
	scale
	ctx     context.Context
	bin     stack.Binaries
	bucket  *bucket.Server
	gitlab  *fakegitlab.Server
	http    *http.Client
	machine machine
	report  *report
	warmUp  *files

	delay   time.Duration // The bucket's, at present.
	lastJob int64
}

func newBench(ctx context.Context, opts options, out io.Writer) (*bench, error) {
	bin, err := stack.Build(ctx)
	if err != nil {
		return nil, err
	}
	b := &bench{
		options: opts, scale: newScale(opts.quick), ctx: ctx, bin: bin, http: newHTTPClient(), report: &report{out: out},
		bucket: bucket.New(bucket.Options{Public: true}), // The cloud SDKs sign no URL.
	}
	b.gitlab = fakegitlab.New(fakegitlab.Options{Bucket: b.bucket})
	b.gitlab.AddToken(fakegitlab.Token{Secret: gitlabToken, User: "dev"})
	b.gitlab.AddProject(fakegitlab.Project{ID: projectID, Path: "group/app", Members: fakegitlab.Members{"dev": fakegitlab.Developer}})
	b.warmUp = manyFiles(fixture.NewMany(opts.seed, warmUpEntries))
	if b.machine, err = b.calibrate(); err != nil {
		b.close()
		return nil, err
	}
	return b, nil
}

func (b *bench) close() {
	b.gitlab.Close()
	b.bucket.Close()
}

func (b *bench) shape(delay time.Duration, rate int64) {
	b.delay = delay
	b.bucket.Shape(delay, rate)
}

// random returns the same sequence whichever groups ran before.
func (b *bench) random() *rand.Rand { return rand.New(rand.NewPCG(b.seed, 0)) }

// A job is one upload of an archive. Nothing has cached a new job.
type job struct {
	id, size          int64
	key               string
	webURL, signedURL string
}

func (j job) version() string { return strconv.FormatInt(j.id, 10) }

func (b *bench) newJob(archive bucket.Object, storage fakegitlab.Storage) job {
	b.lastJob++
	id := b.lastJob
	b.gitlab.AddJob(fakegitlab.Job{ID: id, ProjectID: projectID, Archive: archive, Storage: storage})
	key := b.gitlab.ArchiveKey(id)
	return job{id: id, size: archive.Size(), key: key, webURL: b.gitlab.JobURL(id), signedURL: b.bucket.SignedURL(key)}
}

// eraseJobs lets go of the archives of all jobs after the given one.
func (b *bench) eraseJobs(after int64) {
	for id := after + 1; id <= b.lastJob; id++ {
		b.gitlab.UpdateJob(id, func(j *fakegitlab.Job) { j.Archive = nil })
	}
}

// newHTTPClient keeps a connection for each of the most callers, and uses no proxy.
func newHTTPClient() *http.Client {
	return &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: mostCallers, DisableCompression: true}}
}
