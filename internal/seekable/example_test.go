package seekable_test

import (
	"bytes"
	"context"
	"fmt"
	"log"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/byterange"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/seekable"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

// This reads a window from the middle of a gzip file that was cut short.
func Example() {
	ctx := context.Background()
	file := fixture.Gzip(bytes.Repeat([]byte("0123456789"), 1_000_000))
	file = file[:len(file)-8]
	size := int64(len(file))
	input := byterange.Section{Base: &byterange.Overlay{Data: file}, End: size}

	// Memos outlive a call, so that later ones start at a checkpoint.
	storedMemo, decodedMemo := seekable.NewMemo(1<<20, budget.Weightless), seekable.NewMemo(1<<20, budget.Weightless)
	stored := seekable.New(input, seekable.Stored, seekable.Declaration{Size: size, InputSize: size}, storedMemo, &seekable.Allowance{Budget: budget.Unlimited})
	head, err := stored.Head(ctx, 0)
	if err != nil {
		log.Fatal(err)
	}
	content := stored.Decode(seekable.Detect(head), decodedMemo)

	window := make([]byte, 5)
	if err := byterange.Fill(ctx, content, window, 7_000_003); err != nil {
		log.Fatal(err)
	}
	length, err := content.Size(ctx)
	damage, codec := content.Damage()
	fmt.Println(string(window), length, err, codec, damage == seekable.CutShort)
	// Output: 34567 10000000 <nil> gzip true
}
