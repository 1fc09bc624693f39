// Package rangetar finds the members of a tar archive, and where the data of each
// lies, in one pass that can be interrupted and taken up again.
//
// It reads what archive/tar reads: the ustar, PAX and GNU formats, with long
// names, links and sparse files.
package rangetar

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"strconv"
	"strings"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/catalog"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/entrypath"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/fault"
)

const (
	blockSize = 512
	// maxName is a zip's limit. A longer name, which no path can mean, is cut there.
	maxName = math.MaxUint16
)

// Bytes are a tar archive, whose length may be unknown.
type Bytes interface {
	// Open streams from off to the end, and is empty past that. The caller expects
	// to read want bytes.
	Open(ctx context.Context, off, want int64) (io.ReadCloser, error)
	// Size returns the length. It is asked for only once the end has been met.
	Size(ctx context.Context) (int64, error)
}

// StartsWithTar reports whether head starts with a tar header. It goes by the
// header's checksum, as the oldest format has no signature.
func StartsWithTar(head []byte) bool {
	const sumAt, sumEnd = 148, 156
	if len(head) < blockSize || bytes.IndexByte(head[:blockSize], 0) < 0 {
		return false
	}
	declared, err := strconv.ParseInt(strings.Trim(string(head[sumAt:sumEnd]), " \x00"), 8, 64)
	var unsigned, signed int64
	for i, b := range head[:blockSize] {
		if sumAt <= i && i < sumEnd {
			b = ' '
		}
		unsigned, signed = unsigned+int64(b), signed+int64(int8(b))
	}
	return err == nil && (declared == unsigned || declared == signed)
}

// IsEmpty reports whether head could start an archive with no members. That is all
// zeros, as are the starts of many other files.
func IsEmpty(head []byte) bool {
	return len(head) >= 2*blockSize && len(bytes.TrimLeft(head, "\x00")) == 0
}

// An Ending says how an archive ends.
type Ending uint8

// The ways in which an archive ends.
const (
	Complete Ending = iota
	// CutShort is an archive that ends inside a member or a header.
	CutShort
	// Trailing is one whose members are followed by something else.
	Trailing
)

// A Scanner lists the members of one archive. It is not safe for concurrent use.
type Scanner struct {
	table *catalog.Builder
	// next is where the first header that has not been read starts.
	next int64
	// last is the member before that, until all of it is known to be there. A scan
	// never goes back to a header, which could mean decoding from the start again.
	last *member
}

type member struct {
	catalog.Header
	name, link string
	listed     bool
}

// NewScanner returns a Scanner that adds its table's memory to weight before it
// allocates it.
func NewScanner(limits catalog.Limits, weight budget.Weight) *Scanner {
	return &Scanner{table: catalog.NewBuilder(limits, weight)}
}

// Scan reads the rest of the archive. If it fails, it goes on from the same
// place when called again.
func (s *Scanner) Scan(ctx context.Context, archive Bytes) (_ *catalog.Table, ending Ending, err error) {
	in := &input{ctx: ctx, archive: archive, pos: s.next}
	defer in.close()
	if s.last != nil {
		in.pos--
	}
	for ended := false; !ended && err == nil; {
		if s.last == nil {
			ending, ended, err = s.readHeader(in)
		} else {
			ending = CutShort
			ended, err = s.passData(ctx, in)
		}
	}
	if err != nil {
		return nil, 0, err
	}
	return s.table.Finish(s.next), ending, nil
}

func (s *Scanner) readHeader(in *input) (_ Ending, ended bool, _ error) {
	r := tar.NewReader(in)
	header, err := r.Next()
	switch {
	case in.err != nil:
		return 0, false, in.err
	case errors.Is(err, io.EOF) && in.pos > s.next:
		ending, err := in.ending()
		return ending, true, err
	case err != nil && s.next == 0:
		return 0, false, fault.CorruptArchive("its first tar header is invalid or cut short")
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return CutShort, true, nil
	case err != nil:
		return Trailing, true, nil //nolint:nilerr // What is no header ends the members.
	}
	end := in.memberEnd(r)
	s.last, s.next = newMember(header, describe(header, s.next, in.pos, end)), end
	return 0, false, nil
}

// passData adds the last member, as much of it as there is, and reports whether
// the archive ends inside it.
func (s *Scanner) passData(ctx context.Context, in *input) (cut bool, _ error) {
	whole, err := in.moveTo(s.next)
	if err != nil {
		return false, err
	}
	m := *s.last
	if !whole {
		size, err := in.archive.Size(ctx)
		if err != nil {
			return false, err
		}
		if left := size - m.Start; m.Method != catalog.Store {
			m.CompressedSize = min(m.CompressedSize, left)
		} else if left < m.Size {
			m.Size, m.CompressedSize, m.Flags = left, left, m.Flags|catalog.CutShort
		}
	}
	if m.listed {
		if err := s.table.Add(ctx, m.Header, []byte(m.name), m.link); err != nil {
			return false, err
		}
	}
	s.last = nil
	return !whole, nil
}

// describe returns the entry of a member that lies in [start, end), whose data
// starts at data.
func describe(header *tar.Header, start, data, end int64) catalog.Header {
	h := catalog.Header{Start: data, Stamp: uint32(min(max(header.ModTime.Unix(), 0), math.MaxUint32))}
	kind := catalog.TypeFile
	switch header.Typeflag {
	case tar.TypeDir, 'D': // The latter is a directory in one of GNU's incremental archives.
		kind = catalog.TypeDirectory
	case tar.TypeSymlink:
		kind = catalog.TypeSymlink
	case tar.TypeLink:
		h.Method = catalog.HardLink
	case tar.TypeChar, tar.TypeBlock, tar.TypeFifo:
		h.Method = catalog.Special
	default:
		h.Size, h.CompressedSize = header.Size, header.Size
		if isSparse(header) {
			h.Method, h.Start, h.CompressedSize = catalog.Sparse, start, end-start
		}
	}
	h.Mode = catalog.NewMode(kind, uint32(header.Mode))
	return h
}

func isSparse(header *tar.Header) bool {
	for key := range header.PAXRecords {
		if strings.HasPrefix(key, "GNU.sparse.") {
			return true
		}
	}
	return header.Typeflag == tar.TypeGNUSparse
}

func newMember(header *tar.Header, h catalog.Header) *member {
	const volumeLabel = 'V'
	m := &member{Header: h, name: entrypath.Unix.Tidy(header.Name), listed: header.Typeflag != tar.TypeXGlobalHeader && header.Typeflag != volumeLabel}
	if len(m.name) > maxName {
		m.name = strings.ToValidUTF8(m.name[:maxName], "")
	}
	if m.name != header.Name {
		m.Flags |= catalog.Respelt
	}
	if h.Mode.Type() == catalog.TypeDirectory && m.name != "" && !strings.HasSuffix(m.name, "/") {
		m.name += "/"
	}
	switch header.Typeflag {
	case tar.TypeLink:
		m.link = entrypath.Unix.Tidy(header.Linkname)
	case tar.TypeSymlink:
		m.link = strings.ToValidUTF8(header.Linkname, "\uFFFD")
	}
	m.link = strings.Clone(m.link) // It may be a part of a large PAX header.
	return m
}

// ExpandSparse returns the content of a member whose method is [catalog.Sparse],
// given its data.
func ExpandSparse(data io.Reader) (io.Reader, error) {
	r := tar.NewReader(data)
	_, err := r.Next()
	return r, err
}
