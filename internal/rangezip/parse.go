package rangezip

import (
	"bufio"
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"strings"
	"sync"
	"unicode/utf8"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/entrypath"
)

// Limits bound the central directory of an archive.
type Limits struct{ Entries, DirectoryBytes int64 }

const (
	// longestRecord is a central record with the longest name, extra and comment.
	longestRecord = centralLen + 3*math.MaxUint16
	// nameBlockSize holds the longest escaped name. Names are kept in blocks so
	// that they are neither copied as they grow nor overallocated.
	nameBlockSize = 256 << 10
)

// ReadDirectory reads the central directory of the size bytes in src. It parses
// while it fetches, and never holds the raw directory.
//
// It calls reserve before it allocates, usually once and generously; what it
// keeps in the end is [Directory.Bytes].
func ReadDirectory(ctx context.Context, src Source, size int64, limits Limits, reserve func(n int64) error) (*Directory, error) {
	end, err := readEnd(ctx, src, size)
	switch {
	case err != nil:
		return nil, err
	case end.size > limits.DirectoryBytes:
		return nil, fmt.Errorf("%w: it has %d bytes, and the limit is %d", ErrDirectoryTooLarge, end.size, limits.DirectoryBytes)
	case end.entries > limits.Entries:
		return nil, fmt.Errorf("%w: the archive has %d, and the limit is %d", ErrTooManyEntries, end.entries, limits.Entries)
	}
	p := parser{dir: &Directory{dataEnd: end.start}, end: end, limits: limits, reserve: reserve, left: end.size}
	if end.size > 0 {
		stream, err := src.OpenRange(ctx, end.start, end.size)
		if err != nil {
			return nil, err
		}
		defer stream.Close()
		if err := p.parse(bufio.NewReaderSize(stream, int(min(end.size, longestRecord)))); err != nil {
			return nil, err
		}
	}
	p.dir.index()
	return p.dir, nil
}

type parser struct {
	dir     *Directory
	end     directoryEnd
	limits  Limits
	reserve func(int64) error
	spare   int64 // Reserved and not yet allocated.
	left    int64 // Bytes of the directory not yet parsed.
	seen    int64
	names   strings.Builder // The block being filled.
}

// allocate is called before n bytes are allocated.
func (p *parser) allocate(n int64) error {
	if p.spare -= n; p.spare >= 0 {
		return nil
	}
	short := -p.spare
	p.spare = 0
	return p.reserve(short)
}

func (p *parser) parse(r *bufio.Reader) error {
	// One reservation for all: calls that each held a part would starve each other.
	p.spare = p.end.entries*entryBytes + p.end.size - p.end.entries*centralLen + min(p.end.size, nameBlockSize)
	if err := p.reserve(p.spare); err != nil {
		return err
	}
	if err := p.growRecords(p.end.entries); err != nil {
		return err
	}
	// The table's pages are faulted in while storage has yet to answer.
	var faulting sync.WaitGroup
	faulting.Go(func() { clear(p.dir.records[:cap(p.dir.records)]) })
	_, err := r.Peek(1)
	if faulting.Wait(); err != nil {
		return err
	}
	for p.left >= centralLen {
		record, err := r.Peek(centralLen)
		if err != nil {
			return err
		}
		if string(record[:4]) != centralSignature {
			break // A digital signature may follow the last record.
		}
		n := centralLen + int(le.Uint16(record[28:])) + int(le.Uint16(record[30:])) + int(le.Uint16(record[32:]))
		if int64(n) > p.left {
			return corruptArchive("entry %d runs past the end of the central directory", p.seen+1)
		}
		if record, err = r.Peek(n); err != nil {
			return err
		}
		if err := p.add(record); err != nil {
			return err
		}
		_, _ = r.Discard(n)
		p.left -= int64(n)
	}
	if p.seen < p.end.entries || uint16(p.seen) != uint16(p.end.entries) || p.seen == 0 {
		return corruptArchive("its central directory has %d entries and declares %d", p.seen, p.end.entries)
	}
	p.dir.names = append(p.dir.names, strings.Clone(p.names.String()))
	// Reading to the end keeps the connection.
	_, err = io.CopyN(io.Discard, r, min(p.left, longestRecord))
	return err
}

func (p *parser) growRecords(n int64) error {
	if err := p.allocate(n * entryBytes); err != nil {
		return err
	}
	p.dir.records = append(make([]record, 0, len(p.dir.records)+int(n)), p.dir.records...)
	return nil
}

