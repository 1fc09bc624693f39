package tools

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/entrypath"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

const (
	// A file with over one in crowdingShare of a full page's matches may be noise, such as minified code.
	crowdingShare = 4
	// aroundBytes show what surrounds a match, and fit a result however JSON swells them.
	aroundBytes = 4000

	literalHint = `pattern is a regular expression. If it is meant as plain text, add {"literal": true}.`
)

// searchInstruction names all that may hide a match, each with the next call to make.
func searchInstruction(call *Call, in searchArguments, found *pb.SearchResponse) string {
	summary := found.GetSummary()
	hints := []string{stopHint(call, in, found), patternHint(in, found)}
	if i := slices.IndexFunc(found.GetMatches(), (*pb.Match).GetClipped); i >= 0 {
		next := argument("byte_offset", found.GetMatches()[i].GetByteOffset()) + " and " + argument("byte_limit", aroundBytes)
		if in.Encoding != "" {
			next += ", with the same encoding"
		}
		hints = append(hints, "A clipped match is part of a long line. To read round it, call get_artifact_file with its byte_offset or a lower one, not its line, as in "+next+".")
	}
	if len(found.GetCounts()) > 0 {
		hints = append(hints, "Counts are of lines, and a long line may hold many hits. To see a file's, give its path as glob, without files_only.")
	}
	for _, skipped := range summary.GetSkipped() {
		hints = append(hints, skippedHint("Not searched: ", skipped))
	}
	for _, caveat := range summary.GetCaveats() {
		kind := caveat.GetKind()
		if kind != pb.CaveatKind_CAVEAT_KIND_INVALID_BYTES && kind != pb.CaveatKind_CAVEAT_KIND_UTF16 || encodingMatters(in, found) {
			hints = append(hints, caveatHint(call, caveat))
		}
	}
	if in.Encoding != "" && !strings.EqualFold(in.Encoding, "utf-8") && summary.GetFilesSearched() > 1 {
		hints = append(hints, "Every file was read in that encoding. For those in another, search without it too.")
	}
	return strings.Join(slices.DeleteFunc(hints, func(hint string) bool { return hint == "" }), " ")
}

func foundNothing(found *pb.SearchResponse) bool {
	return len(found.GetMatches())+len(found.GetCounts()) == 0
}

// looksPasted reports whether pattern may be text from a log, which has brackets
// but no backslash before them.
func looksPasted(pattern string) bool {
	return strings.ContainsAny(pattern, "[(+?") && !strings.Contains(pattern, `\`)
}

// patternHint says why a pattern may not mean what was intended.
func patternHint(in searchArguments, found *pb.SearchResponse) string {
	pasted := !in.Literal && looksPasted(in.Pattern)
	hint := found.GetSummary().GetPatternHint()
	if hint == "" && pasted && in.Cursor == "" && foundNothing(found) && found.GetSummary().GetFilesSearched() > 0 {
		return literalHint
	}
	return hint
}

// encodingMatters reports whether a wrong encoding may have harmed the result.
// ASCII matches in any, so a search for it that has found clean text is sound.
func encodingMatters(in searchArguments, found *pb.SearchResponse) bool {
	return foundNothing(found) || !entrypath.IsASCII(in.Pattern) ||
		slices.ContainsFunc(found.GetMatches(), func(m *pb.Match) bool { return strings.ContainsRune(m.GetText(), utf8.RuneError) })
}

// stopHint says why a search ended, unless that is because it has covered all.
func stopHint(call *Call, in searchArguments, found *pb.SearchResponse) string {
	summary := found.GetSummary()
	switch summary.GetStop() {
	case pb.Stop_STOP_COMPLETE:
	case pb.Stop_STOP_PAGE_FULL:
		return "There are more matches. " + nextPageHint + narrowHint(call, in, found.GetMatches())
	case pb.Stop_STOP_BYTE_LIMIT:
		return "Not everything was searched: one call may scan only so many bytes. " + nextPageHint + "."
	default:
		return "Not everything was searched: the call ran out of time. " + nextPageHint + "."
	}
	switch selected := summary.GetFilesSearched()+int64(len(summary.GetSkipped())) > 0; {
	case in.Cursor != "" || !foundNothing(found):
	case !selected && len(summary.GetCaveats()) > 0:
		return "No file that was opened matches glob."
	case !selected && in.Exclude != "":
		return "No file was searched: exclude covers all that glob matches, if it matches any. Call again without exclude."
	case !selected && call.Glob != "":
		return noFileHint(call.Glob)
	case len(summary.GetSkipped())+len(summary.GetCaveats()) > 0:
		return "No match was found, but one may be hidden."
	}
	return ""
}

// narrowHint ends the sentence on a full page with the ways to need fewer.
func narrowHint(call *Call, in searchArguments, matches []*pb.Match) string {
	var crowding []string
	counts := map[string]int{}
	for _, m := range matches {
		if counts[m.GetPath()]++; counts[m.GetPath()] == len(matches)/crowdingShare+1 {
			crowding = append(crowding, m.GetPath())
		}
	}
	exclude := excludeHint(in.Exclude, crowding)
	switch {
	case in.FilesOnly:
		return ", or narrow it with glob or exclude."
	case counts[call.Glob] > 0:
		return ", or narrow pattern."
	case len(crowding) == 0 || exclude == "":
		return ", or start again with a narrower pattern, glob or exclude. " + argument("files_only", true) + " shows all files that match."
	}
	return fmt.Sprintf(". Much of this page is from %d file(s). If that is noise, start again: %s shows all files that match, and %s leaves out these.",
		len(crowding), argument("files_only", true), exclude)
}
