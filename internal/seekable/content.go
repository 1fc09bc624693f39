// Package seekable reads compressed content at any offset, over any bytes.
//
// A read is a pass that decodes from the nearest place at which it can start. As
// it goes it counts lines, leaves checkpoints and verifies the end, and it keeps
// all that in a [Memo] for later reads. A format that has no checkpoints leaves
// its decoder there instead, so that reading on costs no more than the new bytes.
//
// A [Content] is itself an [Input], so layers of compression stack.
package seekable

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"sort"
	"sync/atomic"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
)

const (
	// Small is the largest declared content that is read whole, and so always
	// verified, and kept in its [Memo]. Fetching less of it would save next to no time.
	Small = 1 << 20
	// PassMemory is what the reader of a Content reserves for a pass's buffers. A
	// decoder that needs more reserves that itself.
	PassMemory = 256 << 10
	// Rest is an offset or a length past any content.
	Rest = 1 << 60
)

// ErrInflateLimit reports that an [Allowance] is used up.
var ErrInflateLimit = errors.New("inflate limit reached")

// An Input is the bytes in which content is kept.
type Input interface {
	// Open streams from off to the end. The caller expects to read want bytes,
	// which decides only how much is fetched ahead.
	Open(ctx context.Context, off, want int64) (io.ReadCloser, error)
}

// An Allowance is what the reads that serve one caller may spend.
type Allowance struct {
	Budget budget.Budget
	// MaxInflate, if not 0, bounds the bytes decoded beyond the places at which
	// reads can resume. What lies before those is free, so a repeated call always
	// gets further.
	MaxInflate int64
	// FewRequests keeps a long read from decoding from several checkpoints at once.
	FewRequests bool

	inflated, reached atomic.Int64
	first             *Allowance // The one whose Reached counts for this one, if another.
}

// Another returns an Allowance like a for other reads of the same call, which
// draw on b and may inflate as much again.
func (a *Allowance) Another(b budget.Budget) *Allowance {
	return &Allowance{Budget: b, MaxInflate: a.MaxInflate, FewRequests: a.FewRequests, first: cmp.Or(a.first, a)}
}

// Reached returns the furthest offset from which these reads have newly made it
// possible to resume, or 0.
func (a *Allowance) Reached() int64 { return a.reached.Load() }

func (a *Allowance) reach(offset int64) {
	a = cmp.Or(a.first, a)
	for old := a.reached.Load(); old < offset && !a.reached.CompareAndSwap(old, offset); {
		old = a.reached.Load()
	}
}

// A Declaration is what an archive says of one of its entries.
type Declaration struct {
	// Size is the length of the content, and InputSize that of its [Input].
	Size, InputSize int64
	CRC32           uint32
	HasCRC          bool
}

// A Content is the decoded bytes of an entry or of a compressed file, for one
// caller. It implements [text.File] and, once its size is known, byterange.Reader.
// After [Content.Head] it is safe for concurrent use.
type Content struct {
	input     Input
	codec     Codec
	memo      *Memo
	allowance *Allowance

	declared   Declaration // Of a compressed file, only InputSize is set.
	isDeclared bool

	prefix []byte // The content's start, if Head had to read it.
}

// New returns the content of an entry. memo must serve that alone.
//
// The declaration is verified whenever a read that began at the start or at a
// checkpoint reaches the end, before the last bytes are returned. Only a far seek
// in stored content begins elsewhere.
func New(input Input, codec Codec, declared Declaration, memo *Memo, allowance *Allowance) *Content {
	return &Content{input: input, codec: codec, declared: declared, isDeclared: true, memo: memo, allowance: allowance}
}

// Decode returns the content of c, which is a compressed file. memo must serve
// that alone. If the file has [Damage], its content is all that decodes.
func (c *Content) Decode(codec Codec, memo *Memo) *Content {
	decoded := &Content{input: c, codec: codec, declared: Declaration{InputSize: Rest}, memo: memo, allowance: c.allowance}
	if c.isDeclared {
		decoded.declared.InputSize = c.declared.Size
	}
	return decoded
}

// IsSmall reports whether [Content.Head] returns all of c.
func (c *Content) IsSmall() bool { return c.isDeclared && c.declared.Size <= Small }

// Codec returns the way in which c is kept.
func (c *Content) Codec() Codec { return c.codec }

