package seekable

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"
	"strings"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/fault"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

var fileFormats = map[string]fixture.Method{"gzip": fixture.Deflate, "zstd": fixture.Zstd, "xz": fixture.XZ, "bzip2": fixture.Bzip2}

func decodeFile(t *testing.T, file []byte) ([]byte, Damage, error) {
	t.Helper()
	c := storedFile(file).content(newAllowance())
	got, err := window(t.Context(), c, 0, 1<<24)
	damage, _ := c.Damage()
	return got, damage, err
}

func TestEndings(t *testing.T) {
	for name, format := range fileFormats {
		sound := slices.Concat(format.Compress([]byte("one\n")), format.Compress(nil), format.Compress([]byte("two\n")))
		if got := Detect(sound).String(); got != name {
			t.Errorf("%s is taken for %s", name, got)
		}
		for ending, tt := range map[string]struct {
			file []byte
			want Damage
		}{
			"sound":     {sound, Undamaged},
			"garbage":   {slices.Concat(sound, []byte("Killed\n")), TrailingBytes},
			"cut short": {sound[:len(sound)-1], CutShort},
		} {
			got, damage, err := decodeFile(t, tt.file)
			// zstd gives up its last block only with the checksum after it.
			if want := "one\ntwo\n"; err != nil || damage != tt.want || string(got) != want && (format != fixture.Zstd || damage != CutShort || string(got) != "one\n") {
				t.Errorf("%s, %s: %q, damage %d, %v", name, ending, got, damage, err)
			}
		}
	}
	padded := append(fixture.Gzip([]byte("one\n")), make([]byte, 700)...)
	if got, damage, err := decodeFile(t, padded); string(got) != "one\n" || damage != Undamaged || err != nil {
		t.Errorf("padded: %q, damage %d, %v", got, damage, err)
	}
}

func TestAFileCutAnywhereGivesWhatDecodes(t *testing.T) {
	log := fixture.LogBytes(1, 700<<10)
	// Of zstd and bzip2 only whole blocks decode, with any tool.
	lost := map[fixture.Method]int{fixture.Deflate: 20 << 10, fixture.XZ: 20 << 10, fixture.Zstd: 150 << 10, fixture.Bzip2: 150 << 10}
	for name, format := range fileFormats {
		file := format.Compress(log)
		for n := SignatureLen; n < len(file); n += min(len(file)/13, max(n, 7), max(len(file)-n-30, 1)) {
			got, damage, err := decodeFile(t, file[:n])
			if share := int(int64(len(log)) * int64(n) / int64(len(file))); err != nil || damage != CutShort || !bytes.HasPrefix(log, got) || len(got) < share-lost[format] {
				t.Errorf("%s cut to %d of %d bytes: %d bytes, damage %d, %v", name, n, len(file), len(got), damage, err)
			}
		}
	}
}

func TestAShortFileCutAtEveryByte(t *testing.T) {
	log := fixture.LogBytes(1, 400)
	for name, format := range fileFormats {
		file := format.Compress(log)
		for n := SignatureLen; n < len(file); n++ {
			if got, damage, err := decodeFile(t, file[:n]); err != nil || damage != CutShort || !bytes.HasPrefix(log, got) {
				t.Errorf("%s cut to %d of %d bytes: %d bytes, damage %d, %v", name, n, len(file), len(got), damage, err)
			}
		}
	}
}

// bsdtar pads what it writes to a pipe, after compressing it.
func TestZerosAfterAFileAreNoDamage(t *testing.T) {
	for name, format := range fileFormats {
		padded := append(format.Compress([]byte("content")), make([]byte, 10240)...)
		if got, damage, err := decodeFile(t, padded); string(got) != "content" || damage != Undamaged || err != nil {
			t.Errorf("%s: got %q, damage %d, %v", name, got, damage, err)
		}
		if _, damage, err := decodeFile(t, append(padded, "more"...)); damage != TrailingBytes || err != nil {
			t.Errorf("%s with more: damage %d, %v", name, damage, err)
		}
	}
}

