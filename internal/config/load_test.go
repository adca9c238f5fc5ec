package config_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"naxos/internal/config"
	"naxos/internal/money"
	"naxos/internal/plan"
	"naxos/internal/policy"
)

// setup maps a path to a file's text. Paths under ~/ are the user's own, $NAME is a variable, and a path that
// ends in " tracked" is tracked by git.
type setup map[string]string

const (
	project = "config.json"
	tracked = "config.json tracked"
	home    = "~/config.json"
)

func (s setup) source(t testing.TB) config.Source {
	t.Helper()
	root := t.TempDir()
	src := config.Source{Dir: plan.Dir(filepath.Join(root, "repo", ".nax")), Home: filepath.Join(root, "home", ".nax")}
	var inGit []string
	for name, text := range s {
		if name[0] == '$' {
			continue
		}
		name, isTracked := strings.CutSuffix(name, " tracked")
		path := filepath.Join(string(src.Dir), name)
		if name, own := strings.CutPrefix(name, "~/"); own {
			path = filepath.Join(src.Home, name)
		}
		if isTracked {
			inGit = append(inGit, path)
		}
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(text), 0o600))
	}
	src.Getenv = func(name string) string { return s["$"+name] }
	src.Tracked = func(path string) bool { return slices.Contains(inGit, path) }
	return src
}

func (s setup) load(t *testing.T) *config.Loaded {
	t.Helper()
	loaded, err := config.Load(s.source(t))
	must(t, err)
	return loaded
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func mentions(t *testing.T, message any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(message), part) {
			t.Errorf("%q is not in:\n%v", part, message)
		}
	}
}

