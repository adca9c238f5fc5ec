package config

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

// TestTheManualListsEveryKey compares the manual's table with the one that the types give, and prints that.
func TestTheManualListsEveryKey(t *testing.T) {
	defaults := map[string]string{}
	for _, e := range explain(Default(), nil) {
		defaults[e.Key] = string(e.Value)
	}
	delete(defaults, "execution.maxParallelChecks")
	for _, kind := range []ChannelType{Webhook, Auto} {
		for _, e := range entriesOf(shapeFor[Channel](), "interaction.channels[]", "", encode(defaultChannel(kind), ""), &node{
			fields: map[string]*node{"type": newText(string(kind), place{})},
		}) {
			defaults[e.Key] = string(e.Value)
		}
	}
	delete(defaults, "interaction.channels[].type")

	var table strings.Builder
	var rows func(s *shape, key, doc string, root bool)
	rows = func(s *shape, key, doc string, root bool) {
		doc, root = cmp.Or(s.doc, doc), root || s.rootOnly
		row := func() {
			value, meaning := defaults[key], doc
			if s.key != nil && value == "" {
				var set []string
				for _, word := range s.key.words {
					if value := defaults[key[:strings.LastIndex(key, "<")]+word]; value != "" {
						set = append(set, word+": "+value)
					}
				}
				value = strings.Join(set, ", ")
			}
			if value = strings.TrimSuffix(value, "null"); value != "" {
				value = "`" + value + "`"
			}
			if words := s.leaf().words; words != nil && !strings.Contains(doc, words[0]) {
				meaning += " Values: " + strings.Join(words, ", ") + "."
			}
			if len(s.channels) > 0 {
				meaning += " For " + strings.Join(s.channels, " and ") + "."
			}
			fmt.Fprintf(&table, "| `%s` | %s | %s | %s |\n", key, value, map[bool]string{false: "yes"}[root], meaning)
		}
		switch {
		case s.key != nil && s.leaf().fields == nil:
			for inner := s; inner.key != nil; inner = inner.item {
				key += "." + placeholder(inner.key)
			}
			row()
		case s.key != nil:
			key += "." + placeholder(s.key)
			row()
			rows(s.item, key, doc, root)
		case s.kind == list && s.item.fields != nil:
			row()
			rows(s.item, key+"[]", doc, root)
		case s.fields == nil:
			row()
		}
		for _, field := range s.fields {
			rows(field, strings.TrimPrefix(key+"."+field.name, "."), doc, root)
		}
	}
	rows(shapeFor[Settings](), "", "", false)

	manual := readManual(t)
	if !strings.Contains(manual, "---|\n"+table.String()+"\n") {
		t.Errorf("the table of keys in docs/settings.md should be:\n%s", &table)
	}
	for _, name := range slices.Concat(SecretVariables(), words(hookEvents...)) {
		if !strings.Contains(manual, "`"+name+"`") {
			t.Errorf("docs/settings.md does not name %s", name)
		}
	}
}

func readManual(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile("../../docs/settings.md")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func placeholder(key *shape) string {
	switch {
	case key.tier:
		return "<tier>"
	case slices.Contains(key.words, "implementer"):
		return "<role>"
	case slices.Contains(key.words, "simple"):
		return "<complexity>"
	}
	return "<name>"
}
