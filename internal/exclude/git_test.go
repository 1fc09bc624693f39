package exclude

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/entrypath"
)

func TestWhereGitDiffersFromItsManual(t *testing.T) {
	checkRows(t, (*Rules).Excludes, []row{
		{`/caf??|/x[é][é]`, `café|xé`, `cafe`},
		{`/a**/b`, `ab|a/b|ax/y/b`, `axb`},
		{`/d/a**|!/d/ab`, `d/ab/c`, `d/ab`},
		{`/*|!/a**/b`, `ab`, ``},
		{`/*|!/**\/b`, `b`, ``},
	})
}

// TestAgainstGit gives odd rules to git check-ignore, each set in a directory of
// its own. All that git ignores must be excluded, and where git follows its
// manual and the text is ASCII, nothing else.
func TestAgainstGit(t *testing.T) {
	git := os.Getenv("ARTIFACT_PROXY_TEST_GIT")
	if git == "" {
		t.Skip("ARTIFACT_PROXY_TEST_GIT does not name git")
	}
	random, root := rand.New(rand.NewPCG(1, 2)), t.TempDir()
	join := func(most int, separator string, from ...string) string {
		parts := make([]string, 1+random.IntN(most))
		for i := range parts {
			parts[i] = from[random.IntN(len(from))]
		}
		return strings.Join(parts, separator)
	}
	const sets, pathsPerSet = 2500, 40
	ruleSets, paths := make([][]string, sets), make([]string, 0, sets*pathsPerSet)
	for i := range ruleSets {
		for range 1 + random.IntN(3) {
			ruleSets[i] = append(ruleSets[i], join(1, "", "", "", "!")+join(5, "", "a", "a", "b", "é", "/", "/", "/", "*", "*", "**", "**", "**/", "?", `\`, `\/`,
				" ", "!", "#", "-", "[", "]", "[ab]", "[!a]", "[a-]", "[b-a]", "[]-b]", "[é]", "[/]", "[[:alpha:]-]", "[[:space:]]", "[[:a]"))
		}
		dir := filepath.Join(root, fmt.Sprint(i))
		if err := os.Mkdir(dir, 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, ".gitignore"), []byte(strings.Join(ruleSets[i], "\n")+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		for range pathsPerSet {
			paths = append(paths, fmt.Sprint(i, "/", join(4, "/", "a", "a", "b", "b", "ab", "aa", "ba", "é", "aé", "-", "]", "a b", "a\vb", "#", "*")))
		}
	}
	run := func(input string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), git, args...)
		cmd.Dir, cmd.Env, cmd.Stdin = root, []string{"GIT_CONFIG_NOSYSTEM=1"}, strings.NewReader(input)
		out, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		return string(out)
	}
	run("", "init")
	ignored := map[string]bool{}
	for path := range strings.SplitSeq(run(strings.Join(paths, "\x00"), "check-ignore", "--no-index", "--stdin", "-z"), "\x00") {
		ignored[path] = true
	}
	for i, rules := range ruleSets {
		r, exact := compile(t, rules...), true
		for _, rule := range rules {
			exact = exact && !starsAfterText.MatchString(strings.TrimRight(strings.TrimPrefix(rule, "!"), "/ "))
		}
		for _, path := range paths[i*pathsPerSet:][:pathsPerSet] {
			_, name, _ := strings.Cut(path, "/")
			got := r.written.gitignore.excludes(&trial{steps: maxSteps}, name)
			if !entrypath.IsASCII(name) {
				got = got || r.bytewise.excludes(&trial{steps: maxSteps}, bytesAsChars(name))
			}
			if ignored[path] && (!got || !r.Excludes(name)) || !ignored[path] && got && exact && entrypath.IsASCII(name) {
				t.Errorf("rules %q, path %q: git ignores it: %t", rules, name, ignored[path])
				break
			}
		}
	}
}
