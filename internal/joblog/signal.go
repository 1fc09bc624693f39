package joblog

import (
	"bytes"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
)

// A signal is how strongly a line speaks of a failure.
type signal int

const (
	noSignal    signal = iota
	weakSignal         // "cannot", "expected"
	plainSignal        // "failed", anywhere
	labelSignal        // "ERROR", "error:" or "KeyError:"
	leadSignal         // such a label among the line's first words
)

const (
	// maxWord is longer than any word that [wordSignal] knows.
	maxWord = 16
	// leadWords leaves room for a prefix, or the package of an exception.
	leadWords = 4
)

// signalOf rates a line by its words. It knows English, and no tool or project.
func signalOf(line []byte) signal {
	best, calm, words := noSignal, false, 0
	for end := 0; end < len(line); end++ {
		start := end
		for end < len(line) && isLetter(line[end]) {
			end++
		}
		if end-start < 2 {
			continue
		}
		words++
		before, word, after := line[:start], line[start:end], line[end:]
		rating, calming := wordSignal(word)
		switch colon := len(after) > 0 && after[0] == ':'; {
		case colon && (bytes.HasSuffix(word, []byte("Error")) || bytes.HasSuffix(word, []byte("Exception"))):
			rating = labelSignal
		case rating == noSignal && !calming, inName(before, after), countsZero(before, after):
			continue
		case calming:
			calm = calm || best == noSignal
		case rating == plainSignal && (colon || isUpper(word[len(word)-1]) || words == 1):
			rating = labelSignal
		}
		if rating == labelSignal && words <= leadWords {
			rating = leadSignal
		}
		best = max(best, rating)
	}
	if calm {
		return min(best/labelSignal, weakSignal) // Only a label still counts.
	}
	return best
}

// withoutSpelledCodes drops colour codes in caret notation, as a log has them
// when it quotes another through a pager. They would run into the words.
func withoutSpelledCodes(line []byte) []byte {
	if !bytes.Contains(line, []byte("^[[")) {
		return line
	}
	return text.AppendPlain(nil, bytes.ReplaceAll(line, []byte("^[["), []byte("\x1b[")))
}

// wordSignal rates one word. A calming one says that the rest of its line is no failure.
func wordSignal(word []byte) (rating signal, calming bool) {
	if len(word) > maxWord {
		return noSignal, false
	}
	var lower [maxWord]byte
	for i, c := range word {
		lower[i] = c | 0x20
	}
	switch string(lower[:len(word)]) {
	case "error", "err", "fail", "failed", "failure", "fatal", "panic", "panicked", "exception", "traceback",
		"segmentation", "segfault", "aborted", "killed", "crashed":
		return plainSignal, false
	case "errors", "failures", "failing", "cannot", "unable", "denied", "refused", "timeout", "timed", "undefined",
		"invalid", "missing", "unexpected", "expected", "assert", "assertion", "mismatch", "caused":
		return weakSignal, false
	case "ok", "pass", "passed", "skip", "skipped", "warn", "warning", "debug":
		return noSignal, true
	}
	return noSignal, false
}

// inName reports whether a word is part of a path, an option or an identifier.
func inName(before, after []byte) bool {
	joins := func(c byte) bool { return c == '_' || c == '-' || c == '/' || c == '\\' || c == '.' }
	return len(before) > 0 && joins(before[len(before)-1]) && !bytes.HasSuffix(before, []byte("..")) ||
		len(after) > 1 && (joins(after[0]) && isLetter(after[1]) || after[0] == '(')
}

// countsZero reports whether a word is as in "0 failed" or "Errors: 0".
func countsZero(before, after []byte) bool {
	return bytes.HasSuffix(before, []byte(" 0 ")) || string(before) == "0 " ||
		bytes.HasPrefix(after, []byte(": 0")) || bytes.HasPrefix(after, []byte("=0"))
}

func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }
func isUpper(c byte) bool  { return c-'A' < 26 }
func isDigit(c byte) bool  { return c-'0' < 10 }
