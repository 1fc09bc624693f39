package gitlab

import (
	"encoding/json"
	"io"
	"iter"
)

// A jsonStream walks a document that is too large to hold, such as a report of
// 500,000 tests. After an error it yields nothing more.
type jsonStream struct {
	decoder *json.Decoder
	// room is refilled for each value, so that none is longer than maxBody.
	room *io.LimitedReader
	err  error
}

func newJSONStream(r io.Reader) *jsonStream {
	room := &io.LimitedReader{R: r}
	return &jsonStream{decoder: json.NewDecoder(room), room: room}
}

// testCases yields the cases of one suite of a test report, and reads no further.
// GitLab writes a suite's name before its cases.
func (s *jsonStream) testCases(suite string) iter.Seq[testCase] {
	return func(yield func(testCase) bool) {
		if !s.open() || !s.seek("test_suites") || !s.open() {
			return
		}
		for s.more() && s.open() && s.seek("name") {
			name := next[string](s)
			if !s.seek("test_cases") || !s.open() {
				return
			}
			for s.more() {
				if test := next[testCase](s); name == suite && s.err == nil && !yield(test) {
					return
				}
			}
			if name == suite {
				return
			}
			s.seek("")
		}
	}
}

func (s *jsonStream) token() (token json.Token) {
	if s.err == nil {
		s.room.N = maxBody
		token, s.err = s.decoder.Token()
	}
	return token
}

// open enters an object or an array.
func (s *jsonStream) open() bool {
	_, ok := s.token().(json.Delim)
	return ok
}

// more reports whether the current object or array goes on. If not, it reads the
// closing bracket, which shows whether the stream broke off instead.
func (s *jsonStream) more() bool {
	if s.err == nil && s.decoder.More() {
		return true
	}
	s.token()
	return false
}

// seek passes over an object's members up to the value of key, or past its end.
func (s *jsonStream) seek(key string) bool {
	for s.more() {
		if s.token() == key {
			return true
		}
		next[json.RawMessage](s)
	}
	return false
}

func next[T any](s *jsonStream) (value T) {
	if s.err == nil {
		s.room.N = maxBody
		s.err = s.decoder.Decode(&value)
	}
	return value
}