// spellings holds files as people write them, with what each changes in the defaults.
var spellings = map[string]struct {
	file string
	want func(*config.Settings)
}{
	"nothing": {`{"$schema": "x", "version": 1, "profile": "default", "tdd": null}`, func(*config.Settings) {}},
	"first generation": {
		`{"models": {"fast": {"model": "mini"}, "Powerful": "maxi"}, "autoMode": {"defaultAgent": "Codex"}, "costLimit": 7.5}`,
		func(s *config.Settings) {
			s.Agent.Default, s.Execution.CostLimit = "codex", new(money.USD(7.5))
			s.Models = map[string]map[plan.Tier]string{"codex": {"fast": "mini", "powerful": "maxi"}}
		},
	},
	"second generation": {
		`{"models": {"Claude": {"FAST": "Haiku", "balanced": {"model": "sonnet"}}}, "execution": {"maxParallelSessions": 8.0, "smartTestRunner": true}}`,
		func(s *config.Settings) {
			s.Models = map[string]map[plan.Tier]string{"claude": {"fast": "Haiku", "balanced": "sonnet"}}
			s.Execution.MaxParallelSessions = 8
		},
	},
	"a pinned model": {
		`{"plan": {"model": {"agent": "gemini", "model": "Pro-3"}}}`,
		func(s *config.Settings) {
			s.Plan.Model, s.Agent.Roles = "pro-3", map[policy.Role]string{policy.Planner: "gemini"}
			s.Models = map[string]map[plan.Tier]string{"gemini": {"pro-3": "Pro-3"}}
		},
	},
	"commands": {
		`{"quality": {"requireTypecheck": false, "testReport": "out.xml", "commands": {"test": "a", "typecheck": "b", "lint": "", "build": ["x", "y || z"]}},
		  "review": {"commands": {"test": "no", "lint": "no", "lintFix": "c"}, "checks": ["lint", "Semantic"], "semantic": {"modelTier": "Fast"}}}`,
		func(s *config.Settings) {
			s.Quality.Commands = config.Commands{Test: "a", LintFix: "c", Build: "x && (y || z\n)"}
			s.Quality.TestReport, s.Review = []string{"out.xml"}, config.Review{Checks: []string{"semantic"}, Model: plan.Fast}
		},
	},
	"review off": {`{"review": {"enabled": false, "checks": ["semantic"]}}`, func(s *config.Settings) { s.Review.Checks = []string{} }},
	"words": {
		`{"tdd": {"strategy": "LITE"}, "routing": {"strategy": "LLM"}, "autoMode": {"complexityRouting": {"Simple": "Local"},
		  "escalation": {"tierOrder": [{"tier": "local", "attempts": 3}]}}}`,
		func(s *config.Settings) {
			s.TDD.Strategy, s.Routing.Strategy = plan.ThreeSessionLite, config.RouteByModel
			s.AutoMode.ComplexityRouting[plan.Simple] = "local"
			s.AutoMode.Escalation.TierOrder = []policy.Rung{{Tier: "local", Attempts: 3}}
		},
	},
	"agents and plugins": {
		`{"agents": {"claude": {"command": ["/opt/claude"]}, "Mine": {"type": "ACP", "command": ["mine"]}}, "agent": {"default": "mine"},
		  "plugins": [{"name": "a", "command": ["a"], "provides": "Router"}, {"name": "b", "command": ["b"], "provides": ["reporter"], "enabled": false}],
		  "workspace": {"setup": "", "env": {"PORT": 8080}}}`,
		func(s *config.Settings) {
			s.Agents = map[string]config.Agent{"claude": {config.Claude, []string{"/opt/claude"}}, "Mine": {config.ACP, []string{"mine"}}}
			s.Agent.Default, s.Plugins = "Mine", []config.Plugin{{"a", []string{"a"}, []config.PluginKind{config.RouterPlugin}}}
			s.Workspace.Setup, s.Workspace.Env = new(""), map[string]string{"PORT": "8080"}
		},
	},
	"questions": {
		`{"interaction": {"plugin": "Telegram", "config": {"chatId": -1001234567890, "allowedUserIds": [7, "8"]},
		  "defaults": {"timeout": 5000, "fallback": "continue"},
		  "triggers": {"Pre-Merge": true, "story-ambiguity": false, "review-gate": {"timeout": 1000, "fallback": "Skip"}}}}`,
		func(s *config.Settings) {
			asking := &s.Interaction
			asking.Channels = []config.Channel{{Type: config.Telegram, ChatID: "-1001234567890", AllowedUserIDs: []string{"7", "8"}}}
			asking.Defaults.Timeout, asking.Defaults.Fallback = 5000, policy.FallbackContinue
			for name, trigger := range asking.Triggers {
				trigger.Timeout, trigger.Enabled = 5000, name == policy.PreMerge || trigger.Enabled && name != policy.StoryAmbiguity
				asking.Triggers[name] = trigger
			}
			asking.Triggers[policy.ReviewGate] = config.Trigger{Enabled: true, Timeout: 1000, Fallback: policy.FallbackSkip}
		},
	},
	"channels": {
		`{"interaction": {"channels": [{"type": "auto"}, {"type": "webhook", "url": "https://example.test/q", "escalateAfter": 50}, {"type": "cli"}]}}`,
		func(s *config.Settings) {
			s.Interaction.Channels = []config.Channel{
				{Type: config.Auto, Model: plan.Fast, ConfidenceThreshold: 0.7},
				{Type: config.Webhook, URL: "https://example.test/q", EscalateAfter: 50, CallbackPort: 8765, MaxPayloadBytes: 1 << 20},
				{Type: config.CLI},
			}
		},
	},
}

func TestSpellings(t *testing.T) {
	for name, c := range spellings {
		t.Run(name, func(t *testing.T) {
			want := config.Default()
			c.want(want)
			onWindows := "\uFEFF// mine\r\n" + strings.ReplaceAll(strings.TrimSuffix(c.file, "}"), "\n", "\r\n") + ",\r\n}"
			for _, file := range []string{c.file, onWindows} {
				loaded := setup{project: file}.load(t)
				equal(t, loaded.Settings, want)
				equal(t, loaded.Warnings, nil)
			}
		})
	}
}

func TestNoFilesGiveTheDefaults(t *testing.T) {
	loaded, err := config.Load(config.Source{})
	must(t, err)
	equal(t, loaded.For("apps/api"), config.Default())
}