func (c *Content) starts(kind accessKind) bool { return c.codec.access().kind == kind }

// Head returns all of small content, and at least [text.SniffLen] bytes of any
// other that has them. The caller must not change them.
//
// If a request is needed, it also fetches the first want bytes, so that reading
// those needs no other, unless that takes more than about [Small].
func (c *Content) Head(ctx context.Context, want int64) ([]byte, error) {
	if c.prefix != nil {
		return c.prefix, nil
	}
	done, err := c.memo.lead(ctx, func(k known) bool { return k.head == nil })
	if err != nil {
		return nil, err
	}
	defer done()
	if head := c.memo.snapshot().head; head != nil {
		return head, nil
	}
	switch {
	case c.IsSmall():
		want = c.declared.Size
	case want <= Small+text.SniffLen:
		want = max(want, text.SniffLen)
	default:
		want = text.SniffLen
	}
	if c.prefix, err = c.readAt(ctx, 0, want); err != nil {
		return nil, err
	}
	keep := c.prefix
	if !c.IsSmall() {
		keep = bytes.Clone(keep[:min(len(keep), text.SniffLen)])
	}
	c.memo.keep(&c.memo.known.head, keep)
	return c.prefix, nil
}

// HasHead reports whether [Content.Head] needs no request.
func (c *Content) HasHead() bool { return c.inMemory(c.memo.snapshot()) != nil }

// Peek returns at least the first n bytes, if there are so many, and decodes no more.
func (c *Content) Peek(ctx context.Context, n int64) ([]byte, error) {
	if head := c.inMemory(c.memo.snapshot()); head != nil && (c.IsSmall() || int64(len(head)) >= n) {
		return head, nil
	}
	return c.readAt(ctx, 0, n)
}

// readAt returns n bytes from off, or as many as there are, by a pass of its own.
func (c *Content) readAt(ctx context.Context, off, n int64) ([]byte, error) {
	p, err := c.openPass(ctx, off, n, mayGoBlind)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	buf := make([]byte, max(n, 1)) // Empty content is verified by trying to read it.
	got := 0
	for got < len(buf) && err == nil {
		var read int
		read, err = p.Read(buf[got:])
		got += read
	}
	if err != nil && err != io.EOF {
		return nil, err
	}
	return buf[:got], nil
}

func (c *Content) inMemory(k known) []byte {
	if c.prefix != nil {
		return c.prefix
	}
	return k.head
}

// Extent implements [text.File].
func (c *Content) Extent() text.Extent {
	if end := c.memo.snapshot().end; end != nil {
		return text.Extent{Size: end.Offset, Lines: end.Lines(), HasSize: true, HasLines: true}
	}
	return text.Extent{Size: c.declared.Size, HasSize: c.isDeclared}
}

// Size returns the length of c, which for a compressed file takes a pass.
func (c *Content) Size(ctx context.Context) (int64, error) {
	if !c.Extent().HasSize {
		r, err := c.Open(ctx, Rest, 0)
		if err != nil {
			return 0, err
		}
		r.Close()
	}
	return c.Extent().Size, nil
}

// Around implements [text.File].
func (c *Content) Around(feeds int64) (before, after text.Mark, hasAfter bool) {
	k := c.memo.snapshot()
	i := max(1, sort.Search(len(k.checkpoints), func(i int) bool { return k.checkpoints[i].Feeds >= feeds }))
	before = k.checkpoints[i-1].Mark
	switch {
	case i < len(k.checkpoints):
		return before, k.checkpoints[i].Mark, true
	case k.end != nil:
		return before, *k.end, true
	}
	return before, text.Mark{}, false
}

// Damage is a flaw at the end of a compressed file that leaves its content readable.
type Damage uint8

// The kinds of damage.
const (
	Undamaged Damage = iota
	// CutShort is data that ends too early, as when its writer was killed.
	CutShort
	// TrailingBytes is data that is followed by something else.
	TrailingBytes
)

// Damage returns what is known to be wrong with c's end, or with that of a
// compressed file that holds it, and the codec of the file at fault.
func (c *Content) Damage() (Damage, Codec) {
	if outer, ok := c.input.(*Content); ok {
		if damage, codec := outer.Damage(); damage != Undamaged {
			return damage, codec
		}
	}
	return c.memo.snapshot().damage, c.codec
}
