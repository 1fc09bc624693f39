package fakegitlab

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
)

// GitLab's limit on reading large blobs as JSON, for each project.
const (
	largeBlob           = 10 << 20
	largeReadsPerMinute = 5
)

type largeReadKey struct{ project, minute int64 }

// An lfsPointer reads as the pointer that the repository holds.
type lfsPointer struct {
	bucket.Object
	target artifact
}

// LFS returns a repository file kept in Git LFS. It reads as a pointer, except
// on the raw route with lfs=true.
func LFS(data bucket.Object, storage Storage) bucket.Object {
	oid := digest(data)
	pointer := fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n", oid, data.Size())
	return lfsPointer{bucket.Bytes(pointer), artifact{Report: Report{Data: data, Storage: storage}, key: "lfs/" + oid, modified: created()}}
}

// commitID returns the commit that a branch or tag points to.
func commitID(ref string) string { return hexSHA256(ref)[:40] }

func (c *call) showProject() http.Handler {
	p := c.project
	shown := object{
		"id": p.ID, "name": path.Base(p.Path), "path": path.Base(p.Path), "path_with_namespace": p.Path,
		"web_url": c.opts.ExternalURL + "/" + p.Path, "visibility": "private",
	}
	if p.Public {
		shown["visibility"] = "public"
	}
	if c.readsCode(p) {
		shown["default_branch"] = p.DefaultBranch
	}
	return jsonAnswer(http.StatusOK, shown)
}

// resolve returns the commit and files of a branch, a tag, a commit id or HEAD.
func (p *Project) resolve(ref string) (commit string, files Files) {
	names := func(name string) bool {
		return slices.Contains([]string{name, "refs/heads/" + name, "refs/tags/" + name, commitID(name)}, ref)
	}
	if ref == "HEAD" || names(p.DefaultBranch) {
		return commitID(p.DefaultBranch), p.Files
	}
	for name, files := range p.Refs {
		if names(name) {
			return commitID(name), files
		}
	}
	return "", nil
}

func validFilePath(name string) bool {
	again, err := url.PathUnescape(name)
	segments := strings.FieldsFunc(name, func(r rune) bool { return r == '/' || r == '\\' })
	return (err != nil || again == name) && name != "." && !slices.Contains(segments, "..") &&
		!strings.HasPrefix(name, "/") && !strings.Contains(name, "\n")
}

// findBlob returns a file and the attributes that describe it.
func (c *call) findBlob() (bucket.Object, object, http.Handler) {
	name, ref := c.params["file_path"], c.Query.Get("ref")
	commit, files := c.project.resolve(cmp.Or(ref, "HEAD"))
	blob := files[name]
	switch {
	case !validFilePath(name):
		return nil, nil, badParameter("file_path should be a valid file path")
	case ref == "" && c.Query.Has("ref"):
		return nil, nil, badParameter("ref is empty")
	case !c.readsCode(c.project):
		return nil, nil, forbidden()
	case files == nil:
		return nil, nil, notFound("Commit Not Found")
	case blob == nil:
		return nil, nil, notFound("File Not Found")
	}
	sum := digest(blob)
	return blob, object{
		"file_name": path.Base(name), "file_path": name, "size": blob.Size(), "encoding": "base64", "content_sha256": sum,
		"ref": ref, "blob_id": commitID(sum), "commit_id": commit, "last_commit_id": commit, "execute_filemode": false,
	}, nil
}

func setBlobHeaders(w http.ResponseWriter, attributes object) {
	for name, value := range attributes {
		w.Header().Set("X-Gitlab-"+strings.ReplaceAll(name, "_", "-"), fmt.Sprint(value))
	}
}

func (c *call) fileJSON() http.Handler {
	if !c.Query.Has("ref") {
		return badParameter("ref is missing, ref is empty")
	}
	blob, attributes, refusal := c.findBlob()
	if refusal != nil {
		return refusal
	}
	if c.Method == http.MethodGet && blob.Size() > largeBlob {
		key := largeReadKey{c.project.ID, int64(time.Since(c.started) / time.Minute)}
		if c.largeReads[key]++; c.largeReads[key] > largeReadsPerMinute {
			return jsonAnswer(http.StatusTooManyRequests,
				object{"message": object{"error": "This endpoint has been requested too many times. Try again later."}}, "Retry-After", "60")
		}
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		setBlobHeaders(w, attributes)
		setHeaders(w, "Content-Type", "application/json")
		stream(w, r, strings.NewReader(strings.TrimSuffix(marshal(attributes), "}")+`,"content":"`))
		encoder := base64.NewEncoder(base64.StdEncoding, w)
		stream(encoder, r, content(blob))
		_ = encoder.Close() // a failed write shows in the next
		stream(w, r, strings.NewReader(`"}`))
	})
}

// fileRaw sends the whole blob, whatever the Range.
func (c *call) fileRaw() http.Handler {
	blob, attributes, refusal := c.findBlob()
	if refusal != nil {
		return refusal
	}
	name := path.Base(c.params["file_path"])
	if pointer, inLFS := blob.(lfsPointer); inLFS && c.Query.Get("lfs") == "true" {
		c.Bucket.Put(pointer.target.key, pointer.target.Data)
		return c.send(pointer.target, name, constantETag)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		setBlobHeaders(w, attributes)
		setHeaders(w, "Content-Type", "text/plain; charset=utf-8", "Content-Length", decimal(blob.Size()), "Content-Disposition", attachment(name))
		stream(w, r, content(blob))
	})
}
