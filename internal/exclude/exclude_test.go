package exclude

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func compile(tb testing.TB, rules ...string) *Rules {
	tb.Helper()
	r, err := Compile(rules)
	if err != nil {
		tb.Fatal(err)
	}
	return r
}

// A row's lists are separated by "|".
type row struct{ rules, excluded, allowed string }

func checkRows(t *testing.T, excludes func(*Rules, string) bool, rows []row) {
	t.Helper()
	list := func(s string) []string { return strings.FieldsFunc(s, func(c rune) bool { return c == '|' }) }
	for _, row := range rows {
		r := compile(t, list(row.rules)...)
		for want, names := range map[bool]string{true: row.excluded, false: row.allowed} {
			for _, name := range list(names) {
				if got := excludes(r, name); got != want {
					t.Errorf("rules %q, path %q: excluded = %t, want %t", row.rules, name, got, want)
				}
			}
		}
	}
}

func TestFnmatch(t *testing.T) {
	checkRows(t, func(r *Rules, name string) bool { return r.written.fnmatch.excludes(&trial{steps: maxSteps}, name) }, []row{
		{`*.txt`, `a.txt|d/e/a.txt|d/.a.txt|a..b.txt|a.txt.txt`, `A.TXT|.a.txt|.d/a.txt|a.txt2`},
		{`*`, `d/.env`, `.env`},
		{`**`, `d/.env`, `.env`},
		{`*.env`, `d/.env`, `.env`},
		{`.env`, `.env`, `d/.env`},
		{`**/.env`, `d/.env`, `.env`},
		{`app/**/*.rb`, `app/m/a.rb`, `app/a.rb`},
		{`secrets/`, ``, `secrets/a`},
		{`secrets`, `secrets`, `secrets/a`},
		{`/secrets/*`, ``, `secrets/a`},
		{`secrets/*`, `secrets/a/b|secrets/.k`, `x/secrets/a`},
		{`*.{yml,yaml}`, `a.{yml,yaml}`, `a.yml`},
		{`a?b`, `a/b|aéb`, `ab|axxb`},
		{`?env|[.]env`, `xenv`, `.env`},
		{`\.env`, `.env`, ``},
		{`[a-c].txt`, `b.txt`, `d.txt`},
		{`[!a].txt`, `b.txt`, `a.txt`},
		{`[^a].txt`, `b.txt`, `a.txt`},
		{`[c-a]`, `a|c`, `b`},
		{`[abc|[]a]|[[:digit:]]`, `d]`, `[abc|a|1`},
		{`a\*`, `a*`, `ab`},
		{`a\`, `a`, `a\`},
		{`#a`, `#a`, ``},
		{` a|b | `, ` a|b `, `a|b| `},
		{`*.txt|!a.txt`, `b.txt`, `a.txt`},
		{`!a.txt|*.txt`, `a.txt`, ``},
	})
}

func TestGitignore(t *testing.T) {
	checkRows(t, func(r *Rules, name string) bool { return r.written.gitignore.excludes(&trial{steps: maxSteps}, name) }, []row{
		{`.env`, `.env|d/.env|.env/a`, `a.env`},
		{`*.env`, `.env|.d/a.env`, `env`},
		{`secrets/`, `secrets/a|x/secrets/a/b|secrets/`, `secrets|secrets2/a`},
		{`/secrets/*`, `secrets/a|secrets/a/b`, `x/secrets/a|secrets`},
		{`**/.env`, `.env|d/e/.env`, ``},
		{`app/**/*.rb`, `app/a.rb|app/m/n/a.rb`, `x/app/a.rb`},
		{`a/**`, `a/b|a/b/c`, `a`},
		{`a/x**y`, `a/xzy`, `a/x/y`},
		{`a?b`, `axb`, `a/b`},
		{`a//b`, ``, `a/b`},
		{`[]a]`, `]|a`, `b`},
		{`[[:digit:]x]`, `1|x`, `d`},
		{`[[:nope:]]|[abc|a\|#b`, ``, `n|[abc|a|#b`},
		{`\#a|\!b`, `#a|!b`, ``},
		{"a  |b\\ |c\r\n", `a|b |c`, `a |b`},
		{`d/|!d/keep`, `d/keep`, ``},
		{`d/*|!d/keep`, `d/a`, `d/keep|d/keep/a`},
		{`*|!*/|!*.log`, `d/a.txt`, `d/a.log`},
		{`k`, strings.Repeat("d/", 3*usualDepth) + "k", strings.Repeat("k2/", 3*usualDepth) + "a"},
	})
}

func TestExcludes(t *testing.T) {
	checkRows(t, (*Rules).Excludes, []row{
		{``, ``, `a|../a`},
		{`*.jpg`, ``, `ci_artifacts.txt|a..b|...|./`},
		{`*.txt|!ci_artifacts.txt`, `b.txt|a..b.txt|.a.txt|` + "a\x01.txt", `ci_artifacts.txt|./ci_artifacts.txt`},
		{`*|!a.txt`, `b`, `a.txt|./a.txt|/a.txt`},
		{`a?b|secrets/`, `a/b|x/secrets/a|secrets/`, `secrets`},
		{
			`/d/key`,
			`d/key|./d/key|d//key|d/./key|//d/key| /d/key |d\key|.\d\key|d/key.gz|d/key.gz |d/key/|` +
				`t.zip!/d/key|t.zip!//d/key.gz|t.zip!\d\key|t.zip!/ d/key|x!/t.zip!/d/key|d/key!/a|d/key.gz!/a|d/key!/a!/b`,
			`d/key2|x/d/key|d/key.gzip|t.zip!/key`,
		},
		{`*.pem`, `key.pem.zst|key.pem.ZSTD|key.pem.xz.bz2.gz|b.tgz!/key.pem|b.tgz!/key.pem.gz|a.zip!/b.tar!/c.zip!/key.pem.xz`, `key.pem.txt|key.pem.tgz`},
		{`*.tar`, `b.tgz|b.TZST|b.txz|b.tbz2|b.tbz|b.tar.gz!/a|a.zip!/b.tgz.gz!/c.zip!/d`, `b.gz`},
		{`b.zip!/c`, `a.zip!/b.zip!/c.gz!/d`, ``},
		{`t.zip!/a`, `t.zip!/a|t.zip!/a.gz`, `t.zip|a|t.zip!/b`},
		{`/d/caf*.txt`, `d/caf\xE9.txt`, ``},
		{`caf?.txt`, `caf\xE9.txt|` + "caf\xe9.txt", ``},
		{`nothing`, `../a|a/..|a\..\b|t.zip!/../a|` + strings.Repeat("a", maxPathLength+1), ``},
		{`nothing`, strings.Repeat("a!/", 9) + "a", strings.Repeat("a!/", 8) + "a"},
	})
}

// These would not finish if a failed match retried every earlier star.
func TestManyStars(t *testing.T) {
	checkRows(t, (*Rules).Excludes, []row{
		{strings.Repeat("*a", 500) + "[b]", strings.Repeat("a", 4000) + "b", strings.Repeat("a", 4000)},
		{strings.Repeat("**/a/", 200) + "[b]", strings.Repeat("a/", 2000) + "b", strings.Repeat("a/", 2000) + "c"},
	})
}

func TestLimits(t *testing.T) {
	longest := strings.Repeat("a", MaxRuleLength)
	compile(t, append(slices.Repeat([]string{"a"}, MaxRules-1), longest)...)
	for limit, rules := range map[int][]string{MaxRules: make([]string, MaxRules+1), MaxRuleLength: {longest + "a"}} {
		if _, err := Compile(rules); err == nil || !strings.Contains(err.Error(), fmt.Sprint("limit of ", limit)) {
			t.Errorf("Compile past the limit of %d: %v", limit, err)
		}
	}
}

func TestOrdinaryPathsDoNotAllocate(t *testing.T) {
	r := compile(t, "*.pem", "secrets/", "**/*.log", "!build/**")
	if n := testing.AllocsPerRun(10, func() { r.Excludes("build/t.zip!/out/test.log.gz") }); n != 0 {
		t.Errorf("%v allocations, want none", n)
	}
}

func FuzzExcludes(f *testing.F) {
	f.Add("*.txt\n!a.txt", "d/b.txt")
	f.Add("/a/**/[[:alpha:]-]?\\ \nb/", `a\x/b.zip!/c.gz`)
	f.Fuzz(func(t *testing.T, lines, name string) {
		r, err := Compile(strings.Split(lines, "\n"))
		if err != nil || !r.Excludes(name) || name != strings.TrimSpace(name) {
			return
		}
		for _, spelling := range []string{"./" + name, "//" + name, " " + name + " ", "t.zip!/" + name, name + "!/a"} {
			if !r.Excludes(spelling) && !strings.ContainsAny(name, " \t\n\v\f\r") {
				t.Errorf("rules %q exclude %q but not %q", lines, name, spelling)
			}
		}
	})
}

func TestNormalisation(t *testing.T) {
	const composed, decomposed = "caf\u00e9", "cafe\u0301"
	const both = composed + "|" + decomposed
	checkRows(t, (*Rules).Excludes, []row{
		{composed, both + "|d/" + decomposed + ".gz", `cafe`},
		{decomposed, both, `cafe`},
		{`caf?`, both, ``},
		{`cafe*`, both, ``},
		{"caf[e\u0301]", both, `cafa`},
		{`*[äö]*`, "b\u00e4r|ba\u0308r", `bar`},
		{`*.pem|secrets/`, `key.ｐｅｍ|key．pem．gz|ｓecrets/a|secrets／a`, `clé.txt`},
		{`ﬁle|[ａ-ｃ]|d／e`, `file|ﬁle|b|d/e`, `e`},
		{`＊|！a|［b`, `*|!a|[b`, `a|b`},
		// A negated rule brings back its own spelling and no other.
		{`caf*|!` + composed, decomposed, composed},
		{`caf*|!` + decomposed, composed, decomposed},
		{composed + `*|!ｃ` + composed[1:], both, ``},
		{`*.pem|!file.pem`, `ﬁle.pem|file.ｐem`, `file.pem`},
		{`*|!*.log`, `a.ｌog`, composed + ".log|" + decomposed + ".log"},
	})
}

func TestCostlyRules(t *testing.T) {
	long, marks := strings.Repeat("a", 4000), strings.Repeat("?", 1000)
	checkRows(t, (*Rules).Excludes, []row{
		{"*" + marks + "[b]", long + "b", long},
		{"*" + marks + "[b]*", long + "ba", long},
		{"*a" + marks + "[b]", long + "b", long},
		{strings.Repeat("*"+marks+"[b]|", MaxRules), long + "b", long},
		{strings.Repeat("*.pem|secrets/|**/*.key|id_?sa*|", MaxRules/4), long + ".pem", long + "|t.zip!/" + long + ".gz"},
		// These match nothing here, but take too long to say so.
		{strings.Repeat("*a"+marks+"[b]*|", MaxRules), long, "a"},
		{strings.Repeat("b|", MaxRules), "a" + strings.Repeat(".gz", 1300), "a.gz"},
	})
	if _, err := Compile(slices.Repeat([]string{strings.Repeat("*a", 500)}, MaxRules)); err == nil || !strings.Contains(err.Error(), "limit of") {
		t.Errorf("Compile of a million wildcards: %v", err)
	}
}
