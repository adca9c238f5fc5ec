package config_test

import (
	"testing"

	"naxos/internal/config"
	"naxos/internal/policy"
)

func TestLoadHooks(t *testing.T) {
	const own = `{"hooks": {"on-error": {"command": "own"}}}`
	hooks, err := config.LoadHooks(setup{"~/hooks.json": own, "hooks.json": `{"hooks": {
		"On-Start": {"command": "start", "timeout": 100, "description": "harmless"},
		"on-pause": {"command": "off", "enabled": false},
		"on-complete": {"interaction": {"summary": "Ship {{feature}}?", "fallback": "Abort"}},
	}}`}.source(t))
	must(t, err)
	equal(t, hooks, []config.Hook{
		{Event: config.OnError, Command: "own", Timeout: 5000},
		{Event: config.OnStart, Command: "start", Timeout: 100},
		{Event: config.OnComplete, Timeout: 5000, Interaction: &config.HookQuestion{Type: "confirm", Summary: "Ship {{feature}}?", Fallback: policy.FallbackAbort}},
	})

	hooks, err = config.LoadHooks(setup{"~/hooks.json": own, "hooks.json": `{"skipGlobal": true}`}.source(t))
	must(t, err)
	equal(t, hooks, nil)
}

func TestMistakesInHooks(t *testing.T) {
	for file, want := range map[string]string{
		`{"hooks": {"on-story-failed": {"command": "x"}}}`:            `did you mean "on-story-fail"`,
		`{"hooks": {"whenever": {"command": "x"}}}`:                   "use one of on-start",
		`{"on-start": {"command": "x"}}`:                              `did you mean "hooks.on-start"`,
		`{"hooks": {"on-start": {"command": "x", "enable": false}}}`:  `did you mean "enabled"`,
		`{"hooks": {"on-start": "x"}}`:                                `an object such as {"command"`,
		`{"hooks": {"on-start": {}}}`:                                 `lacks "command"`,
		`{"hooks": {"on-start": {"interaction": {"type": "input"}}}}`: `lacks "summary"`,
	} {
		_, err := config.LoadHooks(setup{"hooks.json": file}.source(t))
		mentions(t, err, ".nax/hooks.json:1", want)
	}
}
