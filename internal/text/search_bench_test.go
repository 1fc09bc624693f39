package text

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"
)

// searchLog returns a build log with a failure on one line in 5,000, and colour
// on one in colourEvery.
func searchLog(size, colourEvery int) []byte {
	rng := rand.New(rand.NewPCG(1, 1))
	var log []byte
	for n := 1; len(log) < size; n++ {
		level := "INFO"
		if n%5000 == 0 {
			level = "ERROR"
		}
		if n%colourEvery == 0 {
			level = "\x1b[32;1m" + level + "\x1b[0m"
		}
		log = fmt.Appendf(log, "2026-03-01T12:%02d:%02d.%03dZ %s", n/60%60, n%60, rng.IntN(1000), level)
		for range 4 + rng.IntN(8) {
			log = append(log, ' ')
			log = append(log, searchPick(rng, "installing", "package", "data", "total", "test", "passed", "in", "request",
				"GET", "/api/v4/projects", "status=200", "compiling", "worker", "cache", "for", "the", "duration", "fetch")...)
		}
		log = fmt.Appendf(log, " id=%08x\n", rng.Uint32())
	}
	return log
}

func searchDiscard(Progress) error { return nil }

func BenchmarkSearch(b *testing.B) {
	const size, never, words = 8 << 20, 1 << 30, `(?i)error|fatal|panic`
	plain := searchLog(size, never)
	for _, bm := range []struct {
		name, pattern string
		content       []byte
	}{
		{"words", words, plain},
		{"words, some colour", words, searchLog(size, 20)},
		{"words, all colour", words, searchLog(size, 1)},
		{"words, UTF-16", words, searchEncode(UTF16LE, string(plain[:size/2]))},
		{"words, one line", `(?i)fatal|panic`, bytes.ReplaceAll(plain[:size], []byte("\n"), []byte(" "))},
		{"short words", `(?i)fail|warn`, plain},
		{"literal", `ERROR`, plain},
		{"phrase", `(?i)connection refused`, plain},
		{"no literal", `[a-z]{20}`, plain},
		{"weak literal", `[a-f]\d{9}`, plain},
		{"common literal", `test \w+ \d`, plain},
		{"many matches", `(?i)worker|cache`, plain},
	} {
		b.Run(bm.name, func(b *testing.B) {
			p := searchCompile(b, Query{Patterns: patterns(bm.pattern)})
			b.SetBytes(int64(len(bm.content)))
			for b.Loop() {
				if err := p.Search(b.Context(), bytes.NewReader(bm.content), Input{Head: bm.content}, searchDiscard); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkSearchBytes(b *testing.B) {
	p, content := searchCompile(b, Query{Patterns: patterns(`(?i)error|fatal|panic`), Before: 2, After: 2}), searchLog(500, 3)
	b.ReportAllocs()
	for b.Loop() {
		if err := p.SearchBytes(b.Context(), content, Input{}, searchDiscard); err != nil {
			b.Fatal(err)
		}
	}
}
