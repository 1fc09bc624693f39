package rangezip

import (
	"fmt"
	"strings"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/entrypath"
)

// The compression methods with a name here.
const (
	methodStore     = 0
	methodDeflate   = 8
	methodDeflate64 = 9
	methodZstd      = 93
)

// A Type says what an entry is.
type Type uint8

// The types of entry.
const (
	TypeFile Type = iota
	TypeDirectory
	TypeSymlink
)

// An Entry is one member of an archive, as its directory declares it.
type Entry struct {
	Name                 string
	Type                 Type
	Size, CompressedSize int64
	CRC32                uint32
	// The entry's header and data lie within the archive's bytes [Start, End),
	// and no other entry's do.
	Start, End int64

	method uint16
	flags  flags
}

// Entry returns entry i.
func (d *Directory) Entry(i int) Entry {
	rec := &d.records[i]
	e := Entry{
		Name: d.Name(i), Size: rec.size, CompressedSize: rec.compressed, CRC32: rec.crc,
		Start: rec.offset, End: d.dataEnd, method: rec.method, flags: rec.flags,
	}
	if i+1 < len(d.records) {
		e.End = d.records[i+1].offset
	}
	// What lies beyond the longest header and the data is not worth fetching.
	e.End = min(e.End, e.Start+longestLocalHeader+e.CompressedSize)
	switch {
	case e.Name == "", strings.HasSuffix(e.Name, "/"), rec.flags&flagDirectory != 0:
		e.Type = TypeDirectory
	case rec.flags&flagSymlink != 0:
		e.Type = TypeSymlink
	}
	return e
}

// Unreadable says why a file cannot be read, or returns "".
func (e Entry) Unreadable() string {
	switch {
	case e.Type != TypeFile:
		return ""
	case e.flags&flagShadowed != 0:
		return "hidden by another entry of the same name"
	case e.flags&flagEncrypted != 0:
		return "encrypted"
	case e.method == methodDeflate64:
		return "compressed with deflate64, which is not supported"
	case e.method != methodStore && e.method != methodDeflate && e.method != methodZstd:
		return fmt.Sprintf("compressed with method %d, which is not supported", e.method)
	}
	if err := entrypath.Validate(e.Name); err != nil {
		return "unsafely named: a path " + err.Error()
	}
	return ""
}
