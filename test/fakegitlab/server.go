// Package fakegitlab is a stand-in for GitLab's API on loopback. It follows
// GitLab's source, quirks included, and keeps artifacts in a [bucket.Server].
//
//	gl := fakegitlab.New(fakegitlab.Options{})
//	defer gl.Close()
//	gl.AddToken(fakegitlab.Token{Secret: "secret", User: "dev"})
//	gl.AddProject(fakegitlab.Project{ID: 42, Path: "group/app", Members: fakegitlab.Members{"dev": fakegitlab.Developer}})
//	gl.AddJob(fakegitlab.Job{ID: 7, ProjectID: 42, Archive: bucket.Bytes(archive)})
//	read(gl.JobURL(7), "secret")
//	gl.UpdateProject(42, func(p *fakegitlab.Project) { delete(p.Members, "dev") })
//	fmt.Println(len(gl.Requests()), gl.Bucket.BytesSent())
//
// All methods are safe while requests run. Naming a token, project or job that
// was never added is a mistake in the test, and panics.
package fakegitlab

import (
	"cmp"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	"github.com/vektah/gqlparser/v2/ast"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
)

// Options describe the instance. The zero value is a licensed Enterprise
// Edition 19.4 over plain HTTP.
type Options struct {
	// Version, such as "18.1.0", decides what exists: exclusion rules from 18.2,
	// the tree route from 18.8, real ETags from 19.3, file_type and
	// download_mode from 19.4. A log's byte_offset and byte_limit come with 19.0
	// here, and what is newer than 19.4 with 19.5: Range on a log, and test
	// reports that respect their access setting.
	Version string

	Community  bool // Community Edition, which has no exclusion rules
	Unlicensed bool // Enterprise Edition without Premium: job tokens get no artifacts

	Root        string // relative URL root, such as "/gitlab"
	ExternalURL string // used in web_url, Link and redirects; by default Server.URL
	TLS         bool   // see Server.Client and Server.CertificatePEM

	// DownloadModes is the administrator's allowed_download_modes: "proxy", "direct".
	DownloadModes []string

	// MergeRequestRefs is the feature flag with which pipelines?ref= also lists
	// the pipelines of merge requests from that branch.
	MergeRequestRefs bool

	// PeerAddress is where GitLab sees all connections come from, by default
	// 127.0.0.1. X-Forwarded-For is believed only from loopback and from
	// TrustedProxies, which are prefixes such as "10.0.0.0/8".
	PeerAddress    string
	TrustedProxies []string

	// Bucket holds the artifacts. By default the Server starts and closes its own.
	Bucket *bucket.Server
}

// A Server is a running GitLab.
type Server struct {
	// URL is the instance's address, with its relative root.
	URL    string
	Bucket *bucket.Server

	opts      Options
	http      *httptest.Server
	routes    []route
	schema    *ast.Schema
	workhorse *http.Transport // fetches from the bucket in Proxy mode
	traffic   traffic
	started   time.Time

	mu            sync.Mutex // held while a request is decided, not while it is sent
	tokens        map[string]*Token
	projects      map[int64]*Project
	jobs          map[int64]*Job
	pipelines     map[int64]*Pipeline
	mergeRequests map[mergeRequestKey]MergeRequest
	stored        map[int64][]artifact // by job
	largeReads    map[largeReadKey]int
	oauth         oauthState
}

// New starts a GitLab with nothing in it. The caller closes it.
func New(opts Options) *Server {
	opts.Version = cmp.Or(opts.Version, "19.4.0")
	opts.PeerAddress = cmp.Or(opts.PeerAddress, "127.0.0.1")
	s := &Server{
		Bucket:        opts.Bucket,
		opts:          opts,
		started:       time.Now(),
		routes:        routes(),
		workhorse:     &http.Transport{DisableCompression: true},
		tokens:        map[string]*Token{},
		projects:      map[int64]*Project{},
		jobs:          map[int64]*Job{},
		pipelines:     map[int64]*Pipeline{},
		mergeRequests: map[mergeRequestKey]MergeRequest{},
		stored:        map[int64][]artifact{},
		largeReads:    map[largeReadKey]int{},
	}
	s.schema = s.loadSchema()
	if s.Bucket == nil {
		s.Bucket = bucket.New(bucket.Options{})
	}
	s.http = httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	if opts.TLS {
		s.http.Config.ErrorLog = log.New(io.Discard, "", 0) // tests refuse the certificate on purpose
		s.http.EnableHTTP2 = true
		s.http.StartTLS()
	} else {
		s.http.Start()
	}
	s.URL = s.http.URL + opts.Root
	s.opts.ExternalURL = cmp.Or(opts.ExternalURL, s.URL)
	return s
}

// Close drops all connections and stops the server.
func (s *Server) Close() {
	_ = s.http.Config.Close() // fails only if already closed
	s.http.Close()
	s.workhorse.CloseIdleConnections()
	if s.opts.Bucket == nil {
		s.Bucket.Close()
	}
}

// Client returns an HTTP client that trusts the server's certificate.
func (s *Server) Client() *http.Client { return s.http.Client() }

// CertificatePEM returns the certificate of a server started with [Options.TLS].
func (s *Server) CertificatePEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.http.Certificate().Raw})
}

// since reports whether the instance is at least this version.
func (s *Server) since(major, minor int) bool {
	var gotMajor, gotMinor int
	if _, err := fmt.Sscanf(s.opts.Version, "%d.%d", &gotMajor, &gotMinor); err != nil {
		panic("fakegitlab: bad version " + s.opts.Version)
	}
	return cmp.Or(cmp.Compare(gotMajor, major), cmp.Compare(gotMinor, minor)) >= 0
}

func (s *Server) version() string {
	if s.opts.Community {
		return s.opts.Version
	}
	return s.opts.Version + "-ee"
}
