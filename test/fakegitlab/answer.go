package fakegitlab

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// GitLab's page sizes.
const (
	defaultPerPage = 20
	maxPerPage     = 100
)

// An object is a JSON object. Maps rather than structs tell a key that is
// absent from one that is null, as GitLab's answers do.
type object = map[string]any

// Answer is a fixed answer. Any further arguments are header names and values.
func Answer(status int, contentType, body string, header ...string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		setHeaders(w, header...)
		setHeaders(w, "Content-Type", contentType, "Content-Length", strconv.Itoa(len(body)))
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body) // the client may have left
	})
}

func setHeaders(w http.ResponseWriter, header ...string) {
	for pair := range slices.Chunk(header, 2) {
		w.Header().Set(pair[0], pair[1])
	}
}

func marshal[T object | []object](v T) string {
	encoded, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(encoded)
}

func jsonAnswer[T object | []object](status int, v T, header ...string) http.Handler {
	return Answer(status, "application/json", marshal(v), header...)
}

// failure is a handler's error, whose message starts with the status.
func failure(status int, text string) http.Handler {
	return jsonAnswer(status, object{"message": fmt.Sprintf("%d %s", status, text)})
}

func notFound(text string) http.Handler { return failure(http.StatusNotFound, text) }
func forbidden() http.Handler           { return failure(http.StatusForbidden, "Forbidden") }
func unauthorized() http.Handler        { return failure(http.StatusUnauthorized, "Unauthorized") }

// noRecord answers for a job, pipeline or merge request that does not exist.
func noRecord() http.Handler { return notFound("Not found") }

func badParameter(text string) http.Handler {
	return jsonAnswer(http.StatusBadRequest, object{"error": text})
}

// paginate answers with one page of items. It reads nothing that the Server's
// lock guards, unless render does.
func paginate[T any](c *call, items []T, render func(T) object) http.Handler {
	page, perPage := 1, defaultPerPage
	for name, value := range map[string]*int{"page": &page, "per_page": &perPage} {
		if !c.Query.Has(name) {
			continue
		}
		n, err := strconv.ParseInt(c.Query.Get(name), 10, 32)
		if err != nil {
			return badParameter(name + " is invalid")
		}
		if n > 0 {
			*value = int(n)
		}
	}
	perPage = min(perPage, maxPerPage)
	last := max((len(items)+perPage-1)/perPage, 1)

	var links []string
	link := func(relation string, n int, exists bool) string {
		if !exists {
			return ""
		}
		query := maps.Clone(c.Query)
		query.Set("page", strconv.Itoa(n))
		query.Set("per_page", strconv.Itoa(perPage))
		links = append(links, fmt.Sprintf("<%s%s?%s>; rel=%q", c.opts.ExternalURL, c.path, query.Encode(), relation))
		return strconv.Itoa(n)
	}
	previous, next := link("prev", page-1, page > 1 && page <= last), link("next", page+1, page < last)
	link("first", 1, true)
	link("last", last, true)

	rendered := []object{}
	for _, item := range items[min((page-1)*perPage, len(items)):min(page*perPage, len(items))] {
		rendered = append(rendered, render(item))
	}
	return jsonAnswer(http.StatusOK, rendered,
		"X-Page", strconv.Itoa(page), "X-Per-Page", strconv.Itoa(perPage), "X-Prev-Page", previous, "X-Next-Page", next,
		"X-Total", strconv.Itoa(len(items)), "X-Total-Pages", strconv.Itoa(last), "Link", strings.Join(links, ", "))
}

// created is when every record was made.
func created() time.Time { return time.Date(2026, time.January, 1, 12, 0, 0, 0, time.UTC) }

// timestamp formats t as GitLab does; the zero time is null.
func timestamp(t time.Time) *string {
	if t.IsZero() {
		return nil
	}
	return new(t.UTC().Format("2006-01-02T15:04:05.000Z"))
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }
