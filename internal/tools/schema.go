package tools

import (
	"math"

	"github.com/google/jsonschema-go/jsonschema"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
)

// unbounded is the maximum of an integer that has none.
const unbounded = math.MaxInt64

// A property is one member of a flat schema.
type property struct {
	name     string
	schema   *jsonschema.Schema
	required bool
}

// object returns a schema in the one shape that every client accepts: flat,
// closed, and with one type for each property.
func object(properties ...property) *jsonschema.Schema {
	schema := &jsonschema.Schema{
		Type:                 "object",
		Properties:           map[string]*jsonschema.Schema{},
		AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}}, // Written as false.
	}
	for _, p := range properties {
		schema.Properties[p.name] = p.schema
		schema.PropertyOrder = append(schema.PropertyOrder, p.name)
		if p.required {
			schema.Required = append(schema.Required, p.name)
		}
	}
	return schema
}

func str(name, description string) property {
	return property{name: name, schema: &jsonschema.Schema{Type: "string", Description: description}}
}

func boolean(name, description string) property {
	return property{name: name, schema: &jsonschema.Schema{Type: "boolean", Description: description}}
}

func integer(name, description string, minimum, maximum int64) property {
	schema := &jsonschema.Schema{Type: "integer", Description: description, Minimum: new(float64(minimum))}
	if maximum != unbounded {
		schema.Maximum = new(float64(maximum))
	}
	return property{name: name, schema: schema}
}

func (p property) needed() property {
	p.required = true
	return p
}

func (p property) byDefault(value int32) property {
	p.schema.Default = text.JSON(value)
	return p
}
