package client

import (
	"context"
	"errors"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/authz"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

const (
	// restartTime is how long a call waits for a service that is restarting.
	restartTime = 5 * time.Second
	redialPause = 100 * time.Millisecond
)

// An attempt makes one RPC. A streaming one reports whether it got further than
// the attempts before it, and must then resume, not start again.
type attempt func(ctx context.Context, source *pb.Source, rules []string) (progressed bool, err error)

// retry repeats try with a fresh Grant if storage refuses the old one, and for
// a short while if the service is away.
func retry(ctx context.Context, grant *authz.Grant, try attempt) error {
	var (
		renewed   bool
		awaySince time.Time
	)
	for {
		callCtx, source := address(ctx, grant)
		progressed, err := try(callCtx, source, grant.Rules())
		err = fromStatus(ctx, err)
		failure, ok := errors.AsType[*Error](err)
		if !ok {
			return err
		}
		if progressed {
			renewed, awaySince = false, time.Time{}
		}
		switch reason := failure.GetReason(); {
		case (reason == pb.Reason_REASON_SOURCE_DENIED || reason == pb.Reason_REASON_SOURCE_REDIRECTED) && !renewed:
			fresh, err := grant.Renew(ctx)
			if err != nil {
				return err
			}
			if fresh == grant {
				return failure
			}
			grant, renewed = fresh, true
		case failure.Unreachable() && (awaySince.IsZero() || time.Since(awaySince) < restartTime):
			if awaySince.IsZero() {
				awaySince = time.Now()
			}
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(redialPause):
			}
		default:
			return failure
		}
	}
}

// Persist repeats call while it stops at one of the service's limits, for as long
// as that gets it further. It is for a caller with no time limit.
func Persist(call func() error) error {
	// Opening each inner archive, and then reading the file, count from 0 again. Any
	// more setbacks mean that the service cannot keep what the calls have gained.
	const maxSetbacks = 8
	for reached, setbacks := int64(0), 0; ; {
		err := call()
		failure, ok := errors.AsType[*Error](err)
		if !ok || failure.GetReachedOffset() == 0 || setbacks == maxSetbacks {
			return err
		}
		if failure.GetReachedOffset() <= reached {
			setbacks++
		}
		reached = failure.GetReachedOffset()
	}
}
