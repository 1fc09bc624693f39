package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// columns is where a line of a result is cut, so that a page does not wrap.
const columns = 116

func size(bytes int64) string { return humanize.Bytes(uint64(bytes)) }

func (d *demo) printf(format string, args ...any) { fmt.Fprintf(d.out, format, args...) }

func (d *demo) print(e exchange) error {
	d.printf("\n%d. %s\n", len(d.exchanges), e.tool)
	for _, name := range slices.Sorted(maps.Keys(e.args)) {
		d.printf("   > %s: %v\n", name, e.args[name])
	}
	lines := []string{e.text}
	if e.image != nil {
		lines = append(lines, fmt.Sprintf("[%s, %s]", e.image.MIMEType, size(int64(len(e.image.Data)))))
	} else {
		var err error
		if lines, err = fields([]byte(e.text)); err != nil {
			return err
		}
	}
	for _, line := range lines {
		if runes := []rune(line); len(runes) > columns {
			line = string(runes[:columns-1]) + "…"
		}
		d.printf("   < %s\n", line)
	}
	d.printf("   fetched %s of the %s archive; requests: %d to GitLab, %d to storage\n", size(e.bytes), size(d.archiveSize), e.asked, e.ranges)
	return nil
}

func (d *demo) printTotals(what string) {
	returned, fetched := d.totals()
	d.printf("\n%s: %s of text, with %s fetched (%.2f%% of the archive).\n", what, size(returned), size(fetched), 100*float64(fetched)/float64(d.archiveSize))
}

// fields lays out a JSON object with a line for each field, and for each line of
// a text. So it does with the objects in an array, unless they are short.
func fields(object json.RawMessage) (lines []string, err error) {
	decoder := json.NewDecoder(bytes.NewReader(object))
	if _, err := decoder.Token(); err != nil {
		return nil, err
	}
	for decoder.More() {
		name, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return nil, err
		}
		below, err := parts(value)
		if err != nil {
			return nil, err
		}
		if len(below) == 0 {
			lines = append(lines, fmt.Sprintf("%s: %s", name, value))
			continue
		}
		lines = append(lines, fmt.Sprintf("%s:", name))
		for _, line := range below {
			lines = append(lines, "  "+line)
		}
	}
	return lines, nil
}

// parts returns the lines of an array or of a text that has several, and otherwise none.
func parts(value json.RawMessage) (lines []string, err error) {
	var (
		text     string
		elements []json.RawMessage
	)
	if json.Unmarshal(value, &text) == nil && strings.Contains(text, "\n") {
		return strings.Split(strings.TrimSuffix(text, "\n"), "\n"), nil
	}
	_ = json.Unmarshal(value, &elements) // Any other value has none.
	for _, element := range elements {
		own := []string{string(element)}
		if element[0] == '{' && len(element) > columns/2 {
			if own, err = fields(element); err != nil {
				return nil, err
			}
		}
		lines = append(lines, "- "+own[0])
		for _, line := range own[1:] {
			lines = append(lines, "  "+line)
		}
	}
	return lines, nil
}
