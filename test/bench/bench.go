package main

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strconv"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
	"gitlab.com/artifact-proxy/artifact-proxy/test/stack"
)

const (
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
	// sourceDir is the directory of the Go distribution that supplies real files.
	sourceDir string
	// unit is the bytes in which the sizes of other inputs are counted.
	unit int
	// reads is the length of one run with many callers.
	reads int
}

func newScale(quick bool) scale {
	if quick {
		return scale{mediumEntries: 1000, largeEntries: 2000, segmentBytes: 5 << 20, logSegments: 2, sourceDir: "src/go/ast", unit: 16 << 10, reads: 256}
	}
	return scale{mediumEntries: 11_478, largeEntries: 200_000, segmentBytes: 16 << 20, logSegments: 32, sourceDir: "src", unit: 1 << 20, reads: 2048}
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
	dir     string // For local files.
	machine machine
	report  *report
	warmUp  *files

	link    bucket.Link // The bucket's, at present.
	sources *files      // See goSources.
	lastJob int64
}

func newBench(ctx context.Context, opts options, out io.Writer) (*bench, error) {
	bin, err := stack.Build(ctx)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "bench")
	if err != nil {
		return nil, err
	}
	b := &bench{
		options: opts, scale: newScale(opts.quick), ctx: ctx, bin: bin, dir: dir, http: newHTTPClient(), report: &report{out: out},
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
	os.RemoveAll(b.dir)
}

// save writes a local file, in place of any of that name, and returns its path.
func (b *bench) save(name string, content bucket.Object) (path string, _ error) {
	f, err := os.Create(filepath.Join(b.dir, name))
	if err != nil {
		return "", err
	}
	return f.Name(), errors.Join(copyAll(f, io.NewSectionReader(content, 0, content.Size())), f.Close())
}

func (b *bench) setLink(link bucket.Link) {
	b.link = link
	b.bucket.SetLink(link)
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
