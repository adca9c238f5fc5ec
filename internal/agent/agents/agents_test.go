package agents_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"naxos/internal/agent/agents"
	"naxos/internal/config"
	"naxos/internal/money"
	"naxos/internal/plan"
	"naxos/internal/proc/proctest"
)

func TestMain(m *testing.M) { os.Exit(proctest.Isolate(m)) }

// bareMachine leaves nothing of the real environment, and gives the one folder that is both HOME and PATH.
func bareMachine(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		t.Setenv(name, "")
	}
	t.Setenv("HOME", dir)
	t.Setenv("PATH", dir)
	return dir
}

func save(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
		t.Fatal(err)
	}
}

func TestOpenNamesTheCauseAndTheFix(t *testing.T) {
	bareMachine(t)
	settings := &config.Settings{Agents: map[string]config.Agent{
		"aider": {Type: config.Command, Command: []string{"aider"}},
		"empty": {Type: config.ACP},
	}}
	for name, want := range map[string]string{
		"cluade": `unknown agent "cluade": use one of aider, claude, codex, empty, gemini, opencode`,
		"codex":  "npm install -g @openai/codex",
		"aider":  `not installed (there is no program "aider"): install it, or correct agents.aider.command`,
		"empty":  "set agents.empty.command",
	} {
		if _, err := agents.Open(settings, name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Open(%q) = %v, want %q", name, err, want)
		}
	}
}

func TestModelsAndEstimates(t *testing.T) {
	settings := &config.Settings{
		Agents: map[string]config.Agent{"work": {Type: config.Claude}, "script": {Type: config.Command}},
		Models: map[string]map[plan.Tier]string{"work": {plan.Fast: "local"}},
		Prices: map[string]money.Price{"local": {}},
	}
	got := []string{agents.Model(settings, "work", plan.Fast), agents.Model(settings, "work", plan.Powerful), agents.Model(settings, "script", plan.Fast)}
	if diff := cmp.Diff([]string{"local", "opus", ""}, got); diff != "" {
		t.Error(diff)
	}
	if cost := agents.Estimate(settings, "work", plan.Fast); cost != 0 {
		t.Errorf("a model that the user priced at nothing is estimated at %v", cost)
	}
	for _, name := range []string{"claude", "codex", "gemini", "opencode", "script"} {
		fast, balanced, powerful := agents.Estimate(settings, name, plan.Fast), agents.Estimate(settings, name, plan.Balanced), agents.Estimate(settings, name, plan.Powerful)
		if fast <= 0 || balanced <= fast || powerful <= balanced {
			t.Errorf("%s: estimates %v, %v, %v do not rise", name, fast, balanced, powerful)
		}
	}
}
