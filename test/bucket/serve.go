package bucket

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/xml"
	"fmt"
	"html"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// firstModified is the Unix time from which generations count, a second each,
// so that every version has a Last-Modified of its own.
const firstModified = 1_767_225_600

// A refusal is an error in S3's terms.
type refusal struct {
	status        int
	code, message string
}

// An exchange is one request being answered.
type exchange struct {
	server   *Server
	w        http.ResponseWriter
	r        *http.Request
	entry    *Request // guarded by server.mu
	fault    Fault
	start    time.Time // when the first byte is due
	link     Link
	released <-chan struct{}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	x := s.admit(w, r)
	x.sleepUntil(x.start)
	if x.fault.Stall {
		x.stall()
	}
	if x.fault.Drop {
		panic(http.ErrAbortHandler)
	}
	if refused := x.answer(); refused != nil {
		w.Header().Set("Content-Type", "application/xml")
		x.writeHeader(refused.status)
		fmt.Fprintf(w, "%s<Error><Code>%s</Code><Message>%s</Message></Error>",
			xml.Header, refused.code, html.EscapeString(refused.message))
	}
}

// admit logs a request and picks its fault.
func (s *Server) admit(w http.ResponseWriter, r *http.Request) *exchange {
	entry := &Request{Method: r.Method, Path: r.URL.Path, Query: r.URL.Query(), Range: r.Header.Get("Range"), Header: r.Header.Clone()}

	s.mu.Lock()
	x := &exchange{server: s, w: w, r: r, entry: entry, start: time.Now().Add(s.link.Delay), link: s.link, released: s.released}
	s.log = append(s.log, entry)
	n, choose := len(s.log), s.choose
	if len(s.queued) > 0 {
		x.fault, s.queued, choose = s.queued[0], s.queued[1:], nil
	}
	s.mu.Unlock()

	if choose != nil {
		x.fault = choose(n, r)
	}
	return x
}

// answer sends the object, or returns the error to send instead.
func (x *exchange) answer() *refusal {
	f := x.fault
	if f.Redirect != "" {
		x.w.Header().Set("Location", f.Redirect)
		f.Status = cmp.Or(f.Status, http.StatusTemporaryRedirect)
	}
	if f.RetryAfter != "" {
		x.w.Header().Set("Retry-After", f.RetryAfter)
	}
	if f.Status != 0 {
		return &refusal{f.Status, cmp.Or(f.Code, errorCode(f.Status)), http.StatusText(f.Status)}
	}
	if x.r.Method != http.MethodGet && x.r.Method != http.MethodHead {
		return &refusal{http.StatusMethodNotAllowed, "MethodNotAllowed", "The bucket is read-only."}
	}
	if refused := x.server.authorize(x.r); refused != nil {
		return refused
	}

	key, inBucket := strings.CutPrefix(x.r.URL.Path, "/"+Name+"/")
	if !inBucket {
		return &refusal{http.StatusNotFound, "NoSuchBucket", "The specified bucket does not exist."}
	}
	x.server.mu.Lock()
	v, found := x.server.objects[key]
	x.server.mu.Unlock()
	if wanted := x.r.URL.Query().Get("generation"); !found || wanted != "" && wanted != decimal(v.generation) {
		return &refusal{http.StatusNotFound, "NoSuchKey", "The specified key does not exist."}
	}

	x.describe(v)
	switch status := x.precondition(); {
	case status == http.StatusNotModified:
		x.writeHeader(status)
		return nil
	case status != 0:
		return &refusal{status, errorCode(status), "A precondition did not hold."}
	case f.Transcode:
		return x.transcode(v.Object)
	}
	return x.sendRange(v.Object)
}

func errorCode(status int) string {
	switch status {
	case http.StatusForbidden:
		return "AccessDenied"
	case http.StatusNotFound:
		return "NoSuchKey"
	case http.StatusInternalServerError:
		return "InternalError"
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		return "SlowDown"
	}
	return strings.ReplaceAll(http.StatusText(status), " ", "")
}

// describe sets the headers that identify a version.
func (x *exchange) describe(v version) {
	h := x.w.Header()
	h.Set("Content-Type", "application/octet-stream")
	h.Set("X-Goog-Generation", decimal(v.generation))
	h.Set("X-Goog-Metageneration", "1")
	if etag := fmt.Sprintf(`"%016x%016x"`, v.generation, v.Size()); x.fault.WeakETag {
		h.Set("ETag", "W/"+etag)
	} else if !x.fault.NoETag {
		h.Set("ETag", etag)
	}
	if !x.fault.NoLastModified {
		h.Set("Last-Modified", time.Unix(firstModified+v.generation, 0).UTC().Format(http.TimeFormat))
	}
	if !x.fault.NoAcceptRanges {
		h.Set("Accept-Ranges", "bytes")
	}
}