func (p *parser) add(raw []byte) error {
	if p.seen++; p.seen > p.limits.Entries {
		return fmt.Errorf("%w: the archive has more than the limit of %d", ErrTooManyEntries, p.limits.Entries)
	}
	name := raw[centralLen:][:le.Uint16(raw[28:])]
	extra := raw[centralLen+len(name):][:le.Uint16(raw[30:])]
	rec := record{
		method:     le.Uint16(raw[10:]),
		crc:        le.Uint32(raw[16:]),
		compressed: int64(le.Uint32(raw[20:])),
		size:       int64(le.Uint32(raw[24:])),
		offset:     int64(le.Uint32(raw[42:])),
		flags:      flagsOf(raw),
	}
	if !rec.widen(extra) {
		return corruptArchive("entry %d has an impossible size or offset", p.seen)
	}
	// An offset out of bounds damages only its own entry, which will not fit.
	rec.offset = min(rec.offset, p.end.start-p.end.prepended) + p.end.prepended

	if !entrypath.IsTidy(name) {
		if !utf8.Valid(name) {
			name = unicodeName(name, extra)
		}
		if tidy := entrypath.Tidy(string(name)); tidy != string(name) {
			name = []byte(tidy)
			rec.flags |= flagTidied
		}
	}
	if err := p.addName(&rec, name); err != nil {
		return err
	}
	if len(p.dir.records) == cap(p.dir.records) {
		// The declared count wrapped.
		if err := p.growRecords(min(p.left/centralLen, max(p.seen, 1<<16))); err != nil {
			return err
		}
	}
	p.dir.records = append(p.dir.records, rec)
	return nil
}

func (p *parser) addName(rec *record, name []byte) error {
	if len(name) > p.names.Cap()-p.names.Len() {
		size := min(max(p.left, int64(len(name))), nameBlockSize)
		if err := p.allocate(size); err != nil {
			return err
		}
		p.dir.names = append(p.dir.names, p.names.String())
		p.names = strings.Builder{}
		p.names.Grow(int(size))
	}
	rec.nameBlock, rec.nameStart, rec.nameLen = uint32(len(p.dir.names)), uint32(p.names.Len()), uint32(len(name))
	p.names.Write(name)
	return nil
}

func flagsOf(raw []byte) (f flags) {
	const (
		encrypted           = 1 << 0
		unix, macOS         = 3, 19
		typeMask, link, dir = 0o170000, 0o120000, 0o040000
	)
	if le.Uint16(raw[8:])&encrypted != 0 {
		f |= flagEncrypted
	}
	if host := raw[5]; host == unix || host == macOS {
		switch le.Uint16(raw[40:]) & typeMask {
		case link:
			f |= flagSymlink
		case dir:
			f |= flagDirectory
		}
	}
	return f
}

// widen replaces the 32-bit fields that overflowed with their zip64 values, and
// reports whether those are possible.
func (r *record) widen(extra []byte) bool {
	const zip64ID = 0x0001
	if r.size != math.MaxUint32 && r.compressed != math.MaxUint32 && r.offset != math.MaxUint32 {
		return true
	}
	values := extraField(extra, zip64ID)
	for _, field := range [...]*int64{&r.size, &r.compressed, &r.offset} {
		if *field == math.MaxUint32 && len(values) >= 8 {
			*field, values = int64(le.Uint64(values)), values[8:]
		}
	}
	// Far beyond any file, and low enough that no sum of them overflows.
	const impossible = 1 << 60
	return uint64(r.size|r.compressed|r.offset) < impossible
}

// unicodeName returns the UTF-8 name that Info-ZIP and WinZip store beside one
// in a legacy encoding, or else name.
func unicodeName(name, extra []byte) []byte {
	const unicodePathID = 0x7075
	if field := extraField(extra, unicodePathID); len(field) > 5 && le.Uint32(field[1:]) == crc32.ChecksumIEEE(name) {
		return field[5:]
	}
	return name
}

func extraField(extra []byte, id uint16) []byte {
	for len(extra) >= 4 {
		end := 4 + int(le.Uint16(extra[2:]))
		if end > len(extra) {
			break
		}
		if le.Uint16(extra) == id {
			return extra[4:end]
		}
		extra = extra[end:]
	}
	return nil
}
