package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/authz"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/client"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/entrypath"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/picture"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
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

const (
	// maxQuoted is how many characters of an argument an error repeats.
	maxQuoted = 1024
	// suggestionBytes keeps a not-found error below the size at which clients cut errors.
	suggestionBytes = 8 << 10
)

var errExcluded = errors.New("excluded from AI context")

// reportName matches the names under which GitLab stores report artifacts.
var reportName = regexp.MustCompile(`^(junit\.xml|\.env|metrics\.txt|lsif\.json|index\.scip|(cobertura|jacoco)-coverage\.xml|` +
	`(browser-|load-)?performance\.json|requirements(_v2)?\.json|gl-[\w.-]+\.(json|sarif))(\.gz|\.zip)?$`)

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
		gitlab.ErrRefused, gitlab.ErrLogForbidden, gitlab.ErrProjectNotFound, gitlab.ErrPipelineNotFound, gitlab.ErrMergeRequestNotFound):
		return Denied
	case isAny(gitlab.ErrNoPipeline, gitlab.ErrJobName, gitlab.ErrRefNotFound, gitlab.ErrFileNotFound):
		return NotFound
	case isAny(gitlab.ErrBadRequest):
		return Invalid
	}
	return GitLabFault
}

func explainFailure(failure *client.Error, call *Call) (Outcome, string) {
	// A glob names a file too, if it reaches into an inner zip.
	path := cmp.Or(call.Path, failure.GetPath())
	cannotRead := fmt.Sprintf("Could not read the artifacts archive of job %d: %v.", call.JobID, failure)
	switch failure.GetReason() {
	case pb.Reason_REASON_INVALID_REQUEST:
		return Invalid, "Invalid argument: " + failure.Error() + "."
	case pb.Reason_REASON_EXCLUDED:
		return Excluded, excludedText(path)
	case pb.Reason_REASON_ENTRY_NOT_FOUND:
		return NotFound, notFoundText(path, call.JobID, failure.GetSuggestions())
	case pb.Reason_REASON_NOT_A_FILE:
		return Unreadable, fmt.Sprintf("Artifact path %s in job %d is not a regular file and cannot be read: it is a directory or a symlink. "+
			"list_artifact_files shows the files.", quote(path), call.JobID)
	case pb.Reason_REASON_BINARY:
		return Unreadable, binaryText(call, failure.GetMimeType(), failure.GetSize())
	case pb.Reason_REASON_CORRUPT, pb.Reason_REASON_UNSUPPORTED:
		return Unreadable, cannotRead + downloadHint(call)
	case pb.Reason_REASON_LIMIT:
		return OverLimit, cannotRead + downloadHint(call)
	case pb.Reason_REASON_OVERLOADED:
		return OverLimit, cannotRead + " Try again shortly." + downloadHint(call)
	case pb.Reason_REASON_SOURCE_NOT_ALLOWED:
		cannotRead += " The operator of artifact-proxy must add this storage with --allow."
	}
	if failure.Unauthenticated() {
		cannotRead += " The operator must give artifact-mcp the ARTIFACT_PROXY_TOKEN of artifact-proxy."
	}
	return ServiceFault, cannotRead + downloadHint(call)
}

func excludedText(path string) string {
	return "File " + quote(path) + " is excluded from AI context by this project's settings and cannot be read."
}

func notFoundText(path string, jobID int64, suggestions []string) string {
	text := fmt.Sprintf("Artifact file %s not found in the artifacts archive of job %d.", quote(path), jobID)
	if shown := fitting(suggestions, suggestionBytes); len(shown) > 0 {
		text += " Files in the archive include: " + strings.Join(shown, ", ") + "."
	}
	text += " list_artifact_files shows them all."
	// A report that the archive has in another directory can be read there.
	if slices.ContainsFunc(suggestions, func(s string) bool { return strings.HasSuffix(s, "/"+tidyPath(path)) }) {
		return text
	}
	return text + reportHint(path)
}

func tidyPath(path string) string { return entrypath.Tidy(strings.TrimSpace(path)) }

// logHint points to what a job without an archive may still have.
func logHint(absent *authz.NoArchiveError) string {
	if absent.Erased {
		return " list_artifact_jobs shows the other jobs of its pipeline."
	}
	return " get_job_log reads its log, and get_pipeline_failures tells why it failed."
}

func reportHint(path string) string {
	if !reportName.MatchString(tidyPath(path)) {
		return ""
	}
	if strings.HasPrefix(tidyPath(path), "junit.xml") {
		return " That is the name of a report artifact. Reports are not in the archive, but get_pipeline_failures gives this one's failed tests."
	}
	return " That is the name of a report artifact. Reports are not in the archive and cannot be read here, " +
		"unless the job also lists the file under artifacts:paths."
}

func binaryText(call *Call, mimeType string, size int64) string {
	text := fmt.Sprintf("%s is binary (%s) and cannot be returned as text. Size: %d bytes. It can be viewed at %s.",
		fileInJob(call), mimeType, size, viewURL(call))
	switch {
	case picture.Supports(mimeType):
		text += " Call get_artifact_image to see it."
	case (mimeType == "application/zip" || looksLikeZip(call.Path)) && !strings.Contains(call.Path, entrypath.InnerSeparator):
		text += " Call list_artifact_files with " + innerGlob(call.Path) + " to see the files inside it."
	}
	return text
}

func fileInJob(call *Call) string {
	return fmt.Sprintf("Artifact file %s in job %d", quote(call.Path), call.JobID)
}

// viewURL returns where a browser gets the file. GitLab does not open inner
// zips, so for a file in one it is the zip's address.
func viewURL(call *Call) string {
	outer, _, _ := strings.Cut(tidyPath(call.Path), entrypath.InnerSeparator)
	return gitlab.RawArtifactURL(call.jobURL, outer)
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
