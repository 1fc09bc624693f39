// Package cli implements the artifact command, with which a person looks into a
// pipeline's failures, and lists, reads, searches and extracts its archives.
package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/alecthomas/kong"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/flags"
)

// The exit statuses other than 0.
const (
	// exitFailure is also grep's "no line matched".
	exitFailure = 1
	// exitTrouble is a wrong command line, or any failure of grep.
	exitTrouble = 2
	// A shell reports these for a process that SIGINT and SIGPIPE have ended.
	exitInterrupted = 130
	exitClosedPipe  = 141
)

// An exitStatus ends a command that has nothing more to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// A usageError is a mistake in the command line that the parser cannot see.
type usageError string

func (e usageError) Error() string { return string(e) }

const description = `Find out why a GitLab pipeline failed, and read its jobs' artifacts without downloading them.

Examples:

  artifact failures https://gitlab.com/group/project/-/merge_requests/12
  artifact log https://gitlab.com/group/project/-/tree/main --job test --tail 50
  artifact grep -i 'error|panic' https://gitlab.com/group/project/-/jobs/123
  artifact get https://gitlab.com/group/project/-/jobs/123 report -o out

GITLAB_URL names your GitLab, if it is not gitlab.com. It is sent GITLAB_TOKEN, or CI_JOB_TOKEN inside a pipeline, or else the token with which glab is signed in.`

type commandLine struct {
	Failures   failuresCommand   `cmd:"" help:"Show why a pipeline failed."`
	Jobs       jobsCommand       `cmd:"" help:"List the jobs of a pipeline."`
	Log        logCommand        `cmd:"" help:"Print the log of a job."`
	Ls         lsCommand         `cmd:"" help:"List the entries of an archive."`
	Cat        catCommand        `cmd:"" help:"Write one file of an archive, or part of it."`
	Grep       grepCommand       `cmd:"" help:"Search the text files of an archive."`
	Get        getCommand        `cmd:"" help:"Extract files from an archive into a directory."`
	Check      checkCommand      `cmd:"" help:"Test a set-up step by step, with one job."`
	Completion completionCommand `cmd:"" help:"Print the script that completes commands and flags in a shell."`

	Settings settings     `embed:""`
	Help     helpFlag     `group:"common" help:"Show this help."`
	HelpAll  helpFlag     `group:"common" help:"Also show the flags for GitLab, the service, cloud storage and limits."`
	Common   flags.Common `embed:"" group:"common"`
}

// Run carries out the command line args, less the program's name, and returns
// the exit status.
func Run(ctx context.Context, args []string, stdout, stderr Output) int {
	switch {
	case len(args) == 0:
		Run(ctx, []string{"--help"}, stderr, stderr)
		return exitTrouble
	case args[0] == "help":
		args = append(slices.Clone(args[1:]), "--help")
	}
	var (
		line commandLine
		// answered is set once --help or --version has been.
		answered bool
	)
	parser := kong.Must(&line, append(flags.Options("artifact", description),
		kong.Vars{
			"source":   "A job's URL, an http(s)://, s3:// or gs:// URL, or a local path.",
			"glob":     "Only paths that match one of these: * stays within a directory, ** crosses them, a directory's name takes all below it, and 'inner.zip!/**' looks in an inner zip or tar.",
			"pipeline": "The URL of a pipeline, merge request, branch or job. Inside a clone, the default is the current branch.",
		},
		kong.NoDefaultHelp(),
		kong.ConfigureHelp(kong.HelpOptions{FlagsLast: true, Compact: true}),
		kong.Groups{commonGroup: "Flags of every command:"},
		kong.WithHyphenPrefixedParameters(true),
		kong.Writers(stdout, stderr),
		kong.Exit(func(int) { answered = true }),
		kong.BindTo(ctx, (*context.Context)(nil)),
	)...)
	command, err := parser.Parse(args)
	if answered {
		return 0
	}
	if err != nil {
		return report(stderr, explainUsage(err), exitTrouble)
	}
	s, err := newSession(line.Settings, stdout, stderr)
	if err == nil {
		defer s.transport.CloseIdleConnections()
		err = command.Run(s)
	}
	if command.Selected().Name == "grep" {
		return report(stderr, err, exitTrouble)
	}
	return report(stderr, err, exitFailure)
}

func isClosedPipe(err error) bool { return errors.Is(err, syscall.EPIPE) }

// report describes err if it needs it, and returns the exit status: failure,
// unless err calls for another.
func report(stderr Output, err error, failure int) int {
	status, silent := errors.AsType[exitStatus](err)
	switch {
	case err == nil:
		return 0
	case silent:
		return int(status)
	case errors.Is(err, context.Canceled):
		return exitInterrupted
	case isClosedPipe(err):
		return exitClosedPipe
	}
	stderr.complain(err)
	if _, ok := errors.AsType[usageError](err); ok {
		return exitTrouble
	}
	return failure
}
