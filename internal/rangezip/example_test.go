package rangezip_test

import (
	"context"
	"fmt"
	"io"
	"log"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/byterange"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/catalog"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/rangezip"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

// This lists an archive, and reads the data of one entry that is not compressed.
func Example() {
	ctx := context.Background()
	zip := fixture.Zip(
		fixture.File{Name: "./logs/test.log", Data: []byte("FAIL\n"), Method: fixture.Store},
		fixture.File{Name: "coverage.xml", Data: []byte("<coverage/>")},
	)
	archive := &byterange.Overlay{Data: zip} // In the service, an object in storage.

	limits := catalog.Limits{Entries: 1000, DirectoryBytes: 1 << 20}
	table, err := rangezip.ReadDirectory(ctx, archive, int64(len(zip)), limits, budget.Weightless)
	if err != nil {
		log.Fatal(err)
	}
	for _, number := range table.Sorted() {
		entry := table.Entry(int(number))
		fmt.Println(entry.Name, entry.Size)
	}

	number, _ := table.Lookup("logs/test.log")
	entry := table.Entry(number)
	data, err := rangezip.NewData(archive, entry, &rangezip.LocalHeader{})
	if err != nil {
		log.Fatal(err)
	}
	r, err := data.Open(ctx, 0, entry.CompressedSize)
	if err != nil {
		log.Fatal(err)
	}
	defer r.Close()
	content, _ := io.ReadAll(r)
	fmt.Printf("%s", content)
	// Output:
	// coverage.xml 11
	// logs/test.log 5
	// FAIL
}
