package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
)

// outputBuffer is the capacity of a pipe, so that each write fills one.
const outputBuffer = 64 << 10

// An Output is standard output or standard error.
type Output struct {
	io.Writer
	// Terminal is set when a person is watching.
	Terminal bool
}

// show returns text from an archive as it is for a program, and escaped for a
// terminal, which would act on its control characters.
func (o Output) show(text string) string {
	if o.Terminal {
		return escape(text)
	}
	return text
}

// capable reports whether o understands colours and cursor movement.
func (o Output) capable() bool { return o.Terminal && os.Getenv("TERM") != "dumb" }

// note writes one line of diagnostics.
func (o Output) note(format string, args ...any) {
	// There is nowhere left to report a failure to.
	_, _ = fmt.Fprintf(o, "artifact: %s\n", message(fmt.Sprintf(format, args...)))
}

// complain writes an error, and any advice that it has.
func (o Output) complain(err error) {
	o.note("%v", err)
	if advised, ok := errors.AsType[*advisedError](err); ok {
		o.note("%s", advised.advice)
	}
}

// writeJSON writes value on one line.
func writeJSON[T any](out Output, value T) error {
	// JSON leaves some controls alone. Escaped, they are still JSON.
	_, err := io.WriteString(out, out.show(string(text.JSON(value)))+"\n")
	return err
}

// urlSecrets finds a URL's user and query. A URL given in the wrong place is
// quoted by whatever refuses it.
var urlSecrets = regexp.MustCompile(`(://)(?:[^\s/?]*@)?([^\s?]*)(?:\?[^\s"']*)?`)

// message makes a diagnostic fit for a terminal or a job's log.
func message(text string) string { return escape(urlSecrets.ReplaceAllString(text, "$1$2")) }

// escape spells out the characters that move a cursor, start a command or
// reorder a line.
func escape(text string) string {
	if !strings.ContainsFunc(text, isUnsafe) && utf8.ValidString(text) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if isUnsafe(r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// escapeLines is escape for text of several lines.
func escapeLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = escape(line)
	}
	return strings.Join(lines, "\n")
}

func isUnsafe(r rune) bool {
	return r != '\t' && unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// count returns "1 file" or "2 files".
func count(n int64, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
