package text

import (
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"
	"testing"
)

func TestCompileRefusals(t *testing.T) {
	for want, q := range map[string]Query{
		"invalid pattern: missing closing ): `a(`":    {Pattern: "a(", IgnoreCase: true},
		`invalid pattern: missing closing ]: "[\x1b"`: {Pattern: "[\x1b"},
		"invalid pattern: invalid UTF-8":              {Pattern: "\xff", Literal: true},
		"pattern of 4097 bytes exceeds":               {Pattern: strings.Repeat("a", maxPatternLen+1)},
		"pattern is too complex":                      {Pattern: "(?:abcdefgh){1000}"},
		"context of 21 lines is outside the range 0":  {Context: MaxContext + 1},
		"context of -1 lines is outside the range 0":  {Context: -1},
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
		filter := searchCompile(t, Query{Pattern: alphabet[:n], IgnoreCase: true}).filter
		for at := range 200 {
			text := strings.Repeat(".", at) + strings.ToUpper(alphabet[:n]) + strings.Repeat(".", at%2*100)
			if got := filter.index([]byte(text)); got != at {
				t.Fatalf("index(%q) = %d, want %d", text, got, at)
			}
		}
	}
}

func TestFindAcrossFilterSteps(t *testing.T) {
	const phrase = "no space left on the device"
	p := searchCompile(t, Query{Pattern: phrase + "|left"})
	for at := filterStep - 2*maxLiteralLen; at < filterStep+2*maxLiteralLen; at++ {
		hit, _, err := p.find(t.Context(), []byte(strings.Repeat(".", at)+phrase+"."), cutEnds{})
		if want := (span{at, at + len(phrase)}); hit != want || err != nil {
			t.Fatalf("got %v, %v, want %v", hit, err, want)
		}
	}
}

func TestSearchForManyAlternatives(t *testing.T) {
	for _, n := range []int{maxProduct + 1, maxLiterals, maxLiterals + 50} {
		var words []string
		for i := range n {
			words = append(words, fmt.Sprintf("%x", 0x1000+i*7919%0xF000))
		}
		q := Query{Pattern: "id=(?:" + strings.Join(words, "|") + ")"}
		content := []byte("id=" + strings.Join(words, "\nid=?\nid="))
		searchCompare(t, q, content, maxExactLine, searchAll(t, searchInMemory(searchCompile(t, q), content)))
	}
}
