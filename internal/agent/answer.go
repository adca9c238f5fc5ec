package agent

import (
	"encoding/json"
	"errors"
	"maps"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// findAnswer gives the JSON object in text if it fits the schema, or nil.
func findAnswer(text string, schema json.RawMessage) json.RawMessage {
	answer := lastObject(text)
	var parsed jsonschema.Schema
	var object map[string]any
	if json.Unmarshal(answer, &object) != nil || json.Unmarshal(schema, &parsed) != nil {
		return nil
	}
	dropNulls(object)
	if resolved, err := parsed.Resolve(nil); err != nil || resolved.Validate(object) != nil {
		return nil
	}
	return answer
}

// lastObject gives the last JSON object in text, or nil if that is broken: an earlier one may be only an example,
// and one inside the broken one only a part.
func lastObject(text string) json.RawMessage {
	var last json.RawMessage
	for {
		start := strings.IndexByte(text, '{')
		if start < 0 {
			return last
		}
		text = text[start:]
		if !strings.HasPrefix(strings.TrimLeft(text[1:], " \t\r\n"), `"`) {
			text = text[1:]
			continue
		}
		last = nil
		decoder := json.NewDecoder(strings.NewReader(text))
		var broken *json.SyntaxError
		switch err := decoder.Decode(&last); {
		case err == nil:
			text = text[decoder.InputOffset():]
		case errors.As(err, &broken):
			text = text[max(broken.Offset-1, 1):]
		default:
			return nil
		}
	}
}

// dropNulls reads null as a key left out, which is what models and scripts mean by it.
func dropNulls(value any) {
	switch value := value.(type) {
	case map[string]any:
		maps.DeleteFunc(value, func(_ string, member any) bool { return member == nil })
		for _, member := range value {
			dropNulls(member)
		}
	case []any:
		for _, item := range value {
			dropNulls(item)
		}
	}
}

// WithSchema adds the call's schema to a prompt, for a program that has no flag for one.
func (c Call) WithSchema(prompt string) string {
	if len(c.Schema) == 0 {
		return prompt
	}
	return prompt + "\n\nEnd your reply with one JSON object that fits this schema:\n" + string(c.Schema) + "\n"
}
