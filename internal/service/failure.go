package service

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/cache"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/rangezip"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

// A failure is an error that carries its own status detail.
type failure struct {
	error
	detail *pb.Failure
}

func (f *failure) Unwrap() error { return f.error }

func fail(detail *pb.Failure, format string, args ...any) error {
	return &failure{error: fmt.Errorf(format, args...), detail: detail}
}

func invalid(format string, args ...any) error {
	return fail(&pb.Failure{Reason: pb.Reason_REASON_INVALID_REQUEST}, format, args...)
}

// overLimit refuses a call, naming the flag that sets the limit.
func overLimit(flag, format string, args ...any) error {
	detail := &pb.Failure{Reason: pb.Reason_REASON_LIMIT, LimitFlag: flag}
	return fail(detail, "%s (%s)", fmt.Sprintf(format, args...), flag)
}

// reasons classifies the errors of the packages below this one.
var reasons = []struct {
	err    error
	reason pb.Reason
}{
	{store.ErrInvalid, pb.Reason_REASON_INVALID_REQUEST},
	{store.ErrNotAllowed, pb.Reason_REASON_SOURCE_NOT_ALLOWED},
	{store.ErrNotFound, pb.Reason_REASON_SOURCE_NOT_FOUND},
	{store.ErrDenied, pb.Reason_REASON_SOURCE_DENIED},
	{store.ErrChanged, pb.Reason_REASON_SOURCE_CHANGED},
	{store.ErrUnavailable, pb.Reason_REASON_SOURCE_UNAVAILABLE},
	{store.ErrUnusable, pb.Reason_REASON_SOURCE_UNUSABLE},
	{store.ErrRedirected, pb.Reason_REASON_SOURCE_REDIRECTED},
	{rangezip.ErrCorrupt, pb.Reason_REASON_CORRUPT},
	{rangezip.ErrUnsupported, pb.Reason_REASON_UNSUPPORTED},
	{cache.ErrOverloaded, pb.Reason_REASON_OVERLOADED},
}

func codeOf(reason pb.Reason) codes.Code {
	switch reason {
	case pb.Reason_REASON_INVALID_REQUEST:
		return codes.InvalidArgument
	case pb.Reason_REASON_SOURCE_NOT_ALLOWED, pb.Reason_REASON_SOURCE_DENIED, pb.Reason_REASON_EXCLUDED:
		return codes.PermissionDenied
	case pb.Reason_REASON_SOURCE_NOT_FOUND, pb.Reason_REASON_ENTRY_NOT_FOUND:
		return codes.NotFound
	case pb.Reason_REASON_SOURCE_CHANGED:
		return codes.Aborted
	case pb.Reason_REASON_SOURCE_UNAVAILABLE:
		return codes.Unavailable
	case pb.Reason_REASON_CORRUPT:
		return codes.DataLoss
	case pb.Reason_REASON_LIMIT, pb.Reason_REASON_OVERLOADED:
		return codes.ResourceExhausted
	case pb.Reason_REASON_UNSPECIFIED:
		return codes.Internal
	default:
		return codes.FailedPrecondition
	}
}

// classify returns err as a failure, or nil if it is of no known kind.
func classify(err error) *failure {
	if errors.Is(err, cache.ErrTooLarge) {
		err = overLimit("--max-memory", "%v", err)
	}
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	for _, known := range reasons {
		if errors.Is(err, known.err) {
			return &failure{error: err, detail: &pb.Failure{Reason: known.reason}}
		}
	}
	return nil
}

// toStatus is the one place where errors become gRPC statuses.
func (s *Service) toStatus(err error) error {
	if _, isStatus := status.FromError(err); isStatus {
		return err
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return status.FromContextError(err).Err()
	}
	f := classify(err)
	if f == nil {
		s.logger.Error("call failed", "error", err)
		f = &failure{error: errors.New("internal error; the service's log has the cause"), detail: &pb.Failure{}}
	}
	// A message can quote a peer, and a status must be valid UTF-8.
	st := status.New(codeOf(f.detail.GetReason()), strings.ToValidUTF8(f.Error(), "?"))
	if detailed, err := st.WithDetails(f.detail); err == nil {
		st = detailed
	}
	return st.Err()
}
