package service

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/status"

	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

func TestLinksDoNotGetRoundTheRules(t *testing.T) {
	r, rules := newRig(t), []string{"*.pem"}
	source := r.zip(dataFile("t.tar", fixture.Tar(
		textFile("key.pem", "SECRET"), fixture.File{Name: "a", HardLink: "key.pem"}, fixture.File{Name: "b", HardLink: "a"},
		fixture.File{Name: "link.pem", Link: "SECRET"})))
	if got, err := r.bytes(&pb.ReadEntryRequest{Source: source, Path: "t.tar!/b", ExclusionRules: rules}); err == nil {
		t.Errorf("a link to a link gave %q", got)
	}
	for _, glob := range []string{"t.tar!/**", "*!/**"} {
		if _, page := r.paths(source, glob); !strings.Contains(page.String(), "SECRET") {
			t.Errorf("%s without rules: %v", glob, page)
		}
		if _, page := r.paths(source, glob, rules...); strings.Contains(page.String(), "SECRET") {
			t.Errorf("%s: %v", glob, page)
		}
	}
}

func TestRulesFollowAHardLinkToAnArchive(t *testing.T) {
	r, rules := newRig(t), []string{"t.tar!/real.zip!/key"}
	source := r.zip(dataFile("t.tar", fixture.Tar(
		dataFile("real.zip", fixture.Zip(textFile("key", "SECRET"), textFile("ok", "SECRET"))),
		fixture.File{Name: "link.zip", HardLink: "real.zip"})))
	_, err := r.ReadText(t.Context(), &pb.ReadTextRequest{Source: source, Path: "t.tar!/link.zip!/key", ExclusionRules: rules})
	r.refused(err, pb.Reason_REASON_EXCLUDED)
	got, _, _ := r.searchAll(&pb.SearchRequest{Source: source, Pattern: "SECRET", Glob: "t.tar!/*!/*", ExclusionRules: rules})
	if slices.Sort(got); !slices.Equal(got, []string{"t.tar!/link.zip!/ok:1", "t.tar!/real.zip!/ok:1"}) {
		t.Errorf("found %q", got)
	}
}

func TestAnExecutableJarIsNotReadAsText(t *testing.T) {
	r, rules := newRig(t), []string{"*.pem"}
	script := "#!/bin/bash\n" + strings.Repeat("# a long launcher\n", 1000)
	padding := strings.Repeat("padding\n", 1<<18)
	jar := append([]byte(script), fixture.Zip(
		fixture.File{Name: "key.pem", Data: []byte("\nSECRET\n"), Method: fixture.Store},
		fixture.File{Name: "lib", Data: []byte(padding), Method: fixture.Store})...)
	source := r.zip(dataFile("app.jar", jar), dataFile("app.jar.gz", fixture.Gzip(jar)),
		textFile("long.sh", script+padding+"SECRET\n"), dataFile("short.sh.gz", fixture.Gzip([]byte(script+"SECRET\n"))))
	// The second round has only the cached start of each file.
	for range 2 {
		got, _, _ := r.searchAll(&pb.SearchRequest{Source: source, Pattern: "SECRET", Encoding: "utf-8", ExclusionRules: rules})
		if slices.Sort(got); !slices.Equal(got, []string{"long.sh:263146", "short.sh.gz:1002"}) {
			t.Errorf("found %q", got)
		}
		for _, path := range []string{"app.jar", "app.jar.gz"} {
			_, err := r.ReadText(t.Context(), &pb.ReadTextRequest{Source: source, Path: path, Encoding: "utf-8", ExclusionRules: rules})
			r.refused(err, pb.Reason_REASON_BINARY)
		}
	}
}

