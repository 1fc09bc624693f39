package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

// errFound ends a search of which only the exit status is wanted.
var errFound = errors.New("a line matched")

// A repeated flag collects its values as they stand. A plain slice would split
// them at commas, and refuse one that starts with a dash.
type repeated []string

// Decode is called by kong.
func (r *repeated) Decode(ctx *kong.DecodeContext) error {
	token, err := ctx.Scan.PopValue("string")
	*r = append(*r, token.String())
	return err
}

type grepCommand struct {
	// With -e there is no PATTERN, and Validate moves the others up.
	Pattern *string  `arg:"" help:"An RE2 regular expression, much like that of grep -E. Left out if -e is given."`
	Source  *string  `arg:"" optional:"" help:"${source}"`
	Globs   []string `arg:"" name:"glob" optional:"" help:"${glob}"`

	Regexp       repeated      `short:"e" placeholder:"PATTERN" help:"Search for PATTERN, which may start with a dash. Repeat it to search for several."`
	FixedStrings bool          `short:"F" help:"Take patterns as plain text."`
	IgnoreCase   bool          `short:"i" help:"Ignore letter case."`
	WordRegexp   bool          `short:"w" help:"Match only whole words."`
	LineRegexp   bool          `short:"x" help:"Match only whole lines."`
	InvertMatch  bool          `short:"v" help:"Select the lines that do not match."`
	MaxCount     *int64        `short:"m" placeholder:"N" help:"Stop reading a file after N selected lines."`
	Include      repeated      `placeholder:"GLOB" help:"Search only files whose name matches GLOB, or whose path does if it has a slash."`
	Exclude      repeated      `placeholder:"GLOB" help:"Skip files that match in that way."`
	ExcludeDir   repeated      `placeholder:"GLOB" help:"Skip directories that match in that way."`
	Encoding     encodingFlags `embed:""`

	AfterContext      *int32     `short:"A" placeholder:"N" help:"Print N lines after each match, up to 20."`
	BeforeContext     *int32     `short:"B" placeholder:"N" help:"Print N lines before each match, up to 20."`
	Context           *int32     `short:"C" placeholder:"N" help:"Print N lines on each side, up to 20."`
	OnlyMatching      bool       `short:"o" help:"Print only the hits, one to a line."`
	Count             bool       `short:"c" help:"Print only the number of selected lines in each file."`
	FilesWithMatches  bool       `short:"l" lastwins:"files" help:"Print only the paths of files that match."`
	FilesWithoutMatch bool       `short:"L" lastwins:"files" help:"Print only the paths of files that do not."`
	Quiet             bool       `short:"q" aliases:"silent" help:"Print nothing, and stop at the first match."`
	NoMessages        bool       `short:"s" help:"Do not name the files that were not searched."`
	NoFilename        bool       `short:"h" lastwins:"paths" help:"Leave out paths."`
	NoLineNumber      bool       `short:"N" lastwins:"numbers" help:"Leave out line numbers."`
	Colour            colourFlag `embed:""`

	// These ask for what is done anyway.
	Recursive      bool `short:"r" aliases:"R" hidden:""`
	LineNumber     bool `short:"n" lastwins:"numbers" hidden:""`
	ExtendedRegexp bool `short:"E" hidden:""`
	WithFilename   bool `short:"H" lastwins:"paths" hidden:""`
	SkipBinary     bool `short:"I" hidden:""`
}

func (*grepCommand) Help() string {
	return `Prints PATH:LINE:TEXT, as grep -rnEHI does, and accepts those flags. Files that were not searched are named on standard error. The exit status is 0 if a line matched, 1 if none did, and 2 after an error or a corrupt file.

Examples:

  artifact grep -i 'error|panic' https://gitlab.com/group/project/-/jobs/123
  artifact grep -F -A 5 -e '--- FAIL' artifacts.zip --include '*.log'
  artifact grep -c timeout artifacts.zip '**/trace.zip!/**'`
}

// Validate is called by kong. It leaves all patterns in Regexp.
func (c *grepCommand) Validate() error {
	for _, n := range []*int32{c.AfterContext, c.BeforeContext, c.Context} {
		if n != nil && (*n < 0 || *n > text.MaxContext) {
			return fmt.Errorf("-A, -B and -C must be from 0 to %d; cat --lines shows more", text.MaxContext)
		}
	}
	switch {
	case c.Pattern == nil:
	case c.Regexp == nil:
		c.Regexp = []string{*c.Pattern}
	case c.Source == nil:
		c.Source = c.Pattern
	default:
		c.Source, c.Globs = c.Pattern, slices.Insert(c.Globs, 0, *c.Source)
	}
	if c.Source == nil {
		return errors.New("expected PATTERN and SOURCE")
	}
	return nil
}

// request returns the search that the flags ask for. A terminal gets long lines
// in excerpts around their hits, and a program gets them whole.
func (c *grepCommand) request(globs []string, terminal bool) *pb.SearchRequest {
	patterns, literal := c.patterns()
	req := &pb.SearchRequest{
		Pattern: patterns[0], MorePatterns: patterns[1:], Literal: literal,
		IgnoreCase: c.IgnoreCase, WholeWord: c.WordRegexp && !c.LineRegexp, Invert: c.InvertMatch, Encoding: c.Encoding.name(),
		IncludeGlobs: anywhere(c.Include, ""), ExcludeGlobs: append(anywhere(c.Exclude, ""), anywhere(c.ExcludeDir, "/**/*")...),
	}
	if len(globs) > 0 {
		req.Glob, req.MoreGlobs = globs[0], globs[1:]
	}
	if c.MaxCount != nil {
		req.MaxPerFile = max(*c.MaxCount, 0)
	}
	switch {
	case c.Quiet, c.FilesWithMatches:
		req.FirstMatchOnly = true
	case c.FilesWithoutMatch:
		req.Output, req.MaxPerFile = pb.Output_OUTPUT_ALL_COUNTS, 1
	case c.Count:
		req.Output = pb.Output_OUTPUT_ALL_COUNTS
	default:
		req.BeforeLines, req.AfterLines = cmp.Or(c.BeforeContext, c.Context), cmp.Or(c.AfterContext, c.Context)
		if c.OnlyMatching || !terminal {
			req.Output = pb.Output_OUTPUT_WHOLE_LINES
		}
	}
	return req
}

