package archive

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"strings"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/byterange"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/catalog"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/entrypath"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/fault"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/rangetar"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/rangezip"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/seekable"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
)

// maxLayers of compression are undone in one file, as in "a.log.gz.xz".
const maxLayers = 2

// Anywhere is the want of a caller whose first read may lie anywhere in the file.
const Anywhere = seekable.Rest

var codecs = map[catalog.Method]seekable.Codec{
	catalog.Store: seekable.Stored, catalog.Deflate: seekable.Deflate, catalog.Zstd: seekable.Zstd,
	catalog.Bzip2: seekable.Bzip2, catalog.XZ: seekable.XZ, catalog.Sparse: seekable.Expanding("sparse", rangetar.ExpandSparse),
}

// A Member is an entry of an open archive.
type Member struct {
	catalog.Entry
	// Path is as listed, so with the inner archive's path in front.
	Path string

	in     *container // Nil in a [Listing].
	number int
	bytes  byterange.Reader // The archive's, perhaps with some at hand.
}

// Type returns what m is.
func (m Member) Type() catalog.Type { return m.Mode.Type() }

// Unreadable says why a file cannot be read, or returns "".
func (m Member) Unreadable() string {
	switch {
	case m.Type() != catalog.TypeFile:
		return ""
	case m.Has(catalog.Hidden):
		return "hidden by another entry of the same name"
	case m.Has(catalog.Encrypted):
		return "encrypted"
	case m.Method == catalog.Special:
		return "a device or a pipe"
	case m.Method == catalog.HardLink:
		return fmt.Sprintf("a hard link to %.200q, which is no regular file of the archive", m.Link)
	case codecs[m.Method] == nil:
		return "compressed with " + rangezip.MethodName(m.Method) + ", which is not supported"
	}
	if err := entrypath.Validate(m.Name); err != nil {
		return "unsafely named: a path " + err.Error()
	}
	return ""
}

// Excluded reports whether a rule covers m or the file whose data it shares.
func (m Member) Excluded() bool {
	rules := m.in.reader.config.Rules
	return rules.Excludes(m.Path) || m.isLinked() && rules.Excludes(m.dataPath())
}

func (m Member) isHardLink() bool { return m.Link != "" && m.Type() == catalog.TypeFile }

// isLinked reports whether m is a hard link, or lies in an archive that is one.
func (m Member) isLinked() bool { return m.isHardLink() || m.in.dataPrefix != m.in.prefix }

// dataPath returns m's path with each hard link in it replaced by its file.
func (m Member) dataPath() string {
	if m.isHardLink() {
		return m.in.dataPrefix + m.Link
	}
	return m.in.dataPrefix + m.Name
}

// shown returns m as a listing has it. The target of a symbolic link is its content,
// which the rules may cover.
func (m Member) shown() Member {
	if m.Type() == catalog.TypeSymlink && m.Link != "" && m.Excluded() {
		m.Link = ""
	}
	return m
}

// refuse returns why m's content is not to be read, if so.
func (m Member) refuse(ctx context.Context, funds Funds) error {
	switch reason := m.Unreadable(); {
	case reason != "":
		return fault.UnsupportedEntry("it is %s", reason)
	case m.Excluded():
		return ErrExcluded
	case m.Type() == catalog.TypeSymlink:
		target, _ := m.LinkTarget(ctx, funds) // The refusal stands without it.
		return &NotAFileError{IsLink: true, Target: target}
	case m.Type() == catalog.TypeDirectory:
		return &NotAFileError{}
	}
	return nil
}

// LinkTarget returns where a symbolic link points. A zip keeps that as its content.
func (m Member) LinkTarget(ctx context.Context, funds Funds) (string, error) {
	switch {
	case m.Excluded():
		return "", m.Blame(ErrExcluded)
	case m.Link != "":
		return m.Link, nil
	case m.Size > entrypath.MaxLength || m.Has(catalog.Encrypted) || codecs[m.Method] == nil:
		return "", m.Blame(fault.UnsupportedEntry("it is a symbolic link whose target cannot be read"))
	}
	content, err := m.open(ctx, funds)
	if err != nil {
		return "", m.Blame(err)
	}
	target, err := content.Head(ctx, 0)
	return strings.ToValidUTF8(string(target), "\uFFFD"), m.Blame(err)
}

// Open returns m's bytes exactly as they were archived. It makes no request for
// them. The caller reserves [Member.Memory].
func (m Member) Open(ctx context.Context, funds Funds) (*seekable.Content, error) {
	if err := m.refuse(ctx, funds); err != nil {
		return nil, m.Blame(err)
	}
	content, err := m.open(ctx, funds)
	return content, m.Blame(err)
}

// Memory returns what reading m takes beyond the caller's own buffers: a pass for
// each layer of compression, and a small file's whole content.
func (m Member) Memory() int64 { return seekable.PassMemory + min(m.Size, seekable.Small) }

// A fileMemo is what callers share of one layer of one file.
type fileMemo struct {
	*seekable.Memo
	header rangezip.LocalHeader
}

