package rangezip

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/catalog"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/entrypath"
)

// The systems that made an entry, as far as they change its meaning.
const (
	hostFAT   = 0
	hostUnix  = 3
	hostHPFS  = 6
	hostNTFS  = 10
	hostMVS   = 11 // Info-ZIP's number for NTFS.
	hostVFAT  = 14
	hostMacOS = 19
)

const (
	flagEncrypted = 1 << 0
	flagUTF8      = 1 << 11
)

// The extra fields that are read.
const (
	extraZip64       = 0x0001
	extraNTFS        = 0x000A
	extraTimestamp   = 0x5455
	extraUnicodePath = 0x7075
)

// oldZstd is the number that zstd had for a short while.
const oldZstd = 20

// A centralRecord is one entry of the central directory.
type centralRecord struct {
	catalog.Header
	host              uint8
	flags             uint16
	nameLen, extraLen int
}

// parseFixed reads the fields of fixed length, and returns the length of all.
// It runs for each of millions of entries, and so goes by the fields' offsets.
func (r *centralRecord) parseFixed(f *[centralLen]byte) (length int) {
	const (
		hostAt, flagsAt, methodAt, stampAt, crcAt = 5, 8, 10, 12, 16
		compressedSizeAt, sizeAt                  = 20, 24
		nameLenAt, extraLenAt, commentLenAt       = 28, 30, 32
		attributesAt, startAt                     = 38, 42
	)
	le := binary.LittleEndian
	r.host, r.flags = f[hostAt], le.Uint16(f[flagsAt:])
	r.Method = catalog.Method(min(le.Uint16(f[methodAt:]), uint16(catalog.Unknown)))
	r.Stamp, r.CRC32 = le.Uint32(f[stampAt:]), le.Uint32(f[crcAt:])
	r.CompressedSize, r.Size = int64(le.Uint32(f[compressedSizeAt:])), int64(le.Uint32(f[sizeAt:]))
	r.nameLen, r.extraLen = int(le.Uint16(f[nameLenAt:])), int(le.Uint16(f[extraLenAt:]))
	commentLen, attributes := int(le.Uint16(f[commentLenAt:])), le.Uint32(f[attributesAt:])
	r.Start = int64(le.Uint32(f[startAt:]))

	r.Flags = catalog.DOSTime
	if r.flags&flagEncrypted != 0 {
		r.Flags |= catalog.Encrypted
	}
	if r.Method == oldZstd {
		r.Method = catalog.Zstd
	} else if r.Method >= catalog.Sparse {
		r.Method = catalog.Unknown // These numbers mean something else in a tar.
	}
	if r.host == hostUnix || r.host == hostMacOS {
		r.Mode = unixMode(attributes >> 16)
	}
	return centralLen + r.nameLen + r.extraLen + commentLen
}

func unixMode(mode uint32) catalog.Mode {
	const typeMask, link, directory = 0o170000, 0o120000, 0o040000
	switch mode & typeMask {
	case link:
		return catalog.NewMode(catalog.TypeSymlink, mode)
	case directory:
		return catalog.NewMode(catalog.TypeDirectory, mode)
	}
	return catalog.NewMode(catalog.TypeFile, mode)
}

// parseRest reads what follows the fixed fields. It returns the name as it is
// shown, and reports whether the sizes and the offset are possible.
func (r *centralRecord) parseRest(f fields) (name []byte, possible bool) {
	name = f[:r.nameLen]
	var unicodePath fields
	for extra := f[r.nameLen:][:r.extraLen]; len(extra) >= 4; {
		id, end := binary.LittleEndian.Uint16(extra), 4+int(binary.LittleEndian.Uint16(extra[2:]))
		if end > len(extra) {
			break
		}
		field := extra[4:end]
		extra = extra[end:]
		switch id {
		case extraZip64:
			r.widen(field)
		case extraTimestamp, extraNTFS:
			r.setTime(id, field)
		case extraUnicodePath:
			unicodePath = field
		}
	}
	// Far beyond any file, and low enough that no sum of them overflows.
	const impossible = 1 << 60
	return r.shownName(name, unicodePath), uint64(r.Size|r.CompressedSize|r.Start) < impossible
}

// widen replaces the 32-bit fields that overflowed with their zip64 values.
func (r *centralRecord) widen(values fields) {
	for _, field := range [...]*int64{&r.Size, &r.CompressedSize, &r.Start} {
		if *field == math.MaxUint32 && len(values) >= 8 {
			*field = int64(values.uint64())
		}
	}
}

// setTime prefers a time in UTC to the MS-DOS one, which has no zone.
func (r *centralRecord) setTime(id uint16, f fields) {
	const (
		hasModified      = 1 << 0
		ntfsTimesAt      = 8
		ticksPerSecond   = 10_000_000
		secondsUntil1970 = 11_644_473_600
	)
	switch {
	case id == extraTimestamp && len(f) >= 5 && f[0]&hasModified != 0:
		r.Stamp = binary.LittleEndian.Uint32(f[1:])
	case id == extraNTFS && len(f) >= ntfsTimesAt+8:
		r.Stamp = uint32(max(binary.LittleEndian.Uint64(f[ntfsTimesAt:])/ticksPerSecond, secondsUntil1970) - secondsUntil1970)
	default:
		return
	}
	r.Flags &^= catalog.DOSTime
}

// shownName decodes and tidies a stored name. It allocates only for an odd one.
func (r *centralRecord) shownName(name []byte, unicodePath fields) []byte {
	convention := entrypath.Unix
	switch r.host {
	case hostFAT, hostHPFS, hostNTFS, hostMVS, hostVFAT:
		convention = entrypath.DOS
	}
	if convention.IsTidy(name) {
		return name
	}
	if !utf8.Valid(name) {
		name = r.decodeName(name, unicodePath)
	}
	tidy := convention.Tidy(string(name))
	if tidy != string(name) {
		r.Flags |= catalog.Respelt
	}
	return []byte(tidy)
}

// decodeName reads a name that is not UTF-8. Many writers store UTF-8 without
// its flag, so a name that is valid as that is never taken for CP437.
func (r *centralRecord) decodeName(name []byte, unicodePath fields) []byte {
	if len(unicodePath) > 5 {
		unicodePath.skip(1) // The field's version.
		if unicodePath.uint32() == crc32.ChecksumIEEE(name) {
			return unicodePath
		}
	}
	if r.flags&flagUTF8 != 0 {
		return name
	}
	decoded, _ := charmap.CodePage437.NewDecoder().Bytes(name) // Every byte has a character.
	return decoded
}
