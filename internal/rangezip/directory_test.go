package rangezip

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/catalog"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/fault"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

// agreeWithStandardLibrary checks every entry of data against archive/zip.
func agreeWithStandardLibrary(t *testing.T, data []byte) {
	t.Helper()
	reference, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	a := mustRead(t, data)
	if a.Len() != len(reference.File) {
		t.Fatalf("%d entries, want %d", a.Len(), len(reference.File))
	}
	for _, want := range reference.File {
		i, ok := a.Lookup(want.Name)
		e := a.Entry(i)
		if !ok || e.Size != int64(want.UncompressedSize64) || e.CRC32 != want.CRC32 ||
			e.Modified() != want.Modified.Unix() && !e.Has(catalog.DOSTime) || e.Mode.Perm() != 0 && e.Mode.Perm() != want.Mode().Perm() || (e.Mode.Type() == catalog.TypeFile) != want.Mode().IsRegular() {
			t.Fatalf("%q is %+v", want.Name, e)
		}
		if e.Mode.Type() != catalog.TypeFile {
			continue
		}
		r, _ := want.Open()
		wantContent, _ := io.ReadAll(r)
		got, err := a.content(t.Context(), i)
		if requests := a.source.take(); err != nil || !bytes.Equal(got, wantContent) || requests > 1 {
			t.Fatalf("%q: %d bytes in %d requests, %v; want %d bytes in one", want.Name, len(got), requests, err, len(wantContent))
		}
	}
}

func randomFiles(rng *rand.Rand) (files []fixture.File) {
	for i := range rng.IntN(12) {
		f := fixture.File{Name: fmt.Sprintf("d%d/é %d", rng.IntN(3), i), Method: fixture.Method(rng.IntN(2))}
		switch size := rng.IntN(1 << rng.IntN(17)); rng.IntN(6) {
		case 0:
			f.Name += "/"
		case 1:
			f.Link = "elsewhere"
		case 2:
			f.Data = fixture.Random(rng.Uint64(), size)
		default:
			f.Data = fixture.LogBytes(rng.Uint64(), size)
		}
		files = append(files, f)
	}
	return files
}

func TestAgreesWithStandardLibrary(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 0))
			files := randomFiles(rng)
			data := fixture.Zip(files...)
			if seed%4 == 0 {
				var err error
				if data, err = fixture.Fastzip(fixture.Method(rng.IntN(2)), files...); err != nil {
					t.Fatal(err)
				}
			}
			if comment := "made by PK\x05\x06"; seed%3 == 0 {
				le.PutUint16(data[len(data)-2:], uint16(len(comment)))
				data = append(data, comment...)
			}
			if seed%5 == 0 {
				data = append([]byte("#!/bin/sh\nexit\n"), data...)
			}
			agreeWithStandardLibrary(t, data)
		})
	}
}

func TestOddLayouts(t *testing.T) {
	two := func() []byte {
		return fixture.Zip(fixture.File{Name: "a", Data: []byte("first")}, fixture.File{Name: "b", Data: []byte("second")})
	}
	t.Run("directory not in the order of the data", func(t *testing.T) {
		data := two()
		first, second := central(data, 0), central(data, 1)
		n := len(first) - len(second)
		copy(first, slices.Concat(second[:n], first[:n]))
		agreeWithStandardLibrary(t, data)
	})
	t.Run("local extra longer than the central one", func(t *testing.T) {
		var buf bytes.Buffer
		w := zip.NewWriter(&buf)
		header := &zip.FileHeader{Name: "a", Extra: append([]byte{0x35, 0xD9, 0x00, 0xF0}, make([]byte, 0xF000)...)}
		f, _ := w.CreateHeader(header)
		_, _ = f.Write([]byte("aligned"))
		header.Extra = nil
		_ = w.Close()
		agreeWithStandardLibrary(t, buf.Bytes())
	})
	t.Run("padding after the end", func(t *testing.T) {
		agreeWithStandardLibrary(t, append(two(), make([]byte, 500)...))
	})
	t.Run("a comment that holds an end record", func(t *testing.T) {
		data := two()
		comment := endSignature + strings.Repeat("\x00", endLen)
		le.PutUint16(data[len(data)-2:], uint16(len(comment)))
		if a := mustRead(t, append(data, comment...)); a.Len() != 2 {
			t.Errorf("%d entries", a.Len())
		}
	})
}

