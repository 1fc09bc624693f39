package client

import (
	"context"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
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
	st, fromGRPC := status.FromError(err)
	switch {
	case err == nil || !fromGRPC:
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

func isStatus(err error) bool {
	_, is := status.FromError(err)
	return is
}
