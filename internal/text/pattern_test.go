package text

import (
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
)

func TestCompileRefusals(t *testing.T) {
	for want, q := range map[string]Query{
		"invalid pattern: missing closing ): `a(`":      {Patterns: patterns("a("), IgnoreCase: true},
		`invalid pattern: missing closing ]: "[\x1b"`:   {Patterns: patterns("[\x1b")},
		"invalid pattern: invalid UTF-8":                {Patterns: patterns("\xff"), Literal: true},
		"pattern of 4097 bytes exceeds":                 {Patterns: patterns(strings.Repeat("a", maxPatternLen+1))},
		"pattern is too complex":                        {Patterns: patterns("(?:abcdefgh){1000}")},
		"context of 21 lines is outside the range 0":    {Before: MaxContext + 1},
		"context of -1 lines is outside the range 0":    {After: -1},
		"pattern is required":                           {},
		"invalid pattern: unexpected ): `a)(b`":         {Patterns: patterns("c", "a)(b")},
		"pattern is too complex: it has over 16 ranges": {Patterns: patterns(strings.Repeat(`[B-\x{1E942}]`, 300)), IgnoreCase: true},
	} {
		if _, err := Compile(q); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("error = %v, want %s", err, want)
		}
	}
}

func TestRequiredLiterals(t *testing.T) {
	for pattern, want := range map[string]string{
		`(?i)error|fatal|panic`: "error|fatal|panic",
		`fatal|failed`:          "failed|fatal",
		`error: .*|errno \d+x`:  "errno 0|errno 1|errno 2|errno 3|errno 4|errno 5|errno 6|errno 7|errno 8|errno 9|error: ",
		`^\s*\w+ (tests?) ran$`: " test ran| tests ran",
		`(?i)ok`:                "ok|o\u212a",
		`(?i)sé`:                "sÉ|sé|ſÉ|ſé",
		`ab\x{FFFD}cde`:         "cde",
		`error|.`:               "",
		`(?:error)*`:            "",
	} {
		tree, err := syntax.Parse(pattern, syntax.Perl)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		if literals := shapeOf(tree.Simplify()).required.literals; literals.shortest() > 0 {
			for _, l := range literals {
				got = append(got, l.text)
			}
		}
		if slices.Sort(got); strings.Join(got, "|") != want {
			t.Errorf("%s requires %q, want %q", pattern, got, want)
		}
	}
}

func TestPrefilterFindsALiteralAtEveryPlace(t *testing.T) {
	const alphabet = "abcdefghijlmnop"
	for n := 1; n <= len(alphabet); n++ {
		filter := searchCompile(t, Query{Patterns: patterns(alphabet[:n]), IgnoreCase: true}).filter
		for at := range 200 {
			text := strings.Repeat(".", at) + strings.ToUpper(alphabet[:n]) + strings.Repeat(".", at%2*100)
			if got, _ := filter.index(&pace{ctx: t.Context(), budget: budget.Unlimited}, []byte(text)); got != at {
				t.Fatalf("index(%q) = %d, want %d", text, got, at)
			}
		}
	}
}

// hitsIn returns what grep -o would print for one line.
func hitsIn(t *testing.T, q Query, line string) string {
	t.Helper()
	q.Mode = WholeLines
	var hits []string
	for _, m := range searchAll(t, searchInMemory(searchCompile(t, q), searchFile{content: []byte(line)})) {
		for _, hit := range m.Spans {
			hits = append(hits, fmt.Sprint(hit[0], ":", m.Text[hit[0]:hit[1]]))
		}
	}
	return strings.Join(hits, " ")
}

func TestEdgesOfWords(t *testing.T) {
	for _, tt := range []struct {
		pattern    string
		wholeWord  bool
		line, want string
	}{
		{`\<err`, false, "terror error _err", "7:err"},
		{`or\>`, false, "order error", "9:or"},
		{`\<.`, false, "ab -c", "0:a 4:c"},
		{`a.*\>`, false, "ab c  ", "0:ab c"},
		{`\>a|a\<`, false, "a a", ""},
		{`\<über\>|\<ber`, false, "darüber über", "9:über"},
		{`[\<]\Q\>\E\\<[]\>][[:digit:]\<]`, false, `<\>\<><`, `0:<\>\<><`},
		{`err`, true, "error err_ éerr err.", "17:err"},
		{`a|ab`, true, "ab a abc", "0:ab 3:a"},
		{`a-b|a`, true, "a-bc", "0:a"},
		{`-x`, true, "a-x -x", "4:-x"},
		{`a`, true, "a a a", "0:a 2:a 4:a"},
		{`a|ab`, false, "ab", "0:ab"},
		{`a.*?b`, false, "abab", "0:ab 2:ab"},
	} {
		if got := hitsIn(t, Query{Patterns: patterns(tt.pattern), WholeWord: tt.wholeWord}, tt.line); got != tt.want {
			t.Errorf("%s in %q gives %q, want %q", tt.pattern, tt.line, got, tt.want)
		}
	}
}

func TestEachPatternStandsAlone(t *testing.T) {
	if got, want := hitsIn(t, Query{Patterns: patterns(`(?i)a`, `\Qb.`, `c`)}, "A b. bx C c"), "0:A 2:b. 10:c"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestHints(t *testing.T) {
	for pattern, want := range map[string][2]string{ // With nothing found, and with something.
		`a\nb`: {"line feed", "line feed"}, "ok|a\nb": {"line feed", "line feed"}, `\x1b\[31m`: {"ESC", "ESC"},
		`a\|b`: {"basic grep"}, `\(ab\)`: {"basic grep"}, `a\+`: {"basic grep"}, `a\{2\}`: {"basic grep"},
		`\</testcase\>`: {"end of a word"}, `a\r$`: {"carriage returns"},
		`a\n?`: {}, `[^\n]`: {}, `a|b`: {}, `f\(`: {}, `a\\|b`: {}, `[\|]\Q\+`: {}, `\<a\>`: {},
	} {
		p := searchCompile(t, Query{Patterns: patterns(pattern)})
		for i, got := range []string{p.Hint(false), p.Hint(true)} {
			if !strings.Contains(got, want[i]) || want[i] == "" && got != "" {
				t.Errorf("%s: hint %d is %q, want %q", pattern, i, got, want[i])
			}
		}
	}
	if got := searchCompile(t, Query{Patterns: patterns(`a\|b`), Literal: true}).Hint(false); got != "" {
		t.Errorf("plain text gets the hint %q", got)
	}
}

func TestSearchForManyAlternatives(t *testing.T) {
	for _, n := range []int{maxProduct + 1, maxLiterals, maxLiterals + 50} {
		var words []string
		for i := range n {
			words = append(words, fmt.Sprintf("%x", 0x1000+i*7919%0xF000))
		}
		q := Query{Patterns: patterns("id=(?:" + strings.Join(words, "|") + ")")}
		content := []byte("id=" + strings.Join(words, "\nid=?\nid="))
		searchCompare(t, q, searchFile{content: content}, maxExactLine, searchAll(t, searchInMemory(searchCompile(t, q), searchFile{content: content})))
	}
}