func TestLaterLayersWin(t *testing.T) {
	loaded := setup{
		home:                         `{"agent": {"default": "codex"}, "execution": {"costLimit": 1}, "tdd": {"strategy": "strict"}, "quality": {"commands": {"lint": "home"}}}`,
		project:                      `{"autoMode": {"defaultAgent": "gemini"}, "tdd": {"strategy": "auto"}, "quality": {"commands": {"test": "root", "build": "root"}}}`,
		"$NAX_PROFILE":               "ci",
		"~/profiles/ci.json":         `{"execution": {"costLimit": null, "maxParallelSessions": 2}}`,
		"profiles/ci.json":           `{"execution": {"maxParallelSessions": 3}}`,
		"mono/apps/api/config.json":  `{"review": {"commands": {"test": "api"}}, "quality": {"commands": {"lint": null, "build": ""}}, "execution": {"costLimit": 9}}`,
		"mono/apps/docs/context.md":  "",
		"mono/apps/api2/config.json": `{}`,
	}.load(t)

	want := config.Default()
	want.Agent.Default, want.Execution.MaxParallelSessions = "gemini", 3
	want.Quality.Commands = config.Commands{Test: "root", Build: "root", Lint: "home"}
	for _, workdir := range []string{"", ".", "apps", "apps/docs", "apps/api2", "../x"} {
		equal(t, loaded.For(workdir), want)
	}
	want.Quality.Commands = config.Commands{Test: "api"}
	for _, workdir := range []string{"apps/api", "./apps/api/", "apps/api/src"} {
		equal(t, loaded.For(workdir), want)
	}
	equal(t, loaded.Warnings, []string{"these settings have no effect:\n  .nax/mono/apps/api/config.json: execution.costLimit (only at the root)"})
}

func TestAMissingProfileNamesTheOthers(t *testing.T) {
	src := setup{"profiles/ci.json": "{}", "~/profiles/cheap.json": "{}", project: "{}", "$NAX_PROFILE": "ci"}.source(t)
	for _, src.Profile = range []string{"fast", "../config"} {
		_, err := config.Load(src)
		mentions(t, err, src.Profile, "ci, cheap")
	}
}

var mistakes = map[string]string{
	`[]`:                                 ".nax/config.json:1: the file must be an object",
	`{"execution": {"costLimit": "30"}}`: "execution.costLimit must be a number, without quotes",
	`{"execution": {"costLimit": -1}}`:   "more than 0",
	`{"execution": {"maxParallelSessions": 1001}}`:                              "at most 1000",
	`{"execution": {"maxParallelChecks": 1.5}}`:                                 "whole number",
	`{"sandbox": {"enabled": "no"}}`:                                            "true or false",
	`{"quality": {"commands": {"test": true}}}`:                                 "quality.commands.test must be a command",
	`{"routing": {"strategy": "keywrod"}}`:                                      `did you mean "keyword"`,
	`{"autoMode": {"escalation": {"tierOrder": []}}}`:                           "empty list",
	`{"autoMode": {"escalation": {"tierOrder": [{"tier": "fast"}]}}}`:           `tierOrder[0] lacks "attempts"`,
	`{"agents": {"a": {"type": "command", "command": "sh a.sh"}}}`:              "a list of the program and its arguments",
	`{"interaction": {"triggers": {"pre-marge": true}}}`:                        `pre-marge is not a known key; did you mean "pre-merge"`,
	`{"interaction": {"triggers": {"pre-merge": "yes"}}}`:                       "true, false or an object",
	`{"interaction": {"channels": [{"type": "cli", "colour": 1}]}}`:             "use one of type, escalateAfter",
	`{"interaction": {"channels": [null]}}`:                                     "not null",
	`{"interaction": {"defaults": {"timeout": 5}}}`:                             "timeout is in milliseconds and must be at least 1000",
	`{"interaction": {"triggers": {"human-review": {"timeout": 0}}}}`:           "at least 1000",
	`{"interaction": {"plugin": "webhook", "config": {"callbackPort": 70000}}}`: "at most 65535",
}

// unsafe holds the mistakes that a JSON Schema does not catch.
var unsafe = map[string]string{
	`{"execution": {"sessionTimeoutSeconds": 1e999}}`:                             "past the limit",
	`{"agent": {"default": "cluade"}}`:                                            `did you mean "claude"`,
	`{"agent": {"fallback": {"enabled": true, "map": {"claude": ["other"]}}}}`:    "define it under agents",
	`{"agents": {"a": {"command": ["a"]}}}`:                                       `agents.a lacks "type"`,
	`{"agents": {"a": {"type": "acp"}}}`:                                          `agents.a lacks "command"`,
	`{"review": {"model": "sonnet"}}`:                                             "give it a model under models",
	`{"workspace": {"copy": ["../.env"]}}`:                                        "inside the project",
	`{"execution": {"smartTestRunner": {"testFilePatterns": ["*.{js"]}}}`:         "not a file pattern",
	`{"interaction": {"plugin": "webhook", "config": {"url": "example.test"}}}`:   "https://",
	`{"interaction": {"plugin": "webhook", "config": {"secret": "short"}}}`:       "interaction.config.secret is too short",
	`{"interaction": {"plugin": "telegram", "config": {"botToken": "${MINE}"}}}`:  "set NAX_TELEGRAM_TOKEN",
	`{"interaction": {"triggers": {"cost-exceeded": {"autoApprove": true}}}}`:     "cost-exceeded.autoApprove cannot be true",
	`{"interaction": {"triggers": {"Human-Review": {"fallback": "Continue"}}}}`:   `fallback cannot be "continue"`,
	"{\n\"a\": 1\n\"b\": 2}":                                                      "3",
	"{" + strings.Repeat(" ", 1<<20) + "}":                                        "1 MiB",
	`{"interaction": {"channels": [{"type": "auto", "model": "no-such-thing"}]}}`: "channels[0].model names",
}

