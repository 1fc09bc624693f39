package entrypath

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestValidate(t *testing.T) {
	for path, want := range map[string]error{
		"a.txt": nil, "./a": nil, "a..b": nil, "...": nil, "/a": nil, " a ": nil, "a.zip!/b": nil, `caf\xE9`: nil,
		"": ErrEmpty, " \t": ErrEmpty,
		"a/": ErrDirectory, "a.zip!/": ErrDirectory,
		".": ErrTraversal, "..": ErrTraversal, "../a": ErrTraversal, " ../a": ErrTraversal, `a\..\b`: ErrTraversal, "a.zip!/../b": ErrTraversal,
		"a\x00": ErrEncoding, "a\nb": ErrEncoding, "\xff": ErrEncoding,
		strings.Repeat("a", MaxLength+1): ErrTooLong,
	} {
		if got := Validate(path); !errors.Is(got, want) {
			t.Errorf("Validate(%.20q) = %v, want %v", path, got, want)
		}
	}
}

func TestTidy(t *testing.T) {
	for name, want := range map[string][2]string{
		"a/b.txt": {"a/b.txt", "a/b.txt"}, "a/b/": {"a/b/", "a/b/"}, ".env": {".env", ".env"}, "é": {"é", "é"}, "../a": {"../a", "../a"},
		"./a": {"a", "a"}, "/a//b/./c": {"a/b/c", "a/b/c"}, "./": {"", ""}, "a/.": {"a", "a"},
		`a\b\`: {`a\b\`, "a/b/"}, `a\x2db`: {`a\x2db`, "a/x2db"},
		"caf\xe9": {`caf\xE9`, `caf\xE9`}, `caf\xE9`: {`caf\x5CxE9`, "caf/xE9"}, `\x5C`: {`\x5Cx5C`, "x5C"},
	} {
		if got := [2]string{Unix.Tidy(name), DOS.Tidy(name)}; got != want {
			t.Errorf("%q is tidied to %q, want %q", name, got, want)
		}
	}
}

func TestTidyNamesDoNotAllocate(t *testing.T) {
	long := strings.Repeat("directory/", 20)
	unix, dos := long+`é\x2d`, long+"é"
	if n := testing.AllocsPerRun(10, func() { Unix.Tidy(unix); DOS.Tidy(dos); Fold(long) }); n != 0 {
		t.Errorf("%v allocations, want none", n)
	}
}

func TestMeanings(t *testing.T) {
	for path, want := range map[string]string{
		"a":         "a|a/",
		"\t./a\\b":  "\t./a\\b|\t./a/b|a\\b|a/b|\t./a\\b/|\t./a/b/|a\\b/|a/b/",
		`./d\c\xE9`: `./d\c\xE9|d\c\xE9|d/c\xE9|d\c\x5CxE9|d/c/xE9|d\c\xE9/|d/c\xE9/|d\c\x5CxE9/|d/c/xE9/`,
	} {
		if got := strings.Join(slices.Collect(Meanings(path)), "|"); got != want {
			t.Errorf("Meanings(%q) = %s, want %s", path, got, want)
		}
	}
}

func TestFold(t *testing.T) {
	for name, want := range map[string]string{"a": "a", "cafe\u0301": "caf\u00e9", "directory/ﬁle１": "directory/file1", "ﬁrst/and/long": "first/and/long"} {
		if got := Fold(name); got != want {
			t.Errorf("Fold(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestAnySpelling(t *testing.T) {
	var got []string
	found := AnySpelling("./b.TGZ!/k.pem.xz.gz", func(name string) bool { got = append(got, name); return false })
	if want := "b.TGZ!/k.pem.xz.gz b.TGZ!/k.pem.xz b.TGZ!/k.pem b.TGZ b.tar k.pem.xz.gz k.pem.xz k.pem"; found || strings.Join(got, " ") != want {
		t.Errorf("got %q, %t", got, found)
	}
	for path, want := range map[string]bool{
		`..\a`: true, "..!/a": true, strings.Repeat("a!/", maxSeparators+1): true, strings.Repeat("a!/", maxSeparators): false,
	} {
		if got := AnySpelling(path, func(string) bool { return false }); got != want {
			t.Errorf("%q could be any file: %t", path, got)
		}
	}
}

func FuzzTidy(f *testing.F) {
	for _, seed := range []string{"a/b", `.\a//b/`, "caf\xe9/../x", "./.", `\x5C\xE9`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		for _, c := range []Convention{Unix, DOS} {
			tidy := c.Tidy(name)
			if !utf8.ValidString(tidy) || strings.HasPrefix(tidy, "/") || strings.Contains("/"+tidy+"x", "/./") || strings.Contains(tidy, "//") {
				t.Fatalf("Tidy(%q) = %q", name, tidy)
			}
			if c.IsTidy([]byte(name)) != (escape(c.join(name)) == name) || unescape(tidy) != c.join(name) {
				t.Fatalf("Tidy(%q) = %q, which stands for %q", name, tidy, unescape(tidy))
			}
			if Validate(tidy) == nil && Climbs(name) {
				t.Fatalf("%q climbs and is valid", tidy)
			}
		}
	})
}
