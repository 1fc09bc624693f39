package client

import (
	"slices"
	"strings"

	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

const maxExamples = 5

// addSummary adds what one call of a search has covered to what those before it have.
func addSummary(all, next *pb.SearchSummary) {
	all.FilesSearched += next.GetFilesSearched()
	all.BytesSearched += next.GetBytesSearched()
	all.Stop, all.PatternHint = next.GetStop(), next.GetPatternHint()
	for _, more := range next.GetSkipped() {
		i := slices.IndexFunc(all.GetSkipped(), func(s *pb.Skipped) bool { return s.GetReason() == more.GetReason() })
		if i < 0 {
			all.Skipped = append(all.Skipped, more)
			continue
		}
		s := all.GetSkipped()[i]
		s.Files, s.Examples = s.GetFiles()+more.GetFiles(), joinExamples(s.GetExamples(), more.GetExamples())
	}
	for _, more := range next.GetCaveats() {
		i := slices.IndexFunc(all.GetCaveats(), func(c *pb.Caveat) bool { return c.GetKind() == more.GetKind() })
		if i < 0 {
			all.Caveats = append(all.Caveats, more)
			continue
		}
		c := all.GetCaveats()[i]
		c.Files, c.Examples = c.GetFiles()+more.GetFiles(), joinExamples(c.GetExamples(), more.GetExamples())
		if c.GetGlob() != more.GetGlob() {
			// Globs that differ from page to page give way to one for every archive at that level.
			c.Glob = strings.Repeat("**/*!/", max(strings.Count(c.GetGlob(), "!/"), strings.Count(more.GetGlob(), "!/"))) + "**"
		}
	}
}

func joinExamples(first, more []string) []string {
	all := slices.Compact(slices.Concat(first, more))
	return all[:min(len(all), maxExamples)]
}
