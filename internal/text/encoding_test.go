package text

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"strings"
	"testing"
)

func TestLookupEncoding(t *testing.T) {
	for name, want := range map[string]string{
		"": "", "utf8": "UTF-8", "UTF-16": "UTF-16LE", "cp1252": "windows-1252", "latin1": "windows-1252", "Shift_JIS": "shift_jis",
		"iso-2022-jp": "stateful", "hz-gb-2312": "stateful", "klingon\x1b": `unknown encoding "klingon\x1b"`,
	} {
		if enc, err := LookupEncoding(name); err == nil && enc.String() != want || err != nil && (want == "" || !strings.Contains(err.Error(), want)) {
			t.Errorf("LookupEncoding(%q) = %v, %v, want %s", name, enc, err, want)
		}
	}
}

func TestNamedEncodingOverridesTheMark(t *testing.T) {
	raw := []byte("\xFF\xFEa\x00\n\x00b\x00")
	for name, want := range map[string]string{"": "b", "utf-16le": "b", "latin1": "\x00b\x00", "utf-16be": ""} {
		enc, _ := LookupEncoding(name)
		if w, err := Open(memoryFile(raw), raw, Options{Encoding: enc}).Lines(t.Context(), 2, 1, Limit{Bytes: 100}); w.Content != want || err != nil {
			t.Errorf("line 2 in %q is %+v, %v", name, w, err)
		}
	}
}

func TestClassify(t *testing.T) {
	var tarred, zipped bytes.Buffer
	if err := tar.NewWriter(&tarred).WriteHeader(&tar.Header{Name: "\xFF\xFEa.log"}); err != nil {
		t.Fatal(err)
	}
	if err := zip.NewWriter(&zipped).Close(); err != nil {
		t.Fatal(err)
	}
	for want, heads := range map[Class][]string{
		Text: {"", "text", "\xFF\xFEa\x00", "\xFE\xFF\x00a", "caf\xE9", "MZ starts a log", strings.Repeat("a", SniffLen) + "\x00"},
		HasNUL: {
			strings.Repeat("a", SniffLen-1) + "\x00", "\xEF\xBB\xBFa\x00", "a\x00\n\x00", "\x1f\x04@\x04 \x00", "\x00\x00\x00\x00truncated log\n",
			"MZ \x1b[1mtests\x1b[m\x00\n", "BM_Sort/8  12 ns\x00\n", "ID3 tags read\x00\n", "BZh\x00\n",
		},
		Binary: {
			"\x89PNG\r\n\x1a\n", "GIF89a", "\xFF\xD8\xFF", "%PDF-1.7", "\x7fELF\x02\x01\x01\x00", "MZ\x90\x00\x03\x00", "7z\xBC\xAF\x27\x1C\x00\x04",
			"SQLite format 3\x00\x10\x00\x01\x01", "!<arch>\na.log/ 0\n\x00", "070701" + strings.Repeat("0", 104) + "a.log\x00", tarred.String(), zipped.String(),
		},
	} {
		for _, head := range heads {
			if got, mime := Classify([]byte(head), Encoding{}); got != want || (mime == "") != (want == Text) {
				t.Errorf("Classify(%.20q) = %d, %q, want %d", head, got, mime, want)
			}
			if got, _ := Classify([]byte(head), UTF8); (got == Binary) != (want == Binary) || got == HasNUL {
				t.Errorf("Classify(%.20q) = %d with an encoding named", head, got)
			}
		}
	}
}
