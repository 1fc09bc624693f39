package service

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"strconv"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/cache"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/entrypath"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/rangezip"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
)

// An archive is a zip as one call sees it: the shared directory, and the
// caller's own way to the bytes.
type archive struct {
	*rangezip.Directory
	bytes rangezip.Source
	// id names these very bytes, on any replica. Cursors are bound to it.
	id string
	// key starts the cache key of all that is derived from the archive.
	key string
	// prefix is "" or, for an inner archive, its path and the separator.
	prefix string
	depth  int
}

// A cachedArchive is what callers share of an archive. It holds no credentials.
type cachedArchive struct {
	directory *rangezip.Directory
	version   store.Version
	whole     []byte // The archive itself, if it arrived with the first read.
}

// digest returns a short key that differs if any of parts does.
func digest(parts ...string) string {
	var joined []byte
	for _, part := range parts {
		joined = append(append(strconv.AppendInt(joined, int64(len(part)), 10), ':'), part...)
	}
	sum := sha256.Sum256(joined)
	return string(sum[:])
}

// openArchive opens the call's source. Without a version it asks storage first,
// which both tests the caller's credentials and tells which bytes are there now.
func (c *call) openArchive(ctx context.Context) (*archive, error) {
	src := c.source
	object, err := c.store.Open(store.Address{
		URL: src.GetUrl(), Size: src.GetSize(), Metered: src.GetMetered(),
		Credential: store.Credential{Header: src.GetCredential().GetHeader(), Value: src.GetCredential().GetValue()},
	})
	if err != nil {
		return nil, err
	}
	identity := store.Identity(src.GetUrl())
	c.archiveKey = digest(identity, strconv.FormatInt(src.GetSize(), 10), "version", src.GetVersion())
	if src.GetVersion() == "" {
		version, err := object.Probe(ctx)
		if err != nil {
			return nil, err
		}
		c.archiveKey = digest(identity, strconv.FormatInt(version.Size, 10), "tag", version.Tag)
		c.unshared = !version.Trusted
	}
	a := &archive{bytes: object, id: c.archiveKey}
	if c.unshared {
		c.archiveKey = rand.Text()
	}
	cached, err := load(ctx, c, c.lease, c.archiveKey, func(account cache.Account) (*cachedArchive, error) {
		if src.GetSize() == 0 && src.GetVersion() != "" {
			if _, err := object.Probe(ctx); err != nil {
				return nil, err
			}
		}
		cached, err := c.loadArchive(ctx, a, object.Version().Size, account, object.Fill)
		if err == nil {
			cached.version = object.Version()
		}
		return cached, err
	})
	if err != nil {
		return nil, err
	}
	// The tag keeps old entries and cursors from a source whose version lied.
	a.id, a.key = a.id+cached.version.Tag, c.archiveKey+digest(cached.version.Tag)
	a.use(cached)
	return a, object.Pin(cached.version)
}

// openInner opens m as a zip. Its bytes come through the same seekable file as
// any other read of m.
func (c *call) openInner(ctx context.Context, m member, budget *rangezip.Call) (*archive, error) {
	if m.archive.depth >= c.limits.InnerDepth {
		return nil, overLimit("--max-inner-depth", "%q is an archive nested deeper than the limit of %d", m.path, c.limits.InnerDepth)
	}
	file, err := c.openFile(ctx, c.lease, m, budget)
	if err != nil {
		return nil, err
	}
	a := &archive{bytes: file, id: m.archive.id + m.path, key: m.key() + "zip", prefix: m.path + entrypath.InnerSeparator, depth: m.archive.depth + 1}
	cached, err := load(ctx, c, c.lease, a.key, func(account cache.Account) (cached *cachedArchive, err error) {
		err = c.tracking(m.path, file, func() (err error) {
			cached, err = c.loadArchive(ctx, a, m.Size, account, func(ctx context.Context, buf []byte, off int64) error {
				return rangezip.Fill(ctx, file, buf, off)
			})
			return err
		})
		return cached, err
	})
	if err != nil {
		return nil, m.blame(err)
	}
	a.use(cached)
	return a, nil
}

func (a *archive) use(cached *cachedArchive) {
	a.Directory = cached.directory
	if cached.whole != nil {
		a.bytes = &rangezip.Overlay{Base: a.bytes, Data: cached.whole}
	}
}

// loadArchive reads a's directory. Round trips decide how long that takes, so it
// starts with enough of the end to hold most directories. The rest of this call
// can read whatever else came with that.
func (c *call) loadArchive(ctx context.Context, a *archive, size int64, account cache.Account, fill func(context.Context, []byte, int64) error) (*cachedArchive, error) {
	// Without a turn, a crowd's first reads could leave no room for any directory.
	leave, err := c.loads.enter(ctx, c.limits.Wait, "archives being opened")
	if err != nil {
		return nil, err
	}
	defer leave()
	tailLen := min(size, store.FirstRead)
	if err := account.Reserve(ctx, tailLen); err != nil {
		return nil, err
	}
	tail := &rangezip.Overlay{Base: a.bytes, Offset: size - tailLen, Data: make([]byte, tailLen)}
	if err := fill(ctx, tail.Data, tail.Offset); err != nil {
		return nil, err
	}
	var reserved int64
	limits := rangezip.Limits{Entries: c.limits.Entries, DirectoryBytes: c.limits.DirectoryBytes}
	directory, err := rangezip.ReadDirectory(ctx, tail, size, limits, func(n int64) error {
		reserved += n
		return account.Reserve(ctx, n)
	})
	switch {
	case errors.Is(err, rangezip.ErrTooManyEntries):
		return nil, overLimit("--max-entries", "%v", err)
	case errors.Is(err, rangezip.ErrDirectoryTooLarge):
		return nil, overLimit("--max-directory-bytes", "%v", err)
	case err != nil:
		return nil, err
	}
	account.Adjust(directory.Bytes() - reserved)
	if tailLen == size {
		return &cachedArchive{directory: directory, whole: tail.Data}, nil
	}
	a.bytes = tail
	c.atEnd(func() { account.Adjust(-tailLen) })
	return &cachedArchive{directory: directory}, nil
}
