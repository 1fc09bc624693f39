package gitlab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
)

// ErrLogForbidden reports a job that the caller may see, but whose log they may not.
var ErrLogForbidden = errors.New("the job's log is not accessible")

// JobLog streams a job's log as the runner sent it, in one request. It is empty
// if the job has not started or was erased, and may still grow until the job has
// finished. The caller closes the stream, and may do so early.
//
// It needs a user's token. The right to read a log and the right to download
// artifacts are independent of each other.
func (c *Client) JobLog(ctx context.Context, cred Credential, project string, jobID int64) (io.ReadCloser, error) {
	resp, err := c.get(ctx, &request{cred: cred, project: project, route: fmt.Sprintf("/jobs/%d/trace", jobID), notFound: ErrJobNotFound})
	if err != nil {
		return nil, err
	}
	if resp.StatusCode == http.StatusOK && !isHTML(resp.Header) {
		return resp.Body, nil
	}
	f := readFailure(resp, cred)
	if f.status != http.StatusForbidden || !f.denied() {
		return nil, f.or(ErrJobNotFound)
	}
	// The same 403 answers a caller who may see none of the project's jobs.
	if _, err := c.Job(ctx, cred, project, jobID); err != nil {
		return nil, err
	}
	return nil, fmt.Errorf("%w: job %d ran with CI_DEBUG_TRACE or CI_DEBUG_SERVICES, and GitLab shows such a log only to those who may run the job (Developer and up)",
		ErrLogForbidden, jobID)
}
