package service

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

// everyLevel selects all files, down to the deepest archive that is opened.
var everyLevel = []string{"**", "**/*!/**", "**/*!/**/*!/**", "**/*!/**/*!/**/*!/**"}

// A modelFile is what the service should say of one path.
type modelFile struct {
	stored []byte
	text   []byte // Nil for an archive.
	// excluded is set if the rule "*.pem" covers it.
	excluded bool
}

// A model is a random archive of archives, by path.
type model struct {
	*rand.Rand
	files map[string]modelFile
	// large is how many more files may be too large to be read whole.
	large int
}

func (m *model) text() []byte {
	size := []int{0, 100, 3000, 100_000}[m.IntN(4)]
	if m.large > 0 && m.IntN(6) == 0 {
		m.large, size = m.large-1, 1<<20+m.IntN(1<<20)
	}
	text := []byte{}
	for len(text) < size {
		text = append(text, fixture.LogBytes(m.Uint64(), 100+m.IntN(size/2))...)
		text = append(text, "a needle\n"...)
	}
	return text
}

// compress returns data as it is or as a compressed file. The slow formats get little.
func (m *model) compress(data []byte) []byte {
	switch n := m.IntN(6); {
	case n == 0:
		return fixture.Gzip(data[:len(data)/2], data[len(data)/2:])
	case n == 1 && len(data) > 0:
		return fixture.Zstd.Compress(data)
	case n == 2 && len(data) < 10_000:
		return fixture.XZ.Compress(data)
	case n == 3 && len(data) < 10_000:
		return fixture.Bzip2.Compress(data)
	}
	return data
}

// members returns those of an archive whose path and separator are prefix.
func (m *model) members(prefix string, inTar bool) (members []fixture.File) {
	for i := range 1 + m.IntN(6) {
		name := fmt.Sprintf("%sf%d", []string{"", "dir/"}[m.IntN(2)], m.IntN(100)*10+i)
		var file modelFile
		member := fixture.File{Method: []fixture.Method{fixture.Deflate, fixture.Store, fixture.Zstd}[m.IntN(3)]}
		switch n := m.IntN(8); {
		case n < 3 && strings.Count(prefix, "!/") < 3:
			if inner := prefix + name + "!/"; n == 0 {
				file.stored = m.compress(fixture.Zip(m.members(inner, false)...))
			} else {
				file.stored = m.compress(fixture.Tar(m.members(inner, true)...))
			}
		case n == 3 && inTar && i > 0 && members[i-1].HardLink == "" && m.files[prefix+members[i-1].Name].text != nil:
			file, member.HardLink = m.files[prefix+members[i-1].Name], members[i-1].Name
		default:
			file.text, file.excluded = m.text(), n == 4
			if file.stored = m.compress(file.text); file.excluded {
				name += ".pem"
			}
		}
		if member.Name = name; member.HardLink == "" {
			member.Data = file.stored
		}
		members, m.files[prefix+name] = append(members, member), file
	}
	return members
}

// needles returns the places of the first lines with a needle in each file, sorted.
func (m *model) needles(perFile int) (places []string) {
	for path, file := range m.files {
		found := 0
		for i, line := range bytes.Split(file.text, []byte("\n")) {
			if !file.excluded && found < perFile && bytes.Contains(line, []byte("needle")) {
				places, found = append(places, fmt.Sprint(path, ":", i+1)), found+1
			}
		}
	}
	return slices.Sorted(slices.Values(places))
}

func TestRandomArchivesAgreeWithAModel(t *testing.T) {
	rules := []string{"*.pem"}
	for seed := range uint64(20) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			m := &model{Rand: rand.New(rand.NewPCG(seed, 0)), files: map[string]modelFile{}, large: 2}
			r := newRig(t, func(c *Config) { c.Limits.CallTime = time.Hour })
			source := r.zip(m.members("", false)...)
			source.Metered = seed%2 == 0
			if seed%3 == 0 {
				source.Version = ""
			}
			checks := []func(*rig, *pb.Source, []string){m.checkList, m.checkText, m.checkSearch, m.checkCounts, m.checkEntries}
			for _, i := range m.Perm(len(checks)) { // Each may be the one that finds the cache cold.
				checks[i](r, source, rules)
			}
		})
	}
}

