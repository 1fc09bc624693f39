// Package service implements the gRPC API: it joins storage, the zip reader
// and the text reader, and owns the caches and the budgets of each call.
package service

import (
	"cmp"
	"log/slog"
	"sync/atomic"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/cache"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/readahead"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

// Limits bound what calls may cost. The comments name the flag of each, which
// a refusal quotes.
type Limits struct {
	// Memory is the bytes of caches and loads in flight, together (--max-memory).
	Memory int64
	// Checkpoints is the bytes of one entry's checkpoints, which thin out to
	// fit. 0 means an eighth of Memory (--max-checkpoint-bytes).
	Checkpoints int64
	// Entries and DirectoryBytes bound a central directory (--max-entries,
	// --max-directory-bytes).
	Entries, DirectoryBytes int64
	// Inflate and CallTime bound one text read or search (--max-inflate-bytes,
	// --max-call-time).
	Inflate  int64
	CallTime time.Duration
	// InnerDepth is how many levels of inner zip are opened (--max-inner-depth).
	InnerDepth int
	// Searches is how many large searches run at once (--max-searches).
	Searches int
	// Wait is how long a call waits for memory or its turn (--max-wait).
	Wait time.Duration
}

// DefaultLimits returns the documented defaults.
func DefaultLimits() Limits {
	return Limits{
		Memory:         512 << 20,
		Entries:        2_000_000,
		DirectoryBytes: 256 << 20,
		Inflate:        8 << 30,
		CallTime:       time.Minute,
		InnerDepth:     1,
		Searches:       4,
		Wait:           10 * time.Second,
	}
}

// MinMemory is the least [Limits.Memory] with which every kind of call can run.
const MinMemory = 64 << 20

// The shares of [Limits.Memory] for read-ahead buffers, for one entry's
// checkpoints, and for the first reads of archives being opened.
const (
	readAheadShare  = 4
	checkpointShare = 8
	loadShare       = 8
)

// Config describes a [Service].
type Config struct {
	Store  store.Config
	Limits Limits
	// Logger gets faults in the service itself. If nil, [slog.Default] does.
	Logger *slog.Logger
}

// A Service is an ArchiveService. It is safe for concurrent use.
type Service struct {
	pb.UnimplementedArchiveServiceServer

	limits          Limits
	logger          *slog.Logger
	store           *store.Store
	cache           *cache.Cache
	readAhead       *readahead.Pool
	loads, searches turnstile
	bytesServed     atomic.Int64
}

// New returns a Service with empty caches. It makes no request.
func New(config Config) *Service {
	limits := config.Limits
	limits.Checkpoints = cmp.Or(limits.Checkpoints, limits.Memory/checkpointShare)
	readAheadBytes := limits.Memory / readAheadShare
	readAhead := readahead.NewPool(readAheadBytes)
	return &Service{
		limits:    limits,
		logger:    cmp.Or(config.Logger, slog.Default()),
		store:     store.New(config.Store, readAhead),
		cache:     cache.New(limits.Memory-readAheadBytes, limits.Wait),
		readAhead: readAhead,
		loads:     make(turnstile, limits.Memory/(loadShare*store.FirstRead)),
		searches:  make(turnstile, limits.Searches),
	}
}

// Stats describes a Service's work since it was made.
type Stats struct {
	Storage store.Stats
	Cache   cache.Stats
	// BytesServed counts the file content and matched lines sent to callers.
	BytesServed int64
}

// Stats returns the current figures.
func (s *Service) Stats() Stats {
	return Stats{Storage: s.store.Stats(), Cache: s.cache.Stats(), BytesServed: s.bytesServed.Load()}
}