func (m Member) open(ctx context.Context, funds Funds) (*seekable.Content, error) {
	memo, err := m.memo(ctx, funds, 0)
	if err != nil {
		return nil, err
	}
	input, declared, err := m.in.format.data(m.bytes, m.Entry, memo)
	if err != nil {
		return nil, err
	}
	return seekable.New(input, codecs[m.Method], declared, memo.Memo, funds.Allowance), nil
}

func (m Member) memo(ctx context.Context, funds Funds, layer int) (*fileMemo, error) {
	const emptyMemo = 512 // A generous weight.
	if funds.Passing && layer == 0 && m.Size <= seekable.Small {
		return &fileMemo{Memo: seekable.NewMemo(0, budget.Weightless)}, nil
	}
	r := m.in.reader
	return load(ctx, r, funds.Lease, m.key()+"#"+strconv.Itoa(layer), func(weight budget.Weight) (*fileMemo, error) {
		return &fileMemo{Memo: seekable.NewMemo(r.config.Limits.Checkpoints, weight)}, weight.Grow(ctx, emptyMemo)
	})
}

// A File is a member's content once any compression is undone.
type File struct {
	*seekable.Content
	// Start is its first bytes, as [seekable.Content.Head] returns them.
	Start        []byte
	Decompressed bool
}

// holdsZip reports whether f is a zip with other bytes in front. A script is read
// further than other files, as an executable jar's launcher is longer than f.Start.
func (f File) holdsZip(ctx context.Context) (bool, error) {
	const longestScript = 128 << 10
	if !bytes.HasPrefix(f.Start, []byte("#!")) {
		return rangezip.HoldsZip(f.Start), nil
	}
	start, err := f.Peek(ctx, longestScript)
	return rangezip.HoldsZip(start), err
}

// decode opens m, which is not refused, and undoes the compression that its
// signature shows. want is as for [seekable.Content.Head].
func (m Member) decode(ctx context.Context, funds Funds, want int64) (file File, err error) {
	if file.Content, err = m.open(ctx, funds); err != nil {
		return file, err
	}
	// Most logs take little room in their archive, and then one request does for all.
	if start, end := m.Span(); want == Anywhere && !file.IsSmall() && end-start <= seekable.Small && !file.HasHead() {
		if m.bytes, err = byterange.Prefetch(ctx, m.bytes, start, end-start); err != nil {
			return file, err
		}
		return m.decode(ctx, funds, 0)
	}
	for layer := 1; ; layer++ {
		if file.Start, err = file.Head(ctx, want); err != nil {
			return file, err
		}
		codec := seekable.Detect(file.Start)
		if codec == nil || layer > maxLayers {
			return file, nil
		}
		memo, err := m.memo(ctx, funds, layer)
		if err != nil {
			return file, err
		}
		file = File{Content: file.Decode(codec, memo.Memo), Decompressed: true}
	}
}

// OpenText returns m's content for reading in an encoding, or fails with a
// [BinaryError]. It also fetches the first want bytes, if they are few. The caller
// reserves [Member.Memory].
func (m Member) OpenText(ctx context.Context, funds Funds, encoding text.Encoding, want int64) (file File, err error) {
	if err = m.refuse(ctx, funds); err == nil {
		file, err = m.decode(ctx, funds, want)
	}
	if err != nil {
		return File{}, m.Blame(err)
	}
	// An archive read as text would show members that the rules exclude.
	container := isArchive(file.Start)
	opaque := container || seekable.Detect(file.Start) != nil
	if !opaque && len(m.in.reader.config.RuleTexts) > 0 {
		if opaque, err = file.holdsZip(ctx); err != nil {
			return File{}, m.Blame(err)
		}
	}
	class, mimeType := text.Classify(file.Start, encoding)
	if class == text.Text && !opaque {
		return file, nil
	}
	if class == text.Text {
		mimeType = "application/octet-stream"
	}
	return File{}, m.Blame(&BinaryError{MIMEType: mimeType, Size: m.Size, OnlyNUL: class == text.HasNUL && !opaque, IsArchive: container})
}

// IsCompressed reports whether m is read as its content, and reads next to none of it.
func (m Member) IsCompressed(ctx context.Context, funds Funds) (bool, error) {
	content, err := m.Open(ctx, funds)
	if err != nil || m.Size < seekable.SignatureLen {
		return false, err
	}
	start, err := content.Peek(ctx, seekable.SignatureLen)
	return seekable.Detect(start) != nil, m.Blame(err)
}

// Span returns the bytes of m's archive that hold all of m.
func (m Member) Span() (start, end int64) { return m.Start, m.in.format.end(m.Entry) }

// DamageNote returns a phrase that says what is known to be wrong with the end of
// file, which is m's content, or "".
func (m Member) DamageNote(file File) string {
	switch damage, codec := file.Damage(); {
	case m.Has(catalog.CutShort):
		return "its archive is cut short inside it"
	case damage == seekable.CutShort:
		return fmt.Sprintf("its %v data is cut short", codec)
	case damage == seekable.TrailingBytes:
		return fmt.Sprintf("its %v data is followed by other bytes, which are not shown", codec)
	}
	return ""
}
