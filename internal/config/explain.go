package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// Entry is one setting in force.
type Entry struct {
	Key string `json:"key"`
	// Value is compact JSON with secrets masked, and null for a setting that is not set.
	Value json.RawMessage `json:"value"`
	// Origin is a file and line, a $VARIABLE, or "default".
	Origin string `json:"origin"`
	Doc    string `json:"doc"`
}

// JSON gives a workdir's merged settings in the file's shape, indented, with secrets masked.
func (l *Loaded) JSON(workdir string) []byte { return encode(shown(l.For(workdir)), "  ") }

// Explain lists every setting of a workdir, with where it comes from and what it means.
func (l *Loaded) Explain(workdir string) []Entry {
	s := l.For(workdir)
	return explain(s, l.written[s])
}

// Sets reports whether a file or a variable gives a key of the root's settings.
func (l *Loaded) Sets(key string) bool { return l.written[l.Settings].get(key) != nil }

// Diff lists the settings of a workdir that differ from the defaults.
func (l *Loaded) Diff(workdir string) []Entry {
	defaults := map[string]string{}
	for _, e := range explain(Default(), nil) {
		defaults[e.Key] = string(e.Value)
	}
	return slices.DeleteFunc(l.Explain(workdir), func(e Entry) bool { return string(e.Value) == cmp.Or(defaults[e.Key], "null") })
}

// shown spells out the default cost limit, which Settings leaves nil.
func shown(s *Settings) *Settings {
	full := *s
	full.Execution.CostLimit = cmp.Or(s.Execution.CostLimit, new(DefaultCostLimit))
	return &full
}

// encode leaves the && of commands readable.
func encode(v any, indent string) []byte {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", indent)
	if err := enc.Encode(v); err != nil {
		panic(err) // this package's own types always encode
	}
	return b.Bytes()
}

func explain(s *Settings, written *node) []Entry {
	entries := entriesOf(shapeFor[Settings](), "", "", bytes.TrimSpace(encode(shown(s), "")), written)
	// A trigger's timeout is the one value that comes from another key.
	if timeout := written.get("interaction.defaults.timeout"); timeout != nil {
		for name := range s.Interaction.Triggers {
			key := fmt.Sprintf("interaction.triggers.%s.timeout", name)
			if i := slices.IndexFunc(entries, func(e Entry) bool { return e.Key == key }); written.get(key) == nil {
				entries[i].Origin = timeout.at.String()
			}
		}
	}
	return entries
}

// entriesOf flattens a value. Lists stay whole, but for channels, whose keys may each come from another place.
func entriesOf(s *shape, key, doc string, value json.RawMessage, written *node) (entries []Entry) {
	doc = cmp.Or(s.doc, doc)
	var members map[string]json.RawMessage
	var items []json.RawMessage
	child := func(s *shape, name string) []Entry {
		if key == "" {
			return entriesOf(s, name, doc, members[name], written.field(name))
		}
		return entriesOf(s, key+"."+name, doc, members[name], written.field(name))
	}
	switch {
	case s.kind == object && json.Unmarshal(value, &members) == nil && s.key == nil:
		for _, field := range s.fields {
			if len(field.channels) == 0 || slices.Contains(field.channels, written.get("type").text()) {
				entries = append(entries, child(field, field.name)...)
			}
		}
	case len(members) > 0:
		for _, name := range slices.Sorted(maps.Keys(members)) {
			entries = append(entries, child(s.item, name)...)
		}
	case key == "interaction.channels" && json.Unmarshal(value, &items) == nil:
		for i, item := range items[:min(len(items), len(written.list()))] {
			entries = append(entries, entriesOf(s.item, fmt.Sprintf("%s[%d]", key, i), doc, item, written.items[i])...)
		}
	default:
		e := Entry{Key: key, Value: value, Origin: "default", Doc: doc}
		if value == nil {
			e.Value = json.RawMessage("null")
		}
		if written != nil {
			e.Origin = written.at.String()
		}
		entries = []Entry{e}
	}
	return entries
}
