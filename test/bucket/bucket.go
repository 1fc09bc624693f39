// Package bucket is an object store on loopback that answers like S3 and GCS,
// counts what it sends, and can be made slow or faulty.
//
//	b := bucket.New(bucket.Options{})
//	defer b.Close()
//	b.Put("a.zip", bucket.Bytes(archive))
//	b.FailNext(2, bucket.Fault{Status: 503})
//	read(b.SignedURL("a.zip"))
//	fmt.Println(len(b.Requests()), b.BytesSent())
//
// Objects live at /<Name>/<key>. To use a cloud SDK, set [Options.Public] and
// give it [Server.URL] as its endpoint (path style for S3, XML reads for GCS).
package bucket

import (
	"bytes"
	"crypto/rand"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"time"
)

// Name is the bucket's name, and the first segment of every object's path.
const Name = "artifacts"

// An Object is the content of a stored file. [Bytes], *io.SectionReader (for
// files and generated data) and *strings.Reader are Objects.
type Object interface {
	io.ReaderAt
	Size() int64
}

// Bytes is an Object in memory. It is sent without being copied.
type Bytes []byte

// Size returns the length of b.
func (b Bytes) Size() int64 { return int64(len(b)) }

// ReadAt implements io.ReaderAt.
func (b Bytes) ReadAt(p []byte, off int64) (int, error) { return bytes.NewReader(b).ReadAt(p, off) }

// Options configure a Server. The zero value is a private bucket at full speed.
type Options struct {
	Public bool // serve requests that have no signature in their URL
}

// A Request is one entry of the request log.
type Request struct {
	Method string
	Path   string
	Query  url.Values
	Range  string
	Header http.Header
	Status int   // 0 until the answer starts
	Sent   int64 // object bytes handed to the connection so far
}

// A Server is a running bucket. It is safe for concurrent use.
type Server struct {
	// URL is the origin, such as http://127.0.0.1:40123.
	URL string

	http   *httptest.Server
	public bool
	secret string

	mu         sync.Mutex
	link       Link
	lineFree   time.Time // when the shared line has carried all that is booked
	objects    map[string]version
	generation int64
	signed     int64 // serial number of the latest signed URL
	expired    int64 // URLs up to this serial number are expired
	log        []*Request
	queued     []Fault
	choose     func(n int, r *http.Request) Fault
	released   chan struct{}
}

// A version is an object as one Put stored it.
type version struct {
	Object
	generation int64
}

// New starts a bucket. The caller closes it.
func New(opts Options) *Server {
	s := &Server{
		public:   opts.Public,
		secret:   rand.Text(),
		objects:  map[string]version{},
		released: make(chan struct{}),
	}
	s.http = httptest.NewServer(http.HandlerFunc(s.serve))
	s.URL = s.http.URL
	return s
}

// Close drops all connections, stalled ones included, and stops the server.
func (s *Server) Close() {
	_ = s.http.Config.Close() // fails only if already closed
	s.http.Close()
}

// Put stores or replaces an object. Each Put gives a new ETag, generation and
// Last-Modified; answers already under way finish with the old content.
func (s *Server) Put(key string, o Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.generation++
	s.objects[key] = version{o, s.generation}
}

// Delete removes an object.
func (s *Server) Delete(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.objects, key)
}

// ObjectURL returns an object's address without a signature. Only a public
// bucket serves it.
func (s *Server) ObjectURL(key string) string {
	return s.URL + (&url.URL{Path: "/" + Name + "/" + key}).EscapedPath()
}

// Requests returns the requests since the last Reset, in order of arrival.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	log := make([]Request, len(s.log))
	for i, r := range s.log {
		log[i] = *r
	}
	return log
}

// BytesSent returns the object bytes sent for the requests since the last
// Reset. Bytes count just before they are written, so the total is never less
// than what clients have read; for an abandoned answer it includes what the
// socket buffered.
func (s *Server) BytesSent() (total int64) {
	for _, r := range s.Requests() {
		total += r.Sent
	}
	return total
}

// Reset empties the request log and so the counts. Objects and faults stay.
func (s *Server) Reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.log = nil
}
