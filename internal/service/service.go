// Package service implements the gRPC API. Its handlers check a request, give it
// its caller's share of the process, and word the answer.
package service

import (
	"cmp"
	"log/slog"
	"sync/atomic"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

// Limits bound what one call may cost. The comments name the flag of each, which
// a refusal quotes.
type Limits struct {
	// Checkpoints is the bytes of one entry's checkpoints, which thin out to
	// fit. 0 means an eighth of the pool's memory (--max-checkpoint-bytes).
	Checkpoints int64
	// Entries and DirectoryBytes bound an archive's directory (--max-entries,
	// --max-directory-bytes).
	Entries, DirectoryBytes int64
	// Inflate and CallTime bound one text read or search (--max-inflate-bytes,
	// --max-call-time).
	Inflate  int64
	CallTime time.Duration
	// InnerDepth is how many levels of inner archives are opened (--max-inner-depth).
	InnerDepth int
}

// DefaultLimits returns the documented defaults.
func DefaultLimits() Limits {
	return Limits{
		Entries:        2_000_000,
		DirectoryBytes: 256 << 20,
		Inflate:        8 << 30,
		CallTime:       45 * time.Second, // MCP clients give up at 60 s.
		InnerDepth:     3,
	}
}

// MinMemory is the least pool with which every kind of call can run.
const MinMemory = 64 << 20

// checkpointShare is the part of the pool that one entry's checkpoints may take.
const checkpointShare = 8

// Config describes a [Service].
type Config struct {
	Store  store.Config
	Limits Limits
	// Pool is the process's. If nil, the service has one of [budget.DefaultLimits].
	Pool *budget.Pool
	// Logger gets faults in the service itself. If nil, [slog.Default] does.
	Logger *slog.Logger
}

// A Service is an ArchiveService. It is safe for concurrent use.
type Service struct {
	pb.UnimplementedArchiveServiceServer

	limits      Limits
	logger      *slog.Logger
	store       *store.Store
	pool        *budget.Pool
	bytesServed atomic.Int64
}

// New returns a Service. It makes no request.
func New(config Config) *Service {
	s := &Service{limits: config.Limits, logger: cmp.Or(config.Logger, slog.Default()), store: store.New(config.Store), pool: config.Pool}
	if s.pool == nil {
		s.pool = budget.NewPool(budget.DefaultLimits())
	}
	s.limits.Checkpoints = cmp.Or(s.limits.Checkpoints, s.pool.Stats().Budget/checkpointShare)
	return s
}

// Stats describes a Service's work since it was made.
type Stats struct {
	Storage store.Stats
	Cache   budget.Stats
	// BytesServed counts the file content and matched lines sent to callers.
	BytesServed int64
}

// Stats returns the current figures.
func (s *Service) Stats() Stats {
	return Stats{Storage: s.store.Stats(), Cache: s.pool.Stats(), BytesServed: s.bytesServed.Load()}
}
