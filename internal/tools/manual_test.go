package tools_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/tools"
)

func TestManualHasEachToolsParameters(t *testing.T) {
	const path = "../../docs/mcp-tools.md"
	written, err := os.ReadFile(path)
	must(t, err)
	manual := string(written)
	for _, tool := range tools.All(tools.Config{}) {
		// A tool's table directly follows its heading.
		heading := "## " + tool.Definition.Name + "\n\n"
		holds(t, manual, heading)
		table := parameterTable(tool.Definition.InputSchema.(*jsonschema.Schema))
		manual = regexp.MustCompile(heading+`(\|.*\n)*`).ReplaceAllLiteralString(manual, heading+table)
	}
	if *update {
		must(t, os.WriteFile(path, []byte(manual), 0o644))
		return
	}
	equal(t, string(written), manual)
}

func parameterTable(schema *jsonschema.Schema) string {
	var table strings.Builder
	table.WriteString("| Parameter | Type | Meaning |\n|---|---|---|\n")
	markdown := strings.NewReplacer("*", `\*`, "|", `\|`)
	for _, name := range schema.PropertyOrder {
		property := schema.Properties[name]
		kind := property.Type
		if property.Minimum != nil {
			kind += fmt.Sprintf(" from %.0f", *property.Minimum)
		}
		if property.Maximum != nil {
			kind += fmt.Sprintf(" to %.0f", *property.Maximum)
		}
		if property.Default != nil {
			kind += fmt.Sprintf(", default %s", property.Default)
		}
		if slices.Contains(schema.Required, name) {
			kind += ", required"
		}
		fmt.Fprintf(&table, "| `%s` | %s | %s |\n", name, kind, markdown.Replace(property.Description))
	}
	return table.String()
}
