package joblog_test

import (
	"fmt"
	"strings"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/joblog"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
)

func TestSearch(t *testing.T) {
	log := numbered("line %d", 1, 99) + start(1, "a") + numbered("\x1b[1mline\x1b[0m %d", 100, 300) + end(1, "a") + "line 310\n"
	pattern, err := text.Compile(text.Query{Patterns: []string{`^line \d+0$`}, Before: 1})
	must(t, err)
	var got []string
	summary, err := joblog.Search(t.Context(), strings.NewReader(log), joblog.Part{Section: "a"}, 280, pattern, nil, func(m text.Match) bool {
		got = append(got, fmt.Sprint(m.Before, m.Line, " ", m.Text))
		return true
	})
	must(t, err)
	equal(t, got, []string{"[{279 line 279}] 280 line 280", "[{289 line 289}] 290 line 290", "[{299 line 299}] 300 line 300"})
	equal(t, summary.Lines, 301)
}