func TestManyEntries(t *testing.T) {
	many := fixture.NewMany(1, 70_000)
	zip64 := many.Zip()
	// A writer without zip64 lets the count wrap.
	end := slices.Clone(zip64[len(zip64)-endLen:])
	record := zip64[len(zip64)-endLen-locatorLen-end64Len:]
	le.PutUint16(end[10:], uint16(many.Len()))
	copy(end[12:16], record[40:])
	copy(end[16:20], record[48:])
	for name, data := range map[string][]byte{
		"zip64":     zip64,
		"prepended": append([]byte("stub"), zip64...),
		"wrapped":   slices.Concat(zip64[:len(zip64)-len(record)], end),
	} {
		a := mustRead(t, data)
		for _, n := range []int{0, 65_535, 69_999} {
			i, _ := a.Lookup(many.Name(n))
			if got, err := a.content(t.Context(), i); err != nil || !bytes.Equal(got, many.Content(n)) || a.Len() != many.Len() {
				t.Errorf("%s: entry %d of %d: %v", name, n, a.Len(), err)
			}
		}
	}
}

func TestIndexMemory(t *testing.T) {
	many := fixture.NewMany(1, 100_000)
	data := many.Zip()
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := heap()
	a := mustRead(t, data)
	a.Sorted()
	used, names := heap()-before, int64(0)
	for i := range a.Len() {
		names += int64(len(a.Name(i)))
	}
	if each := (used - names) / int64(a.Len()); each >= 64 || a.Bytes() < used*95/100 {
		t.Errorf("%d bytes an entry beside its name; %d used and %d accounted for", each, used, a.Bytes())
	}
	runtime.KeepAlive(data)
	runtime.KeepAlive(many)
}

func TestNames(t *testing.T) {
	var files []fixture.File
	for _, name := range []string{"./", "./a", "a", `w\x`, "dup", "dup", "caf\xe9", " pad ", "../up", "line\nfeed", "/abs", "dir/"} {
		files = append(files, fixture.File{Name: name})
		if !strings.HasSuffix(name, "/") {
			files[len(files)-1].Data = fmt.Append(nil, len(files)-1)
		}
	}
	a := mustRead(t, fixture.Zip(files...))
	var listed []string
	for _, i := range a.Sorted() {
		e := a.Entry(int(i))
		if listed = append(listed, e.Name); e.Has(catalog.HidesOthers) != (e.Name == "a" || e.Name == "dup") {
			t.Errorf("%q has the flags %b", e.Name, e.Flags)
		}
	}
	if want := []string{" pad ", "../up", "a", "abs", `caf\xE9`, "dir/", "dup", "line\nfeed", `w\x`}; !slices.Equal(listed, want) {
		t.Errorf("listed %q, want %q", listed, want)
	}
	for path, want := range map[string]string{"a": "2", "./a": "2", " a ": "2", `w\x`: "3", "dup": "4", `caf\xE9`: "6", " pad ": "7", "/abs": "10"} {
		i, _ := a.Lookup(path)
		if got, err := a.content(t.Context(), i); string(got) != want {
			t.Errorf("%q reads entry %q, %v; want %s", path, got, err, want)
		}
	}
}

