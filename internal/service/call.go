package service

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/archive"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/catalog"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/exclude"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

// CallerHeader is the metadata key with which a client names the user of a call.
const CallerHeader = "x-caller"

// A call stops answerTime before its caller's deadline, if that leaves it enough to
// work in, so that the caller learns how to go on.
const (
	answerTime    = 2 * time.Second
	leastDeadline = 2 * answerTime
)

var errCallTime = errors.New("call time limit reached")

// A request is what all RPCs ask for.
type request interface {
	GetSource() *pb.Source
	GetExclusionRules() []string
}

// An extent says whether the limits on time and inflating apply to an RPC.
type extent bool

const (
	bounded extent = true
	// An unbounded RPC runs in constant memory, and no faster than its caller reads.
	unbounded extent = false
)

// An rpc is the state of one call of a handler.
type rpc struct {
	// ctx is the caller's, and bounded by [Limits.CallTime] if that applies.
	ctx    context.Context
	cancel context.CancelFunc
	limits Limits
	config archive.Config
	lease  *budget.Lease
	// answered is the archive of which the caller has had a part, if any.
	answered string
}

// start begins an RPC, which must be ended.
func (s *Service) start(ctx context.Context, req request, e extent) (*rpc, error) {
	src := req.GetSource()
	if src.GetUrl() == "" {
		return nil, invalid("source.url is required")
	}
	rules, err := exclude.Compile(req.GetExclusionRules())
	if err != nil {
		return nil, invalid("exclusion_rules: %v", err)
	}
	r := &rpc{ctx: ctx, cancel: func() {}, limits: s.limits, config: archive.Config{
		Store: s.store, Version: src.GetVersion(), Rules: rules, RuleTexts: req.GetExclusionRules(),
		Address: store.Address{
			URL: src.GetUrl(), Size: src.GetSize(), Metered: src.GetMetered(), ForwardedFor: src.GetForwardedFor(),
			Credential: store.Credential{Header: src.GetCredential().GetHeader(), Value: src.GetCredential().GetValue()},
		},
		Limits: archive.Limits{
			Limits:      catalog.Limits{Entries: s.limits.Entries, DirectoryBytes: s.limits.DirectoryBytes},
			Checkpoints: s.limits.Checkpoints, InnerDepth: s.limits.InnerDepth,
		},
		Pool: s.pool,
	}}
	r.lease = s.pool.Lease(budget.WithCaller(ctx, callerOf(ctx)))
	if e == bounded {
		r.config.Limits.Inflate = s.limits.Inflate
		if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) > leastDeadline {
			r.limits.CallTime = min(s.limits.CallTime, (time.Until(deadline) - answerTime).Round(time.Millisecond))
		}
		r.ctx, r.cancel = context.WithTimeoutCause(ctx, r.limits.CallTime, errCallTime)
	}
	return r, nil
}

func (r *rpc) end() {
	r.cancel()
	r.lease.Release()
}

// callerOf returns whose share a call draws on: the user that its client names, or
// else its connection.
func callerOf(ctx context.Context) string {
	if names := metadata.ValueFromIncomingContext(ctx, CallerHeader); len(names) > 0 {
		return names[0]
	}
	from, ok := peer.FromContext(ctx)
	if !ok {
		return ""
	}
	// The peers of a Unix socket all have the same name, but each its own value.
	return fmt.Sprintf("connection %p", from.Addr)
}

// read runs work with a reader of the archive. If the object was replaced under
// it, and the caller has seen nothing of the old one, it starts again on the new.
// work is also run again as [budget.Lease.Attempt] says.
func (r *rpc) read(work func(*archive.Reader) error) error {
	for again := true; ; again = false {
		if err := r.readOnce(work); !errors.Is(err, store.ErrChanged) || r.answered != "" || !again {
			return err
		}
	}
}

func (r *rpc) readOnce(work func(*archive.Reader) error) error {
	var reached int64
	err := r.lease.Attempt(r.ctx, func(lease *budget.Lease) error {
		reader := archive.NewReader(r.config, lease)
		defer reader.Close()
		err := work(reader)
		if errors.Is(err, store.ErrChanged) {
			reader.Forget()
		}
		reached = max(reached, reader.Reached())
		return err
	})
	return r.explainLimit(err, reached)
}

// serve runs an RPC that has one response.
func serve[R any](ctx context.Context, s *Service, req request, work func(context.Context, *archive.Reader) (R, error)) (response R, _ error) {
	r, err := s.start(ctx, req, bounded)
	if err != nil {
		return response, err
	}
	defer r.end()
	err = r.read(func(reader *archive.Reader) (err error) {
		response, err = work(r.ctx, reader)
		return err
	})
	return response, err
}
