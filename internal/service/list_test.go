package service

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/archive"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

func TestList(t *testing.T) {
	r := newRig(t)
	source := r.zip(
		textFile("z.txt", "1"), textFile("logs/", ""), textFile("logs/b/2.log", "22"), textFile("logs/b/1.log", "333"), textFile("logs/a.log", "4444"),
		textFile("[id].js", ""), fixture.File{Name: "t.zip", Data: fixture.Zip(textFile("x/1", ""), textFile("2", ""))})
	for glob, want := range map[string]string{
		"":           "[id].js logs/ logs/a.log logs/b/1.log logs/b/2.log t.zip z.txt",
		"*.txt":      "z.txt",
		"*.log":      "",
		"**/*.log":   "logs/a.log logs/b/1.log logs/b/2.log",
		"./logs/b/":  "logs/b/1.log logs/b/2.log",
		"{z,y}.txt":  "z.txt",
		"[id].js":    "[id].js",
		"t.zip!/":    "t.zip!/2 t.zip!/x/1",
		"t.zip!/x/*": "t.zip!/x/1",
		"logs/b":     "logs/b/1.log logs/b/2.log",
		"**.log":     "logs/a.log logs/b/1.log logs/b/2.log",
		"t.zip!/x":   "t.zip!/x/1",
		"*.zip!/**":  "t.zip!/2 t.zip!/x/1",
		"**/*!/**/1": "t.zip!/x/1",
	} {
		var got []string
		for req := (&pb.ListEntriesRequest{Source: source, Glob: glob, Limit: 2, ExclusionRules: []string{"z.txt"}}); ; {
			page, err := r.ListEntries(t.Context(), req)
			if err != nil || page.GetTotalEntries() != int64(len(strings.Fields(want))) {
				t.Fatalf("%q: %v, %v", glob, page, err)
			}
			for _, entry := range page.GetEntries() {
				got = append(got, entry.GetPath())
			}
			if req.Cursor = page.GetNextCursor(); req.GetCursor() == "" {
				break
			}
		}
		if !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%q lists %q", glob, got)
		}
	}
	if requests, _ := r.traffic(); requests != 1 {
		t.Errorf("%d requests", requests)
	}

	page, _ := r.ListEntries(t.Context(), &pb.ListEntriesRequest{Source: source, Glob: "**/*.log", PageBytes: 1})
	var totals []string
	for _, d := range page.GetDirectories() {
		totals = append(totals, fmt.Sprint(d.GetPath(), " ", d.GetEntries(), d.GetSize()))
	}
	if len(page.GetEntries()) != 1 || !slices.Equal(totals, []string{"logs/b/ 2 5", "logs/ 1 4"}) {
		t.Errorf("got %v", page)
	}
	other := &pb.Source{Url: source.GetUrl(), Size: source.GetSize(), Version: "2"}
	for _, req := range []*pb.ListEntriesRequest{
		{Source: source, Cursor: page.GetNextCursor()},
		{Source: other, Cursor: page.GetNextCursor(), Glob: "**/*.log"},
		{Source: source, Cursor: "?"},
		{Source: source, Glob: "[a"},
		{Source: source, Glob: strings.Repeat("{a,b}", 30)},
		{Source: source, Glob: strings.Repeat("*a", 300)},
		{},
	} {
		_, err := r.ListEntries(t.Context(), req)
		r.refused(err, pb.Reason_REASON_INVALID_REQUEST)
	}
}

func FuzzCursor(f *testing.F) {
	cursors := newScope("archive", "query")
	f.Add(cursors.cursor(place{trail: archive.Trail{3, 1}, count: 2, position: text.Position{Offset: 1 << 40, Lines: 7}}))
	f.Fuzz(func(t *testing.T, cursor string) {
		p, err := cursors.parse(cursor)
		if err != nil {
			return
		}
		again, err := cursors.parse(cursors.cursor(p))
		if err != nil || !reflect.DeepEqual(again, p) || p.count < 0 || p.position.Offset < 0 || slices.ContainsFunc(p.trail, func(n int) bool { return n < 0 }) {
			t.Errorf("%q is %+v, and then %+v, %v", cursor, p, again, err)
		}
	})
}
