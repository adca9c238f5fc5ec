package config_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"naxos/internal/config"
)

func TestWhatIsShownLoadsAsItself(t *testing.T) {
	for _, c := range spellings {
		shown := string(setup{project: c.file}.load(t).JSON(""))
		again := setup{project: shown}.load(t)
		equal(t, string(again.JSON("")), shown)
		equal(t, again.Warnings, nil)
	}
	mentions(t, string(setup{project: `{"quality": {"commands": {"test": "a && b"}}}`}.load(t).JSON("")), `"costLimit": 30`, "a && b")
}

func TestDiffSaysWhereEachChangeComesFrom(t *testing.T) {
	loaded := setup{
		project:               "{\n\"costLimit\": 5,\n\"sandbox\": {\"enabled\": true},\n\"interaction\": {\"plugin\": \"telegram\"}}",
		"mono/a/config.json":  `{"review": {"commands": {"test": "t"}}}`,
		"$NAX_TELEGRAM_TOKEN": "token",
	}.load(t)
	var got []string
	for _, e := range loaded.Diff("a") {
		got = append(got, fmt.Sprintf("%s = %s from %s", e.Key, e.Value, e.Origin))
	}
	equal(t, got, []string{
		`execution.costLimit = 5 from .nax/config.json:2`,
		`quality.commands.test = "t" from .nax/mono/a/config.json:1`,
		`interaction.channels[0].type = "telegram" from .nax/config.json:4`,
		`interaction.channels[0].botToken = "[redacted]" from $NAX_TELEGRAM_TOKEN`,
	})
	for _, e := range loaded.Explain("a") {
		if e.Doc == "" || e.Origin == "" || !json.Valid(e.Value) {
			t.Errorf("not explained: %s", e)
		}
	}
}

func TestSchemaAgreesWithLoad(t *testing.T) {
	var schema jsonschema.Schema
	must(t, json.Unmarshal(config.Schema(), &schema))
	resolved, err := schema.Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true})
	must(t, err)
	validate := func(file string) error {
		var value any
		must(t, json.Unmarshal([]byte(file), &value))
		return resolved.Validate(value)
	}
	for name, c := range spellings {
		if err := validate(c.file); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	for file := range mistakes {
		if validate(file) == nil {
			t.Errorf("the schema accepts %s", file)
		}
	}
}
