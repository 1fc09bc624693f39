package store

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"sync"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/readahead"
)

// A bucket takes some 20 ms to start a reply and then sends some 90 MB/s on
// each connection, which is what these sizes balance.
const (
	// FirstRead is how much of an object is worth fetching on a guess: about
	// what one request brings in the time it takes to start another. An object
	// no larger is read even from a server that ignores ranges.
	FirstRead = 2 << 20
	// minPart is the least that is worth a request of its own.
	minPart = 256 << 10
	// maxPart is also the longest range that OpenRange fetches in one request.
	maxPart = 2 << 20
	// partsAhead connections outrun what one core can take from them.
	partsAhead = 16
)

// A Version tells one state of an object from another.
type Version struct {
	Size int64
	// Tag is storage's own name for the state, or "" if it gave none.
	Tag string
	// Trusted is set when an equal Version proves equal bytes.
	Trusted bool
}

// An Object is one version of a stored file, read with one caller's
// credentials. The first reply fixes the version; any later one that differs
// fails with [ErrChanged]. It is safe for concurrent use.
type Object struct {
	store   *Store
	budget  budget.Budget
	backend Backend
	url     *url.URL
	address Address

	mu      sync.Mutex
	version Version
	pinned  bool
}

// Version returns what is known of the object, without a request.
func (o *Object) Version() Version {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.version
}

// Probe asks storage for one byte, which tests the credentials and fixes the
// version.
func (o *Object) Probe(ctx context.Context) (Version, error) {
	s := o.newStream(ctx, 0, 1)
	s.probe = true
	defer s.Close()
	_, err := io.Copy(io.Discard, s)
	return o.Version(), err
}

// Pin fixes the version to v, or fails if it is already fixed to another.
func (o *Object) Pin(v Version) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case (o.pinned || o.version.Size != 0) && v.Size != o.version.Size:
		return fmt.Errorf("%w: it is %d bytes long, not %d", ErrChanged, v.Size, o.version.Size)
	case !o.pinned:
		o.version, o.pinned = v, true
	case v.Tag != o.version.Tag:
		return fmt.Errorf("%w: it was replaced while being read", ErrChanged)
	}
	return nil
}

// OpenRange streams the bytes [off, off+n), which must be within the object.
// Up to 2 MiB take one request; more are fetched in parallel parts.
func (o *Object) OpenRange(ctx context.Context, off, n int64) (io.ReadCloser, error) {
	if n <= maxPart || o.address.Metered {
		return o.newStream(ctx, off, n), nil
	}
	mean := min(max((n+partsAhead-1)/partsAhead, 2*minPart), maxPart)
	// Parts that are requested together grow a little, so that they arrive in turn and
	// the reader works on one while the next comes.
	spread := min(mean/3, mean-2*minPart, maxPart-mean)
	return readahead.Open(ctx, o.budget, readahead.Plan{
		Start: off, End: off + n, Ahead: partsAhead,
		PartEnd: func(at int64) int64 { return at + mean - spread + 2*spread*(at-off)/n },
		Open: func(ctx context.Context, off, n int64) (io.ReadCloser, error) {
			return o.newStream(ctx, off, n), nil
		},
	}), nil
}
