package gitlab

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

// An Archive says where the bytes of a job's artifacts archive are.
type Archive struct {
	// Project is the id or path under which GitLab answered.
	Project string
	// SignedURL is a secret, exactly as GitLab wrote it. It is empty if GitLab
	// serves the bytes itself, at [Client.ArchiveURL].
	SignedURL string
	// Size is the archive's length if GitLab serves it and said, otherwise 0.
	Size int64
}

func archiveRoute(jobID int64) string { return fmt.Sprintf("/jobs/%d/artifacts", jobID) }

// ArchiveURL returns the API route of a job's archive. The project is a numeric
// id or an [Archive.Project].
func (c *Client) ArchiveURL(project string, jobID int64) string {
	return c.projectURL(project, archiveRoute(jobID))
}

// LocateArchive asks for the first byte of a job's archive. Success is the only
// proof that cred may read it, and says nothing of expiry. [ErrNoArchive] and
// [ErrStorage] come only after GitLab's permission check has passed.
//
// HEAD would not do: its redirect is signed for HEAD alone, and with
// proxy_download it makes GitLab fetch the whole object.
func (c *Client) LocateArchive(ctx context.Context, cred Credential, project string, jobID int64) (Archive, error) {
	r := request{
		cred: cred, project: project, route: archiveRoute(jobID),
		header: http.Header{"Range": {"bytes=0-0"}}, notFound: ErrJobNotFound,
	}
	resp, err := c.get(ctx, &r)
	if err != nil {
		return Archive{}, err
	}
	archive := Archive{Project: r.project}
	switch location := resp.Header.Get("Location"); {
	case resp.StatusCode == http.StatusFound && isStoreURL(location):
		archive.SignedURL = location
	case resp.StatusCode == http.StatusPartialContent && !isHTML(resp.Header):
		_, total, _ := strings.Cut(resp.Header.Get("Content-Range"), "/")
		if size, err := strconv.ParseUint(total, 10, 63); err == nil {
			archive.Size = int64(size)
		}
	case resp.StatusCode == http.StatusOK && !isHTML(resp.Header):
		// The range was ignored, and the whole archive is on its way.
		resp.Body.Close()
		archive.Size = max(0, resp.ContentLength)
		return archive, nil
	default:
		return Archive{}, archiveFault(readFailure(resp, cred))
	}
	discard(resp)
	return archive, nil
}

func isStoreURL(location string) bool {
	u, err := parseWebURL(location)
	return err == nil && u.User == nil && !strings.HasSuffix(u.Path, "/users/sign_in")
}

func archiveFault(f *failure) error {
	body := strings.TrimSpace(strings.TrimPrefix(f.body, "\uFEFF"))
	relayed := strings.HasSuffix(mediaType(f.header), "/xml") || strings.HasPrefix(body, "<?xml") && !isHTML(f.header)
	switch {
	case f.status == http.StatusNotFound && f.message == "404 Not Found":
		// A missing job is "404 Not found".
		return ErrNoArchive
	case f.status == http.StatusRequestedRangeNotSatisfiable:
		return fmt.Errorf("%w: the stored file is empty; run the job again", ErrStorage)
	case relayed && f.status >= http.StatusBadRequest, f.fromWorkhorse():
		return fmt.Errorf("%w (HTTP %d from storage); the token is not at fault: try again, then tell GitLab's administrator", ErrStorage, f.status)
	}
	return f.or(ErrJobNotFound)
}

// fromWorkhorse reports whether Rails passed the request on, and the file was
// then not there.
func (f *failure) fromWorkhorse() bool {
	return f.status == http.StatusNotFound && mediaType(f.header) == "text/plain"
}

// ArchiveKept reports whether a job's expired archive is being kept, as those
// of a ref's latest pipeline are, rather than waiting to be deleted.
//
// Only the tree and single-file routes tell. Before GitLab 18.8 this request is
// one for a file named "tree", which answers the question as well.
func (c *Client) ArchiveKept(ctx context.Context, cred Credential, project string, jobID int64) (bool, error) {
	resp, err := c.get(ctx, &request{
		cred: cred, project: project, route: archiveRoute(jobID) + "/tree?per_page=1", notFound: ErrJobNotFound,
	})
	if err != nil {
		return false, err
	}
	if resp.StatusCode == http.StatusOK {
		discard(resp)
		return true, nil
	}
	switch f := readFailure(resp, cred); {
	case f.message == "404 Artifacts Not Found", f.message == "404 Not Found":
		return false, nil
	case f.message == "404 Artifacts metadata Not Found", f.message == "404 Path Not Found", f.fromWorkhorse():
		return true, nil
	default:
		return false, f.or(ErrJobNotFound)
	}
}
