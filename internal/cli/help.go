package cli

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// commonGroup holds the flags of every command that are not about infrastructure.
const commonGroup = "common"

// A helpFlag stands in for kong's, which takes -h from grep and ls.
type helpFlag bool

// BeforeReset is called by kong.
func (helpFlag) BeforeReset(ctx *kong.Context, path *kong.Path) error {
	return printHelp(ctx, path.Flag.Name == "help-all")
}

func printHelp(ctx *kong.Context, all bool) error {
	for _, flag := range ctx.Model.Flags {
		flag.Hidden = !all && !isCommon(flag)
	}
	defer ctx.Exit(0)
	return ctx.PrintUsage(false)
}

func isCommon(flag *kong.Flag) bool { return flag.Group != nil && flag.Group.Key == commonGroup }

var (
	unknownFlag = regexp.MustCompile(`^unknown flag ([^\s,]+)`)
	longFlag    = regexp.MustCompile(`"(--[^"]+)"`)
)

// explainUsage words a failure of the parser. It returns nil if that was a call for help.
func explainUsage(err error) error {
	text, command := err.Error(), "artifact"
	failure, parsed := errors.AsType[*kong.ParseError](err)
	if parsed && failure.Context.Selected() != nil {
		command = failure.Context.Selected().FullPath()
	}
	if unknown := unknownFlag.FindStringSubmatch(text); unknown != nil {
		if unknown[1] == "-h" && parsed {
			return printHelp(failure.Context, false)
		}
		text = unknown[0] + suggestFlags(unknown[1], text)
	}
	return advise(usageError(text), "see %s --help", command)
}

// suggestFlags keeps those of kong's suggestions that resemble typed. It offers
// all within two edits, which for a short name is nearly any other.
func suggestFlags(typed, suggestions string) string {
	const telling = len("--name")
	var near []string
	for _, quoted := range longFlag.FindAllStringSubmatch(suggestions, -1) {
		if flag := quoted[1]; strings.HasPrefix(flag, typed) || len(typed) >= telling && flag[:len("--n")] == typed[:len("--n")] {
			near = append(near, flag)
		}
	}
	if near == nil {
		return ""
	}
	return "; did you mean " + strings.Join(slices.Compact(near), " or ") + "?"
}
