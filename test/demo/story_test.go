package main

import (
	"bytes"
	"strings"
	"testing"
)

func TestFromRedPipelineToCause(t *testing.T) {
	var out strings.Builder
	d, err := start(t.Context(), &out)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := d.close(); err != nil {
			t.Error(err)
		}
		if t.Failed() {
			t.Log(out.String())
		}
	})

	jobURL, err := d.findCause(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	returned, fetched := d.totals()
	if len(d.exchanges) != 3 || returned >= 16<<10 {
		t.Fatalf("took %d calls and %d bytes of results, want 3 and under 16 KiB", len(d.exchanges), returned)
	}
	if !strings.Contains(d.exchanges[2].text, assertion) || !strings.Contains(out.String(), assertion) {
		t.Errorf("the third result, as returned and as printed, must hold %q", assertion)
	}
	if d.archiveSize < 4<<30 || fetched > d.archiveSize/200 {
		t.Errorf("fetched %d of %d bytes, want at most a 200th of over 4 GiB", fetched, d.archiveSize)
	}
	if read := d.exchanges[2]; read.ranges != 1 || read.bytes >= 2<<20 {
		t.Errorf("the lines took %d requests and %d bytes after the search, want 1 and under 2 MiB", read.ranges, read.bytes)
	}

	if err := d.lookCloser(t.Context(), jobURL); err != nil {
		t.Fatal(err)
	}
	want, err := drawScreenshot()
	if err != nil {
		t.Fatal(err)
	}
	if got := d.exchanges[3].image; got == nil || !bytes.Equal(got.Data, want) {
		t.Error("the screenshot did not arrive untouched")
	}
	if got := d.exchanges[4].text; !strings.Contains(got, "/api/v1/checkout") || strings.Contains(got, "/api/v1/cart") {
		t.Errorf("want only the trace's last line, got %s", got)
	}
}
