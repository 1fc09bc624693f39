package catalog

import (
	"io/fs"
	"time"
)

// A Type says what an entry is.
type Type uint8

// The types of entry.
const (
	TypeFile Type = iota
	TypeDirectory
	TypeSymlink
)

// A Method says how a file's data is kept. Most values are the zip format's.
type Method uint8

// The methods that other packages refer to.
const (
	Store   Method = 0
	Deflate Method = 8
	Bzip2   Method = 12
	Zstd    Method = 93
	XZ      Method = 95

	// Sparse data is a tar's header, its map of holes and the bytes between them.
	Sparse Method = 252
	// A Special entry has no data: it is a device or a pipe.
	Special Method = 253
	// A HardLink names a file that its tar does not hold. Others get that file's data.
	HardLink Method = 254
	// Unknown stands for all larger numbers.
	Unknown Method = 255
)

// Flags are an entry's yes-or-no properties.
type Flags uint8

// The flags of an entry.
const (
	Encrypted Flags = 1 << iota
	// Respelt is set if the stored name is spelt otherwise.
	Respelt
	// Hidden is set if the name means another entry, and HidesOthers on that one.
	Hidden
	HidesOthers
	// CutShort is set if the archive ends inside the data. The sizes are what is left.
	CutShort
	// DOSTime is set if Stamp is an MS-DOS date and time, and not Unix seconds.
	DOSTime
)

// A Header is what an archive declares of an entry, besides its name.
type Header struct {
	// Start is where the entry lies in the archive.
	Start                int64
	Size, CompressedSize int64
	CRC32                uint32
	// Stamp is the time of the last change, or 0. See [Header.Modified].
	Stamp  uint32
	Mode   Mode
	Method Method
	Flags  Flags
}

// A Mode is an entry's [Type] and its Unix permission bits.
type Mode uint16

const permissionBits = 9

// NewMode packs a type and the permissions in a Unix mode.
func NewMode(t Type, unix uint32) Mode {
	return Mode(t)<<permissionBits | Mode(unix&uint32(fs.ModePerm))
}

// Type returns what the entry is.
func (m Mode) Type() Type { return Type(m >> permissionBits) }

// Perm returns the permissions, which are 0 if the archive has none.
func (m Mode) Perm() fs.FileMode { return fs.FileMode(m) & fs.ModePerm }

// Has reports whether h has a flag.
func (h Header) Has(flag Flags) bool { return h.Flags&flag != 0 }

// Modified returns the time of the last change in Unix seconds, or 0. An MS-DOS
// time has no zone, and is taken to be local, as unzip takes it.
func (h Header) Modified() int64 {
	if !h.Has(DOSTime) || h.Stamp == 0 {
		return int64(h.Stamp)
	}
	date, clock := int(h.Stamp>>16), int(h.Stamp&0xFFFF)
	return time.Date(1980+date>>9, time.Month(date>>5&15), date&31, clock>>11, clock>>5&63, clock&31*2, 0, time.Local).Unix()
}

// An Entry is one member of an archive.
type Entry struct {
	Header
	// Name is spelt as package entrypath shows it. It is empty for the archive's root.
	Name string
	// Link is the target of a link in a tar.
	Link string
	// NextStart is where the next entry lies, or else where the archive's data ends.
	NextStart int64
}