func TestAChangedByteIsCorruption(t *testing.T) {
	content := fixture.Random(1, 5000)
	for name, format := range fileFormats {
		file := format.Compress(content)
		file[len(file)/2]++
		if _, _, err := decodeFile(t, file); !errors.Is(err, fault.ErrCorrupt) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestGzipHeaderOfAnyLength(t *testing.T) {
	const allFields = 0x1E
	file := fixture.Gzip([]byte("content"))
	long := strings.Repeat("n", 200_000) + "\x00"
	file = slices.Concat(file[:3], []byte{allFields}, file[4:10], []byte("\x02\x00xx"+long+long+"cc"), file[10:])
	if got, damage, err := decodeFile(t, file); string(got) != "content" || damage != Undamaged || err != nil {
		t.Errorf("got %q, damage %d, %v", got, damage, err)
	}
}

// withXZDictionary returns an xz file, whose first block declares another dictionary.
func withXZDictionary(file []byte, code byte) []byte {
	file = slices.Clone(file)
	header := file[xzFrameLen:][:(file[xzFrameLen]+1)*4]
	header[4] = code
	binary.LittleEndian.PutUint32(header[len(header)-4:], crc32.ChecksumIEEE(header[:len(header)-4]))
	return file
}

func TestLargeWindowsAreRefusedBeforeTheyAreAllocated(t *testing.T) {
	const mib64, gib3 = 28, 39
	// The size of a long block is not known in advance. That of a short one is all that it needs.
	long, short := fixture.XZ.Compress(fixture.Random(1, 3*xzStep)), fixture.XZ.Compress(fixture.LogBytes(1, 100_000))
	zstdOf := func(windowLog byte) []byte { return []byte{0x28, 0xb5, 0x2f, 0xfd, 0, (windowLog - 10) << 3, 1, 0, 0} }
	for name, tt := range map[string]struct {
		file []byte
		want error
	}{
		"xz of 3 GiB":                {withXZDictionary(long, gib3), fault.ErrUnsupported},
		"the same in a later stream": {slices.Concat(fixture.XZ.Compress([]byte("a")), withXZDictionary(long, gib3)), fault.ErrUnsupported},
		"xz of 64 MiB":               {withXZDictionary(long, mib64), budget.ErrTooLarge},
		"the same in a short file":   {withXZDictionary(short, mib64), nil},
		"zstd of 2 GiB":              {zstdOf(31), fault.ErrUnsupported},
		"the same in a later frame":  {slices.Concat(zstdOf(10), zstdOf(31)), fault.ErrUnsupported},
		"zstd of 64 MiB":             {zstdOf(26), budget.ErrTooLarge},
	} {
		pool := budget.NewPool(budget.Limits{Memory: 64 << 20})
		lease := pool.Lease(t.Context())
		if _, err := window(t.Context(), storedFile(tt.file).content(&Allowance{Budget: lease}), 0, 100); !errors.Is(err, tt.want) || pool.Stats().Held != 0 {
			t.Errorf("%s: %v, with %d bytes still held", name, err, pool.Stats().Held)
		}
	}
}

func FuzzFile(f *testing.F) {
	for _, format := range fileFormats {
		f.Add(slices.Concat(format.Compress([]byte("one one one one\n")), format.Compress([]byte("two\n"))))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		s := storedFile(file)
		if s.file == nil {
			return
		}
		lease := budget.NewPool(budget.Limits{Memory: 32 << 20}).Lease(t.Context())
		got, err := window(t.Context(), s.content(&Allowance{Budget: lease}), 0, 1<<20)
		if err != nil && !errors.Is(err, fault.ErrCorrupt) && !errors.Is(err, fault.ErrUnsupported) && !errors.Is(err, budget.ErrTooLarge) {
			t.Fatalf("an error of no known kind: %v", err)
		}
		if again, againErr := window(t.Context(), s.content(newAllowance()), int64(len(got)/2), 1); err == nil && len(got) > 0 && (againErr != nil || again[0] != got[len(got)/2]) {
			t.Fatalf("a second read gives %q, %v", again, againErr)
		}
	})
}
