package fakegitlab

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"
)

const (
	// constantETag is what GitLab before 19.3 sends for every file on its disk.
	constantETag = `W/"12ae32cb1ec02d01eda3581b127c1fee"`

	signedURLLifetime = 600 * time.Second
)

// artifactJob makes the checks that the artifact routes share.
func (c *call) artifactJob() (*Job, http.Handler) {
	if c.hasToken(JobToken) && c.opts.Unlicensed && !c.opts.Community {
		return nil, notFound("Project Not Found")
	}
	j, refusal := c.findJob()
	if refusal == nil && j.Archive != nil && !c.mayRead(j.Access) {
		refusal = forbidden()
	}
	return j, refusal
}

func (c *call) mayRead(a Access) bool { return c.role(c.project) >= Role(a) }

// download has no check of expiry, as in GitLab.
func (c *call) download() http.Handler {
	fileType := archiveType
	if c.since(19, 4) {
		fileType = cmp.Or(c.Query.Get("file_type"), archiveType)
	}
	name, _, downloadable := describeType(fileType)
	if !downloadable {
		return badParameter("file_type does not have a valid value")
	}
	j, refusal := c.artifactJob()
	if refusal != nil {
		return refusal
	}
	a, found := findArtifact(c.stored[j.ID], fileType)
	if !found {
		return notFound("Not Found")
	}
	if !c.mayRead(a.Access) {
		return forbidden()
	}

	etag := `"` + a.digest + `"`
	if !c.since(19, 3) {
		etag = constantETag
	} else if j.NoChecksum {
		etag = `W/"` + hexSHA256(rand.Text())[:32] + `"`
	}
	return c.send(a, name, etag)
}

// send answers with a stored file, in its storage mode.
func (c *call) send(a artifact, name, etag string) http.Handler {
	storage := a.Storage
	if mode := c.Query.Get("download_mode"); storage != Local && c.since(19, 4) && slices.Contains(c.opts.DownloadModes, mode) {
		storage = map[string]Storage{"direct": Redirect, "proxy": Proxy}[mode]
	}
	switch {
	case storage == Proxy:
		return c.relay(c.Bucket.SignedURL(a.key))
	case storage == Redirect:
		location := c.Bucket.Sign(c.Method, a.key, signedURLLifetime) // for HEAD, it allows only HEAD
		return Answer(http.StatusFound, "text/plain", "This resource has been moved temporarily to "+location+".",
			"Location", location, "ETag", etag)
	case a.lost:
		return notFound("Not Found")
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		setHeaders(w, "ETag", etag, "Content-Type", "application/octet-stream",
			"Content-Transfer-Encoding", "binary", "Content-Disposition", attachment(name))
		http.ServeContent(w, r, "", a.modified, content(a.Data))
	})
}

func attachment(name string) string {
	return fmt.Sprintf(`attachment; filename="%s"; filename*=UTF-8''%[1]s`, url.PathEscape(name))
}

// relay does as Workhorse does for proxy_download. It asks the store with GET
// even for a HEAD, and passes on its answer, errors included.
func (s *Server) relay(signedURL string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		get, err := http.NewRequestWithContext(r.Context(), http.MethodGet, signedURL, nil)
		if err != nil {
			panic(err)
		}
		for _, name := range []string{"Range", "If-Range", "If-Match", "If-None-Match", "If-Modified-Since", "If-Unmodified-Since"} {
			if value := r.Header.Get(name); value != "" {
				get.Header.Set(name, value)
			}
		}
		stored, err := s.workhorse.RoundTrip(get)
		if err != nil {
			http.Error(w, "Internal Server Error", http.StatusInternalServerError)
			return
		}
		defer stored.Body.Close()

		for name, values := range stored.Header {
			if !slices.Contains([]string{"Cache-Control", "Expires", "Date", "Pragma"}, name) {
				w.Header()[name] = values
			}
		}
		w.WriteHeader(stored.StatusCode)
		var body io.Writer = flushing{w}
		if r.Method == http.MethodHead {
			body = io.Discard
		}
		if _, err := io.Copy(body, stored.Body); err != nil {
			panic(http.ErrAbortHandler)
		}
	})
}

// flushing passes each write on at once, so that a stall or cut in the store
// reaches the client at the same byte.
type flushing struct{ w http.ResponseWriter }

func (f flushing) Write(p []byte) (int, error) {
	n, err := f.w.Write(p)
	if err != nil {
		return n, err
	}
	return n, http.NewResponseController(f.w).Flush()
}
