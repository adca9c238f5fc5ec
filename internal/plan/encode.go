package plan

import (
	"bytes"
	"cmp"
	"encoding/json"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"
)

// file is the shape that naxos writes, which is nax's.
type file struct {
	Feature    string  `json:"feature,omitempty"`
	BranchName string  `json:"branchName,omitempty"`
	Stories    []Story `json:"userStories"`
}

// Encode gives a plan as the text of a prd.json.
func Encode(p *Plan) []byte {
	stories := append([]Story{}, p.Stories...)
	for i := range stories {
		stories[i].Status = cmp.Or(stories[i].Status, Pending)
	}
	return indented(file{p.Feature, p.BranchName, stories})
}

// Schema gives the JSON Schema of a plan, for editors. It describes the spelling that Encode writes,
// and allows other fields, since Load does.
func Schema() []byte {
	schema, err := jsonschema.For[file](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[Status](): {Type: "string", Enum: []any{
			string(Pending), string(InProgress), string(Paused), string(Passed), string(Failed), string(Skipped), string(Blocked), string(Decomposed),
		}},
		reflect.TypeFor[Complexity](): {Type: "string", Enum: []any{string(Simple), string(Medium), string(Complex), string(Expert)}},
		reflect.TypeFor[Strategy](): {Type: "string", Enum: []any{
			string(TDDSimple), string(TestAfter), string(ThreeSession), string(ThreeSessionLite), string(NoTest),
		}},
		reflect.TypeFor[Tier](): {Type: "string", Examples: []any{Fast, Balanced, Powerful}},
	}})
	if err != nil {
		panic(err) // the types are fixed, and a test covers them
	}
	schema.Schema, schema.Title = "https://json-schema.org/draft/2020-12/schema", "naxos plan"
	stories := schema.Properties["userStories"]
	stories.MaxItems = new(MaxStories)
	story := stories.Items
	story.Properties["priority"].Types = []string{"number", "string"}
	for _, object := range []*jsonschema.Schema{schema, story, story.Properties["routing"]} {
		object.AdditionalProperties = nil
	}
	return indented(schema)
}

func indented[T file | *jsonschema.Schema](v T) []byte {
	var out bytes.Buffer
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	if err := enc.Encode(v); err != nil {
		panic(err) // both types hold only strings and finite numbers
	}
	return out.Bytes()
}
