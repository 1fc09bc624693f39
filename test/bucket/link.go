package bucket

import (
	"slices"
	"time"
)

// A Link is the network between a bucket and its clients. The zero Link is as
// fast as loopback.
type Link struct {
	Delay      time.Duration // wait before the first byte of each answer
	Rate       int64         // body bytes per second for each request; 0 is unlimited
	SharedRate int64         // body bytes per second for all requests together; 0 is unlimited
}

// The links that the benchmark models.
var (
	// Cloud is a bucket in the client's own region.
	Cloud = Link{Delay: 20 * time.Millisecond, Rate: 90e6}
	// Laptop is a line of 50 Mbit/s to a distant bucket.
	Laptop = Link{Delay: 50 * time.Millisecond, SharedRate: 50e6 / 8}
)

const (
	// minTurnsPerSecond keeps a small answer from waiting long behind large ones.
	minTurnsPerSecond = 500

	// maxLateness is how much of a late wake-up is made good on the shared line.
	// Time beyond it is lost, as it is when a client does not read.
	maxLateness = 20 * time.Millisecond
)

// SetLink changes the link for later requests.
func (s *Server) SetLink(link Link) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.link = link
}

// bookLine queues n bytes on the shared line, and returns when they are through.
// An answer books one chunk at a time, so answers take turns.
func (x *exchange) bookLine(n int64) time.Time {
	s := x.server
	s.mu.Lock()
	defer s.mu.Unlock()
	start := slices.MaxFunc([]time.Time{s.lineFree, x.start, time.Now().Add(-maxLateness)}, time.Time.Compare)
	s.lineFree = start.Add(transferTime(n, x.link.SharedRate))
	return s.lineFree
}

func transferTime(n, rate int64) time.Duration {
	return time.Duration(float64(n) / float64(rate) * float64(time.Second))
}
