package fakegitlab

import (
	"io"
	"net/http"
	"strconv"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
)

const maxTraceWindow = 512_000

// log is empty for a job that has none, or was erased.
func (j *Job) log() bucket.Object {
	if j.Log == nil || j.Erased {
		return bucket.Bytes(nil)
	}
	return j.Log
}

func (j *Job) finished() bool {
	return j.Status == "success" || j.Status == "failed" || j.Status == "canceled"
}

// trace never redirects, and looks at neither the artifacts' access nor their expiry.
func (c *call) trace() http.Handler {
	j, refusal := c.findJob()
	if refusal != nil {
		return refusal
	}
	if j.Debug && c.role(c.project) < Developer {
		return forbidden()
	}
	log, ranged := content(j.log()), c.since(19, 5) && j.finished()
	if c.since(19, 0) {
		offset, limit := int64(0), log.Size()
		var err error
		if c.Query.Has("byte_offset") {
			if offset, err = strconv.ParseInt(c.Query.Get("byte_offset"), 10, 64); err != nil || offset < 0 {
				return badParameter("byte_offset does not have a valid value")
			}
		}
		if c.Query.Has("byte_limit") {
			if limit, err = strconv.ParseInt(c.Query.Get("byte_limit"), 10, 64); err != nil || limit < 1 || limit > maxTraceWindow {
				return badParameter("byte_limit does not have a valid value")
			}
		}
		offset = min(offset, log.Size())
		log = io.NewSectionReader(log, offset, min(limit, log.Size()-offset))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		setHeaders(w, "Content-Type", "text/plain")
		if ranged {
			http.ServeContent(w, r, "", created(), log)
			return
		}
		setHeaders(w, "Content-Length", decimal(log.Size()))
		stream(w, r, log)
	})
}
