package agents_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"naxos/internal/agent/agents"
	"naxos/internal/config"
	"naxos/internal/plan"
)

func TestList(t *testing.T) {
	dir := bareMachine(t)
	save(t, filepath.Join(dir, "codex"), "#!/bin/sh\necho codex-cli 1.2.3")
	save(t, filepath.Join(dir, "script"), "#!/bin/sh\n: >\"$HOME/started\"")
	infos := agents.List(t.Context(), &config.Settings{
		Agents: map[string]config.Agent{"mine": {Type: config.Command, Command: []string{"script"}}},
		Models: map[string]map[plan.Tier]string{"mine": {"ultra": "big"}},
	})
	if len(infos) != 5 || infos[0].Name != "claude" || infos[0].Installed || infos[0].Problem == "" || infos[1].Version != "1.2.3" {
		t.Fatalf("got %+v", infos)
	}
	want := agents.Info{Name: "mine", Type: config.Command, Path: filepath.Join(dir, "script"), Installed: true, Models: map[plan.Tier]string{"ultra": "big"}}
	if diff := cmp.Diff(want, infos[3]); diff != "" {
		t.Error(diff)
	}
	if _, err := os.Stat(filepath.Join(dir, "started")); err == nil {
		t.Error("listing started a command agent")
	}
}

func TestASubscriptionIsALoginThatNoKeyOverrides(t *testing.T) {
	for name, c := range map[string]struct{ file, login, key string }{
		"claude": {".claude.json", `{"oauthAccount": {"billingType": "stripe_subscription"}}`, "ANTHROPIC_API_KEY"},
		"codex":  {".codex/auth.json", `{"auth_mode": "chatgpt"}`, "CODEX_API_KEY"},
		"gemini": {".gemini/settings.json", `{"security": {"auth": {"selectedType": "oauth-personal"}}} // mine` + "\n", ""},
	} {
		t.Run(name, func(t *testing.T) {
			home := bareMachine(t)
			save(t, filepath.Join(home, name), "#!/bin/sh")
			opened, err := agents.Open(&config.Settings{}, name)
			if err != nil || opened.Subscription() {
				t.Fatalf("with no login: a subscription, or %v", err)
			}
			if save(t, filepath.Join(home, c.file), c.login); !opened.Subscription() {
				t.Error("the login is not seen")
			}
			if c.key != "" {
				if t.Setenv(c.key, "made-up"); opened.Subscription() {
					t.Error("the key is not seen")
				}
			}
		})
	}
}
