package service

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"math"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/archive"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/seekable"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
)

// maxTrail is deeper than any glob can lead.
const maxTrail = 256

var errBadCursor = invalid("cursor is not from this archive and query: repeat the other parameters unchanged, or start again without it")

// A place is where a listing, a search or an extraction goes on.
type place struct {
	trail archive.Trail
	// count is the entries listed, or the lines selected or bytes sent of a file.
	count    int64
	position text.Position
}

// A scope is the selection and query to which cursors belong. It catches mistakes
// and grants nothing: a forged cursor only moves its own caller's reading.
type scope string

func newScope(selectionID string, query ...string) scope {
	const length = 8
	return scope(archive.Digest(append(query, selectionID)...)[:length])
}

func (s scope) cursor(p place) string {
	raw := binary.AppendUvarint([]byte(s), uint64(len(p.trail)))
	for _, number := range p.trail {
		raw = binary.AppendUvarint(raw, uint64(number))
	}
	raw, _ = p.position.AppendBinary(binary.AppendUvarint(raw, uint64(p.count))) // It cannot fail.
	return base64.RawURLEncoding.EncodeToString(raw)
}

// parse returns the place that cursor names, or the start for "".
func (s scope) parse(cursor string) (p place, _ error) {
	if cursor == "" {
		return p, nil
	}
	raw, err := base64.RawURLEncoding.DecodeString(cursor)
	raw, valid := bytes.CutPrefix(raw, []byte(s))
	next := func(most uint64) int64 {
		value, n := binary.Uvarint(raw)
		if valid = valid && n > 0 && value <= most; !valid {
			return 0
		}
		raw = raw[n:]
		return int64(value)
	}
	for range next(maxTrail) {
		p.trail = append(p.trail, int(next(math.MaxInt32)))
	}
	if p.count = next(seekable.Rest); err != nil || !valid || p.position.UnmarshalBinary(raw) != nil {
		return place{}, errBadCursor
	}
	return p, nil
}
