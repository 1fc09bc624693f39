package tools

import (
	"strings"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/entrypath"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/glob"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
)

// maxHintPath is the most bytes of a path or glob that a hint repeats.
const maxHintPath = 400

func globProperty() property {
	return str("glob", "Matches whole paths, such as **/*.xml or logs/**; !/ opens zips and tars: **/*.zip!/**")
}

// fitsHint reports whether a hint may spell out value. One that was cut would be wrong.
func fitsHint(value string) bool { return text.JSONLen(value) <= maxHintPath }

// shownPath cuts a path that is too long to be read, and could fill a page alone.
func shownPath(listed string) string { return clip(listed, entrypath.MaxLength) }

// noFileHint explains a glob that selects nothing.
func noFileHint(pattern string) string {
	hint := "No file matches glob. It must match the whole path, with its letter case, and only ** crosses a /."
	if pattern = strings.TrimLeft(strings.TrimPrefix(pattern, "./"), "/"); fitsHint(pattern) {
		anywhere := pattern
		if !strings.HasPrefix(pattern, "**") {
			if anywhere = "**/" + pattern; !strings.ContainsAny(pattern, "*.") {
				anywhere = "**/" + strings.TrimSuffix(pattern, "/") + "{,/**}" // It may name a directory.
			}
			hint += " For any depth, try " + argument("glob", anywhere) + "."
		}
		hint += " For inner archives, try " + argument("glob", "**/*"+entrypath.InnerSeparator+anywhere) + "."
	}
	return hint + " list_artifact_files without glob shows the paths."
}

// innerGlob returns the argument that selects the files in an inner archive.
func innerGlob(archive string) string {
	return intoArchives(glob.Quote(archive) + entrypath.InnerSeparator + "**")
}

// intoArchives returns the argument for a glob that opens inner archives or, if
// that is too long, for one that opens all of the same depth.
func intoArchives(pattern string) string {
	if !fitsHint(pattern) {
		const deepest = 8
		pattern = strings.Repeat("**/*"+entrypath.InnerSeparator, min(strings.Count(pattern, entrypath.InnerSeparator), deepest)) + "**"
	}
	return argument("glob", pattern)
}

// excludeHint returns the argument that leaves out paths as well as what exclude
// does, or "" if that is too long.
func excludeHint(exclude string, paths []string) string {
	var globs []string
	if exclude != "" {
		globs = append(globs, exclude)
	}
	for _, listed := range paths {
		globs = append(globs, strings.ReplaceAll(glob.Quote(listed), ",", `\,`))
	}
	if exclude = strings.Join(globs, ","); len(globs) > 1 {
		exclude = "{" + exclude + "}"
	}
	if !fitsHint(exclude) {
		return ""
	}
	return argument("exclude", exclude)
}
