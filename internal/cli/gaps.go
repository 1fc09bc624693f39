package cli

import (
	"cmp"
	"slices"
	"strings"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/glob"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

// A gapReport names on standard error what an answer may lack, and the command that shows it.
type gapReport struct {
	*archive
	// done is what the command does to a file, such as "searched".
	done string
	// again returns the same command with further flags, on another glob.
	again func(flags, glob string) string
	// diagnose returns a command that meets a corrupt file's fault, and so names it.
	diagnose func(path string) string
}

func (r gapReport) write(skipped []*pb.Skipped, caveats []*pb.Caveat) {
	byReason := func(a, b *pb.Skipped) int { return cmp.Compare(a.GetReason(), b.GetReason()) }
	for _, s := range slices.SortedFunc(slices.Values(skipped), byReason) {
		what, next := r.describeSkip(s.GetReason(), first(s.GetExamples()))
		if s.GetReason() == pb.SkipReason_SKIP_REASON_BINARY && readableBinaries(caveats) >= s.GetFiles() {
			next = ""
		}
		r.note(s.GetFiles(), s.GetExamples(), what, next)
	}
	for _, c := range caveats {
		what, next := r.describeCaveat(c, first(c.GetExamples()))
		r.note(c.GetFiles(), c.GetExamples(), what, next)
	}
}

// readableBinaries counts the binary files to which a caveat shows a better way than fetching them.
func readableBinaries(caveats []*pb.Caveat) (files int64) {
	for _, c := range caveats {
		if c.GetKind() == pb.CaveatKind_CAVEAT_KIND_INNER_ARCHIVE || c.GetKind() == pb.CaveatKind_CAVEAT_KIND_NUL {
			files += c.GetFiles()
		}
	}
	return files
}

func (r gapReport) note(files int64, examples []string, what, next string) {
	named := strings.Join(examples, ", ")
	if int64(len(examples)) < files {
		named += ", ..."
	}
	r.stderr.note("%s %s: %s", count(files, "file", "files"), what, named)
	if next != "" {
		r.stderr.note("  %s", next)
	}
}

func (r gapReport) describeSkip(reason pb.SkipReason, example string) (what, next string) {
	switch not := "not " + r.done; reason {
	case pb.SkipReason_SKIP_REASON_BINARY:
		return not + " (binary)", "to fetch one: " + r.source.command("get", glob.Quote(example), "-o", ".")
	case pb.SkipReason_SKIP_REASON_UNSUPPORTED:
		return not + " (symlink, encrypted, unsafe or repeated name, or unknown compression)", "to see why: " + r.source.command("cat", example, "--length=0")
	case pb.SkipReason_SKIP_REASON_CORRUPT:
		return "not fully " + r.done + " (corrupt)", "to see the fault: " + r.diagnose(example)
	case pb.SkipReason_SKIP_REASON_LONG_LINE:
		return r.done + " in pieces (a line over 8 MiB, where a very long match may be missed)", "for the whole text: " + r.source.command("cat", example, "--lines=1:")
	case pb.SkipReason_SKIP_REASON_LIMIT:
		return not + " (past a limit on memory, entries or nesting)", r.raise("--max-memory, --max-entries or --max-inner-depth")
	case pb.SkipReason_SKIP_REASON_EXCLUDED:
		return not + " (excluded by a rule)", ""
	default:
		return not, ""
	}
}

func (r gapReport) describeCaveat(c *pb.Caveat, example string) (what, next string) {
	switch one := glob.Quote(example); c.GetKind() {
	case pb.CaveatKind_CAVEAT_KIND_INNER_ARCHIVE:
		return "not opened (inner archive)", "to look inside: " + r.again("", c.GetGlob())
	case pb.CaveatKind_CAVEAT_KIND_NUL:
		return "taken for binary only because of a NUL", "to read as text: " + r.again("-a", one)
	case pb.CaveatKind_CAVEAT_KIND_INVALID_BYTES:
		return "with bytes that are not valid text, so perhaps in another encoding", "name it, as in: " + r.again("--encoding windows-1252", one)
	case pb.CaveatKind_CAVEAT_KIND_UTF16:
		return "with NULs, so perhaps partly in UTF-16", "to decode that: " + r.again("--encoding utf-16le", one)
	case pb.CaveatKind_CAVEAT_KIND_CUT_SHORT:
		return "cut short, and " + r.done + " as far as the data goes", "for the bytes that are left: " + r.source.command("get", one, "-o", ".")
	case pb.CaveatKind_CAVEAT_KIND_TRAILING_BYTES:
		return "with other bytes after the compressed data, which were not " + r.done, "for all the bytes: " + r.source.command("get", one, "-o", ".")
	default:
		return "perhaps not fully " + r.done, ""
	}
}

// noteEntry says what is amiss with an entry that is listed or read.
func (a *archive) noteEntry(entry *pb.Entry) {
	if entry.GetHidesDuplicates() {
		a.stderr.note("%s: a second entry has this name, and only the first can be read; unzip -p on the whole archive prints both", entry.GetPath())
	}
	if entry.GetCutShort() {
		a.stderr.note("%s: the file is cut short, because its archive ends after %d bytes of it", entry.GetPath(), entry.GetSize())
	}
}

func first(texts []string) string {
	if len(texts) == 0 {
		return ""
	}
	return texts[0]
}
