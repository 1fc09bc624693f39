package glob

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
)

func compile(tb testing.TB, pattern string) Glob {
	tb.Helper()
	g, err := Compile(pattern)
	if err != nil {
		tb.Fatal(err)
	}
	return g
}

// selected finds the matches among sorted names as a listing does.
func selected(g Glob, names []string) (matches []string) {
	for start, end := range g.Candidates(len(names), func(i int) string { return names[i] }) {
		for _, name := range names[start:end] {
			if g.Matches(name) {
				matches = append(matches, name)
			}
		}
	}
	return matches
}

func TestMatches(t *testing.T) {
	for _, row := range []struct{ pattern, matches, misses string }{
		{``, `a a/b/`, ``},
		{`*.log`, `a.log .log d.log/`, `d/a.log a.logs`},
		{`**/*.log`, `a.log d/e/a.log`, `a.log/b`},
		{`**.log`, `a.log d/e/a.log`, `a.txt`},
		{`logs/**.txt`, `logs/a.txt logs/d/a.txt`, `logs.txt x/logs/a.txt`},
		{`a**b`, `ab a/x/b axb`, `a/b/c`},
		{`a**/b`, `a/b ax/y/b`, `ab`},
		{`a/**/b`, `a/b a/x/y/b`, `ab a/xb`},
		{`a/**/*`, `a/b a/b/c`, `a a/`},
		{`**/a`, `a d/a`, `da`},
		{`**/t-*.xml`, `t-1.xml d/t-.xml`, `t-1/a.xml dt-1.xml`},
		{`./logs/b/`, `logs/b/ logs/b/1 logs/b/c/2`, `logs/bb logs/`},
		{`/a/**/`, `a/ a/b/c`, `ab`},
		{`a?[!x][b-d]`, `aéyc`, `a/yc aa/c aaxc aaye`},
		{`[z-a\]-]`, `z ] -`, `a m`},
		{`**/*.{log,xml}`, `a.log d/a.xml d/*.{log,xml}`, `a.txt a.{log,xml}`},
		{`{a,b{c,*d},}x`, `ax bcx bzdx x`, `bx`},
		{`{src/**,lib}/*.go`, `src/a.go src/d/a.go lib/a.go`, `lib/d/a.go`},
		{`{a/**,b}`, `a/ a/x/y b`, `b/x`},
		{`app/[id]/*.log`, `app/[id]/a.log app/i/a.log`, `app/id/a.log app/[id]/d/a.log`},
		{`[a]/[b]/{c}/`, `[a]/b/{c}/x a/[b]/c/x [a]/[b]/{c}/`, `[a]/[b]/{c}x`},
		{`**/[...slug]/**`, `app/[...slug]/page.js [...slug]/`, `app/slug/a`},
		{`a\*`, `a* a\*`, `ab`},
		{`d\e/a\b.txt`, `d\e/a\b.txt de/ab.txt`, `d/e/a/b.txt`},
		{`d\/a`, `d\/a d/a`, `da`},
		{`**/caf\xE9*`, `d/caf\xE9.txt`, `cafe.txt`},
		{"caf\u00e9/*", "caf\u00e9/a cafe\u0301/a", `cafe/a`},
		{"cafe\u0301/*", "caf\u00e9/a cafe\u0301/a", `cafe/a`},
		{"caf[e\u0301]", "caf\u00e9", `cafa`},
		{`caf?`, "caf\u00e9 cafe\u0301", `caf`},
		{`file/*.log`, `ﬁle/a.log fiｌe/a.ｌｏｇ file／a.log file/a.log`, `ﬁles/a.log`},
		{`ﬁ＊［１］[ａ-ｃ]`, `fi*[1]b ﬁ＊［１］ｂ`, `fix1b`},
		{"[id]/e\u0301", "[id]/\u00e9 ［id］/\u00e9", ``},
	} {
		want := slices.Sorted(strings.FieldsSeq(row.matches))
		names := slices.Sorted(strings.FieldsSeq(row.matches + " " + row.misses))
		if got := selected(compile(t, row.pattern), names); !slices.Equal(got, want) {
			t.Errorf("%q selects %q, want %q", row.pattern, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for pattern, want := range map[string]string{
		"[a": "unclosed", "[]": "unclosed", "{a,[}": "unclosed", "a}": "unclosed", `a\`: "ends in a backslash",
		strings.Repeat("{a,b}", 30): "more than 64 alternatives", strings.Repeat("*a", 300): "longer than 512 bytes",
	} {
		if _, err := Compile(pattern); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Compile(%.20q): %v, want %q", pattern, err, want)
		}
	}
}

func TestKinds(t *testing.T) {
	for pattern, want := range map[string][2]bool{
		"": {true, true}, "./**": {true, true}, "/": {true, true}, "a/": {false, true}, "[a]": {false, true}, "a/b": {}, `a\*`: {},
	} {
		if g := compile(t, pattern); [2]bool{g.IsAll(), g.HasWildcard()} != want {
			t.Errorf("%q: IsAll = %t, HasWildcard = %t", pattern, g.IsAll(), g.HasWildcard())
		}
	}
}

func TestSplit(t *testing.T) {
	for pattern, want := range map[string][]string{
		"":                 {""},
		"**/trace.zip!/**": {"**/trace.zip", "**"},
		"**/*!/**!/a":      {"**/*", "**", "a"},
		"*.{zip,tgz}!/":    {"*.{zip,tgz}", ""},
		`{a!/b,c}[!/]\!/d`: {`{a!/b,c}[!/]\!/d`},
		"[a{.zip!/b":       {"[a{.zip", "b"},
	} {
		if got, err := Split(pattern); err != nil || !slices.Equal(got, want) {
			t.Errorf("Split(%q) = %q, %v", pattern, got, err)
		}
	}
	if _, err := Split(strings.Repeat("a!/", 200)); err == nil {
		t.Error("the limit does not hold for the whole")
	}
}

func TestCandidatesAreFew(t *testing.T) {
	names := []string{"a", "lob", "logs/a", "logs/b", "lot", "loｇs/c", "m", "ｌogs/d"}
	var got [][2]int
	for start, end := range compile(t, "logs/").Candidates(len(names), func(i int) string { return names[i] }) {
		got = append(got, [2]int{start, end})
	}
	if want := [][2]int{{2, 4}, {5, 6}, {7, 8}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// These would not finish if a failed match retried every earlier star.
func TestManyStars(t *testing.T) {
	for pattern, name := range map[string]string{
		strings.Repeat("*a", 250) + "[b]":    strings.Repeat("a", 4000),
		strings.Repeat("**/a/", 100) + "[b]": strings.Repeat("a/", 2000),
	} {
		if g := compile(t, pattern); !g.Matches(name+"b") || g.Matches(name+"c") {
			t.Errorf("%.20q is wrong", pattern)
		}
	}
}

func TestAgreesWithDoublestar(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	path := func(segments ...string) string {
		parts := make([]string, 1+random.IntN(4))
		for i := range parts {
			parts[i] = segments[random.IntN(len(segments))]
		}
		return strings.Join(parts, "/")
	}
	for range 2000 {
		pattern := path("a", "b", "**", "*", "a*", "*b", "?", "[ab]", "a[b-c]", "{a,b*}", "{a/b,c}", `\a`, "{a/**/b,c}")
		g, err := Compile(pattern)
		if err != nil || strings.Contains(pattern, "*/**") || strings.Contains(pattern, "*}/**") {
			continue // There doublestar lets a last "**" match nothing only sometimes.
		}
		for range 30 {
			name := path("a", "b", "c", "ab", "ac", "bb")
			if got, want := g.Matches(name), doublestar.MatchUnvalidated(pattern, name); got != want {
				t.Fatalf("%q on %q: %t, want %t", pattern, name, got, want)
			}
		}
	}
}

func FuzzGlob(f *testing.F) {
	for _, seed := range [][2]string{{"a/**", "a"}, {"**/[a]/{b,c/**}", "[a]/c"}, {`a\*b`, "a*b"}, {"e\u0301ﬁ*", "\u00e9fi"}} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, pattern, name string) {
		if levels, err := Split(pattern); err == nil && strings.Join(levels, "!/") != pattern {
			t.Errorf("Split(%q) = %q", pattern, levels)
		}
		g, err := Compile(pattern)
		if err != nil || !utf8.ValidString(name) {
			return
		}
		if found := len(selected(g, []string{name})) == 1; found != g.Matches(name) {
			t.Errorf("%q matches %q, which is no candidate", pattern, name)
		}
		if !g.Matches(g.String()) {
			t.Errorf("%q misses its own text", pattern)
		}
		if name == "" || strings.Trim(name, "/") != name || strings.HasPrefix(name, "./") || checkLimits(Quote(name)) != nil {
			return
		}
		if quoted := compile(t, Quote(name)); !quoted.Matches(name) || quoted.HasWildcard() {
			t.Errorf("%q does not spell %q", quoted, name)
		}
	})
}

func BenchmarkMatches(b *testing.B) {
	names := make([]string, 200_000)
	for i := range names {
		names[i] = fmt.Sprintf("build/reports/module-%d/suite-%d/test-%d.%s", i%97, i%1000, i, [...]string{"log", "xml", "png", "js"}[i%4])
	}
	for _, pattern := range []string{"**/*.log", "**/*.{log,xml}", "**/test-*.xml", "**/suite-7/**", strings.Repeat("**?", 40) + "[!a-z]"} {
		b.Run(fmt.Sprintf("%.16s", strings.ReplaceAll(pattern, "/", "|")), func(b *testing.B) {
			g := compile(b, pattern)
			for b.Loop() {
				for _, name := range names {
					g.Matches(name)
				}
			}
		})
	}
}
