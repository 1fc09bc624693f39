package main

import (
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

// answer does what the user of a baseline would do with the files it gives.
func (z *openZip) answer(w io.Writer, q query) error {
	switch q.Verb {
	case list:
		files := z.matching(q.Path)
		slices.SortFunc(files, func(a, b *zip.File) int { return strings.Compare(a.Name, b.Name) })
		for _, f := range files[:min(len(files), int(q.Limit))] {
			writeEntry(w, f.Name, int64(f.UncompressedSize64))
		}
		return nil
	case search:
		pattern := regexp.MustCompile(q.Pattern)
		for _, f := range z.matching(q.Path) {
			err := z.with(f, func(r io.Reader) error {
				return grep(r, pattern, func(number int64, line string) { writeMatch(w, f.Name, number, line) })
			})
			if err != nil {
				return err
			}
		}
		return nil
	}

	f := z.byName[q.Path]
	if f == nil {
		i := slices.IndexFunc(z.files, func(f *zip.File) bool { return f.Name == q.Path })
		if i < 0 {
			return fmt.Errorf("no file %q", q.Path)
		}
		f = z.files[i]
	}
	return z.with(f, func(r io.Reader) error {
		if q.Verb == tail {
			return copyTail(w, r, int(q.Limit))
		}
		if q.Verb == lines {
			return copyLines(w, r, q.Offset, q.Length)
		}
		if _, err := io.CopyN(io.Discard, r, q.Offset); err != nil {
			return err
		}
		if q.Length > 0 {
			r = io.LimitReader(r, q.Length)
		}
		return copyAll(w, r)
	})
}

func (z *openZip) matching(glob string) []*zip.File {
	return slices.DeleteFunc(slices.Clone(z.files), func(f *zip.File) bool {
		return glob != "" && !doublestar.MatchUnvalidated(glob, f.Name)
	})
}

func (z *openZip) with(f *zip.File, use func(io.Reader) error) error {
	r, err := z.open(f)
	if err != nil {
		return err
	}
	return cmp.Or(use(r), r.Close())
}

// An endKeeper keeps at least the last keptBytes written to it.
type endKeeper struct{ end []byte }

// keptBytes is more than any tail that is asked for.
const keptBytes = 64 << 10

func (k *endKeeper) Write(p []byte) (int, error) {
	if len(k.end) > 16*keptBytes {
		k.end = append(k.end[:0], k.end[len(k.end)-keptBytes:]...)
	}
	k.end = append(k.end, p...)
	return len(p), nil
}

func copyLines(w io.Writer, r io.Reader, skip, n int64) error {
	scanner := bufio.NewScanner(r)
	for i := int64(0); i < skip+n && scanner.Scan(); i++ {
		if i >= skip {
			fmt.Fprintf(w, "%s\n", scanner.Bytes())
		}
	}
	return scanner.Err()
}

func copyTail(w io.Writer, r io.Reader, lines int) error {
	var k endKeeper
	if err := copyAll(&k, r); err != nil {
		return err
	}
	_, err := w.Write(fixture.LastLines(k.end, lines))
	return err
}

// grep reports the lines that match once their colour codes are left out.
func grep(r io.Reader, pattern *regexp.Regexp, found func(number int64, line string)) error {
	lines := bufio.NewScanner(r)
	var plain []byte
	for number := int64(1); lines.Scan(); number++ {
		plain = plain[:0]
		for rest := lines.Bytes(); len(rest) > 0; {
			text, code, _ := bytes.Cut(rest, []byte("\x1b["))
			plain = append(plain, text...)
			_, rest, _ = bytes.Cut(code, []byte("m"))
		}
		if pattern.Match(plain) {
			found(number, string(plain))
		}
	}
	return lines.Err()
}
