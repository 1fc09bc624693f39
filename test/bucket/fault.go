package bucket

import (
	"net/http"
	"slices"
)

// A Fault is what goes wrong with one request. The zero Fault is a correct
// answer, and fields combine. A stall lasts until the client gives up, or
// [Server.Release] lets the answer go on.
type Fault struct {
	Stall bool // stall before the headers
	Drop  bool // close the connection without an answer

	Status     int    // answer this status, with an XML error
	Code       string // the error's code, in place of the usual one for Status
	RetryAfter string // the Retry-After header that goes with Status
	Redirect   string // answer Status, or else 307, with this Location

	CutAfter   int64 // if positive, close the connection after this many body bytes
	StallAfter int64 // if positive, stall after this many body bytes

	IgnoreRange    bool // answer 200 with the whole object
	RefuseSuffix   bool // answer 400 to bytes=-N
	NoAcceptRanges bool // leave out Accept-Ranges, but honour Range
	WrongRange     bool // send a range one byte away from the one asked for, and say so in Content-Range

	WeakETag       bool // send a weak ETag, which If-Match and If-Range never match
	NoETag         bool
	NoLastModified bool

	// Transcode answers as GCS does for an object uploaded with
	// Content-Encoding: gzip. A client that accepts gzip gets ranges of the
	// compressed bytes; any other gets the whole content, with no length.
	Transcode bool
}

// SetFaults has choose pick the fault of each request; n counts requests from 1
// since the last Reset. It runs concurrently, before the object is looked up,
// and may block or call the Server. Nil clears it.
func (s *Server) SetFaults(choose func(n int, r *http.Request) Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.choose = choose
}

// FailAll gives every request the same fault, in place of SetFaults.
func (s *Server) FailAll(f Fault) {
	s.SetFaults(func(int, *http.Request) Fault { return f })
}

// FailNext queues a fault for n requests. The queue goes before SetFaults.
func (s *Server) FailNext(n int, f Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queued = append(s.queued, slices.Repeat([]Fault{f}, n)...)
}

// Release ends the stalls of all requests that have arrived so far.
func (s *Server) Release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.released)
	s.released = make(chan struct{})
}
