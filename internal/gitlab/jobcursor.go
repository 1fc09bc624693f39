package gitlab

import (
	"fmt"
	"hash/fnv"
	"strconv"
	"strings"
)

// JobCursor marks the place in a list after the jobs shown so far, and vouches for
// them. A job that fails between two pages may move before that place, and would
// otherwise never be shown.
func JobCursor(shown []Job) string {
	ids := fnv.New32a()
	for _, job := range shown {
		_, _ = fmt.Fprintln(ids, job.ID)
	}
	return fmt.Sprintf("%d-%08x", len(shown), ids.Sum32())
}

// ParseJobCursor returns the index in jobs at which a [JobCursor] goes on, and
// whether the jobs before it are still those that were shown. "" is the start.
func ParseJobCursor(cursor string, jobs []Job) (start int, ok bool) {
	if cursor == "" {
		return 0, true
	}
	count, _, _ := strings.Cut(cursor, "-")
	start, err := strconv.Atoi(count)
	return start, err == nil && start <= len(jobs) && cursor == JobCursor(jobs[:start])
}
