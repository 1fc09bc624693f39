package service

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/archive"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/fault"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/seekable"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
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
	{fault.ErrCorrupt, pb.Reason_REASON_CORRUPT},
	{fault.ErrUnsupported, pb.Reason_REASON_UNSUPPORTED},
	{archive.ErrExcluded, pb.Reason_REASON_EXCLUDED},
	{budget.ErrOverloaded, pb.Reason_REASON_OVERLOADED},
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
	if errors.Is(err, text.ErrBadPosition) {
		err = errBadCursor
	}
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	f := &failure{error: err, detail: &pb.Failure{Path: pathOf(err)}}
	if errors.Is(err, budget.ErrTooLarge) {
		f.error = fault.OverLimit("--max-memory", "%v", err)
	}
	if f.detail.Reason = reasonOf(f.error, f.detail); f.detail.GetReason() == pb.Reason_REASON_UNSPECIFIED {
		return nil
	}
	return f
}

func pathOf(err error) string {
	if named, ok := errors.AsType[*archive.PathError](err); ok {
		return named.Path
	}
	return ""
}

// reasonOf also fills in the fields of detail that go with the reason.
func reasonOf(err error, detail *pb.Failure) pb.Reason {
	if e, ok := errors.AsType[*fault.LimitError](err); ok {
		detail.LimitFlag = e.Flag
		return pb.Reason_REASON_LIMIT
	}
	if e, ok := errors.AsType[*archive.NotFoundError](err); ok {
		detail.Suggestions, detail.ArchiveIncomplete = e.Suggestions, e.Incomplete
		return pb.Reason_REASON_ENTRY_NOT_FOUND
	}
	if e, ok := errors.AsType[*archive.NotAFileError](err); ok {
		detail.LinkTarget = e.Target
		return pb.Reason_REASON_NOT_A_FILE
	}
	if e, ok := errors.AsType[*archive.BinaryError](err); ok {
		detail.MimeType, detail.Size, detail.OnlyNul, detail.InnerArchive = e.MIMEType, e.Size, e.OnlyNUL, e.IsArchive
		return pb.Reason_REASON_BINARY
	}
	if _, ok := errors.AsType[*archive.InvalidError](err); ok {
		return pb.Reason_REASON_INVALID_REQUEST
	}
	for _, known := range reasons {
		if errors.Is(err, known.err) {
			return known.reason
		}
	}
	return pb.Reason_REASON_UNSPECIFIED
}

// limitReached says which limit of the call, if any, err comes from.
func (r *rpc) limitReached(err error) pb.Stop {
	switch {
	case errors.Is(err, seekable.ErrInflateLimit):
		return pb.Stop_STOP_BYTE_LIMIT
	case (errors.Is(err, context.DeadlineExceeded) || errors.Is(err, errCallTime)) && errors.Is(context.Cause(r.ctx), errCallTime):
		return pb.Stop_STOP_TIME_LIMIT
	}
	return pb.Stop_STOP_UNSPECIFIED
}

// explainLimit turns the end of a call's time or inflate budget into a refusal
// that names the limit and says whether repeating the call will help.
func (r *rpc) explainLimit(err error, reached int64) error {
	var flag, message string
	switch r.limitReached(err) {
	case pb.Stop_STOP_BYTE_LIMIT:
		flag, message = "--max-inflate-bytes", fmt.Sprintf("one call may inflate at most %d bytes", r.limits.Inflate)
	case pb.Stop_STOP_TIME_LIMIT:
		flag, message = "--max-call-time", fmt.Sprintf("one call may take at most %v", r.limits.CallTime)
	default:
		return err
	}
	detail := &pb.Failure{Reason: pb.Reason_REASON_LIMIT, LimitFlag: flag, Path: pathOf(err), ReachedOffset: reached}
	file := "a file"
	if detail.GetPath() != "" {
		file = strconv.Quote(detail.GetPath())
	}
	switch {
	case reached > 0:
		return fail(detail, "%s (%s); this one got %d bytes into %s, and goes on from there when repeated", message, flag, reached, file)
	case detail.GetPath() != "":
		return fail(detail, "%s (%s), which was not enough for %s", message, flag, file)
	}
	return fail(detail, "%s (%s)", message, flag)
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
