package fakegitlab

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"path"
	"slices"
	"strings"
	"unicode/utf8"
)

// browsable returns the archive for the tree and single-file routes, which,
// unlike the download route, refuse one that has expired and is not kept.
func (c *call) browsable(absent string) (artifact, http.Handler) {
	j, refusal := c.artifactJob()
	if refusal != nil {
		return artifact{}, refusal
	}
	a, found := findArtifact(c.stored[j.ID], archiveType)
	if !found || j.expired() && !j.Kept {
		return artifact{}, notFound(absent)
	}
	return a, nil
}

func (a artifact) entries() ([]*zip.File, error) {
	archive, err := zip.NewReader(a.Data, a.Data.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, err
	}
	return archive.File, nil
}

// tree lists one directory. GitLab does the same when asked to be recursive,
// but then does not put directories first.
func (c *call) tree() http.Handler {
	if !c.since(18, 8) {
		c.params["artifact_path"] = "tree"
		return c.singleFile()
	}
	a, refusal := c.browsable("Artifacts Not Found")
	if refusal != nil {
		return refusal
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { c.listDirectory(a).ServeHTTP(w, r) })
}

func (c *call) listDirectory(a artifact) http.Handler {
	files, err := a.entries()
	if err != nil {
		return notFound("Artifacts metadata Not Found")
	}
	dir := strings.TrimPrefix(strings.Trim(c.Query.Get("path"), "/")+"/", "/")
	exists := dir == ""
	children := map[string]object{}
	for _, f := range files {
		rest, inside := strings.CutPrefix(f.Name, dir)
		exists = exists || inside
		name, _, isDir := strings.Cut(rest, "/")
		switch {
		case !inside || name == "" || name == ".":
		case isDir:
			children[name+"/"] = object{"name": name, "path": dir + name + "/", "type": "directory", "mode": "000755"}
		default:
			children[name] = object{"name": name, "path": f.Name, "type": "file", "size": f.UncompressedSize64, "mode": fmt.Sprintf("%06o", f.Mode().Perm())}
		}
	}
	if !exists {
		return notFound("Path Not Found")
	}
	names := slices.Sorted(maps.Keys(children))
	if c.Query.Get("recursive") != "true" {
		slices.SortStableFunc(names, func(a, b string) int { return strings.Count(b, "/") - strings.Count(a, "/") })
	}
	return paginate(c, names, func(name string) object { return children[name] })
}

// singleFile sends a whole entry, whatever the Range. It reads the archive
// directly, so the bucket does not see Workhorse's requests.
func (c *call) singleFile() http.Handler {
	a, refusal := c.browsable("Not Found")
	if refusal != nil {
		return refusal
	}
	name := c.params["artifact_path"]
	if strings.Contains(name, "\x00") || !utf8.ValidString(name) {
		return failure(http.StatusBadRequest, "Bad request")
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		files, err := a.entries()
		i := slices.IndexFunc(files, func(f *zip.File) bool { return f.Name == name })
		if a.lost || err == nil && i < 0 {
			http.NotFound(w, r)
			return
		}
		var entry io.ReadCloser
		if err == nil {
			entry, err = files[i].Open() // fails for zstd, as in Workhorse
		}
		if err != nil {
			http.Error(w, "Internal Server Error", http.StatusInternalServerError)
			return
		}
		defer entry.Close()
		if c.since(19, 3) {
			setHeaders(w, "ETag", `"`+hexSHA256(a.digest+":"+name)+`"`)
		}
		setHeaders(w, "Content-Length", fmt.Sprint(files[i].UncompressedSize64), "Content-Disposition", attachment(path.Base(name)),
			"Content-Type", cmp.Or(mime.TypeByExtension(path.Ext(name)), "application/octet-stream"))
		stream(w, r, entry)
	})
}

// stream sends a body of any size, and breaks the connection if it cannot.
func stream(w io.Writer, r *http.Request, body io.Reader) {
	if r.Method == http.MethodHead {
		return
	}
	if _, err := io.Copy(w, body); err != nil {
		panic(http.ErrAbortHandler)
	}
}
