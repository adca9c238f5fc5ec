package prompt

import (
	"encoding/json"
	"maps"
	"slices"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"naxos/internal/plan"
	"naxos/internal/policy"
)

// schemas gives the shape of each read-only role's answer. All allow other keys, since a command agent
// reports its cost in the same object.
var schemas = sync.OnceValue(func() map[policy.Role]json.RawMessage {
	type properties = map[string]*jsonschema.Schema
	object := func(p properties, required ...string) *jsonschema.Schema {
		return &jsonschema.Schema{Type: "object", Properties: p, Required: required}
	}
	list := func(item *jsonschema.Schema) *jsonschema.Schema {
		return &jsonschema.Schema{Type: "array", Items: item}
	}
	text := func(oneOf ...any) *jsonschema.Schema { return &jsonschema.Schema{Type: "string", Enum: oneOf} }

	verdict, err := jsonschema.For[policy.Verdict](nil)
	must(err)
	finding := verdict.Properties["findings"].Items
	finding.Required = []string{"severity", "message"}
	finding.Properties["severity"] = text(policy.Blocker, policy.Advice)
	drop(finding, "detail")

	var plans jsonschema.Schema
	must(json.Unmarshal(plan.Schema(), &plans))
	story := plans.Properties["userStories"].Items
	routing := story.Properties["routing"]
	drop(story, "status", "parentStoryId", "priority")
	drop(routing, "modelTier")
	route := object(maps.Clone(routing.Properties), "id", "complexity", "testStrategy")
	route.Properties["id"] = text()

	encode := func(s *jsonschema.Schema) json.RawMessage {
		data, err := json.Marshal(open(s))
		must(err)
		return data
	}
	return map[policy.Role]json.RawMessage{
		policy.Reviewer: encode(verdict),
		policy.Verifier: encode(verdict),
		policy.Planner:  encode(object(properties{"questions": list(text()), "userStories": list(story)})),
		policy.Router:   encode(object(properties{"stories": list(route)}, "stories")),
		policy.Decider: encode(object(properties{
			"action":     text("approve", "reject", "choose", "input", "skip", "abort"),
			"value":      text(),
			"confidence": {Type: "number", Minimum: new(0.0), Maximum: new(1.0)},
			"reasoning":  text(),
		}, "action", "confidence")),
	}
})

func drop(object *jsonschema.Schema, keys ...string) {
	dropped := func(key string) bool { return slices.Contains(keys, key) }
	maps.DeleteFunc(object.Properties, func(key string, _ *jsonschema.Schema) bool { return dropped(key) })
	object.PropertyOrder = slices.DeleteFunc(object.PropertyOrder, dropped)
}

// open undoes two habits of schemas made from Go types: other keys become allowed, and null stops passing for a list.
func open(s *jsonschema.Schema) *jsonschema.Schema {
	s.AdditionalProperties = nil
	if s.Items != nil {
		s.Type, s.Types = "array", nil
		open(s.Items)
	}
	for _, property := range s.Properties {
		open(property)
	}
	return s
}

// must is for errors that only a change to the types could cause, which the tests would show.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
