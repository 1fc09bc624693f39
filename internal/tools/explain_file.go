package tools

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/client"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/entrypath"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/picture"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

// suggestionBytes keeps a not-found error below the size at which clients cut errors.
const suggestionBytes = 8 << 10

// reportName matches the names under which GitLab stores report artifacts.
var reportName = regexp.MustCompile(`^(junit\.xml|\.env|metrics\.txt|lsif\.json|index\.scip|(cobertura|jacoco)-coverage\.xml|` +
	`(browser-|load-)?performance\.json|requirements(_v2)?\.json|gl-[\w.-]+\.(json|sarif))(\.gz|\.zip)?$`)

// explainFailure words a failure of the archive service.
func explainFailure(failure *client.Error, call *Call) (Outcome, string) {
	// A glob names a file too, if it reaches into an inner archive.
	name := cmp.Or(call.Path, failure.GetPath())
	cannotRead := fmt.Sprintf("Could not read the artifacts archive of job %d: %v.", call.JobID, failure)
	switch failure.GetReason() {
	case pb.Reason_REASON_INVALID_REQUEST:
		return Invalid, "Invalid argument: " + failure.Error() + "."
	case pb.Reason_REASON_EXCLUDED:
		return Excluded, excludedText(name)
	case pb.Reason_REASON_ENTRY_NOT_FOUND:
		return NotFound, notFoundText(name, call.JobID, failure)
	case pb.Reason_REASON_NOT_A_FILE:
		return Unreadable, notAFileText(call, failure)
	case pb.Reason_REASON_BINARY:
		return Unreadable, binaryText(call, failure)
	case pb.Reason_REASON_CORRUPT, pb.Reason_REASON_UNSUPPORTED:
		if failure.GetReason() == pb.Reason_REASON_CORRUPT && opens(cmp.Or(call.Path, call.Glob), failure.GetPath()) {
			cannotRead = notAnArchiveText(call, failure)
		} else if failure.GetPath() != "" {
			cannotRead += " The fault is in that file, so others may be readable."
		}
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

func notFoundText(path string, jobID int64, failure *client.Error) string {
	suggestions := failure.GetSuggestions()
	text := fmt.Sprintf("Artifact file %s not found in the artifacts archive of job %d.", quote(path), jobID)
	if failure.GetArchiveIncomplete() {
		text += " Its inner archive is cut short or damaged, so the job may have written it all the same; get_job_log may tell."
	}
	if shown := fitting(suggestions, suggestionBytes); len(shown) > 0 {
		text += " Files in the archive include: " + strings.Join(shown, ", ") + "."
	}
	text += " list_artifact_files shows them all." + separatorHint(path)
	// A report that the archive has in another directory can be read there.
	if slices.ContainsFunc(suggestions, func(s string) bool { return strings.HasSuffix(s, "/"+tidyPath(path)) }) {
		return text
	}
	return text + reportHint(path)
}

func tidyPath(path string) string { return entrypath.Tidy(strings.TrimSpace(path)) }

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

// separatorHint mends a path that goes on below an archive as if it were a directory.
func separatorHint(name string) string {
	segments := strings.Split(tidyPath(name), "/")
	i := slices.IndexFunc(segments[:len(segments)-1], entrypath.LooksLikeArchive)
	if i < 0 || !fitsHint(name) {
		return ""
	}
	segments[i] += "!"
	return " A path goes into an inner archive with !/, as in " + argument("artifact_path", strings.Join(segments, "/")) + "."
}

// opens reports whether a path or glob goes on inside the entry that failed on its way.
func opens(requested, entry string) bool {
	return entry != "" && strings.Count(requested, entrypath.InnerSeparator) > strings.Count(entry, entrypath.InnerSeparator)
}

func notAnArchiveText(call *Call, failure *client.Error) string {
	return fmt.Sprintf("Artifact file %s in job %d cannot be opened with !/, which is for zip and tar archives (%v). "+
		"If it is no archive, give its own path, with nothing after it: a compressed file is then read as its content. Otherwise it is damaged.",
		quote(failure.GetPath()), call.JobID, failure)
}

func notAFileText(call *Call, failure *client.Error) string {
	name, target := failure.GetPath(), failure.GetLinkTarget()
	text := fmt.Sprintf("Artifact path %s in job %d is not a regular file and cannot be read: it is ", quote(name), call.JobID)
	if target == "" {
		return text + "a directory or a symlink. list_artifact_files with it as glob shows what is there."
	}
	text += "a symlink to " + quote(target) + ", and links are not followed."
	archive := ""
	if i := strings.LastIndex(name, entrypath.InnerSeparator); i >= 0 {
		archive, name = name[:i+len(entrypath.InnerSeparator)], name[i+len(entrypath.InnerSeparator):]
	}
	meant := path.Join(path.Dir(name), target)
	if path.IsAbs(target) || entrypath.Validate(meant) != nil || !fitsHint(archive+meant) {
		return text + " list_artifact_files shows whether the archive has that file."
	}
	return text + " If the archive has that file, it is " + argument("artifact_path", archive+meant) + "."
}

func binaryText(call *Call, failure *client.Error) string {
	text := fmt.Sprintf("%s is binary (%s) and cannot be returned as text. Size: %d bytes. It can be viewed at %s.",
		fileInJob(call), failure.GetMimeType(), failure.GetSize(), viewURL(call))
	switch {
	case picture.Supports(failure.GetMimeType()):
		text += " Call get_artifact_image to see it."
	case failure.GetInnerArchive():
		text += " It is an archive: call list_artifact_files or search_artifact_files with " + innerGlob(failure.GetPath()) + " for the files inside it."
	case failure.GetOnlyNul():
		text += " It counts as binary only for a NUL byte. If it is text, call again with " + nulEncodings + "."
	}
	return text
}

func fileInJob(call *Call) string {
	return fmt.Sprintf("Artifact file %s in job %d", quote(call.Path), call.JobID)
}

// viewURL returns where a browser gets the file. GitLab does not open inner
// archives, so for a file in one it is that archive's address.
func viewURL(call *Call) string {
	outer, _, _ := strings.Cut(tidyPath(call.Path), entrypath.InnerSeparator)
	return gitlab.RawArtifactURL(call.jobURL, outer)
}
