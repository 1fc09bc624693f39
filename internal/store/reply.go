package store

import (
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// maxDrain is the most of a failed reply that is read, for its error code and
// to keep its connection.
const maxDrain = 16 << 10

// RangeHeader returns the Range header for the bytes [off, off+n).
func RangeHeader(off, n int64) string {
	return fmt.Sprintf("bytes=%d-%d", off, off+n-1)
}

// SetRange fills in r from a Content-Range header, or, if that is empty, as the
// whole of an object of the given length.
func (r *Reply) SetRange(contentRange string, contentLength int64) error {
	if contentRange == "" {
		if contentLength < 0 {
			return fmt.Errorf("%w: it ignored the Range header and gave no length", ErrUnusable)
		}
		r.Offset, r.Length, r.Size = 0, contentLength, contentLength
		return nil
	}
	var last int64
	_, err := fmt.Sscanf(contentRange, "bytes %d-%d/%d", &r.Offset, &last, &r.Size)
	r.Length = last - r.Offset + 1
	if err != nil || r.Offset < 0 || r.Length <= 0 || last >= r.Size || contentLength >= 0 && contentLength != r.Length {
		return fmt.Errorf("%w: its Content-Range is malformed or disagrees with its Content-Length", ErrUnusable)
	}
	return nil
}

// ErrEncoded is the error for an object that storage transcodes. Ranges of it
// are not ranges of the archive.
var ErrEncoded = fmt.Errorf("%w: the object is stored with a Content-Encoding, such as gzip; store it without one", ErrUnusable)

// ReplyFrom interprets the response to a range request, whichever back end made
// it. If it fails it closes the body.
func ReplyFrom(resp *http.Response) (*Reply, error) {
	if resp.StatusCode != http.StatusOK && resp.StatusCode != http.StatusPartialContent {
		defer resp.Body.Close()
		body, _ := io.ReadAll(io.LimitReader(resp.Body, maxDrain))
		var failure struct{ Code string }
		_ = xml.Unmarshal(body, &failure) // Any other body has no code.
		return nil, CodedError(resp.StatusCode, resp.Header, failure.Code)
	}
	reply := &Reply{Body: resp.Body}
	contentRange := resp.Header.Get("Content-Range")
	err := reply.SetRange(contentRange, resp.ContentLength)
	switch {
	case isEncoded(resp.Header.Get("Content-Encoding")), isEncoded(resp.Header.Get("X-Goog-Stored-Content-Encoding")):
		err = ErrEncoded
	case resp.StatusCode == http.StatusPartialContent && contentRange == "":
		err = fmt.Errorf("%w: its 206 reply has no Content-Range", ErrUnusable)
	}
	if err != nil {
		resp.Body.Close()
		return nil, err
	}
	// A weak ETag proves nothing: GitLab before 19.3 gives every file the same one.
	if etag := resp.Header.Get("ETag"); etag != "" && !strings.HasPrefix(etag, "W/") {
		reply.Tag = etag
	} else if modified, err := http.ParseTime(resp.Header.Get("Last-Modified")); err == nil {
		now, _ := http.ParseTime(resp.Header.Get("Date"))
		reply.Tag, reply.Recent = modified.Format(time.RFC3339), now.Sub(modified) < SettleTime
	}
	return reply, nil
}

// isEncoded looks for compression alone: uploaders also leave "aws-chunked" and
// names of character sets here, which change no byte.
func isEncoded(contentEncoding string) bool {
	for coding := range strings.SplitSeq(strings.ToLower(contentEncoding), ",") {
		switch strings.TrimSpace(coding) {
		case "gzip", "x-gzip", "deflate", "compress", "br", "zstd":
			return true
		}
	}
	return false
}
