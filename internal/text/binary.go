package text

import (
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// SniffLen is how much of a file's start decides whether it is binary. It is
// the length that Git and GitLab use.
const SniffLen = 8000

// IsBinary reports whether the file that starts with head is not text: it has a
// PNG, GIF, JPEG or PDF signature, or a NUL that no UTF-16 mark explains.
func IsBinary(head []byte) bool {
	for _, signature := range [...]string{"\x89PNG\r\n\x1a\n", "GIF87a", "GIF89a", "\xFF\xD8\xFF", "%PDF-"} {
		if bytes.HasPrefix(head, []byte(signature)) {
			return true
		}
	}
	enc, _ := EncodingOf(head)
	return enc == UTF8 && bytes.IndexByte(head[:min(len(head), SniffLen)], 0) >= 0
}

// NewReader decodes a whole file to valid UTF-8, without its byte-order mark.
func NewReader(r io.Reader) io.Reader {
	// After a UTF-8 mark BOMOverride copies blindly, hence the second decoder.
	return transform.NewReader(r, transform.Chain(unicode.BOMOverride(transform.Nop), unicode.UTF8.NewDecoder()))
}
