package tools

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/authz"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/client"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/picture"
)

// An Outcome classifies a call for the audit line and the metrics.
type Outcome string

// The outcomes of a call.
const (
	OK           Outcome = "ok"
	Invalid      Outcome = "invalid"       // The arguments are wrong.
	Denied       Outcome = "denied"        // The token is refused, or the job or project is missing or forbidden.
	Excluded     Outcome = "excluded"      // An exclusion rule covers the file.
	NotFound     Outcome = "not_found"     // There is no such file, ref, pipeline or archive.
	Unreadable   Outcome = "unreadable"    // The file is binary, damaged or otherwise not for this tool.
	OverLimit    Outcome = "over_limit"    // The call is past a limit, or the service is too busy.
	Cancelled    Outcome = "cancelled"     // The client went away.
	TimedOut     Outcome = "timeout"       // The call ran out of time.
	GitLabFault  Outcome = "gitlab_error"  // GitLab failed.
	ServiceFault Outcome = "service_error" // The archive service or the storage failed.
	Panicked     Outcome = "panic"         // A bug ended the call.
)

// IsFault reports whether an operator may have to mend the cause.
func (o Outcome) IsFault() bool { return o == GitLabFault || o == ServiceFault }

// maxQuoted is how many characters of an argument an error repeats.
const maxQuoted = 1024

var errExcluded = errors.New("excluded from AI context")

// A refusal is an error that a tool has worded for the agent already.
type refusal struct {
	outcome Outcome
	text    string
}

func (r *refusal) Error() string { return r.text }

func invalidf(format string, args ...any) error {
	return &refusal{Invalid, fmt.Sprintf(format, args...)}
}

func unreadablef(format string, args ...any) error {
	return &refusal{Unreadable, fmt.Sprintf(format, args...)}
}

// invalidURL words the refusal of a url that should name a kind of page.
func invalidURL(kind, url string, err error) error {
	cause := strings.TrimPrefix(err.Error(), gitlab.ErrInvalidURL.Error()+": ")
	if !strings.HasPrefix(strings.ToLower(strings.TrimSpace(url)), "http") {
		return invalidf("Invalid URL format in url: %s.", cause)
	}
	return invalidf("Invalid %s URL in url: %s.", kind, cause)
}

func quote(text string) string { return "'" + clip(text, maxQuoted) + "'" }

// explain words err for the agent: the cause, and what to do next.
func explain(err error, call *Call) (Outcome, string) {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.outcome, r.text
	}
	if failure, ok := errors.AsType[*client.Error](err); ok {
		return explainFailure(failure, call)
	}
	if absent, ok := errors.AsType[*authz.NoArchiveError](err); ok {
		return NotFound, sentence(absent) + logHint(absent) + reportHint(call.Path)
	}
	switch {
	case errors.Is(err, errExcluded):
		return Excluded, excludedText(call.Path)
	case errors.Is(err, context.Canceled):
		return Cancelled, "The call was cancelled."
	case errors.Is(err, context.DeadlineExceeded):
		return TimedOut, "The call exceeded its time limit (--call-timeout). Try again." + downloadHint(call)
	case errors.Is(err, budget.ErrOverloaded):
		return OverLimit, "The server is busy with other large calls. Ask for less, or try again shortly."
	case errors.Is(err, budget.ErrTooLarge):
		return OverLimit, "The call needs more memory than the server's --max-memory leaves for one caller. Ask for less." + downloadHint(call)
	case errors.Is(err, picture.ErrFormat):
		return Unreadable, fmt.Sprintf("%s is %v. Read text with get_artifact_file. It can be viewed at %s.", fileInJob(call), err, viewURL(call))
	case errors.Is(err, picture.ErrDamaged):
		return Unreadable, fmt.Sprintf("%s %v.%s", fileInJob(call), err, downloadHint(call))
	case errors.Is(err, picture.ErrTooLarge):
		return OverLimit, fmt.Sprintf("%s %v.%s", fileInJob(call), err, downloadHint(call))
	case errors.Is(err, authz.ErrNotFound):
		// This text must not vary, or it would tell missing from forbidden.
		return Denied, sentence(authz.ErrNotFound) + " Check url, or project_id and job_id, and that the token may read the job and download its artifacts."
	case errors.Is(err, gitlab.ErrPipelineNotFound):
		return Denied, sentence(err) + " Check url, or project_id and pipeline_id, and that the token may read the project's pipelines."
	case errors.Is(err, gitlab.ErrMergeRequestNotFound):
		return Denied, sentence(err) + " Check url, and that the token may read the project's merge requests; or give its pipeline's URL."
	case errors.Is(err, gitlab.ErrStorage):
		return GitLabFault, sentence(err) + downloadHint(call)
	}
	// What is left comes from asking GitLab, and is fit to show as it is.
	return gitlabOutcome(err), sentence(err)
}

func gitlabOutcome(err error) Outcome {
	isAny := func(targets ...error) bool {
		for _, target := range targets {
			if errors.Is(err, target) {
				return true
			}
		}
		return false
	}
	switch {
	case isAny(gitlab.ErrTokenMissing, gitlab.ErrTokenInvalid, gitlab.ErrTokenExpired, gitlab.ErrTokenRevoked, gitlab.ErrTokenScope,
		gitlab.ErrRefused, gitlab.ErrLogForbidden, gitlab.ErrProjectNotFound):
		return Denied
	case isAny(gitlab.ErrNoPipeline, gitlab.ErrJobName, gitlab.ErrRefNotFound, gitlab.ErrFileNotFound):
		return NotFound
	case isAny(gitlab.ErrBadRequest):
		return Invalid
	}
	return GitLabFault
}

// logHint points to what a job without an archive may still have.
func logHint(absent *authz.NoArchiveError) string {
	if absent.Erased {
		return " list_artifact_jobs shows the other jobs of its pipeline."
	}
	return " get_job_log reads its log, and get_pipeline_failures tells why it failed."
}

func downloadHint(call *Call) string {
	if call.jobURL == "" {
		return ""
	}
	return " Download it from " + gitlab.DownloadURL(call.jobURL) + " instead."
}

// sentence gives an error's message, which starts in ASCII, a capital and a full stop.
func sentence(err error) string {
	text := err.Error()
	return strings.ToUpper(text[:1]) + text[1:] + "."
}
