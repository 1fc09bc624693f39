package text

import (
	"bytes"
	"slices"

	"github.com/gabriel-vasile/mimetype"
)

// SniffLen is how much of a file's start decides whether it is binary. It is
// the length that Git and GitLab use.
const SniffLen = 8000

// headerLen is as far into a binary format as its first numbers can be expected.
const headerLen = 512

// A Class says whether a file may be read as text.
type Class uint8

const (
	// Text may be read.
	Text Class = iota
	// HasNUL is refused for nothing but a NUL. Naming an encoding makes it Text.
	HasNUL
	// Binary has the signature of a binary format, and is never read as text.
	Binary
)

var (
	// signatures mark a file as binary even if it has no NUL.
	signatures = []string{"\x89PNG\r\n\x1a\n", "GIF87a", "GIF89a", "\xFF\xD8\xFF", "%PDF-"}

	// containers hold other files as they are, behind headers that can pass for text.
	containers = []string{"application/zip", "application/x-tar", "application/x-archive", "application/x-cpio"}
)

// Classify judges the file that starts with head, to be read in enc. Unless the
// file is Text, it also returns its MIME type.
func Classify(head []byte, enc Encoding) (class Class, mime string) {
	head = head[:min(len(head), SniffLen)]
	signed := slices.ContainsFunc(signatures, func(s string) bool { return len(head) >= len(s) && string(head[:len(s)]) == s })
	if !signed && bytes.IndexByte(head, 0) < 0 {
		return Text, ""
	}
	format := mimetype.Detect(head)
	marked, _ := Encoding{}.resolve(head)
	switch {
	case signed || descendsFrom(format, containers...):
		return Binary, format.String()
	case marked.wide():
		return Text, ""
	// Some signatures are two letters with which a log may start, so the header has to look binary too.
	case format.Parent() != nil && !descendsFrom(format, "text/plain") && slices.ContainsFunc(head[:min(len(head), headerLen)], neverInText):
		return Binary, format.String()
	case enc.named():
		return Text, ""
	default:
		return HasNUL, "application/octet-stream"
	}
}

func descendsFrom(format *mimetype.MIME, types ...string) bool {
	return format != nil && (slices.ContainsFunc(types, format.Is) || descendsFrom(format.Parent(), types...))
}

// neverInText reports whether b is a control character that programs do not print.
func neverInText(b byte) bool {
	return 0 < b && b < bellByte || '\r' < b && b < ' ' && b != escapeByte
}