func TestAFileThatWasCutOffIsNotSimplyMissing(t *testing.T) {
	r := newRig(t)
	source := r.zip(dataFile("t.tar", fixture.Tar(textFile("kept", "x"), textFile("lost", "x"))[:1100]))
	_, err := r.ReadText(t.Context(), &pb.ReadTextRequest{Source: source, Path: "t.tar!/lost"})
	if r.refused(err, pb.Reason_REASON_ENTRY_NOT_FOUND); !strings.Contains(status.Convert(err).Message(), "cut short") {
		t.Errorf("got %v", err)
	}
	// The cursor after the damage has been reported does not lead to it again.
	req := &pb.ReadEntriesRequest{Source: source, Globs: []string{"t.tar!/**"}}
	if got := r.extract(req, 0); got["t.tar"] == nil {
		t.Errorf("extracted %v", got)
	}
	if again := r.extract(req, 0); len(again) > 0 {
		t.Errorf("extracted %v again", again)
	}
}

func TestAnEmptyTarIsNotCorrupt(t *testing.T) {
	r := newRig(t)
	source := r.zip(dataFile("a.tar", make([]byte, 10240)), dataFile("b.tgz", fixture.Gzip(fixture.Tar())))
	for _, glob := range []string{"a.tar!/**", "b.tgz!/**", "*!/**"} {
		if paths, page := r.paths(source, glob); len(paths)+len(page.GetSkipped())+len(page.GetCaveats()) > 0 {
			t.Errorf("%s: %v", glob, page)
		}
	}
}

func TestIncludeGlobsDoNotHideInnerArchives(t *testing.T) {
	r := newRig(t)
	logs := fixture.Zip(textFile("a.log", "hit"))
	source := r.zip(dataFile("out/1.zip", logs), dataFile("out/2.zip", logs))
	for _, glob := range []string{"", "out", "**"} {
		req := &pb.SearchRequest{Source: source, Pattern: "hit", Glob: glob, IncludeGlobs: []string{"**/*.log"}}
		first, err := r.search(req)
		req.Glob = caveat(first.GetSummary().GetCaveats(), pb.CaveatKind_CAVEAT_KIND_INNER_ARCHIVE).GetGlob()
		if got, _, _ := r.searchAll(req); len(got) != 2 {
			t.Errorf("%q gives %v, %v, which leads to %q", glob, first, err, got)
		}
	}
}

func TestIncludeAndExcludeTakeABareDirectory(t *testing.T) {
	r := newRig(t)
	source := r.zip(textFile("report/a", "hit"), textFile("reports", "hit"))
	if got, _, _ := r.searchAll(&pb.SearchRequest{Source: source, Pattern: "hit", ExcludeGlobs: []string{"report"}}); !slices.Equal(got, []string{"reports:1"}) {
		t.Errorf("without the directory: %q", got)
	}
	if got, _, _ := r.searchAll(&pb.SearchRequest{Source: source, Pattern: "hit", IncludeGlobs: []string{"report"}}); !slices.Equal(got, []string{"report/a:1"}) {
		t.Errorf("in the directory: %q", got)
	}
}

func TestAFullPageStillNamesInvalidBytes(t *testing.T) {
	r := newRig(t)
	req := &pb.SearchRequest{Source: r.zip(textFile("a", "Pr\xfcfung\nhit\nhit\n")), Pattern: "hit|Prüfung", Limit: 1}
	if page, err := r.search(req); caveat(page.GetSummary().GetCaveats(), pb.CaveatKind_CAVEAT_KIND_INVALID_BYTES) == nil {
		t.Errorf("got %v, %v", page, err)
	}
}

func TestOddNamesFitInAMessage(t *testing.T) {
	var long, dangling []fixture.File
	for i := range 6 {
		long = append(long, textFile(fmt.Sprint(i, strings.Repeat("n", 1_000_000)), "x"))
	}
	for i := range maxPageEntries {
		dangling = append(dangling, fixture.File{Name: fmt.Sprintf("%0140d", i), HardLink: strings.Repeat("\x01", 200)})
	}
	r := newRig(t)
	source := r.zip(dataFile("long", fixture.Tar(long...)), dataFile("dangling", fixture.Tar(dangling...)))
	if _, err := r.search(&pb.SearchRequest{Source: source, Pattern: "x", Glob: "long!/**"}); err != nil {
		t.Error(err)
	}
	if _, err := r.ListEntries(t.Context(), &pb.ListEntriesRequest{Source: source, Glob: "dangling!/**", Limit: maxPageEntries}); err != nil {
		t.Error(err)
	}
}
