package tools

import (
	"fmt"
	"strings"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

// gaps say what a list or a search may lack.
type gaps struct {
	Skipped []gap `json:"skipped,omitempty"`
	Caveats []gap `json:"caveats,omitempty"`
}

// A gap counts the files that one reason concerns.
type gap struct {
	Reason   string   `json:"reason"`
	Files    int64    `json:"files"`
	Examples []string `json:"examples,omitempty"`
}

func newGaps(skipped []*pb.Skipped, caveats []*pb.Caveat) (g gaps) {
	add := func(to *[]gap, reason string, files int64, examples []string) {
		*to = append(*to, gap{strings.ToLower(reason), files, fitting(examples, sideBytes/(len(skipped)+len(caveats)))})
	}
	for _, s := range skipped {
		add(&g.Skipped, strings.TrimPrefix(s.GetReason().String(), "SKIP_REASON_"), s.GetFiles(), s.GetExamples())
	}
	for _, c := range caveats {
		add(&g.Caveats, strings.TrimPrefix(c.GetKind().String(), "CAVEAT_KIND_"), c.GetFiles(), c.GetExamples())
	}
	return g
}

func (g gaps) dropExamples() {
	for _, list := range [][]gap{g.Skipped, g.Caveats} {
		for i := range list {
			list[i].Examples = nil
		}
	}
}

// skippedHint says what was skipped, and what to do about it. lead starts the
// sentence for a file that was not read at all.
func skippedHint(lead string, skipped *pb.Skipped) string {
	count := fmt.Sprintf("%d file(s)", skipped.GetFiles())
	switch skipped.GetReason() {
	case pb.SkipReason_SKIP_REASON_BINARY:
		return lead + count + " of binary data (get_artifact_image shows images)."
	case pb.SkipReason_SKIP_REASON_EXCLUDED:
		return lead + count + " excluded from AI context by this project's settings; only a person can check those."
	case pb.SkipReason_SKIP_REASON_CORRUPT:
		return "Not read to the end: " + count + " with damaged data; get_artifact_file on one says what is wrong."
	case pb.SkipReason_SKIP_REASON_LONG_LINE:
		return "Searched in pieces: " + count + " with a line over 8 MiB; use a pattern with a short hit, as a very long one may be missed."
	case pb.SkipReason_SKIP_REASON_LIMIT:
		return lead + count + " past a limit of the server, such as its memory or the depth of inner archives; get_artifact_file on one, or on a path inside it, names the limit."
	default:
		return lead + count + " that cannot be read, such as symlinks, encrypted files and duplicate names; list_artifact_files says why."
	}
}

// caveatHint says what may be hidden, and what to do about it.
func caveatHint(call *Call, caveat *pb.Caveat) string {
	count := fmt.Sprintf("%d file(s)", caveat.GetFiles())
	switch caveat.GetKind() {
	case pb.CaveatKind_CAVEAT_KIND_INNER_ARCHIVE:
		return fmt.Sprintf("Not opened: %d inner archive(s). To look inside, call again with %s.", caveat.GetFiles(), intoArchives(caveat.GetGlob()))
	case pb.CaveatKind_CAVEAT_KIND_NUL:
		return count + " count as binary only for a NUL byte. If they are text, call again with " + nulEncodings + "."
	case pb.CaveatKind_CAVEAT_KIND_INVALID_BYTES:
		return count + " have bytes that are invalid in the encoding, which can hide a match. Call again with theirs, such as " + argument("encoding", "windows-1252") + "."
	case pb.CaveatKind_CAVEAT_KIND_UTF16:
		return count + " have NULs, so a part may be UTF-16, in which only ASCII can match. For that part, call again with " + argument("encoding", "utf-16le") + "."
	case pb.CaveatKind_CAVEAT_KIND_CUT_SHORT:
		return count + " are cut short, as when a job is killed. All that is left was read; the rest is not in the archive, but get_job_log may have it."
	case pb.CaveatKind_CAVEAT_KIND_TRAILING_BYTES:
		return count + " have other bytes after their compressed data, which were not read." + downloadForHint(call, "those")
	default:
		return count + " may not have been read in full; see caveats."
	}
}

// nulEncodings are the two usual ways to read a file that has a NUL.
const nulEncodings = `{"encoding": "utf-8"}, or "utf-16le" for UTF-16`

// downloadForHint says where to get what no tool can read.
func downloadForHint(call *Call, what string) string {
	return " For " + what + ", download " + gitlab.DownloadURL(call.jobURL) + "."
}
