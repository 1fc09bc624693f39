// Package rangezip finds the entries of a remote zip archive, and where the data
// of each lies, without downloading it.
//
// [ReadDirectory] fetches the central directory, and [Data] the stored bytes of
// one entry, which it is for the caller to decompress.
//
// Archives are untrusted: every size they declare is checked before anything is
// allocated, and no entry can reach past the start of the next. Multi-disk
// archives are refused. The format is
// https://pkware.cachefly.net/webdocs/casestudies/APPNOTE.TXT.
package rangezip

import (
	"bytes"
	"cmp"
	"encoding/binary"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/catalog"
)

// The signatures and fixed lengths of the format's records.
const (
	localSignature   = "PK\x03\x04"
	centralSignature = "PK\x01\x02"
	endSignature     = "PK\x05\x06"
	end64Signature   = "PK\x06\x06"
	locatorSignature = "PK\x06\x07"

	localLen   = 30
	centralLen = 46
	endLen     = 22
	end64Len   = 56
	locatorLen = 20
)

// StartsWithZip reports whether head is the start of a zip, even an empty one. A
// zip with other bytes in front is known only by its end.
func StartsWithZip(head []byte) bool {
	return bytes.HasPrefix(head, []byte(localSignature)) || bytes.HasPrefix(head, []byte(endSignature))
}

// HoldsZip reports whether a zip starts anywhere in head, as after a self-extractor's script.
func HoldsZip(head []byte) bool { return bytes.Contains(head, []byte(localSignature)) }

// MethodName returns what the format calls a compression method.
func MethodName(method catalog.Method) string {
	return cmp.Or(map[catalog.Method]string{
		1: "Shrink", 2: "Reduce", 3: "Reduce", 4: "Reduce", 5: "Reduce", 6: "Implode", 9: "deflate64", 10: "PKWARE DCL Implode",
		14: "LZMA", 16: "IBM CMPSC", 18: "IBM TERSE", 19: "IBM LZ77", 94: "MP3", 96: "WinZip's JPEG method", 97: "WavPack", 98: "PPMd",
	}[method], "a method that the zip format does not define")
}

// fields is the rest of a record, whose fields are taken in order.
type fields []byte

func (f *fields) bytes(n int) []byte {
	taken := (*f)[:n]
	*f = (*f)[n:]
	return taken
}

func (f *fields) skip(n int)     { *f = (*f)[n:] }
func (f *fields) uint16() uint16 { return binary.LittleEndian.Uint16(f.bytes(2)) }
func (f *fields) uint32() uint32 { return binary.LittleEndian.Uint32(f.bytes(4)) }
func (f *fields) uint64() uint64 { return binary.LittleEndian.Uint64(f.bytes(8)) }