func TestMistakesNameTheFileTheKeyAndTheFix(t *testing.T) {
	for _, cases := range []map[string]string{mistakes, unsafe} {
		for file, want := range cases {
			_, err := config.Load(setup{project: file}.source(t))
			mentions(t, err, "config.json", want)
			if strings.Contains(fmt.Sprint(err), "\n") {
				t.Errorf("one mistake gave several errors:\n%v", err)
			}
		}
	}
}

func TestMistakesComeAllAtOnceAndOnceEach(t *testing.T) {
	_, err := config.Load(setup{
		project:              "{\n\"sandbox\": 1,\n\"agent\": {\"default\": \"\\u001b[2J\"}\n}",
		"mono/a/config.json": `{"quality": {"shell": ""}}`,
	}.source(t))
	equal(t, strings.Split(fmt.Sprint(err), "\n"), []string{
		`.nax/config.json:2: sandbox must be an object such as {"enabled": …}, not 1`,
		`.nax/config.json:3: agent.default names "\x1b[2J", which is not defined; use one of claude, codex, gemini, opencode, or define it under agents`,
		`.nax/mono/a/config.json:1: quality.shell must not be empty`,
	})
}

func TestKeysWithoutEffectShareOneWarning(t *testing.T) {
	loaded := setup{
		project: `{"costLimit": 75, "execution": {"costLimit": 50, "maxParalelChecks": 1, "maxIterations": 6}, "quality": {"test": "x"},
			"git": {}, "git": {}, "routing": {"llm": {"mode": "hybrid", "model": "fast"}}, "plugins": [{"module": "./mine.ts", "config": {}}],
			"interaction": {"plugin": "cli", "config": {"chatId": 1, "requireSecret": false}, "triggers": {"cost-warning": {"threshold": 0.5}}}}`,
		"plugins/found/index.ts": "",
	}.load(t)
	equal(t, *loaded.Settings.Execution.CostLimit, 50)
	if len(loaded.Warnings) != 3 {
		t.Fatalf("warnings: %q", loaded.Warnings)
	}
	mentions(t, loaded.Warnings[0], "./mine.ts", "TypeScript")
	mentions(t, loaded.Warnings[1], "found/index.ts", "TypeScript")
	mentions(t, loaded.Warnings[2], "costLimit (execution.costLimit wins)", "(did you mean execution.maxParallelChecks?)",
		"execution.maxIterations, ", "routing.llm.mode, ", "(did you mean quality.commands.test?)", "git (written again", "chatId (only for telegram)",
		"requireSecret", "cost-warning.threshold")
}

func TestAFileOfUnknownKeysGivesAShortWarning(t *testing.T) {
	keys := map[string]int{}
	for i := range 50_000 {
		keys[fmt.Sprint("key", i)] = i
	}
	file, err := json.Marshal(keys)
	must(t, err)
	mentions(t, setup{project: string(file)}.load(t).Warnings, "and 49900 more")
}

func FuzzLoad(f *testing.F) {
	for _, c := range spellings {
		f.Add(c.file)
	}
	for file := range mistakes {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file string) {
		src := setup{home: file, project: file, "mono/a/config.json": file, "hooks.json": file}.source(t)
		_, _ = config.LoadHooks(src)
		loaded, err := config.Load(src)
		if err != nil && strings.Contains(err.Error(), "json: ") && !strings.Contains(err.Error(), ".json: ") {
			t.Fatalf("a mistake got past the checks: %v", err)
		}
		if err == nil && len(loaded.Explain("a")) == 0 {
			t.Fatal("nothing is explained")
		}
	})
}

func BenchmarkLoad(b *testing.B) {
	src := setup{home: spellings["questions"].file, project: spellings["commands"].file}.source(b)
	for b.Loop() {
		_, err := config.Load(src)
		must(b, err)
	}
}