func TestLegacyNames(t *testing.T) {
	const unix, windows = hostUnix << 8, hostFAT << 8
	unicodePath := append(le.AppendUint32([]byte{0x75, 0x70, 9, 0, 1}, crc32.ChecksumIEEE([]byte("\xe0\xe1"))), "аб"...)
	for want, header := range map[string]zip.FileHeader{
		"Prüfung.log":      {Name: "Pr\x81fung.log"},
		"аб":               {Name: "\xe0\xe1", Extra: unicodePath},
		"αΓ":               {Name: "\xe0\xe2", Extra: unicodePath}, // The field is of another name.
		"unflagged é":      {Name: "unflagged é"},
		`flagged\xE9`:      {Name: "flagged\xe9", Flags: flagUTF8, CreatorVersion: unix},
		"dir/a.log":        {Name: `dir\a.log`, CreatorVersion: windows},
		`unit\x2dname.log`: {Name: `unit\x2dname.log`, CreatorVersion: unix},
	} {
		var buf bytes.Buffer
		w := zip.NewWriter(&buf)
		_, _ = w.CreateRaw(&header)
		_ = w.Close()
		if got := mustRead(t, buf.Bytes()).Name(0); got != want {
			t.Errorf("%q is shown as %q, want %q", header.Name, got, want)
		}
	}
}

func TestLookupIgnoresNormalisationUnlessANameIsExact(t *testing.T) {
	const composed, decomposed = "Pr\u00fcfung", "Pru\u0308fung"
	a := mustRead(t, fixture.Zip(
		fixture.File{Name: "only/" + decomposed}, fixture.File{Name: "both/" + decomposed}, fixture.File{Name: "both/" + composed},
		fixture.File{Name: "9.41\u202fAM.png"}, fixture.File{Name: "file"}))
	for path, want := range map[string]int{
		"only/" + composed: 0, "both/" + decomposed: 1, "both/" + composed: 2, "9.41 AM.png": 3, "\ufb01le": 4,
	} {
		if got, ok := a.Lookup(path); !ok || got != want {
			t.Errorf("%+q means entry %d, %v; want %d", path, got, ok, want)
		}
	}
}

func TestForgedArchives(t *testing.T) {
	const secret = "the neighbour's secret"
	end := func(data []byte) []byte { return data[len(data)-endLen:] }
	for name, tt := range map[string]struct {
		forge func(data []byte)
		want  error
		cause string
	}{
		"no end":          {func(d []byte) { clear(end(d)) }, fault.ErrCorrupt, "not a zip"},
		"split":           {func(d []byte) { end(d)[4] = 1 }, fault.ErrUnsupported, "split"},
		"count too high":  {func(d []byte) { end(d)[11] = 0xF0 }, fault.ErrCorrupt, "do not fit"},
		"count too low":   {func(d []byte) { end(d)[10] = 1 }, fault.ErrCorrupt, "declares 1"},
		"directory size":  {func(d []byte) { end(d)[15] = 0x7F }, fault.ErrCorrupt, "does not fit"},
		"name length":     {func(d []byte) { central(d, 1)[29] = 0xF0 }, fault.ErrCorrupt, "runs past"},
		"CRC":             {func(d []byte) { central(d, 0)[16]++ }, fault.ErrCorrupt, "CRC"},
		"stored sizes":    {func(d []byte) { central(d, 0)[24]++ }, fault.ErrCorrupt, "declares"},
		"into neighbour":  {func(d []byte) { central(d, 0)[20], central(d, 0)[24] = 120, 120 }, fault.ErrCorrupt, "overlap"},
		"header grows":    {func(d []byte) { d[28] += 90 }, fault.ErrCorrupt, "overlap"},
		"offset outside":  {func(d []byte) { central(d, 0)[45] = 0x7F }, fault.ErrCorrupt, "overlap"},
		"offset in data":  {func(d []byte) { central(d, 0)[42] = 1 }, fault.ErrCorrupt, "no header"},
		"encrypted":       {func(d []byte) { central(d, 0)[8] |= 1 }, fault.ErrUnsupported, "encrypted: true"},
		"deflate64":       {func(d []byte) { central(d, 0)[10] = 9 }, fault.ErrUnsupported, "deflate64"},
		"not deflate":     {func(d []byte) { central(d, 0)[10] = 8 }, fault.ErrCorrupt, "compressed data"},
		"not zstd either": {func(d []byte) { central(d, 0)[10] = 93 }, fault.ErrCorrupt, "compressed data"},
	} {
		t.Run(name, func(t *testing.T) {
			data := fixture.Zip(fixture.File{Name: "a", Data: []byte("own bytes"), Method: fixture.Store}, fixture.File{Name: "b", Data: []byte(secret), Method: fixture.Store})
			tt.forge(data)
			a, err := readArchive(t.Context(), data)
			if err == nil {
				i, _ := a.Lookup("a")
				_, err = a.content(t.Context(), i)
				i, _ = a.Lookup("b")
				if got, err := a.content(t.Context(), i); string(got) != secret {
					t.Errorf("the sound entry reads %q, %v", got, err)
				}
			}
			if !errors.Is(err, tt.want) || !strings.Contains(err.Error(), tt.cause) {
				t.Errorf("got %v, want %v: %s", err, tt.want, tt.cause)
			}
		})
	}
}

