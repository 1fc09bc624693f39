package cli

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/client"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

// maxExamples is how many skipped files are named for each reason.
const maxExamples = 5

type grepCommand struct {
	Pattern          string `arg:"" help:"An RE2 regular expression. Put -- before one that starts with a dash."`
	Source           string `arg:"" help:"${source}"`
	Glob             string `arg:"" optional:"" help:"${glob}"`
	IgnoreCase       bool   `short:"i" help:"Ignore letter case."`
	FixedStrings     bool   `short:"F" help:"Take the pattern as plain text."`
	Context          *int32 `short:"C" placeholder:"N" help:"Print N lines before and after each match, up to 20."`
	FilesWithMatches bool   `short:"l" help:"Print only the paths of files that match."`
	Color            string `enum:"auto,always,never" default:"auto" placeholder:"WHEN" help:"Colour the output: always, never, or auto (on a terminal, unless NO_COLOR is set)."`
}

func (*grepCommand) Help() string {
	return `Prints PATH:LINE:TEXT, as grep -rn does. Files that were not searched are named on standard error. The exit status is 0 if a line matched, 1 if none did, and 2 after an error or a corrupt file.

Examples:

  artifact grep -i 'error|panic' https://gitlab.com/group/project/-/jobs/123
  artifact grep -F -C 3 -- '--- FAIL' artifacts.zip '**/*.log'
  artifact grep -l timeout artifacts.zip 'trace.zip!/**'`
}

// Validate is called by kong.
func (c *grepCommand) Validate() error {
	if c.Context != nil && (*c.Context < 0 || *c.Context > text.MaxContext) {
		return fmt.Errorf("--context must be from 0 to %d; cat --lines shows more", text.MaxContext)
	}
	return nil
}

func (c *grepCommand) Run(ctx context.Context, s *session) error {
	src, err := s.parseSource(c.Source)
	if err != nil {
		return err
	}
	a, err := s.open(ctx, src)
	if err != nil {
		return err
	}
	defer a.close()

	query := &pb.SearchRequest{
		Pattern: c.Pattern, Glob: src.glob(c.Glob),
		Literal: c.FixedStrings, IgnoreCase: c.IgnoreCase, FirstMatchOnly: c.FilesWithMatches,
	}
	printer := newMatchPrinter(s.stdout)
	printer.colour = c.Color == "always" || c.Color == "auto" && s.stdout.capable() && os.Getenv("NO_COLOR") == ""
	printMatch := printer.printPath
	if !c.FilesWithMatches {
		printMatch = printer.printMatch
		if c.Context != nil {
			query.ContextLines, printer.separate = *c.Context, true
		}
	}

	var (
		matched bool
		summary *pb.SearchSummary
	)
	err = a.call(ctx, func() (err error) {
		summary, err = a.client.SearchAll(ctx, a.grant, query, func(next *pb.SearchResponse) error {
			a.redirectable = false
			for _, match := range next.GetMatches() {
				matched = true
				printMatch(match)
			}
			return printer.flush()
		})
		return err
	})
	if err := printer.finish(); err != nil {
		return err
	}
	corrupt := reportSkipped(s.stderr, summary.GetSkipped())
	switch {
	case err != nil:
		return err
	case corrupt:
		return exitStatus(exitTrouble)
	case matched:
		return nil
	}
	if err := a.requireFiles(ctx, query.Glob); err != nil {
		return err
	}
	return exitStatus(exitFailure)
}

// requireFiles tells "no line matched" from "the glob selected no file".
func (a *archive) requireFiles(ctx context.Context, glob string) error {
	if glob == "" {
		return nil
	}
	page, err := a.list(ctx, client.ListQuery{Glob: glob})
	if err != nil {
		return err
	}
	isFile := func(entry *pb.Entry) bool { return entry.GetType() != pb.EntryType_ENTRY_TYPE_DIRECTORY }
	if page.GetNextCursor() == "" && !slices.ContainsFunc(page.GetEntries(), isFile) {
		return noMatch(glob)
	}
	return nil
}

// reportSkipped says what was not searched, and returns whether any was corrupt.
func reportSkipped(stderr Output, skipped []*pb.Skipped) (corrupt bool) {
	files, examples := map[pb.SkipReason]int64{}, map[pb.SkipReason][]string{}
	for _, s := range skipped {
		files[s.GetReason()] += s.GetFiles()
		examples[s.GetReason()] = append(examples[s.GetReason()], s.GetExamples()...)
	}
	for _, reason := range slices.Sorted(maps.Keys(files)) {
		named := examples[reason][:min(len(examples[reason]), maxExamples)]
		if int64(len(named)) < files[reason] {
			named = append(named, "...")
		}
		stderr.note("%s %s: %s", count(files[reason], "file", "files"), skipText(reason), strings.Join(named, ", "))
	}
	return files[pb.SkipReason_SKIP_REASON_CORRUPT] > 0
}

func skipText(reason pb.SkipReason) string {
	switch reason {
	case pb.SkipReason_SKIP_REASON_BINARY:
		return "not searched (binary)"
	case pb.SkipReason_SKIP_REASON_UNSUPPORTED:
		return "not searched (symlink, encrypted, unsafe or repeated name, or unknown compression)"
	case pb.SkipReason_SKIP_REASON_CORRUPT:
		return "not fully searched (corrupt)"
	case pb.SkipReason_SKIP_REASON_LONG_LINE:
		return "searched in pieces (a line over 8 MiB, where a very long match may be missed)"
	default:
		return "not searched"
	}
}
