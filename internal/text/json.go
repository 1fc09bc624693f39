package text

import (
	"bytes"
	"encoding/json"
)

// JSON encodes value, and leaves <, > and & alone, which a reader would otherwise
// see as escapes. The value must hold nothing that JSON cannot, such as a NaN.
func JSON[T any](value T) json.RawMessage {
	var buf bytes.Buffer
	encoder := json.NewEncoder(&buf)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n"))
}
