package entrypath

import (
	"errors"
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
	for name, want := range map[string]string{
		"a/b.txt": "a/b.txt", "a/b/": "a/b/", ".env": ".env", "é": "é", "../a": "../a",
		"./a": "a", "/a//b/./c": "a/b/c", `a\b\`: "a/b/", "./": "", "a/.": "a",
		"caf\xe9": `caf\xE9`, `caf\xE9`: "caf/xE9",
	} {
		if got := Tidy(name); got != want {
			t.Errorf("Tidy(%q) = %q, want %q", name, got, want)
		}
	}
}

func FuzzTidy(f *testing.F) {
	for _, seed := range []string{"a/b", `.\a//b/`, "caf\xe9/../x", "./."} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		tidy := Tidy(name)
		if !utf8.ValidString(tidy) || strings.HasPrefix(tidy, "/") || strings.Contains("/"+tidy+"x", "/./") || strings.Contains(tidy, "//") {
			t.Fatalf("Tidy(%q) = %q", name, tidy)
		}
		if utf8.ValidString(name) && !IsTidy([]byte(tidy)) {
			t.Fatalf("Tidy(%q) = %q, which is not tidy", name, tidy)
		}
		if Validate(tidy) == nil && strings.Contains("/"+tidy+"/", "/../") {
			t.Fatalf("%q climbs and is valid", tidy)
		}
	})
}
