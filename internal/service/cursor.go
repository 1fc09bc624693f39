package service

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
)

var errBadCursor = invalid("cursor is not from this archive and query: repeat the other parameters unchanged, or start again without it")

// A place is where a listing or search goes on: an entry's number, and for a
// search a position in that file.
type place struct {
	entry int
	text.Position
}

// A scope is the archive and query to which cursors belong. It catches mistakes
// and grants nothing: a forged cursor only moves its own caller's reading.
type scope string

func newScope(a *archive, query ...string) scope {
	const length = 8
	return scope(digest(append(query, a.id)...)[:length])
}

func (s scope) cursor(p place) string {
	raw, _ := p.AppendBinary(binary.AppendUvarint([]byte(s), uint64(p.entry))) // It cannot fail.
	return base64.RawURLEncoding.EncodeToString(raw)
}

// parse returns the place that cursor names among entries, or the start for "".
func (s scope) parse(cursor string, entries int) (p place, _ error) {
	if cursor == "" {
		return p, nil
	}
	raw, err := base64.RawURLEncoding.DecodeString(cursor)
	raw, ours := bytes.CutPrefix(raw, []byte(s))
	entry, n := binary.Uvarint(raw)
	if err != nil || !ours || n <= 0 || entry > uint64(entries) || p.UnmarshalBinary(raw[n:]) != nil {
		return place{}, errBadCursor
	}
	p.entry = int(entry)
	return p, nil
}