func TestEntriesThatShareData(t *testing.T) {
	data := fixture.Zip(fixture.File{Name: "a", Data: []byte("x")}, fixture.File{Name: "b", Data: []byte("x")})
	clear(central(data, 1)[42:46])
	a := mustRead(t, data)
	for name, want := range map[string]error{"a": nil, "b": fault.ErrCorrupt} {
		i, _ := a.Lookup(name)
		if _, err := a.content(t.Context(), i); !errors.Is(err, want) {
			t.Errorf("%s: %v, want %v", name, err, want)
		}
	}
}

// A noRoom is a weight that cannot grow.
type noRoom struct{ budget.Weight }

func (noRoom) Grow(context.Context, int64) error { return budget.ErrTooLarge }

func TestLimitsRefuseBeforeAllocating(t *testing.T) {
	data := fixture.NewMany(1, 100).Zip()
	for want, limits := range map[string]catalog.Limits{
		"--max-entries": {Entries: 99, DirectoryBytes: 1 << 20}, "--max-directory-bytes": {Entries: 100, DirectoryBytes: 1000},
	} {
		_, err := ReadDirectory(t.Context(), &countingSource{data: data}, int64(len(data)), limits, noRoom{})
		if limit, ok := errors.AsType[*fault.LimitError](err); !ok || limit.Flag != want {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func FuzzArchive(f *testing.F) {
	f.Add(fixture.Zip(
		fixture.File{Name: "a", Data: []byte("deflated deflated")}, fixture.File{Name: "./d/"},
		fixture.File{Name: "b\xe9", Data: []byte("stored"), Method: fixture.Store},
		fixture.File{Name: "z", Data: []byte("zstd zstd"), Method: fixture.Zstd},
		fixture.File{Name: "g", Data: fixture.Gzip([]byte("one"), []byte("two")), Method: fixture.Store}))
	f.Add([]byte(end64Signature + strings.Repeat("\x00", end64Len-4) + locatorSignature + strings.Repeat("\x00", locatorLen-4) + endSignature + strings.Repeat("\x00", endLen-4)))
	f.Fuzz(func(t *testing.T, data []byte) {
		check := func(err error) bool {
			if err != nil && !errors.Is(err, fault.ErrCorrupt) && !errors.Is(err, fault.ErrUnsupported) {
				t.Fatalf("an error of no known kind: %v", err)
			}
			return err == nil
		}
		a, err := readArchive(t.Context(), data)
		if _, overLimit := errors.AsType[*fault.LimitError](err); overLimit || !check(err) {
			return
		}
		for _, n := range a.Sorted() {
			e := a.Entry(int(n))
			if i, _ := a.Lookup(e.Name); i != int(n) {
				t.Fatalf("%q is listed as entry %d and means %d", e.Name, n, i)
			}
			content, err := a.content(t.Context(), int(n))
			if check(err) && (int64(len(content)) != e.Size || crc32.ChecksumIEEE(content) != e.CRC32) && len(content) < 1<<26 {
				t.Fatalf("%q reads as bytes that it does not declare", e.Name)
			}
		}
	})
}
