package config

import (
	"encoding/json"
	"strings"
	"unicode"

	"github.com/google/jsonschema-go/jsonschema"
)

// Schema gives the JSON Schema of a settings file, in every spelling that Load reads. As in Load, a key that is not
// known is an error only under interaction.
func Schema() []byte {
	defaults := map[string]json.RawMessage{}
	for _, e := range explain(Default(), nil) {
		// The number of CPUs would make the schema differ from machine to machine.
		if string(e.Value) != "null" && e.Key != "execution.maxParallelChecks" {
			defaults[e.Key] = e.Value
		}
	}
	schema := fileShape().usualSchema("", defaults)
	schema.Schema, schema.Title = "https://json-schema.org/draft/2020-12/schema", "naxos settings"
	return encode(schema, "  ")
}

// schema describes the value at key in all its spellings.
func (s *shape) schema(key string, defaults map[string]json.RawMessage) *jsonschema.Schema {
	schema := s.usualSchema(key, defaults)
	if s.words != nil {
		// The list is what editors offer; the pattern lets other letter cases pass.
		schema = &jsonschema.Schema{AnyOf: []*jsonschema.Schema{schema, {Type: string(text), Pattern: anyCase(s.words)}}}
	}
	if s.also != nil {
		schema = &jsonschema.Schema{AnyOf: []*jsonschema.Schema{schema}}
		for _, other := range s.also {
			spelled := other.shape.schema(key, nil)
			spelled.Description = ""
			schema.AnyOf = append(schema.AnyOf, spelled)
		}
	}
	switch {
	case s.required || s.name == "":
	case schema.AnyOf != nil:
		schema.AnyOf = append(schema.AnyOf, &jsonschema.Schema{Type: string(null)})
	default:
		schema.Type, schema.Types = "", []string{schema.Type, string(null)}
	}
	schema.Description, schema.Default = s.doc, defaults[key]
	return schema
}

func (s *shape) usualSchema(key string, defaults map[string]json.RawMessage) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: string(s.kind)}
	switch s.kind {
	case object:
		s.describeMembers(schema, key, defaults)
	case list:
		schema.Items = s.item.schema(key+"[]", defaults)
		if s.filled {
			schema.MinItems = new(1)
		}
	case text:
		for _, word := range s.words {
			schema.Enum = append(schema.Enum, word)
		}
		if s.filled {
			schema.MinLength = new(1)
		}
	case number:
		schema.Minimum, schema.Maximum = &s.min, &s.max
		if s.positive {
			schema.Minimum, schema.ExclusiveMinimum = nil, new(0.0)
		}
		if s.whole {
			schema.Type = "integer"
		}
	default:
	}
	return schema
}

func (s *shape) describeMembers(schema *jsonschema.Schema, key string, defaults map[string]json.RawMessage) {
	if s.key != nil && s.key.words == nil {
		schema.AdditionalProperties = s.item.schema(key+".*", defaults)
		return
	}
	schema.Properties, schema.PropertyOrder = map[string]*jsonschema.Schema{}, s.keys()
	for _, name := range s.keys() {
		member := s.item
		if member == nil {
			member = s.field(name)
		}
		schema.Properties[name] = member.schema(strings.TrimPrefix(key+"."+name, "."), defaults)
		if member.required {
			schema.Required = append(schema.Required, name)
		}
	}
	if strings.HasPrefix(key, "interaction") {
		schema.PropertyNames = &jsonschema.Schema{Pattern: anyCase(append(s.keys(), naxInteractionKeys...))}
	}
}

// anyCase gives a pattern for the words in any letter case. JSON Schema's patterns have no flag for that.
func anyCase(words []string) string {
	var pattern strings.Builder
	for _, r := range strings.Join(words, "|") {
		switch {
		case unicode.IsLetter(r):
			pattern.WriteString("[" + string(unicode.ToLower(r)) + string(unicode.ToUpper(r)) + "]")
		case r == '-':
			pattern.WriteString("[-_ ]?")
		default:
			pattern.WriteRune(r)
		}
	}
	return "^(" + pattern.String() + ")$"
}
