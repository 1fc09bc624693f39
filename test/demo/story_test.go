package main

import (
	"bytes"
	"strings"
	"testing"
)

func TestFromRedPipelineToCauses(t *testing.T) {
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

	job, err := d.findCauses(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	first := d.exchanges[0]
	for _, cause := range []string{compileError, unitFailure, pageFailure} {
		if !strings.Contains(first.text, cause) || !strings.Contains(out.String(), cause) {
			t.Errorf("the first result, as returned and as printed, must hold %q", cause)
		}
	}
	if len(first.text) >= 4<<10 || first.asked > 12 || first.bytes > 4<<20 || strings.Contains(first.text, `"unreadable"`) {
		t.Errorf("the causes took %d bytes, %d requests to GitLab and %d bytes from storage", len(first.text), first.asked, first.bytes)
	}

	if err := d.lookCloser(t.Context(), job); err != nil {
		t.Fatal(err)
	}
	if got := d.exchanges[1].text; !strings.Contains(got, serverLine) || strings.Count(got, `"line":`) != 1 {
		t.Errorf("want only the server's line, got %s", got)
	}
	want, err := drawScreenshot()
	if err != nil {
		t.Fatal(err)
	}
	if got := d.exchanges[2].image; got == nil || !bytes.Equal(got.Data, want) {
		t.Error("the screenshot did not arrive untouched")
	}
	if _, fetched := d.totals(); d.archiveSize < 4<<30 || fetched > d.archiveSize/200 {
		t.Errorf("fetched %d of %d bytes, want at most a 200th of over 4 GiB", fetched, d.archiveSize)
	}
}
