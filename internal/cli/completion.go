package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (*completionCommand) Help() string {
	return `The Debian package installs these scripts. Otherwise add a line to the shell's start-up file.

Examples:

  eval "$(artifact completion bash)"
  eval "$(artifact completion zsh)"
  artifact completion fish | source`
}

func (c *completionCommand) Run(s *session, ctx *kong.Context) error {
	script := map[string]func(*kong.Node) string{"bash": bashScript, "zsh": zshScript, "fish": fishScript}[c.Shell]
	_, err := io.WriteString(s.stdout, script(ctx.Model.Node))
	return err
}

// offeredFlags returns the flags that a command's --help shows.
func offeredFlags(command *kong.Node) []*kong.Flag {
	return slices.DeleteFunc(slices.Concat(command.AllFlags(true)...), func(flag *kong.Flag) bool { return flag.Group != nil && !isCommon(flag) })
}

// choices returns the words that a flag takes, and whether it takes paths instead.
func choices(flag *kong.Flag) (words string, paths bool) {
	if flag.PlaceHolder == "WHEN" {
		return strings.Join(colourModes, " "), false
	}
	return "", flag.PlaceHolder == "FILE" || flag.PlaceHolder == "DIR"
}

// operands returns the words that a command takes, if they are fixed.
func operands(command *kong.Node) string {
	if len(command.Positional) == 0 {
		return ""
	}
	return strings.ReplaceAll(command.Positional[0].Enum, ",", " ")
}

// gist returns the first clause of a help text, without what a shell would need quoted.
func gist(help string) string {
	for _, end := range []string{". ", ": ", " (", ", such as"} {
		help, _, _ = strings.Cut(help, end)
	}
	return strings.NewReplacer("'", "", "[", "", "]", "", `\`, "").Replace(strings.TrimSuffix(help, "."))
}

func bashScript(app *kong.Node) string {
	longFlags := func(command *kong.Node) (names string) {
		for _, flag := range offeredFlags(command) {
			names += " --" + flag.Name
		}
		return names[1:]
	}
	var commands, cases string
	for _, command := range app.Children {
		commands += " " + command.Name
		cases += fmt.Sprintf("\t\t%s) flags='%s' words='%s'; break ;;\n", command.Name, longFlags(command), operands(command))
	}
	return fmt.Sprintf(`_artifact() {
	local word flags='%s' words='%s'
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		case $word in
%s		esac
	done
	[[ $3 == --color || $3 == = && ${COMP_WORDS[COMP_CWORD-2]} == --color ]] && words='%s'
	[[ $2 == -* ]] && words=$flags
	COMPREPLY=($(compgen -W "$words" -- "$2"))
}
complete -o default -F _artifact artifact
`, longFlags(app), commands[1:], cases, strings.Join(colourModes, " "))
}

func zshScript(app *kong.Node) string {
	specs := func(command *kong.Node) (all string) {
		for _, flag := range offeredFlags(command) {
			long, short, value := "", "", ""
			if words, paths := choices(flag); paths {
				long, short, value = "=", "+", ":"+flag.PlaceHolder+":_files"
			} else if !flag.IsBool() {
				long, short, value = "=", "+", ":"+strings.ReplaceAll(flag.PlaceHolder, ":", `\:`)+":("+words+")"
			}
			all += fmt.Sprintf(" \\\n\t\t'*--%s%s[%s]%s'", flag.Name, long, gist(flag.Help), value)
			if flag.Short != 0 {
				all += fmt.Sprintf(" \\\n\t\t'*-%c%s[%s]%s'", flag.Short, short, gist(flag.Help), value)
			}
		}
		return all
	}
	var commands, cases string
	for _, command := range app.Children {
		action := "_files"
		if words := operands(command); words != "" {
			action = "(" + words + ")"
		}
		commands += fmt.Sprintf("\t\t'%s:%s'\n", command.Name, gist(command.Help))
		cases += fmt.Sprintf("\t%s) _arguments -s -S '*:argument:%s'%s ;;\n", command.Name, action, specs(command))
	}
	return fmt.Sprintf(`#compdef artifact
_artifact() {
	local context state state_descr line
	local -A opt_args
	local -a commands=(
%s	)
	_arguments '1:command:{_describe command commands}' '*::argument:->argument'%s && return
	[[ $state == argument ]] && case $words[1] in
%s	esac
}
if [[ $funcstack[1] == _artifact ]]; then _artifact "$@"; else compdef _artifact artifact; fi
`, commands, specs(app), cases)
}

func fishScript(app *kong.Node) (script string) {
	add := func(condition, format string, args ...any) {
		script += fmt.Sprintf("complete -c artifact -n '%s' %s\n", condition, fmt.Sprintf(format, args...))
	}
	addFlags := func(condition string, command *kong.Node) {
		for _, flag := range offeredFlags(command) {
			options := "-l " + flag.Name
			if flag.Short != 0 {
				options += " -s " + string(flag.Short)
			}
			if words, paths := choices(flag); paths {
				options += " -r"
			} else if !flag.IsBool() {
				options += " -x -a '" + words + "'"
			}
			add(condition, "%s -d '%s'", options, gist(flag.Help))
		}
	}
	addFlags("__fish_use_subcommand", app)
	for _, command := range app.Children {
		add("__fish_use_subcommand", "-f -a %s -d '%s'", command.Name, gist(command.Help))
		chosen := "__fish_seen_subcommand_from " + command.Name
		if addFlags(chosen, command); operands(command) != "" {
			add(chosen, "-f -a '%s'", operands(command))
		}
	}
	return script
}
