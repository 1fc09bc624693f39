// Package glob selects the entries of one archive by name.
//
// "*" and "?" stay within a directory and "**" crosses directories wherever it
// stands. "[a-z]", "[!a]", "{a,b}" and backslash escapes work as in a shell. A
// segment also matches what it spells, so a listed name selects its file, and
// names match whatever their Unicode normalisation.
package glob

import (
	"fmt"
	"iter"
	"sort"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/entrypath"
)

// These bound the work for each byte of a name.
const (
	maxLength       = 512
	maxAlternatives = 64
)

// syntax holds the characters that are not plain text. A comma is special only
// inside braces.
const syntax = `*?[]{}\`

// A Glob is a compiled pattern. It is safe for concurrent use, and the zero
// value matches all names.
type Glob struct {
	pattern string
	// folded is for names in their folded form. It is exact itself unless
	// folding changes the pattern.
	exact, folded *matcher
}

// Compile prepares a pattern. A leading "./" or "/" is dropped, a trailing
// slash means everything below, and the empty pattern matches all names. An
// error is a sentence for the user that starts with "glob".
func Compile(pattern string) (Glob, error) {
	if err := checkLimits(pattern); err != nil {
		return Glob{}, err
	}
	pattern = strings.TrimLeft(strings.TrimPrefix(strings.ToValidUTF8(pattern, "\uFFFD"), "./"), "/")
	if strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	if pattern == "" || pattern == "**" {
		return Glob{}, nil
	}
	if !isWellFormed(pattern) {
		return Glob{}, fmt.Errorf("glob %q has an unclosed bracket or brace, or ends in a backslash", pattern)
	}
	g := Glob{pattern: pattern, exact: newMatcher(pattern, func(text string) string { return text })}
	if g.folded = g.exact; entrypath.Fold(pattern) != pattern {
		// Text is folded after parsing, or a full-width star would become a wildcard.
		g.folded = newMatcher(norm.NFC.String(pattern), entrypath.Fold)
	}
	return g, nil
}

func checkLimits(pattern string) error {
	if len(pattern) > maxLength {
		return fmt.Errorf("glob must not be longer than %d bytes", maxLength)
	}
	alternatives := 1
	for _, group := range strings.Split(pattern, "{")[1:] {
		if alternatives *= strings.Count(group, ",") + 1; alternatives > maxAlternatives {
			return fmt.Errorf("glob must not expand to more than %d alternatives", maxAlternatives)
		}
	}
	return nil
}

// String returns the pattern as [Compile] tidied it, or "" if it matches all.
func (g Glob) String() string { return g.pattern }

// IsAll reports whether g is the glob that selects everything.
func (g Glob) IsAll() bool { return g.pattern == "" }

// HasWildcard reports whether g does more than spell one name.
func (g Glob) HasWildcard() bool {
	for _, term := range terms(g.pattern) {
		if strings.IndexByte("*?[{", term[0]) >= 0 {
			return true
		}
	}
	return g.IsAll()
}

// Matches reports whether g matches name, less a directory's final slash. It
// takes time linear in the name's length.
func (g Glob) Matches(name string) bool {
	if g.IsAll() {
		return true
	}
	name = strings.TrimSuffix(name, "/")
	if g.exact.matches(name) {
		return true
	}
	folded := entrypath.Fold(name)
	return (g.folded != g.exact || folded != name) && g.folded.matches(folded)
}

// Candidates yields, in order, the ranges [start, end) that hold every match
// among n names sorted bytewise. It finds them by binary search. No one prefix
// would do, because each letter of it has other forms that match too.
func (g Glob) Candidates(n int, name func(i int) string) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		prefix := g.asciiPrefix()
		start, end := 0, 0
		// A match has all of the prefix, or a part and then a byte outside ASCII.
		for length, from := len(prefix), prefix; length >= 0; length-- {
			if length < len(prefix) {
				from = prefix[:length] + "\x80"
			}
			start = end + sort.Search(n-end, func(i int) bool { return name(end+i) >= from })
			end = start + sort.Search(n-start, func(i int) bool { return !strings.HasPrefix(name(start+i), prefix[:length]) })
			if start < end && !yield(start, end) {
				return
			}
		}
	}
}

// asciiPrefix returns text with which every match in ASCII starts.
func (g Glob) asciiPrefix() string {
	end := strings.IndexFunc(g.pattern, func(r rune) bool { return r >= utf8.RuneSelf || strings.ContainsRune(syntax, r) })
	if end < 0 {
		return g.pattern
	}
	// The last character may combine with an accent, or be the slash of "/**".
	return g.pattern[:max(end-1, 0)]
}

// Split cuts pattern at each "!/" outside braces and brackets, into a glob for
// each level of archives. It fails only if the whole is past a limit.
func Split(pattern string) ([]string, error) {
	if err := checkLimits(pattern); err != nil {
		return nil, err
	}
	var levels []string
	start := 0
	for at := range terms(pattern) {
		if strings.HasPrefix(pattern[at:], entrypath.InnerSeparator) {
			levels, start = append(levels, pattern[start:at]), at+len(entrypath.InnerSeparator)
		}
	}
	return append(levels, pattern[start:]), nil
}

// Quote returns a glob without wildcards that matches the listed name. Any "!/"
// in it stays a separator.
func Quote(name string) string {
	var b strings.Builder
	for i := range len(name) {
		if strings.IndexByte(syntax, name[i]) >= 0 {
			b.WriteByte('\\')
		}
		b.WriteByte(name[i])
	}
	return b.String()
}
