package client

import (
	"context"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

// A Reason classifies an [Error]. The API's definition describes each.
type Reason = pb.Reason

// The reasons for which the service fails a call.
const (
	InvalidRequest    = pb.Reason_REASON_INVALID_REQUEST
	SourceNotAllowed  = pb.Reason_REASON_SOURCE_NOT_ALLOWED
	SourceNotFound    = pb.Reason_REASON_SOURCE_NOT_FOUND
	SourceDenied      = pb.Reason_REASON_SOURCE_DENIED
	SourceChanged     = pb.Reason_REASON_SOURCE_CHANGED
	SourceUnavailable = pb.Reason_REASON_SOURCE_UNAVAILABLE
	SourceUnusable    = pb.Reason_REASON_SOURCE_UNUSABLE
	SourceRedirected  = pb.Reason_REASON_SOURCE_REDIRECTED
	Corrupt           = pb.Reason_REASON_CORRUPT
	EntryNotFound     = pb.Reason_REASON_ENTRY_NOT_FOUND
	NotAFile          = pb.Reason_REASON_NOT_A_FILE
	Unsupported       = pb.Reason_REASON_UNSUPPORTED
	Excluded          = pb.Reason_REASON_EXCLUDED
	Binary            = pb.Reason_REASON_BINARY
	Limit             = pb.Reason_REASON_LIMIT
	Overloaded        = pb.Reason_REASON_OVERLOADED
)

// An Error is a call that the service failed or never got. Its message names
// the cause and holds no secret. Any other error of this package is the
// context's, the caller's own, or from renewing the Grant.
type Error struct {
	// Failure is never nil. Its Reason is 0 unless the service named one.
	*pb.Failure
	code    codes.Code
	message string
}

func (e *Error) Error() string { return e.message }

// Unreachable reports whether the service itself could not be reached.
func (e *Error) Unreachable() bool { return e.code == codes.Unavailable && e.GetReason() == 0 }

// Unauthenticated reports whether the service refused this client's secret.
func (e *Error) Unauthenticated() bool { return e.code == codes.Unauthenticated }

// fromStatus converts an error from gRPC, and passes any other through.
func fromStatus(ctx context.Context, err error) error {
	st, isStatus := status.FromError(err)
	switch {
	case err == nil || !isStatus:
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	case st.Code() == codes.DeadlineExceeded:
		return context.DeadlineExceeded // The service's copy of the deadline passed first.
	}
	e := &Error{Failure: &pb.Failure{}, code: st.Code(), message: st.Message()}
	for _, detail := range st.Details() {
		if failure, ok := detail.(*pb.Failure); ok {
			e.Failure = failure
		}
	}
	if e.Unreachable() {
		e.message = "artifact-proxy cannot be reached: " + e.message
	}
	return e
}
