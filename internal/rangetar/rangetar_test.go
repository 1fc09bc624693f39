package rangetar

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/catalog"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/fault"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

var errBroken = errors.New("connection lost")

// memory is an archive whose streams fail after limit bytes, if that is not 0.
type memory struct {
	data        []byte
	limit, read int64
}

func (m *memory) Size(context.Context) (int64, error) { return int64(len(m.data)), nil }

func (m *memory) Open(_ context.Context, off, _ int64) (io.ReadCloser, error) {
	rest := m.data[min(off, int64(len(m.data))):]
	var r io.Reader = bytes.NewReader(rest)
	if m.limit > 0 && m.limit < int64(len(rest)) {
		r = io.MultiReader(io.LimitReader(r, m.limit), iotest.ErrReader(errBroken))
	}
	return io.NopCloser(io.TeeReader(r, m)), nil
}

func (m *memory) Write(p []byte) (int, error) {
	m.read += int64(len(p))
	return len(p), nil
}

func newScanner() *Scanner {
	return NewScanner(catalog.Limits{Entries: 100, DirectoryBytes: 1 << 20}, budget.Weightless)
}

func sample() []byte {
	return fixture.Tar(
		fixture.File{Name: "./d/"}, fixture.File{Name: "./d/a", Data: []byte("first")},
		fixture.File{Name: strings.Repeat("é", 200), Data: fixture.LogBytes(1, 1000)},
		fixture.File{Name: "hard", HardLink: "./d/a"}, fixture.File{Name: "soft", Link: "d/a"}, fixture.File{Name: "lost", HardLink: "nowhere"},
		fixture.File{Name: "d/a", Data: []byte("second")})
}

func describeAll(data []byte, table *catalog.Table) (all []string) {
	for _, i := range table.Sorted() {
		e := table.Entry(int(i))
		all = append(all, e.Name[:min(len(e.Name), 4)]+"="+string(data[e.Start:][:min(e.Size, 6)])+">"+e.Link)
	}
	return all
}

func TestAScanGoesOnAfterAFailure(t *testing.T) {
	data := sample()
	// The name as it is stored beats one that had to be tidied.
	want := []string{"d/=>", "d/a=second>", "hard=second>d/a", "lost=>nowhere", "soft=>d/a", "éé=" + string(fixture.LogBytes(1, 1000)[:6]) + ">"}
	for _, limit := range []int64{0, 3000} {
		s, failures := newScanner(), 0
		table, ending, err := s.Scan(t.Context(), &memory{data: data, limit: limit})
		for ; errors.Is(err, errBroken) && failures < 10; failures++ {
			table, ending, err = s.Scan(t.Context(), &memory{data: data, limit: limit})
		}
		if err != nil || ending != Complete || (failures > 0) != (limit > 0) {
			t.Fatalf("after %d failures: %v, %v", failures, ending, err)
		}
		if got := describeAll(data, table); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestEndings(t *testing.T) {
	data := fixture.Tar(fixture.File{Name: "a", Data: []byte("first")}, fixture.File{Name: "b", Data: []byte("second")})
	for name, tt := range map[string]struct {
		data    []byte
		want    Ending
		entries string
	}{
		"padded":          {slices.Concat(data, make([]byte, 9000)), Complete, "a=first> b=second>"},
		"two in a row":    {slices.Concat(data, data), Trailing, "a=first> b=second>"},
		"bad header":      {slices.Concat(data[:1024], []byte("x"), data[1025:]), Trailing, "a=first>"},
		"cut in a header": {data[:1100], CutShort, "a=first>"},
		"cut in the data": {data[:1539], CutShort, "a=first> b=sec>"},
		"cut between two": {data[:1024], CutShort, "a=first>"},
	} {
		table, ending, err := newScanner().Scan(t.Context(), &memory{data: tt.data})
		if err != nil || ending != tt.want || strings.Join(describeAll(tt.data, table), " ") != tt.entries {
			t.Errorf("%s: ending %d, %v", name, ending, err)
		}
	}
}

func TestLargeMembersAreNotRead(t *testing.T) {
	archive := &memory{data: fixture.Tar(fixture.File{Name: "a", Data: make([]byte, maxSkip+1)}, fixture.File{Name: "b"})}
	if table, _, err := newScanner().Scan(t.Context(), archive); err != nil || table.Len() != 2 || archive.read > 4<<10 {
		t.Errorf("read %d bytes, %v", archive.read, err)
	}
}

func TestTooManyMembers(t *testing.T) {
	_, _, err := newScanner().Scan(t.Context(), &memory{data: fixture.Tar(slices.Repeat([]fixture.File{{Name: "a"}}, 101)...)})
	if limit, ok := errors.AsType[*fault.LimitError](err); !ok || limit.Flag != "--max-entries" {
		t.Errorf("got %v", err)
	}
}

// FuzzScan checks that each plain file lies where archive/tar finds it.
func FuzzScan(f *testing.F) {
	f.Add(sample())
	f.Fuzz(func(t *testing.T, data []byte) {
		table, _, err := newScanner().Scan(t.Context(), &memory{data: data})
		if _, overLimit := errors.AsType[*fault.LimitError](err); overLimit || errors.Is(err, fault.ErrCorrupt) {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		found := map[string]bool{}
		for i := range table.Len() {
			if e := table.Entry(i); e.Method == catalog.Store {
				found[string(data[e.Start:][:e.Size])] = true
			}
		}
		for r := tar.NewReader(bytes.NewReader(data)); ; {
			h, err := r.Next()
			if err != nil {
				return
			}
			if h.Typeflag != tar.TypeReg || isSparse(h) {
				continue
			}
			if content, _ := io.ReadAll(r); !found[string(content)] {
				t.Fatalf("%q is not among the members", h.Name)
			}
		}
	})
}
