package main

import (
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
		if lines, err = fields(e.text); err != nil {
			return err
		}
	}
	for _, line := range lines {
		if runes := []rune(line); len(runes) > columns {
			line = string(runes[:columns-1]) + "…"
		}
		d.printf("   < %s\n", line)
	}
	d.printf("   fetched %s of the %s archive; storage requests: %d\n", size(e.bytes), size(d.archiveSize), e.ranges)
	return nil
}

// fields lays out a JSON object with a line for each field, each element of an
// array and each line of its content.
func fields(object string) (lines []string, err error) {
	decoder := json.NewDecoder(strings.NewReader(object))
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
		var elements []json.RawMessage
		var content string
		switch {
		case json.Unmarshal(value, &elements) == nil:
			lines = append(lines, fmt.Sprintf("%s:", name))
			for _, element := range elements {
				lines = append(lines, "  "+string(element))
			}
		case name == "content" && json.Unmarshal(value, &content) == nil:
			lines = append(lines, "content:")
			for line := range strings.Lines(content) {
				lines = append(lines, "  "+strings.TrimSuffix(line, "\n"))
			}
		default:
			lines = append(lines, fmt.Sprintf("%s: %s", name, value))
		}
	}
	return lines, nil
}
