package agent

import (
	"encoding/json"
	"maps"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// maxCandidates bounds the search for an answer, since each opening brace may cost a pass over the text.
const maxCandidates = 200

// findAnswer gives the last JSON object in text that fits the schema, or nil. Objects inside another do not count.
func findAnswer(text string, schema json.RawMessage) json.RawMessage {
	var parsed jsonschema.Schema
	if json.Unmarshal(schema, &parsed) != nil {
		return nil
	}
	resolved, err := parsed.Resolve(nil)
	if err != nil {
		return nil
	}
	var answer json.RawMessage
	for range maxCandidates {
		start := strings.IndexByte(text, '{')
		if start < 0 {
			return answer
		}
		text = text[start:]
		decoder := json.NewDecoder(strings.NewReader(text))
		var object map[string]any
		if decoder.Decode(&object) != nil {
			text = text[1:]
			continue
		}
		end := decoder.InputOffset()
		dropNulls(object)
		if resolved.Validate(object) == nil {
			answer = json.RawMessage(text[:end])
		}
		text = text[end:]
	}
	return nil // a later object might have overruled the one found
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