func (m *model) checkList(r *rig, source *pb.Source, rules []string) {
	var got []string
	for _, glob := range everyLevel {
		for req := (&pb.ListEntriesRequest{Source: source, Glob: glob, ExclusionRules: rules, Limit: 3}); ; {
			page, err := r.ListEntries(r.Context(), req)
			if err != nil {
				r.Fatal(err)
			}
			for _, entry := range page.GetEntries() {
				if got = append(got, entry.GetPath()); entry.GetSize() != int64(len(m.files[entry.GetPath()].stored)) {
					r.Errorf("listed %v", entry)
				}
			}
			if req.Cursor = page.GetNextCursor(); req.GetCursor() == "" {
				break
			}
		}
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(maps.Keys(m.files))) {
		r.Errorf("listed %q\nwant %q", got, slices.Sorted(maps.Keys(m.files)))
	}
}

func (m *model) checkText(r *rig, source *pb.Source, rules []string) {
	for _, path := range slices.Sorted(maps.Keys(m.files)) {
		file := m.files[path]
		off := m.IntN(len(file.text) + 1)
		req := &pb.ReadTextRequest{Source: source, Path: path, ExclusionRules: rules, ByteLimit: 5000, Window: atOffset(int64(off))}
		want := file.text[off:min(off+5000, len(file.text))]
		if len(file.text) > 0 && m.IntN(2) == 0 {
			req.Window, want = lastLines(1), []byte("a needle\n")
		}
		switch got, err := r.ReadText(r.Context(), req); {
		case file.excluded:
			r.refused(err, pb.Reason_REASON_EXCLUDED)
		case file.text == nil:
			r.refused(err, pb.Reason_REASON_BINARY)
		case err != nil || got.GetContent() != string(want) || got.GetDamage() != "":
			r.Errorf("%s, %v: %v, %v", path, req.GetWindow(), got, err)
		}
	}
}

func (m *model) checkSearch(r *rig, source *pb.Source, rules []string) {
	for name, limit := range map[string]func(*pb.SearchRequest){
		"no limit":     func(*pb.SearchRequest) {},
		"limit":        func(req *pb.SearchRequest) { req.Limit, req.ContextLines = 3, 1 },
		"page_bytes":   func(req *pb.SearchRequest) { req.PageBytes = 400 },
		"max_per_file": func(req *pb.SearchRequest) { req.Limit, req.MaxPerFile = 3, 2 },
		"inflating":    func(*pb.SearchRequest) { r.service.limits.Inflate = 1 << 20 },
	} {
		req := &pb.SearchRequest{Source: source, Pattern: "needle", Glob: everyLevel[0], MoreGlobs: everyLevel[1:], ExclusionRules: rules}
		limit(req)
		got, skipped, _ := r.searchAll(req)
		r.service.limits.Inflate = DefaultLimits().Inflate
		want := m.needles(int(cmp.Or(req.GetMaxPerFile(), math.MaxInt32)))
		delete(skipped, pb.SkipReason_SKIP_REASON_EXCLUDED)
		if slices.Sort(got); !slices.Equal(got, want) || len(skipped) > 0 {
			r.Errorf("by %s: found %q, skipped %v\nwant %q", name, got, skipped, want)
		}
	}
}

func (m *model) checkCounts(r *rig, source *pb.Source, rules []string) {
	req := &pb.SearchRequest{
		Source: source, Pattern: "needle", Glob: everyLevel[0], MoreGlobs: everyLevel[1:], ExclusionRules: rules,
		Output: pb.Output_OUTPUT_ALL_COUNTS, Limit: 2,
	}
	got, want := map[string]int64{}, map[string]int64{}
	for path, file := range m.files {
		if file.text != nil && !file.excluded {
			want[path] = int64(bytes.Count(file.text, []byte("needle")))
		}
	}
	for more := true; more; more = req.GetCursor() != "" {
		page, err := r.search(req)
		if err != nil {
			r.Fatal(err)
		}
		for _, count := range page.GetCounts() {
			got[count.GetPath()] += count.GetLines()
		}
		req.Cursor = page.GetNextCursor()
	}
	if !maps.Equal(got, want) {
		r.Errorf("counted %v\nwant %v", got, want)
	}
}

func (m *model) checkEntries(r *rig, source *pb.Source, rules []string) {
	got := r.extract(&pb.ReadEntriesRequest{Source: source, Globs: everyLevel, ExclusionRules: rules}, m.IntN(3))
	for path, file := range m.files {
		if file.excluded {
			file.stored = nil
		}
		if e := got[path]; e == nil || !bytes.Equal(e.data, file.stored) || (e.failure != "") != file.excluded {
			r.Errorf("%s is not extracted as it is stored", path)
		}
	}
	if len(got) != len(m.files) {
		r.Errorf("extracted %d files of %d", len(got), len(m.files))
	}
}