// patterns returns the patterns as the service takes them. As in grep, each line
// of an argument is one, and the empty one matches everything.
func (c *grepCommand) patterns() (patterns []string, literal bool) {
	patterns = strings.Split(strings.Join(c.Regexp, "\n"), "\n")
	if !c.LineRegexp && !slices.Contains(patterns, "") {
		return patterns, c.FixedStrings
	}
	for i, pattern := range patterns {
		if c.FixedStrings {
			pattern = regexp.QuoteMeta(pattern)
		}
		if c.LineRegexp {
			pattern = "^(?:" + pattern + ")$"
		}
		patterns[i] = cmp.Or(pattern, "(?:)")
	}
	return patterns, false
}

// anywhere makes each glob without a slash match a name in any directory, as grep's do.
func anywhere(globs []string, suffix string) (all []string) {
	for _, glob := range globs {
		if suffix != "" {
			glob = strings.TrimRight(glob, "/")
		}
		if !strings.Contains(glob, "/") {
			glob = "**/" + glob
		}
		all = append(all, glob+suffix)
	}
	return all
}

func (c *grepCommand) Run(ctx context.Context, s *session) error {
	if c.MaxCount != nil && *c.MaxCount == 0 {
		return exitStatus(exitFailure)
	}
	a, err := s.openSource(ctx, *c.Source)
	if err != nil {
		return err
	}
	defer a.close()

	globs := a.source.globs(c.Globs)
	summary, matched, err := c.search(ctx, a, c.request(globs, s.stdout.Terminal))
	if errors.Is(err, errFound) {
		return nil
	}
	if errors.Is(err, context.Canceled) || isClosedPipe(err) {
		return err
	}
	corrupt := c.noteGaps(a, summary)
	if err != nil {
		return err
	}
	selects := true
	if !matched || len(globs) > 1 {
		if selects, err = a.requireEntries(ctx, globs); err != nil {
			return err
		}
	}
	switch {
	case corrupt || !selects:
		return exitStatus(exitTrouble)
	case matched:
		return nil
	case summary.GetFilesSearched() == 0 && len(summary.GetSkipped()) == 0 && !c.NoMessages:
		s.stderr.note("no file was selected, so nothing was searched; to list the files: %s", a.source.command("ls"))
	}
	return exitStatus(exitFailure)
}

// search prints what req finds.
func (c *grepCommand) search(ctx context.Context, a *archive, req *pb.SearchRequest) (summary *pb.SearchSummary, matched bool, err error) {
	out := &matchPrinter{
		printer: c.Colour.printer(a.stdout), separate: req.BeforeLines != nil || req.AfterLines != nil,
		hitsOnly: c.OnlyMatching, noPath: c.NoFilename, noNumber: c.NoLineNumber,
	}
	handle := func(next *pb.SearchResponse) error {
		a.redirectable = false
		for _, match := range next.GetMatches() {
			switch matched = true; {
			case c.Quiet:
				return errFound
			case c.FilesWithMatches:
				out.printPath(match.GetPath())
			default:
				out.printMatch(match)
			}
		}
		for _, count := range next.GetCounts() {
			switch matched = matched || count.GetLines() > 0; {
			case !c.FilesWithoutMatch:
				out.printCount(count)
			case count.GetLines() == 0:
				out.printPath(count.GetPath())
			}
		}
		return out.flush()
	}
	err = a.call(ctx, func() (err error) {
		summary, err = a.client.SearchAll(ctx, a.grant, req, handle)
		return err
	})
	return summary, matched, cmp.Or(out.finish(), err)
}

// noteGaps says what may hide a match, and reports whether a file was corrupt.
func (c *grepCommand) noteGaps(a *archive, summary *pb.SearchSummary) (corrupt bool) {
	if !c.NoMessages {
		gapReport{
			archive: a, done: "searched",
			again:    func(flags, glob string) string { return a.source.command(c.verb(flags), glob) },
			diagnose: func(path string) string { return a.source.command("cat", path, "--tail=1") },
		}.write(summary.GetSkipped(), summary.GetCaveats())
	}
	if hint := summary.GetPatternHint(); hint != "" {
		a.stderr.note("%s", hint)
	}
	return slices.ContainsFunc(summary.GetSkipped(), func(s *pb.Skipped) bool { return s.GetReason() == pb.SkipReason_SKIP_REASON_CORRUPT })
}

// verb returns the start of a command that selects the same lines, with further flags.
func (c *grepCommand) verb(flags string) string {
	if encoding := c.Encoding.name(); flags == "" && encoding != "" {
		flags = "--encoding " + shellWord(encoding)
	}
	words := append([]string{"grep"}, strings.Fields(flags)...)
	for i, set := range []bool{c.FixedStrings, c.IgnoreCase, c.WordRegexp, c.LineRegexp, c.InvertMatch} {
		if set {
			words = append(words, "-"+"Fiwxv"[i:i+1])
		}
	}
	for _, pattern := range c.Regexp {
		if len(c.Regexp) > 1 || strings.HasPrefix(pattern, "-") {
			words = append(words, "-e")
		}
		words = append(words, shellWord(pattern))
	}
	return strings.Join(words, " ")
}
