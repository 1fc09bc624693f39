package triage

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/authz"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/client"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/glob"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

// findAttachments returns where a test's attachments are in the archive.
func (r *jobReader) findAttachments(ctx context.Context, test foundTest) (paths []string) {
	for _, written := range test.Attachments {
		if grant := r.grant(); grant != nil {
			if found := r.findAttachment(ctx, grant, strings.ReplaceAll(written, `\`, "/"), test.report); found != "" {
				paths = append(paths, found)
			}
		}
	}
	return paths
}

// findAttachment allows for how tools write a path: from the project's directory,
// from the report's, from the directory that they ran in, or from the root.
func (r *jobReader) findAttachment(ctx context.Context, grant *authz.Grant, written, report string) string {
	tail := path.Clean("/" + written) // without any leading ".."
	files, more := r.listEndingLike(ctx, grant, tail[1:])
	for _, exact := range []string{path.Join(path.Dir(report), written), tail[1:]} {
		if slices.ContainsFunc(files, func(f File) bool { return f.Path == exact }) {
			return exact
		}
	}
	files = slices.DeleteFunc(files, func(f File) bool {
		return !strings.HasSuffix(tail, "/"+f.Path) && !strings.HasSuffix(f.Path, tail)
	})
	if more || len(files) != 1 { // Another test's screenshot would mislead.
		return ""
	}
	return files[0].Path
}

// listEndingLike lists the files that end in the last two segments of name, or in
// as many more as it takes for one listing to hold them.
func (r *jobReader) listEndingLike(ctx context.Context, grant *authz.Grant, name string) (files []File, more bool) {
	segments := strings.Split(name, "/")
	for from := max(len(segments)-2, 0); ; from-- {
		files, more, err := r.list(ctx, grant, "**/"+glob.Quote(path.Join(segments[from:]...)))
		// A name that makes no valid glob is no fault of the archive.
		if failure, ok := errors.AsType[*client.Error](err); err != nil && (!ok || failure.GetReason() != pb.Reason_REASON_INVALID_REQUEST) {
			r.miss(Archive, err)
		}
		if !more || from == 0 {
			return files, more
		}
	}
}
