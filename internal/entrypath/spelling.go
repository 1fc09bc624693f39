package entrypath

import (
	"encoding/binary"
	"iter"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Meanings yields the listed names that a requested path can mean, the best
// first: the path itself, then tidied, with its backslashes as separators,
// without the blanks around it, and each of those as a directory.
func Meanings(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		if !yield(path) {
			return
		}
		seen := []string{path}
		for _, end := range [...]string{"", "/"} {
			for _, typed := range [...]string{path, strings.TrimSpace(path)} {
				stored := unescape(typed)
				for _, name := range [...]string{Unix.Tidy(stored), DOS.Tidy(stored), Unix.Tidy(typed), DOS.Tidy(typed)} {
					if name += end; slices.Contains(seen, name) {
						continue
					}
					if seen = append(seen, name); !yield(name) {
						return
					}
				}
			}
		}
	}
}

// Fold returns the form that all names share which differ only by Unicode
// normalisation, compatibility forms included: NFKC.
func Fold(name string) string {
	if IsASCII(name) {
		return name
	}
	return norm.NFKC.String(name)
}

// IsASCII reports whether name has only one normal form, which is itself.
func IsASCII(name string) bool {
	const word, highBits = 8, utf8.RuneSelf * 0x0101010101010101
	var bits uint64
	for ; len(name) >= word; name = name[word:] {
		bits |= binary.LittleEndian.Uint64([]byte(name[:word]))
	}
	for i := range len(name) {
		bits |= uint64(name[i])
	}
	return bits&highBits == 0
}

// maxSeparators allows for three inner archives and for directories whose names
// end in "!". The spellings of a path grow with its square.
const maxSeparators = 8

// AnySpelling reports whether test holds for any name by which a rule could know
// the file at path: the whole and each run of parts between "!/", with and
// without surrounding blanks and each suffix of a compression, with escapes as
// they are and as bytes, and with backslashes as they are and as slashes.
//
// Each name is clean, is not empty, and ends in a slash only for a directory. A
// path that climbs, or that has more parts than any readable one, could be any
// file, so the result for it is true.
func AnySpelling(path string, test func(name string) bool) bool {
	if anyRun(path, test) {
		return true
	}
	if !strings.Contains(path, `\`) {
		return false
	}
	slashed := func(name string) bool { return anyRun(strings.ReplaceAll(name, `\`, "/"), test) }
	stored := unescape(path)
	return slashed(path) || stored != path && (anyRun(stored, test) || slashed(stored))
}

func anyRun(name string, test func(string) bool) bool {
	switch separators := strings.Count(name, InnerSeparator); {
	case separators == 0:
		return anyPadding(name, test)
	case separators > maxSeparators:
		return true
	}
	for more := true; more; _, name, more = strings.Cut(name, InnerSeparator) {
		for end := len(name); end >= 0; end = strings.LastIndex(name[:end], InnerSeparator) {
			if anyPadding(name[:end], test) {
				return true
			}
		}
	}
	return false
}

func anyPadding(name string, test func(string) bool) bool {
	trimmed := strings.TrimSpace(name)
	return anyContent(name, test) || trimmed != name && anyContent(trimmed, test)
}

func anyContent(name string, test func(string) bool) bool {
	if Climbs(name) {
		return true
	}
	clean := strings.TrimPrefix(path.Clean(name), "/")
	if clean == "" || clean == "." {
		return false
	}
	if strings.HasSuffix(name, "/") && test(clean+"/") {
		return true
	}
	for more := true; more && clean != ""; clean, more = CutCompression(clean) {
		if test(clean) {
			return true
		}
	}
	return false
}

// compressions has the suffix of each compression that we undo, and what takes
// its place in the name of the content.
var compressions = [...]struct{ suffix, content string }{
	{".gz", ""}, {".zst", ""}, {".zstd", ""}, {".xz", ""}, {".bz2", ""},
	{".tgz", ".tar"}, {".tzst", ".tar"}, {".txz", ".tar"}, {".tbz2", ".tar"}, {".tbz", ".tar"},
}

// Extension returns that of a file's content, in lower case: ".tar" for "a.TGZ".
func Extension(name string) string {
	name, _ = CutCompression(name)
	return strings.ToLower(path.Ext(name))
}

// LooksLikeArchive reports whether name is that of a zip or a tar.
func LooksLikeArchive(name string) bool {
	return slices.Contains([]string{".zip", ".tar", ".jar", ".war", ".ear", ".aar", ".apk", ".whl", ".nupkg"}, Extension(name))
}

// CutCompression returns the name of a compressed file's content: "a.log" for
// "a.log.GZ", and "a.tar" for "a.tgz". Any other name comes back as it is.
func CutCompression(name string) (content string, found bool) {
	suffix := path.Ext(name)
	for _, c := range &compressions {
		if len(suffix) == len(c.suffix) && strings.EqualFold(suffix, c.suffix) {
			return name[:len(name)-len(suffix)] + c.content, true
		}
	}
	return name, false
}
