package cli

import (
	"os/exec"
	"strings"
	"testing"
)

func TestCompletion(t *testing.T) {
	// Each of these prints what its shell offers for the command line in $LINE.
	for shell, ask := range map[string]string{
		"bash": `read -ra COMP_WORDS <<<"$LINE"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
			_artifact artifact "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"`,
		"fish": `complete --do-complete $LINE`,
		// zsh completes only in a line editor, which needs a terminal.
		"zsh": `zmodload zsh/zpty; zpty editor $PROGRAM -f
			zpty -w editor 'autoload compinit; compinit -u -D; bindkey -e; eval "$SCRIPT"'
			zpty -w editor "$LINE"$'\t\C-aprint -r DONE: \C-e :END'
			zpty -r editor offered $'*\nDONE: *:END*'; print -r ${offered##*DONE:}`,
	} {
		t.Run(shell, func(t *testing.T) {
			path, script := program(t, strings.ToUpper(shell)), run(t, "completion", shell).stdout
			if shell != "zsh" {
				ask = script + ask
			}
			for line, want := range map[string]string{
				"artifact fai":                 "failures",
				"artifact grep --ignore":       "--ignore-case",
				"artifact get a.zip --for":     "--force",
				"artifact log --sec":           "--section",
				"artifact jobs --color nev":    "never",
				"artifact completion fi":       "fish",
				"artifact cat a.zip a --help-": "--help-all",
			} {
				cmd := exec.CommandContext(t.Context(), path, "-c", ask)
				cmd.Env = []string{"LINE=" + line, "PROGRAM=" + path, "SCRIPT=" + script, "HOME=" + t.TempDir(), "TERM=dumb", "PATH=/usr/bin:/bin"}
				out, err := cmd.CombinedOutput()
				if err != nil || !strings.Contains(string(out), want) {
					t.Errorf("%s: %v, %q; want %s", line, err, out, want)
				}
			}
		})
	}
}
