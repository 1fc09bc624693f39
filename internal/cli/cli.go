// Package cli implements the artifact command, with which a person lists, reads
// and searches an archive through the service.
package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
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

const description = `List, read and search the files in a zip archive without downloading it.

SOURCE is a GitLab job's URL, an http(s)://, s3:// or gs:// URL, or a local path. A job is read with GITLAB_TOKEN, with CI_JOB_TOKEN inside a pipeline, or with no token if it is public.

Examples:

  artifact ls https://gitlab.com/group/project/-/jobs/123
  artifact grep -i -C 2 'error|panic' https://gitlab.com/group/project/-/jobs/123
  artifact cat https://gitlab.com/group/project/-/jobs/123 logs/test.log --tail 50`

type commandLine struct {
	Ls    lsCommand    `cmd:"" help:"List the entries of an archive."`
	Cat   catCommand   `cmd:"" help:"Write one file of an archive, or part of it."`
	Grep  grepCommand  `cmd:"" help:"Search the text files of an archive."`
	Check checkCommand `cmd:"" help:"Test a set-up step by step, with one job."`

	flags.Common
	Settings settings `embed:""`
}

// Run carries out the command line args, less the program's name, and returns
// the exit status.
func Run(ctx context.Context, args []string, stdout, stderr Output) int {
	var (
		line commandLine
		// answered is set once --help or --version has been.
		answered bool
	)
	parser := kong.Must(&line, append(flags.Options("artifact", description),
		kong.Vars{
			"source": "A job's URL, an http(s)://, s3:// or gs:// URL, or a local path.",
			"glob":   "Only paths that match: * stays within a directory, ** crosses them, and 'inner.zip!/**' looks in an inner zip.",
		},
		kong.ConfigureHelp(kong.HelpOptions{FlagsLast: true}),
		kong.Writers(stdout, stderr),
		kong.Exit(func(int) { answered = true }),
		kong.BindTo(ctx, (*context.Context)(nil)),
	)...)
	command, err := parser.Parse(args)
	if answered {
		return 0
	}
	if err != nil {
		return report(stderr, advise(usageError(err.Error()), "see artifact --help"), exitTrouble)
	}
	s, err := newSession(line.Settings, stdout, stderr)
	if err == nil {
		defer s.transport.CloseIdleConnections()
		err = command.Run(s)
	}
	if strings.HasPrefix(command.Command(), "grep") {
		return report(stderr, err, exitTrouble)
	}
	return report(stderr, err, exitFailure)
}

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
	case errors.Is(err, syscall.EPIPE):
		return exitClosedPipe
	}
	stderr.note("%v", err)
	if advised, ok := errors.AsType[*advisedError](err); ok {
		stderr.note("%s", advised.advice)
	}
	if _, ok := errors.AsType[usageError](err); ok {
		return exitTrouble
	}
	return failure
}
