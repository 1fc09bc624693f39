// Package archive is the one way to content. It follows a path or a glob from a
// stored zip through inner archives and compressed files, and applies the
// exclusion rules at each step.
//
// What it learns is cached in a [budget.Pool], without credentials: callers share
// results, and each fetches with its own.
package archive

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"strconv"
	"sync"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/catalog"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/exclude"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/seekable"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
)

// Limits bound what one call may cost.
type Limits struct {
	catalog.Limits
	// Checkpoints is the bytes of one file's checkpoints, which thin out to fit.
	Checkpoints int64
	// Inflate is as for [seekable.Allowance.MaxInflate].
	Inflate int64
	// InnerDepth is how many levels of inner archives are opened.
	InnerDepth int
}

// Config describes a [Reader].
type Config struct {
	Store   *store.Store
	Address store.Address
	// Version is the caller's word that Address names bytes that never change.
	// Without one, storage is asked first.
	Version string
	Rules   *exclude.Rules
	// RuleTexts are what Rules were compiled from.
	RuleTexts []string
	Limits    Limits
	Pool      *budget.Pool
}

// A Reader is one call's way into one archive. It makes no request before it is
// asked for a member or a selection.
type Reader struct {
	config Config
	funds  Funds

	// id and key are set once the archive is opened. id names these very bytes,
	// on any replica, and key their table in the cache.
	id, key string
	// tails are the first reads that this call has started.
	tails []*store.Tail
	// unshared is set if nothing proves that the source is the same on the next
	// call, so that what this one caches is of no use to any other.
	unshared bool
	mu       sync.Mutex
	ownKeys  []string
}

// Funds are what one run of reads may spend.
type Funds struct {
	// Lease holds the cached values that the reads use.
	Lease     *budget.Lease
	Allowance *seekable.Allowance
	// Passing is set for reads of many files, once each. Caching the small ones
	// would only evict what people come back to.
	Passing bool
}

// NewReader returns a Reader, which holds what it needs on lease. It must be closed.
func NewReader(config Config, lease *budget.Lease) *Reader {
	allowance := &seekable.Allowance{Budget: lease, MaxInflate: config.Limits.Inflate, FewRequests: config.Address.Metered}
	return &Reader{config: config, funds: Funds{Lease: lease, Allowance: allowance}}
}

// Funds returns those of the call itself.
func (r *Reader) Funds() Funds { return r.funds }

// ID names the archive's bytes, once a member or a selection has been asked for.
func (r *Reader) ID() string { return r.id }

// Reached returns how far into a file a repeated call would start, if this one has
// gained any ground, and otherwise 0.
func (r *Reader) Reached() int64 {
	if r.unshared {
		return 0
	}
	return r.funds.Allowance.Reached()
}

// Forget drops the archive from the cache, after it has turned out to have changed.
func (r *Reader) Forget() { r.config.Pool.Forget(r.key) }

// Close drops what r has cached for itself alone. Every stream from it must be closed first.
func (r *Reader) Close() {
	for _, tail := range r.tails {
		tail.Close()
	}
	for _, key := range r.ownKeys {
		r.config.Pool.Forget(key)
	}
}

// load is [budget.Load] for a value derived from r's archive.
func load[V any](ctx context.Context, r *Reader, lease *budget.Lease, key string, build func(budget.Weight) (V, error)) (V, error) {
	if r.unshared {
		r.mu.Lock()
		r.ownKeys = append(r.ownKeys, key)
		r.mu.Unlock()
	}
	return budget.Load(ctx, lease, key, build)
}

// Digest returns a short key that differs if any of parts does.
func Digest(parts ...string) string {
	var joined []byte
	for _, part := range parts {
		joined = append(append(strconv.AppendInt(joined, int64(len(part)), 10), ':'), part...)
	}
	sum := sha256.Sum256(joined)
	return string(sum[:])
}

// identify sets r.id and r.key. Without a version it asks storage, which both
// tests the caller's credentials and tells which bytes are there now.
func (r *Reader) identify(ctx context.Context, object *store.Object) error {
	identity := store.Identity(r.config.Address.URL)
	r.id = Digest(identity, strconv.FormatInt(r.config.Address.Size, 10), "version", r.config.Version)
	if r.config.Version == "" {
		version, err := object.Probe(ctx)
		if err != nil {
			return err
		}
		r.id, r.unshared = Digest(identity, strconv.FormatInt(version.Size, 10), "tag", version.Tag), !version.Trusted
	}
	if r.key = r.id; r.unshared {
		r.key = rand.Text()
	}
	return nil
}