// precondition returns 412 or 304 if a conditional header calls for it
// (RFC 9110, section 13.2.2), or else 0.
func (x *exchange) precondition() int {
	asked, h := x.r.Header, x.w.Header()
	modified, _ := http.ParseTime(h.Get("Last-Modified")) // zero if absent

	if g := asked.Get("X-Goog-If-Generation-Match"); g != "" && g != h.Get("X-Goog-Generation") {
		return http.StatusPreconditionFailed
	}
	if tag := asked.Get("If-Match"); tag != "" {
		if tag != "*" && !x.isStrongETag(tag) {
			return http.StatusPreconditionFailed
		}
	} else if t, err := http.ParseTime(asked.Get("If-Unmodified-Since")); err == nil && modified.After(t) {
		return http.StatusPreconditionFailed
	}
	if tag := asked.Get("If-None-Match"); tag != "" {
		if tag == "*" || strings.TrimPrefix(tag, "W/") == strings.TrimPrefix(h.Get("ETag"), "W/") {
			return http.StatusNotModified
		}
	} else if t, err := http.ParseTime(asked.Get("If-Modified-Since")); err == nil && !modified.IsZero() && !modified.After(t) {
		return http.StatusNotModified
	}
	return 0
}

func (x *exchange) isStrongETag(tag string) bool {
	return !x.fault.WeakETag && tag == x.w.Header().Get("ETag")
}

// sendRange sends the part of o that the request asks for.
func (x *exchange) sendRange(o Object) *refusal {
	h, size := x.w.Header(), o.Size()
	spec, ifRange := x.r.Header.Get("Range"), x.r.Header.Get("If-Range")
	if x.fault.RefuseSuffix && strings.HasPrefix(spec, "bytes=-") {
		return &refusal{http.StatusBadRequest, "InvalidHeaderValue", "Suffix ranges are not supported."}
	}
	stale := ifRange != "" && !x.isStrongETag(ifRange) && ifRange != h.Get("Last-Modified")

	status := http.StatusPartialContent
	start, end, ranged := parseRange(spec, size)
	switch {
	case !ranged || stale || x.fault.IgnoreRange:
		status, start, end = http.StatusOK, 0, size
	case start >= size:
		h.Set("Content-Range", "bytes */"+decimal(size))
		return &refusal{http.StatusRequestedRangeNotSatisfiable, "InvalidRange", "The requested range is not satisfiable"}
	case x.fault.WrongRange && start > 0:
		start, end = start-1, end-1
	case x.fault.WrongRange && size > 1:
		start, end = 1, min(end+1, size)
	}
	if status == http.StatusPartialContent {
		h.Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", start, end-1, size))
	}
	h.Set("Content-Length", decimal(end-start))
	x.writeHeader(status)
	x.sendBody(o, start, end-start)
	return nil
}

// parseRange returns [start, end) for a single range. Like S3, it takes a
// malformed header or several ranges for none.
func parseRange(spec string, size int64) (start, end int64, ok bool) {
	spec, isBytes := strings.CutPrefix(spec, "bytes=")
	from, to, hasDash := strings.Cut(spec, "-")
	first, firstErr := strconv.ParseInt(from, 10, 64)
	last, lastErr := strconv.ParseInt(to, 10, 64)
	switch {
	case !isBytes || !hasDash || last < 0:
		return 0, 0, false
	case from == "":
		return max(size-last, 0), size, lastErr == nil
	case to == "":
		return first, size, firstErr == nil
	}
	return first, min(last, size-1) + 1, firstErr == nil && lastErr == nil && first <= last
}

func (x *exchange) transcode(o Object) *refusal {
	var stored bytes.Buffer
	zw := gzip.NewWriter(&stored)
	if _, err := io.Copy(zw, io.NewSectionReader(o, 0, o.Size())); err != nil || zw.Close() != nil {
		return &refusal{http.StatusInternalServerError, "InternalError", "The object cannot be read."}
	}
	h := x.w.Header()
	h.Set("X-Goog-Stored-Content-Encoding", "gzip")
	h.Set("X-Goog-Stored-Content-Length", strconv.Itoa(stored.Len()))
	if strings.Contains(x.r.Header.Get("Accept-Encoding"), "gzip") {
		h.Set("Content-Encoding", "gzip")
		return x.sendRange(Bytes(stored.Bytes()))
	}
	if etag := h.Get("ETag"); strings.HasPrefix(etag, `"`) {
		h.Set("ETag", "W/"+etag)
	}
	h.Del("Accept-Ranges")
	h.Set("Warning", "214 UploadServer gunzipped")
	x.writeHeader(http.StatusOK)
	x.sendBody(o, 0, o.Size())
	return nil
}

func (x *exchange) writeHeader(status int) {
	x.server.mu.Lock()
	x.entry.Status = status
	x.server.mu.Unlock()
	x.w.WriteHeader(status)
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }
