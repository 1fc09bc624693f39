package tools

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
)

// maxExactFloat is the largest integer that "7.0" or "1e6" can spell exactly.
const maxExactFloat = 1 << 53

// decodeArguments checks raw against schema, fills in its defaults, and forgives
// what sloppy clients send: "7" for 7, 42 for "42", and null, "" or a zero id
// for an argument that is absent.
func decodeArguments[In any](schema *jsonschema.Schema, raw json.RawMessage) (in In, err error) {
	var given map[string]json.RawMessage
	if len(raw) > 0 && json.Unmarshal(raw, &given) != nil {
		return in, invalidf("The arguments must be a JSON object.")
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if schema.Properties[name] == nil {
			return in, invalidf("Unknown parameter %s. This tool takes %s.", quote(name), strings.Join(schema.PropertyOrder, ", "))
		}
	}
	clean := make(map[string]json.RawMessage, len(schema.PropertyOrder))
	for _, name := range schema.PropertyOrder {
		property := schema.Properties[name]
		switch value, scalar := scalarText(given[name]); {
		case value != "" && (value != "0" || !strings.HasSuffix(name, "_id")):
			if clean[name] = coerce(property, value); clean[name] == nil || !scalar {
				return in, invalidf("%s is invalid: it must be %s, not %s.", name, expectation(property), quote(value))
			}
		case slices.Contains(schema.Required, name):
			return in, invalidf("%s is missing: it is required.", name)
		case property.Default != nil:
			clean[name] = property.Default
		}
	}
	return in, json.Unmarshal(text.JSON(clean), &in)
}

// scalarText returns a JSON value without its quotes, and null as "".
func scalarText(value json.RawMessage) (text string, scalar bool) {
	if len(value) == 0 || json.Unmarshal(value, &text) == nil {
		return text, true
	}
	return string(value), value[0] != '{' && value[0] != '['
}

// coerce returns value as the JSON that property asks for, or nil.
func coerce(property *jsonschema.Schema, value string) json.RawMessage {
	switch property.Type {
	case "integer":
		n, ok := parseInteger(strings.TrimSpace(value))
		if !ok || float64(n) < *property.Minimum || property.Maximum != nil && float64(n) > *property.Maximum {
			return nil
		}
		return text.JSON(n)
	case "boolean":
		b, err := strconv.ParseBool(strings.TrimSpace(value))
		if err != nil {
			return nil
		}
		return text.JSON(b)
	default:
		return text.JSON(value)
	}
}

func parseInteger(text string) (int64, bool) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n, true
	}
	f, err := strconv.ParseFloat(text, 64)
	return int64(f), err == nil && f == math.Trunc(f) && math.Abs(f) <= maxExactFloat
}

func expectation(property *jsonschema.Schema) string {
	switch {
	case property.Type == "boolean":
		return "true or false"
	case property.Type == "string":
		return "a string"
	case property.Maximum == nil:
		return fmt.Sprintf("an integer of at least %.0f", *property.Minimum)
	default:
		return fmt.Sprintf("an integer from %.0f to %.0f", *property.Minimum, *property.Maximum)
	}
}
