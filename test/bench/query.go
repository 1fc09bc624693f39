package main

import (
	"fmt"
	"io"
)

type verb int

const (
	read verb = iota
	tail
	lines
	list
	search
)

// pageLimit is the most matches that any way to search returns at once.
const pageLimit = 1000

// A query is a question that every way must answer with the same bytes: the
// file's own, or lines from writeEntry or writeMatch.
type query struct {
	Verb verb
	// Path is a file, or for list and search a glob.
	Path string
	// Offset and Length select bytes to read, or lines counted from 0. A Length of 0 means all.
	Offset, Length int64
	// Limit counts the lines of a tail or the entries of a list.
	Limit   int32
	Pattern string

	// want is the answer, where the input's generator knows it.
	want digest
}

// writeEntry writes a line as "artifact ls" does.
func writeEntry(w io.Writer, path string, size int64) { fmt.Fprintf(w, "%12d  %s\n", size, path) }

// writeMatch writes a line as "artifact grep" does.
func writeMatch(w io.Writer, path string, line int64, text string) {
	fmt.Fprintf(w, "%s:%d:%s\n", path, line, text)
}

// same asks one query in every run.
func same(q query) func(int) query { return func(int) query { return q } }
