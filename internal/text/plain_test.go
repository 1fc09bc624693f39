package text

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

var plainCases = map[string]string{
	"as it is\t é  \r\r\n":               "as it is\t é  ",
	"\x1b[1;31mred\x1b(B\x1b[m\x1b[K!":   "red!",
	"10%\r50%\r100%\r\n":                 "100%",
	"a long one\rshort":                  "shortg one",
	"a long one\rshort\x1b[K":            "short",
	"a long one\r          \rok":         "ok",
	"section_end:1:a\r\x1b[0Kdone":       "done",
	"wait\x1b[2K\x1b[1Gdone":             "done",
	"abcd\x1b[2D\x1b[1K":                 "   d",
	"a\x1b[3Cb":                          "a   b",
	"é|\b/\b-\bok":                       "éok",
	"\b\ba\x00\x07\x7f\u009bb\xff":       "ab\uFFFD",
	"\x1b]8;;http://a\x1b\\b\x1b]8;;\ac": "bc",
	"\x1bP1$r\x1b\\\x1b7a\x1b=\x1b[?25l": "a",
	"\x1b]0;no end, FAIL":                "]0;no end, FAIL",
	"\x1b]0;no end, \x1b[31mFAIL\a":      "]0;no end, FAIL",
	"\x1b[3é\x1b":                        "[3é",
	"\x1b\x00[\x003\x001\x00m\x00a\x00":  "a",
	"\x1b[99999999999999999999Cx":        strings.Repeat(" ", maxCursorMove) + "x",
}

func TestAppendPlain(t *testing.T) {
	for line, want := range plainCases {
		if got := string(AppendPlain([]byte("kept "), []byte(line))); got != "kept "+want {
			t.Errorf("AppendPlain(%q) = %q, want %q", line, got, "kept "+want)
		}
	}
}

func FuzzAppendPlain(f *testing.F) {
	for line := range plainCases {
		f.Add([]byte(line))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		got := string(AppendPlain(nil, line))
		control := strings.ContainsFunc(got, func(r rune) bool { return r != '\t' && unicode.IsControl(r) })
		if control || !utf8.ValidString(got) || len(got) > 3*len(line)+maxCursorMove || string(AppendPlain(nil, []byte(got))) != got {
			t.Errorf("AppendPlain(%q) = %q", line, got)
		}
	})
}
