package rangezip_test

import (
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/byterange"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/catalog"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/rangezip"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

func BenchmarkReadDirectory(b *testing.B) {
	archive := &byterange.Overlay{Data: fixture.NewMany(1, 200_000).Zip()}
	limits := catalog.Limits{Entries: 1 << 30, DirectoryBytes: 1 << 30}
	for b.Loop() {
		if _, err := rangezip.ReadDirectory(b.Context(), archive, int64(len(archive.Data)), limits, budget.Weightless); err != nil {
			b.Fatal(err)
		}
	}
}
