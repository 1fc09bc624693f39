package service

import (
	"context"
	"errors"
	"sync"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/cache"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/exclude"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/rangezip"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

// A request is what all RPCs ask for.
type request interface {
	GetSource() *pb.Source
	GetExclusionRules() []string
}

// A call is the state of one RPC: its caller's source and rules, and the memory
// that it holds.
type call struct {
	*Service
	source *pb.Source
	rules  *exclude.Rules
	lease  *cache.Lease
	// maxInflate is 0 for a call that streams a file of any size.
	maxInflate int64
	// sent is set once the caller has had part of an answer.
	sent bool

	archiveKey string
	// unshared is set if nothing proves that the source is the same on the next
	// call, so that what this one caches is of no use to any other.
	unshared bool
	mu       sync.Mutex
	cleanups []func()
}

// serve runs work for req. If the object was replaced under it, and the caller
// has seen nothing of the old one, it starts again on the new.
func (s *Service) serve(req request, maxInflate int64, work func(*call) error) error {
	if req.GetSource().GetUrl() == "" {
		return invalid("source.url is required")
	}
	rules, err := exclude.Compile(req.GetExclusionRules())
	if err != nil {
		return invalid("exclusion_rules: %v", err)
	}
	for again := true; ; again = false {
		c := &call{Service: s, source: req.GetSource(), rules: rules, lease: s.cache.NewLease(), maxInflate: maxInflate}
		if err := c.run(work); !errors.Is(err, store.ErrChanged) {
			return err
		} else if s.cache.Forget(c.archiveKey); c.sent || !again {
			return err
		}
	}
}

func (c *call) run(work func(*call) error) error {
	defer c.lease.Release()
	defer func() {
		for _, cleanup := range c.cleanups {
			cleanup()
		}
	}()
	return work(c)
}

// atEnd has cleanup run when the call ends, before its lease is released.
func (c *call) atEnd(cleanup func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cleanups = append(c.cleanups, cleanup)
}

// load is [cache.Load] for a value derived from c's source.
func load[V any](ctx context.Context, c *call, lease *cache.Lease, key string, build func(cache.Account) (V, error)) (V, error) {
	if c.unshared {
		c.atEnd(func() { c.cache.Forget(key) })
	}
	return cache.Load(ctx, lease, key, build)
}

// newBudget returns what one run of reads may spend.
func (c *call) newBudget() *rangezip.Call {
	budget := &rangezip.Call{MaxInflate: c.maxInflate, Reserve: c.reserve}
	if !c.source.GetMetered() {
		budget.ReadAhead = c.readAhead
	}
	return budget
}

// reserve takes memory for less than the whole call.
func (c *call) reserve(ctx context.Context, n int64) (release func(), err error) {
	if err := c.lease.Reserve(ctx, n); err != nil {
		return nil, err
	}
	return func() { c.lease.Unreserve(n) }, nil
}
