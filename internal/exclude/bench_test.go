package exclude

import (
	"slices"
	"strings"
	"testing"
)

func BenchmarkOrdinary(b *testing.B) {
	r := compile(b, "*.pem", "secrets/", ".env", "**/*.key", "config/*.yml", "*.log", "!build/**", "id_?sa*")
	for b.Loop() {
		r.Excludes("build/reports/module-12/suite-345/test-6789.xml")
	}
}

// BenchmarkWorst compiles the most rules of each costly kind, and judges a long
// path with many spellings.
func BenchmarkWorst(b *testing.B) {
	marks := strings.Repeat("?", 1000)
	for name, rule := range map[string]string{
		"marks": "*" + marks + "[b]", "between": "*a" + marks + "[b]*", "stars": strings.Repeat("*a", 500), "sets": "*[b][c]*",
		"text": "*" + strings.Repeat("a", 1000) + "b*", "depth": strings.Repeat("**/a/", 10) + "b", "folding": strings.Repeat("\ufdfa", 340),
	} {
		b.Run(name, func(b *testing.B) {
			rules := slices.Repeat([]string{rule}, MaxRules)
			path := strings.Repeat(strings.Repeat("a", 800)+strings.Repeat("/a", 90)+`é\xE9.gz!/`, 8) + "a"
			for b.Loop() {
				if r, err := Compile(rules); err == nil {
					r.Excludes(path)
				}
			}
		})
	}
}
