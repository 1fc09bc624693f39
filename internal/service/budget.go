package service

import (
	"context"
	"errors"
	"fmt"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/rangezip"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

var errCallTime = errors.New("call time limit reached")

// withCallTime bounds ctx by [Limits.CallTime].
func (s *Service) withCallTime(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, s.limits.CallTime, errCallTime)
}

// limitReached says which limit of the service, if any, err comes from.
func limitReached(ctx context.Context, err error) pb.Stop {
	switch {
	case errors.Is(err, rangezip.ErrInflateLimit):
		return pb.Stop_STOP_BYTE_LIMIT
	case (errors.Is(err, context.DeadlineExceeded) || errors.Is(err, errCallTime)) && errors.Is(context.Cause(ctx), errCallTime):
		return pb.Stop_STOP_TIME_LIMIT
	}
	return pb.Stop_STOP_UNSPECIFIED
}

// A progressError is a read's error, with how far into which file it got.
type progressError struct {
	error
	path    string
	reached int64 // 0 unless a later call can go on from further than this one did.
}

func (e *progressError) Unwrap() error { return e.error }

// tracking runs read, and adds to its error the progress that it made in file.
func (c *call) tracking(path string, file *rangezip.File, read func() error) error {
	before := file.Reached()
	err := read()
	if err == nil {
		return nil
	}
	progress := &progressError{error: err, path: path}
	if after := file.Reached(); after > before && !c.unshared {
		progress.reached = after
	}
	return progress
}

// explainLimit turns the end of a call's time or inflate budget into a refusal
// that names the limit and says whether repeating the call will help.
func (s *Service) explainLimit(ctx context.Context, err error) error {
	var flag, message string
	switch limitReached(ctx, err) {
	case pb.Stop_STOP_BYTE_LIMIT:
		flag, message = "--max-inflate-bytes", fmt.Sprintf("one call may inflate at most %d bytes", s.limits.Inflate)
	case pb.Stop_STOP_TIME_LIMIT:
		flag, message = "--max-call-time", fmt.Sprintf("one call may take at most %v", s.limits.CallTime)
	default:
		return err
	}
	detail := &pb.Failure{Reason: pb.Reason_REASON_LIMIT, LimitFlag: flag}
	progress, ok := errors.AsType[*progressError](err)
	if !ok {
		return fail(detail, "%s (%s)", message, flag)
	}
	detail.Path, detail.ReachedOffset = progress.path, progress.reached
	if progress.reached == 0 {
		return fail(detail, "%s (%s), which was not enough for %q", message, flag, progress.path)
	}
	return fail(detail, "%s (%s); this one got %d bytes into %q, and goes on from there when repeated", message, flag, progress.reached, progress.path)
}

// A turnstile lets a fixed number of calls do something at once.
type turnstile chan struct{}

// enter waits briefly for a turn.
func (t turnstile) enter(ctx context.Context, wait time.Duration, what string) (leave func(), err error) {
	select {
	case t <- struct{}{}:
		return func() { <-t }, nil
	case <-time.After(wait):
		return nil, fail(&pb.Failure{Reason: pb.Reason_REASON_OVERLOADED}, "the service is busy with %d other %s; try again shortly", cap(t), what)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
